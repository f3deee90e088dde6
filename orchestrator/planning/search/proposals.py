"""New configs, through Optuna: from one of its samplers, or from our model posing as one.

A study lasts for one proposal. It is built from the model's estimates of final scores, so any
sampler learns from runs that were stopped early or repeated, and shuns those that failed.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from seedwise.orchestrator.planning.search.cube import Axis
from seedwise.orchestrator.planning.search.race import Race, Standing
from seedwise.orchestrator.spec.searching import SAMPLERS
from seedwise.search_spaces.space import Parameter, Params, Point

ATTEMPTS = 16  # times that a sampler may repeat itself before another source takes over


class RankedSampler(optuna.samplers.BaseSampler):
    """Gives the configs of a ranked list, one per trial."""

    def __init__(self, ranked: Iterator[dict[str, float]]) -> None:
        self._ranked = ranked
        self._current: dict[str, float] = {}

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(self, study: Any, trial: Any, search_space: Any) -> dict[str, Any]:
        return {}

    def before_trial(self, study: Any, trial: Any) -> None:
        self._current = next(self._ranked)

    def sample_independent(
        self, study: Any, trial: Any, param_name: str, param_distribution: Any
    ) -> float:
        return self._current[param_name]


class Proposer:
    def __init__(self, race: Race) -> None:
        self._race, self._spec = race, race.ledger.spec
        self._axes = {axis.name: axis for axis in race.cube.axes}
        self._distributions = {name: _distribution(axis) for name, axis in self._axes.items()}
        # What samplers such as CMA-ES and QMC note down from one proposal to the next.
        self._study_notes: dict[str, Any] = {}
        self._trial_notes: dict[int, dict[str, Any]] = {}

    def propose(self, standing: Standing, ranked: np.ndarray) -> tuple[Point, Params] | None:
        """A config that is not in the ledger. `ranked` is the model's own list."""
        with _quiet():
            if self._spec.sampler != "auto" and (found := self._ask_optuna(standing)):
                return found
            rows = np.nan_to_num(ranked[:ATTEMPTS], nan=0.5)
            sampler = RankedSampler(map(self._as_params, rows))
            return self._ask(optuna.create_study(sampler=sampler), len(rows))

    def _ask_optuna(self, standing: Standing) -> tuple[Point, Params] | None:
        number = len(self._race.ledger.configs)
        seed = int(np.random.default_rng([self._spec.search_seed, number]).integers(2**31))
        sampler = getattr(optuna.samplers, SAMPLERS[self._spec.sampler])(seed=seed)
        storage = optuna.storages.InMemoryStorage()
        study = optuna.create_study(storage=storage, sampler=sampler, direction="maximize")
        study_id = storage.get_study_id_from_name(study.study_name)
        for key, value in self._study_notes.items():
            storage.set_study_system_attr(study_id, key, value)
        study.add_trials(self._trials(standing))
        found = self._ask(study, ATTEMPTS)
        # A note that points at trials by their number would be wrong in the next study.
        notes = storage.get_study_system_attrs(study_id).items()
        self._study_notes = {key: value for key, value in notes if not isinstance(value, list)}
        if found:
            self._trial_notes[number] = study.get_trials(deepcopy=False)[-1].system_attrs
        return found

    def _trials(self, standing: Standing) -> Iterator[FrozenTrial]:
        scores = np.where(standing.sound, standing.means, standing.means.min() - 1)
        for config, index in standing.place.items():
            params = self._as_params(self._race.rows[config])
            is_read = config in self._race.evidence.read
            yield optuna.trial.create_trial(
                state=TrialState.COMPLETE if is_read else TrialState.RUNNING,
                value=float(scores[index]) if is_read else None,
                params=params,
                distributions={name: self._distributions[name] for name in params},
                system_attrs=self._trial_notes.get(config),
            )

    def _ask(self, study: optuna.Study, attempts: int) -> tuple[Point, Params] | None:
        ledger = self._race.ledger
        for _ in range(attempts):
            trial = study.ask()
            point, params = ledger.arm.space.draw(lambda p: self._suggest(trial, p))  # noqa: B023
            if ledger.arm.config_id(params) not in ledger.configs:
                return point, params
        return None

    def _suggest(self, trial: optuna.Trial, parameter: Parameter) -> float:
        axis = self._axes[parameter.name]
        if not axis.is_even:
            return axis.coordinate(trial.suggest_float(axis.name, 0, 1))
        if axis.is_ordered:
            rank = trial.suggest_int(axis.name, 0, int(axis.size) - 1)
        else:
            rank = trial.suggest_categorical(axis.name, range(int(axis.size)))
        return axis.coordinate((rank + 0.5) / axis.size)

    def _as_params(self, row: np.ndarray) -> dict[str, float]:
        return {
            name: min(int(unit * axis.size), int(axis.size) - 1) if axis.is_even else unit
            for (name, axis), unit in zip(self._axes.items(), row.clip(0, 1).tolist(), strict=True)
            if not np.isnan(unit)
        }


def _distribution(axis: Axis) -> BaseDistribution:
    if not axis.is_even:
        return FloatDistribution(0, 1)
    if axis.is_ordered:
        return IntDistribution(0, int(axis.size) - 1)
    return CategoricalDistribution(range(int(axis.size)))


@contextmanager
def _quiet() -> Iterator[None]:
    """Optuna announces each study, and warns about each of its experimental samplers."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(
            action="ignore", category=optuna.exceptions.ExperimentalWarning
        ):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)
