"""Shares a search's budget between new configs, runs that go on, and runs that are finished.

The model says which run deserves a turn, but not whose turn it is. It prices each config alone,
and so would keep starting the neighbours of a promising run in place of finishing one of them.
"""

from collections import Counter
from collections.abc import Collection
from itertools import pairwise

import numpy as np

from seedwise.orchestrator.planning.search.ledger import Ledger

# At a haste of 1, a third of the runs go on to a stop three times as far. Small budgets need more.
BUDGETS, HASTE = (8, 24), (1.2, 0.8)
LAST_RUNS = 4  # with so little budget left, a wrong choice costs more than an idle worker


class Pace:
    """A search at one moment. `stops` are the steps that a segment may be sent to."""

    def __init__(self, ledger: Ledger, pauses: list[int]) -> None:
        self._ledger, length = ledger, ledger.length
        usable = pauses if ledger.can_pause else pauses[:1] if ledger.horizon else []
        self.stops = [*usable, length]
        haste = float(np.interp(ledger.spec.budget, BUDGETS, HASTE))
        self._shares = {stop: before / stop / haste for before, stop in pairwise(self.stops)}
        self._costs = {
            stop: stop - before if ledger.can_pause else stop
            for before, stop in pairwise([0, *self.stops])
        }
        self._under_way = ledger.legs_in_flight()
        self._arrived, unraced = self._count(ledger.legs)
        flying, unraced_flying = self._count(self._under_way)
        self._sent = self._arrived + flying
        self.unraced = unraced + unraced_flying  # runs that went to the end without the last pause

    def after(self, reached: int) -> int:
        """The next stop of a paused run."""
        later = (stop for stop in self.stops if stop > reached and self._ledger.can_pause)
        return next(later, self.stops[-1])

    def is_closing(self, free: int) -> bool:
        """Whether the rest of the budget is needed for the runs that have begun."""
        owed = sum(runs * self._costs[stop] for stop, runs in self._owed().items())
        return free < max(owed + self.stops[0], self._ledger.length)

    def turn(self, free: int, ready: Collection[int]) -> int:
        """The stop of the next segment. `ready` holds those that some paused run could go to."""
        first, end = self.stops[0], self.stops[-1]
        if not self.is_closing(free):
            due = (
                stop
                for before, stop in pairwise(self.stops)
                if stop in ready
                and self._arrived[before] * self._shares[stop] >= self._sent[stop] + 1
            )
            return max(due, default=first)
        finishes = max(min(int(self._owed().get(end, 0)), free // self._costs[end]), 1)
        spare = free - finishes * self._costs[end]
        affordable = (s for s in self.stops[1:-1] if s in ready and self._costs[s] <= spare)
        return next(affordable, max(ready, default=end))

    def should_wait(self, free: int, stop: int) -> bool:
        """The last places go to the best runs, so they wait for those that are about to report."""
        is_last = free <= LAST_RUNS * self._ledger.length and self.is_closing(free)
        return is_last and any(to < stop for _, to in self._under_way)

    def _owed(self) -> dict[int, float]:
        """By stop, the runs that are still to go there if one more config is started."""
        wanted, owed = self._sent[self.stops[0]] + 1.0, {}
        for stop, share in self._shares.items():
            wanted *= share
            runs = round(wanted) if stop == self.stops[-1] else wanted
            owed[stop] = max(max(runs, 1) - self._sent[stop], 0)
        return owed

    def _count(self, legs: Counter[tuple[int, float]]) -> tuple[Counter[int], int]:
        arrived: Counter[int] = Counter()
        unraced, end = 0, self.stops[-1]
        for (start, to), runs in legs.items():
            if to >= end and start < max(self.stops[:-1], default=end):
                unraced += runs
            else:
                arrived[int(min(to, end))] += runs
        return arrived, unraced
