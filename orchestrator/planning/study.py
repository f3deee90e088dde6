"""One arm's search as an Optuna study, for Optuna's plots and dashboard. It is a copy."""

import math
from statistics import fmean
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from seedwise.errors import UsageError, suggest
from seedwise.orchestrator.history import History
from seedwise.orchestrator.spec.model import Arm
from seedwise.search_spaces.space import Choice, Parameter, Point, Range, canonical, label


def searching_arms(history: History) -> dict[str, Arm]:
    if arms := {arm.key: arm for arm in history.spec.arms if arm.space.searched}:
        return arms
    raise UsageError("no variant has anything to search. Give a parameter a range.")


def searching_arm(history: History, name: str | None) -> Arm:
    arms = searching_arms(history)
    if name is None and len(arms) > 1:
        raise UsageError(f"several variants search. Name one of: {', '.join(arms)}.")
    if name is not None and name not in arms:
        raise UsageError(f"no variant {name!r} searches. {suggest(name, arms)}")
    return arms[name or next(iter(arms))]


def study_of(history: History, arm: Arm, storage: Any = None) -> optuna.Study:
    """A trial is a config. Its value is the mean over its search runs that reached their end."""
    spec = history.spec
    name = f"{spec.name}/{arm.key}"
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(storage=storage, study_name=name, direction=spec.goal)
    study.set_user_attr("metric", spec.metric)
    distributions = {p.name: _distribution(p) for p in arm.space.searched}
    for config in history.proposed.get(arm.key, ()):
        point = arm.space.locate(history.params[config])
        if point is not None and (trial := _trial(history, arm, config, point, distributions)):
            study.add_trial(trial)
    return study


def _distribution(parameter: Parameter) -> BaseDistribution:
    domain = parameter.domain
    if isinstance(domain, Choice):
        # Optuna takes only scalars, and tells them apart as Python does: 1 equals 1.0 and True.
        shown = [label(o) if isinstance(o, list | dict) else o for o in domain.options]
        if len(set(shown)) < len(shown):
            shown = [f"#{i + 1} {canonical(option)}" for i, option in enumerate(domain.options)]
        return CategoricalDistribution(shown)
    assert isinstance(domain, Range)
    if domain.whole:
        return IntDistribution(int(domain.low), int(domain.high), log=domain.log)
    return FloatDistribution(domain.low, domain.high, log=domain.log)


def _trial(
    history: History, arm: Arm, config: str, point: Point, every: dict[str, BaseDistribution]
) -> FrozenTrial | None:
    spec = history.spec
    runs = [run for run in history.runs_of.get(config, {}).values() if run.is_search]
    if not runs:
        return None
    curves = {run.id: run.curve(spec.metric, arm.steps) for run in runs}
    best = max if spec.goal == "maximize" else min
    whole = [curves[run.id] for run in runs if run.is_complete(arm.steps)]
    scores = [best(curve) if spec.score == "best" else curve[-1] for curve in whole]
    value = fmean(scores) if scores else None
    state = TrialState.PRUNED if value is None else TrialState.COMPLETE
    if any(run.failed_within(arm.steps) for run in runs) or math.isnan(value or 0):
        state, value = TrialState.FAIL, None
    longest = max(curves.values(), key=len)
    choice = history.choice(arm)
    return optuna.trial.create_trial(
        state=state,
        value=value,
        params={name: every[name].to_external_repr(number) for name, number in point.items()},
        distributions={name: every[name] for name in point},
        intermediate_values=dict(enumerate(longest, 1)),
        user_attrs={"runs": list(curves), "chosen": bool(choice and choice.config == config)},
    )
