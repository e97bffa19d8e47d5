"""List scheduling: whenever a thread is free, it takes the most urgent load that is ready."""

from collections.abc import Sequence
from heapq import heappop, heappush

from generator.plan.network import ANY_THREAD, NO_THREAD, Lineup, Network


def dispatch(network: Network, urgency: Sequence[float], backward: bool = False) -> Lineup:
    """With `backward`, time runs from the end of the batch to its start, and the result is turned round."""
    if not backward:
        return _Dispatcher(network, urgency, network.needs, network.feeds).run()
    order, threads = _Dispatcher(network, urgency, network.feeds, network.needs).run()
    return Lineup(order[::-1], threads)


class _Dispatcher:
    """One simulated run of a batch."""

    def __init__(
        self, network: Network, urgency: Sequence[float], needs: Sequence[Sequence[int]], feeds: Sequence[Sequence[int]]
    ) -> None:
        self.seconds, self.pins = network.seconds, network.pins
        self.urgency, self.needs, self.feeds = urgency, needs, feeds
        self.now = 0.0
        #: For each step, how many of its needs have not ended.
        self.missing = [len(waits) for waits in needs]
        #: For each pin, a heap of the steps that could start. heapq gives the least first, so urgency is negated.
        self.ready: dict[int, list[tuple[float, int]]] = {pin: [] for pin in (ANY_THREAD, NO_THREAD, *self.pins)}
        #: For each thread that has pinned steps, the seconds of those that have not started.
        self.pinned_left = {pin: 0.0 for pin in self.ready if pin > 0}
        #: The last step of each idle thread. The one that has been idle longest comes first.
        self.idle = dict.fromkeys(range(1, network.threads + 1), -1)
        #: A heap of the steps under way, by their end.
        self.running: list[tuple[float, int]] = []
        self.order: list[int] = []
        self.threads = [NO_THREAD] * len(self.pins)

        for step, pin in enumerate(self.pins):
            if pin > 0:
                self.pinned_left[pin] += self.seconds[step]
            if not self.missing[step]:
                heappush(self.ready[pin], (-urgency[step], step))

    def run(self) -> Lineup:
        while len(self.order) < len(self.pins):
            while self.ready[NO_THREAD]:
                self.start(NO_THREAD, NO_THREAD)
            self.fill_idle_threads()
            self.advance_to_next_end()
        return Lineup(self.order, self.threads)

    def fill_idle_threads(self) -> None:
        while self.idle:
            if self.running and self.running[0][0] <= self.now:
                return  # What ends now may free something more urgent.
            thread = self.most_pressed_thread()
            if thread:
                _, step = self.ready[thread][0]
                self.pinned_left[thread] -= self.seconds[step]
                self.start(thread, thread)
            elif self.ready[ANY_THREAD]:
                _, step = self.ready[ANY_THREAD][0]
                self.start(ANY_THREAD, self.thread_for(step))
            else:
                return

    def most_pressed_thread(self) -> int:
        """The idle thread whose pinned step is more urgent than any other step, or else `NO_THREAD`."""
        thread, highest = NO_THREAD, -1.0
        if self.ready[ANY_THREAD]:
            highest = -self.ready[ANY_THREAD][0][0]
        for pin, left in self.pinned_left.items():
            if pin in self.idle and self.ready[pin]:
                # All that is pinned to a thread forms a chain, which may be longer than any chain of needs.
                urgency = max(left, -self.ready[pin][0][0])
                if urgency >= highest:
                    thread, highest = pin, urgency
        return thread

    def thread_for(self, step: int) -> int:
        """The idle thread with the least pinned work, and among those one that has just run a need of the step."""
        needs, idle, pinned_left = self.needs[step], self.idle, self.pinned_left
        # Following one of its own needs adds no edge, so nothing more that could run late.
        return min(idle, key=lambda thread: (pinned_left.get(thread, 0), idle[thread] not in needs))

    def start(self, pin: int, thread: int) -> None:
        _, step = heappop(self.ready[pin])
        self.order.append(step)
        self.threads[step] = thread
        self.idle.pop(thread, None)
        heappush(self.running, (self.now + self.seconds[step], step))

    def advance_to_next_end(self) -> None:
        running, missing = self.running, self.missing
        self.now = running[0][0]
        while running and running[0][0] <= self.now:
            _, done = heappop(running)
            if self.threads[done]:
                self.idle[self.threads[done]] = done
            for step in self.feeds[done]:
                missing[step] -= 1
                if not missing[step]:
                    heappush(self.ready[self.pins[step]], (-self.urgency[step], step))
