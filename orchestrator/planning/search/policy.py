"""Spends one arm's budget: a full run on one seed for each config that Optuna proposes."""

from collections.abc import Mapping
from dataclasses import dataclass

from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.planning.segment import Segment
from seedwise.orchestrator.records import run_id
from seedwise.orchestrator.spec.model import SEARCH_SEEDS, Arm, Spec
from seedwise.search_spaces.space import Choice, Parameter, Params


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
        self.arm, self._spec, self._history, self._running = arm, spec, history, running
        proposed = history.proposed.get(arm.key, ())
        self._configs = [c for c in proposed if arm.space.locate(history.params[c]) is not None]

    def next(self) -> Request | None:
        """What to train now; it is dispatched. None if the search is over or must wait."""
        import optuna

        seed = SEARCH_SEEDS[0]
        for config in self._configs:
            if not self._is_done(config) and run_id(config, seed) not in self._running:
                return Request(self._history.params[config], seed, self.arm.steps)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        for attempt in range(20 if len(self._configs) < self._spec.budget else 0):
            sampler = optuna.samplers.RandomSampler(seed=len(self._configs) * 20 + attempt)
            trial = optuna.create_study(sampler=sampler).ask()

            def pick(parameter: Parameter, trial: optuna.Trial = trial) -> float:
                d = parameter.domain
                if isinstance(d, Choice):
                    return trial.suggest_int(parameter.name, 0, len(d.options) - 1)
                return d.nearest(trial.suggest_float(parameter.name, d.low, d.high, log=d.log))  # type: ignore[union-attr]

            _, params = self.arm.space.draw(pick)
            if (config := self.arm.config_id(params)) not in self._configs:
                self._configs.append(config)
                if not self._is_done(config) and run_id(config, seed) not in self._running:
                    return Request(params, seed, self.arm.steps)
                return Request(params, seed, self.arm.steps, wanted=False)
        return None

    def observe(self, run: Run) -> None:
        """A segment of one of this arm's configs has ended, perhaps at another arm's request."""

    def is_over(self) -> bool:
        """Asked after `next` gave None. False only while one of its runs is in flight."""
        return all(map(self._is_done, self._configs))

    def winner(self) -> str | None:
        scores = {c: score for c in self._configs if (score := self._score(c)) is not None}
        return max(scores, key=scores.__getitem__, default=None)

    def worth_keeping(self, runs: set[str]) -> set[str]:
        """Of these runs with a checkpoint, the few that may continue, also if `steps` grows."""
        return {run for run in runs if self._history.runs[run].config == self.winner()}

    def remaining(self) -> float:
        """The budget that is left in full-length runs, with what is running. Loads no Optuna."""
        return self._spec.budget - sum(map(self._is_done, self._configs))

    def _is_done(self, config: str) -> bool:
        run = self._history.run(config, SEARCH_SEEDS[0])
        return bool(run and (run.failure or run.is_complete(self.arm.steps)))

    def _score(self, config: str) -> float | None:
        run = self._history.run(config, SEARCH_SEEDS[0])
        if not run or not run.is_complete(self.arm.steps):
            return None
        curve = [self._spec.sign * value for value in run.curve(self._spec.metric, self.arm.steps)]
        return max(curve) if self._spec.score == "best" else curve[-1]
