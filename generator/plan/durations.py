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
    known = {load.name: time for load in loads if (time := measured.get(load.name, load.seconds)) is not None}
    guess = median(known.values()) if known else BLIND_GUESS
    return Durations(
        {load.name: max(TICK, known.get(load.name, guess)) for load in loads},
        {
            load.name: "measured" if load.name in measured else "declared" if load.name in known else "guessed"
            for load in loads
        },
        guess,
    )
