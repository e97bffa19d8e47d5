"""How long each load is taken to run, and how well that is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from generator.plan.inputs import Work

#: The guess for every load while no time at all is known.
BLIND_GUESS = 60.0
#: Times are planned to the millisecond, and no load takes none.
TICK = 0.001

Basis = Literal["measured", "declared", "guessed"]


@dataclass(frozen=True)
class Durations:
    seconds: Mapping[str, float]
    basis: Mapping[str, Basis]
    guess: float


def durations_of(loads: Sequence[Work], measured: Mapping[str, float]) -> Durations:
    """A measurement beats the load's own `seconds`; a load with neither is guessed to be the median of the rest."""
    known: dict[str, float] = {}
    basis: dict[str, Basis] = {}
    for load in loads:
        if load.name in measured:
            known[load.name] = measured[load.name]
            basis[load.name] = "measured"
        elif load.seconds is not None:
            known[load.name] = load.seconds
            basis[load.name] = "declared"
        else:
            basis[load.name] = "guessed"
    guess = median(known.values()) if known else BLIND_GUESS
    seconds = {name: max(TICK, known.get(name, guess)) for name in basis}
    return Durations(seconds, basis, guess)
