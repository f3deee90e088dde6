"""One arm's accounts: its configs, where its runs may pause, and what they have cost."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice, pairwise

from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.planning.segment import Segment
from seedwise.orchestrator.records import run_id
from seedwise.orchestrator.spec.model import SEARCH_SEEDS, Arm, Spec
from seedwise.search_spaces.space import Params, Point

PAUSES = (1 / 9, 1 / 3)  # as shares of a full run
MAX_PAUSED = 48  # older paused runs are no longer considered


class Ledger:
    """Costs are whole steps, so that sums are exact. A full run costs `length`."""

    def __init__(
        self, spec: Spec, arm: Arm, history: History, running: Mapping[str, Segment]
    ) -> None:
        self.spec, self.arm, self.history, self._running = spec, arm, history, running
        self.configs: dict[str, int] = {}  # those within the space, numbered as proposed
        self.names: list[str] = []
        self.points: list[Point] = []
        self.interrupted: list[tuple[Point, Params]] = []  # proposed, but without any result
        self.can_pause: bool | None = None  # unknown until a segment ends
        self.horizon: int | None = None  # unknown until a run proves to have several steps
        self.legs: Counter[tuple[int, float]] = Counter()  # segments, by first and last step
        self._legs: dict[str, list[tuple[int, float]]] = {}  # by run
        self._costs: dict[str, int] = {}  # by run
        self._open: dict[str, Run] = {}  # those that neither ended nor failed
        self._spent = 0
        space = arm.space
        # A space that the budget can train in full needs no early stopping.
        self.is_small = space.is_finite() and not any(
            True for _ in islice(space.configs(), min(spec.budget, 1000), None)
        )
        self._set_rungs()
        for config in history.proposed.get(arm.key, ()):
            if (point := space.locate(history.params[config])) is None:
                continue
            if any(run.stops for run in self.runs_of(config)):
                self.add(config, point)
            else:
                self.interrupted.append((point, history.params[config]))

    @property
    def length(self) -> int:
        return self.horizon or 1

    def add(self, config: str, point: Point) -> None:
        self.configs[config] = len(self.points)
        self.names.append(config)
        self.points.append(point)
        for run in self.runs_of(config):
            self.observe(run)

    def observe(self, run: Run) -> None:
        if run.config not in self.configs or not run.stops:
            return
        if run.failure or run.is_complete(self.arm.steps):
            self._open.pop(run.id, None)
        else:
            self._open[run.id] = run
        if run.reached and not (run.ended and run.reached == 1):
            self.can_pause = bool(self.can_pause) or any(stop.paused for stop in run.stops)
            longest = max(self.horizon or 0, run.reached if run.ended else 0)
            if (horizon := self.arm.steps or longest or None) != self.horizon:
                self.horizon = horizon
                self._set_rungs()
                self._costs = {name: self._cost(self.history.runs[name]) for name in self._costs}
                self._spent = sum(self._costs.values())
        cost = self._cost(run)
        self._spent += cost - self._costs.get(run.id, 0)
        self._costs[run.id] = cost
        steps = [stop.step for stop in run.stops if not stop.failed]
        legs: list[tuple[int, float]] = list(pairwise([0, *steps]))
        if run.ended and legs:
            legs[-1] = legs[-1][0], math.inf
        self.legs.subtract(self._legs.get(run.id, ()))
        self.legs.update(legs)
        self._legs[run.id] = legs

    def runs_of(self, config: str) -> list[Run]:
        return [run for run in self.history.runs_of.get(config, {}).values() if run.is_search]

    def runs(self) -> Iterator[Run]:
        return (self.history.runs[name] for name in self._costs)

    def in_flight(self) -> list[Segment]:
        return [s for s in self._running.values() if s.is_search and s.config in self.configs]

    def unspent(self) -> int:
        return self.spec.budget * self.length - self._spent

    def legs_in_flight(self) -> Counter[tuple[int, float]]:
        runs = self.history.runs
        return Counter(
            (runs[s.run].reached if s.run in runs else 0, s.stop or math.inf)
            for s in self.in_flight()
        )

    def free(self) -> int:
        """What is left once every segment in flight has ended."""
        return self.unspent() - sum(
            runs * max(int(min(stop, self.length)) - (start if self.can_pause else 0), 1)
            for (start, stop), runs in self.legs_in_flight().items()
        )

    def to_finish(self, run: Run) -> int:
        return max(self.length - run.reached, 1) if self.can_pause else self.length

    def paused(self) -> list[Run]:
        """Runs that may go on. One that can pause never restarts, so it needs its checkpoint."""
        if self.can_pause:
            self._open = {name: run for name, run in self._open.items() if run.checkpoint}
        runs = (run for name, run in self._open.items() if name not in self._running)
        return sorted(runs, key=lambda run: run.stops[-1].order)[-MAX_PAUSED:]

    def next_seed(self, config: str) -> int:
        """The first search seed on which this config has neither a result nor a run in flight."""
        used = {run.seed for run in self.runs_of(config) if run.stops}
        unused = (seed for seed in SEARCH_SEEDS if seed not in used)
        return next(seed for seed in unused if run_id(config, seed) not in self._running)

    def _set_rungs(self) -> None:
        """Runs are read at `rungs`, and may be stopped at those that are `pauses`."""
        horizon = self.arm.steps or self.horizon or 0
        self.pauses: list[int] = []
        for share in PAUSES if self.spec.early_stop and not self.is_small else ():
            step = max(round(horizon * share), self.spec.min_steps)
            if step < horizon and (not self.pauses or step >= 1.5 * self.pauses[-1]):
                self.pauses.append(step)
        # When `steps` has grown, what was the end of a run is still worth reading.
        arms = (arm for start in self.history.starts for arm in start.spec.arms)
        earlier = {a.steps for a in arms if a.key == self.arm.key and 0 < (a.steps or 0) < horizon}
        self.rungs = sorted({*self.pauses, *sorted(filter(None, earlier))[-2:]})

    def _cost(self, run: Run) -> int:
        if not self.horizon:
            return 1
        cost = resumed = 0
        for stop in run.stops:
            step = self.length if run.ended and stop is run.stops[-1] else stop.step
            if stop.failed:
                # Up to the next pause, so that instant failures cannot go on for ever.
                timed_out = run.failure and run.failure.cause == "timeout"
                step = min([r for r in self.pauses if r > step and not timed_out] or [self.length])
            cost += max(min(step, self.length) - resumed, 0)
            if step >= self.length:
                break
            resumed = step if stop.paused else 0
        return cost
