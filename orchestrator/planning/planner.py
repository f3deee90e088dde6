"""Decides what the whole sweep trains next: each arm's search, then its confirmation.

Records go in and segments come out. The records that the planner makes itself, such as
proposals, wait in `take_records`; they must be journalled before the segments are dispatched.
"""

from collections import deque
from collections.abc import Callable

from seedwise.orchestrator.history import History
from seedwise.orchestrator.planning.confirmation import look_due, seeds_wanted
from seedwise.orchestrator.planning.search.policy import Search
from seedwise.orchestrator.planning.segment import Segment, resume_step
from seedwise.orchestrator.records import Chosen, Dropped, Failed, Proposed, Record, Trained, run_id
from seedwise.orchestrator.spec.model import SEARCH_SEEDS, Arm


class Planner:
    def __init__(self, history: History) -> None:
        self.history = history
        self.running: dict[str, Segment] = {}  # by run
        self._records: list[Record] = []
        self._searches: dict[str, Search] = {}  # by arm, until it has a winner
        self._turns: deque[Search] = deque()  # those that may have work, in turn
        self._confirming: deque[tuple[Arm, str, int]] = deque()  # arm, config, seed
        self._keeps: dict[str, set[str]] = {}  # by arm: search runs whose checkpoints stay
        self._owners: dict[str, set[str]] = {}  # arms by config; equal configs share their runs
        self._stale = True
        spec = history.spec
        for arm in spec.arms:
            for config in history.proposed.get(arm.key, ()):
                self._owners.setdefault(config, set()).add(arm.key)
            if history.choice(arm) is None and arm.space.searched:
                self._searches[arm.key] = Search(spec, arm, history, self.running)
                self._turns.append(self._searches[arm.key])
            elif history.choice(arm) is None:
                self._choose(arm, self._propose(arm, arm.space.example()))

    def next(self, fits: Callable[[Arm], bool] = lambda arm: True) -> Segment | None:
        """The next segment of an arm that there is room for, or None until a result arrives.

        With none running and room for all, None is the end.
        """
        # Searches come first, since confirmation waits for them and can fill any gaps.
        segment = self._next_search(fits) or self._next_confirmation(fits)
        if segment:
            self.running[segment.run] = segment
        return segment

    def observe(self, record: Trained | Failed) -> None:
        self.history.add(record)
        if isinstance(record, Trained) and record.partial:
            return
        self.running.pop(run := run_id(record.config, record.seed), None)
        if record.seed not in SEARCH_SEEDS:
            self._stale = True
            return
        for key in sorted(self._owners.get(record.config, ())):
            if search := self._searches.get(key):
                search.observe(self.history.runs[run])
                self._drop_losers(search, run)
                if search not in self._turns:
                    self._turns.append(search)

    def take_records(self) -> list[Record]:
        records, self._records = self._records, []
        return records

    def remaining(self) -> dict[str, float]:
        """By arm, the work that is left in full-length runs, with what is running."""
        wanted = seeds_wanted(self.history)
        spec, left = self.history.spec, {}
        for arm in spec.arms:
            if search := self._searches.get(arm.key):
                left[arm.key] = search.remaining() + spec.min_seeds
                continue
            config, left[arm.key] = self._winner(arm), 0.0
            for seed in wanted.get(arm.key, ()) if config else ():
                if config and not self.history.confirmed(arm, seed):
                    start = resume_step(self.history.run(config, seed), arm.steps)
                    left[arm.key] += 1 - start / arm.steps if arm.steps else 1
        return left

    def _next_search(self, fits: Callable[[Arm], bool]) -> Segment | None:
        while search := next((search for search in self._turns if fits(search.arm)), None):
            self._turns.remove(search)
            if request := search.next():
                self._turns.append(search)
                config = self._propose(search.arm, request.params)
                if not request.wanted:
                    continue
                start = resume_step(self.history.run(config, request.seed), request.stop)
                return Segment(search.arm, config, request.seed, start, request.stop)
            if search.is_over():
                self._choose(search.arm, search.winner())
                self._drop_losers(search)
                del self._searches[search.arm.key]
        return None

    def _next_confirmation(self, fits: Callable[[Arm], bool]) -> Segment | None:
        while True:
            index = next((i for i, work in enumerate(self._confirming) if fits(work[0])), None)
            if index is None and not self._stale:
                return None
            if index is None:
                self._queue_confirmation()
                continue
            arm, config, seed = self._confirming[index]
            del self._confirming[index]
            if run_id(config, seed) not in self.running and not self.history.confirmed(arm, seed):
                start = resume_step(self.history.run(config, seed), arm.steps)
                return Segment(arm, config, seed, start, arm.steps)

    def _queue_confirmation(self) -> None:
        self._stale = False
        if look := look_due(self.history):
            self._record(look)
        wanted = seeds_wanted(self.history)
        work = [
            (position, arm, config, seed)
            for arm in self.history.spec.arms
            if (config := self._winner(arm))
            for position, seed in enumerate(wanted.get(arm.key, ()))
            if not self.history.confirmed(arm, seed)
        ]
        # Seed by seed, so that a sweep that is stopped early has whole pairs.
        self._confirming = deque(item[1:] for item in sorted(work, key=lambda item: item[0]))

    def _winner(self, arm: Arm) -> str | None:
        choice = self.history.choice(arm)
        return choice.config if choice else None

    def _propose(self, arm: Arm, params: dict[str, object]) -> str:
        config = arm.config_id(params)
        owners = self._owners.setdefault(config, set())
        if arm.key not in owners:
            owners.add(arm.key)
            self._record(Proposed(arm=arm.key, config=config, params=params))
        return config

    def _choose(self, arm: Arm, config: str | None) -> None:
        before = self.history.choices.get(arm.key, [])[-1:]
        self._record(Chosen(arm=arm.key, config=config, basis=self.history.spec.basis(arm)))
        self._stale = True
        for old in (choice.config for choice in before if choice.config):
            if all(choices[-1].config != old for choices in self.history.choices.values()):
                runs = self.history.runs_of.get(old, {}).values()
                self._drop({run.id for run in runs if not run.is_search})

    def _drop_losers(self, search: Search, *new: str) -> None:
        key = search.arm.key
        if key not in self._keeps:
            configs = self.history.proposed.get(key, ())
            runs = (run for c in configs for run in self.history.runs_of.get(c, {}).values())
            self._keeps[key] = {run.id for run in runs if run.is_search}
        held = {r for r in self._keeps[key].union(new) if self.history.runs[r].checkpoint}
        self._keeps[key] = (
            (search.worth_keeping(held) | (held & self.running.keys())) if held else held
        )
        losers = held - self._keeps[key]
        self._drop({r for r in losers if not any(r in kept for kept in self._keeps.values())})

    def _drop(self, runs: set[str]) -> None:
        if held := sorted(run for run in runs if self.history.runs[run].checkpoint):
            self._record(Dropped(runs=tuple(held)))

    def _record(self, record: Record) -> None:
        self.history.add(record)
        self._records.append(record)
