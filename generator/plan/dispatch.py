"""List scheduling: whenever a thread is free, it takes the most urgent load that is ready."""

from collections.abc import Sequence
from heapq import heappop, heappush

from generator.plan.network import ANY_THREAD, NO_THREAD, Lineup, Network


def dispatch(network: Network, urgency: Sequence[float], backward: bool = False) -> Lineup:
    """With `backward`, time runs from the end of the batch to its start, and the result is turned round."""
    needs, feeds = (network.feeds, network.needs) if backward else (network.needs, network.feeds)
    seconds, pins = network.seconds, network.pins
    missing = [len(waits) for waits in needs]
    ready: dict[int, list[tuple[float, int]]] = {pin: [] for pin in (ANY_THREAD, NO_THREAD, *pins)}
    pinned_left = {pin: 0.0 for pin in ready if pin > 0}
    for step, pin in enumerate(pins):
        if pin > 0:
            pinned_left[pin] += seconds[step]
        if not missing[step]:
            heappush(ready[pin], (-urgency[step], step))

    idle = dict.fromkeys(range(1, network.threads + 1), -1)  # each thread's last step; the longest idle comes first
    running: list[tuple[float, int]] = []
    order: list[int] = []
    threads = [NO_THREAD] * len(pins)
    now = 0.0

    def start(pin: int, thread: int) -> None:
        step = heappop(ready[pin])[1]
        order.append(step)
        threads[step] = thread
        idle.pop(thread, None)
        heappush(running, (now + seconds[step], step))

    while len(order) < len(pins):
        while ready[NO_THREAD]:
            start(NO_THREAD, NO_THREAD)
        while idle and not (running and running[0][0] <= now):  # what ends now may free something more urgent
            pressing = -ready[ANY_THREAD][0][0] if ready[ANY_THREAD] else -1.0
            thread = 0
            for pin, left in pinned_left.items():
                # All that is pinned to a thread forms a chain, which may be longer than any chain of needs.
                if pin in idle and ready[pin] and (claim := max(left, -ready[pin][0][0])) >= pressing:
                    thread, pressing = pin, claim
            if thread:
                pinned_left[thread] -= seconds[ready[thread][0][1]]
                start(thread, thread)
            elif ready[ANY_THREAD]:
                # Following one of its own needs adds no edge, so nothing more that could run late.
                waits = needs[ready[ANY_THREAD][0][1]]
                start(ANY_THREAD, min(idle, key=lambda free: (pinned_left.get(free, 0), idle[free] not in waits)))
            else:
                break
        now = running[0][0]
        while running and running[0][0] <= now:
            done = heappop(running)[1]
            if threads[done]:
                idle[threads[done]] = done
            for step in feeds[done]:
                missing[step] -= 1
                if not missing[step]:
                    heappush(ready[pins[step]], (-urgency[step], step))
    return Lineup(order[::-1] if backward else order, threads)
