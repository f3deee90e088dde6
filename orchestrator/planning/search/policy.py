"""One arm's search, as the planner sees it. docs/search.md explains the policy."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.planning.search.ledger import Ledger
from seedwise.orchestrator.planning.segment import Segment
from seedwise.orchestrator.spec.model import SEARCH_SEEDS, Arm, Spec
from seedwise.search_spaces.space import Params, Point

if TYPE_CHECKING:
    from seedwise.orchestrator.planning.search.strategy import Strategy


@dataclass(frozen=True, slots=True)
class Request:
    """Train this config on this search seed up to `stop`."""

    params: Params
    seed: int
    stop: int | None
    # False for a new config whose run another arm has trained or is training: it is only proposed.
    wanted: bool = True


class Search:
    def __init__(
        self, spec: Spec, arm: Arm, history: History, running: Mapping[str, Segment]
    ) -> None:
        """`history` and `running`, all segments in flight by run, are live views."""
        self.arm, self._history = arm, history
        self._ledger = Ledger(spec, arm, history, running)
        self._is_over = False

    @cached_property
    def _strategy(self) -> "Strategy":
        # `seedwise check` makes a Search too, and has no time to load Optuna and SciPy.
        from seedwise.orchestrator.planning.search.strategy import Strategy

        return Strategy(self._ledger)

    def next(self) -> Request | None:
        """What to train now; it is dispatched. None if the search is over or must wait."""
        ledger = self._ledger
        free = ledger.free()
        move = self._strategy.move(free) if free > 0 else None
        if ledger.interrupted and free >= ledger.length:
            # With one worker, the move is the very one that was interrupted.
            stop = move.stop if move and move.point else self._strategy.first_stop(free)
            return self._first_run(*ledger.interrupted.pop(0), stop)
        if move is None:
            return None
        if move.point is not None:
            return self._first_run(move.point, move.params, move.stop)
        seed = move.seed or ledger.next_seed(self.arm.config_id(move.params))
        return self._request(move.params, seed, move.stop)

    def observe(self, run: Run) -> None:
        """A segment of one of this arm's configs has ended, perhaps at another arm's request."""
        if run.config in self._ledger.configs:
            self._ledger.observe(run)
            self._strategy.race.observe(run)

    def is_over(self) -> bool:
        """Asked after `next` gave None. False only while one of its runs is in flight."""
        self._is_over = not self._ledger.in_flight()
        return self._is_over

    def winner(self) -> str | None:
        return self._strategy.winner()

    def worth_keeping(self, runs: set[str]) -> set[str]:
        """Of these runs with a checkpoint, the few that may continue, also if `steps` grows."""
        ledger = self._ledger
        alive = [run for name in runs if not (run := self._history.runs[name]).failure]
        known = [run for run in alive if run.config in ledger.configs and run.stops]
        cut_short = [run for run in alive if run.is_under_way]  # and may be taken up again
        kept = self._strategy.worth_keeping(known, self._is_over)
        return {run.id for run in (kept if self._is_over else kept + cut_short)}

    def remaining(self) -> float:
        """The budget that is left in full-length runs, with what is running. Loads no Optuna."""
        return max(self._ledger.unspent() / self._ledger.length, 0)

    def _first_run(self, point: Point, params: Params, stop: int | None) -> Request:
        ledger, config = self._ledger, self.arm.config_id(params)
        ledger.add(config, point)
        if ledger.next_seed(config) == SEARCH_SEEDS[0]:
            return self._request(params, SEARCH_SEEDS[0], stop)
        self._strategy.race.forget()
        return Request(params, SEARCH_SEEDS[0], stop, wanted=False)

    def _request(self, params: Params, seed: int, stop: int | None) -> Request:
        run = self._history.run(self.arm.config_id(params), seed)
        # An interrupted segment may have saved itself beyond this stop.
        is_past = run and run.checkpoint and stop and run.checkpoint.step > stop
        return Request(params, seed, self.arm.steps if is_past else stop)
