"""What each arm's search tried, as arrays with one entry per config."""

from dataclasses import dataclass

import numpy as np

from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.planning.confirmation import chosen_config
from seedwise.orchestrator.spec.model import Arm, Spec
from seedwise.orchestrator.stats.estimates import Floats
from seedwise.orchestrator.stats.importance import bins_of, importances
from seedwise.search_spaces.space import MISSING, Choice, Parameter, Params, canonical, look_up


@dataclass(frozen=True)
class Trials:
    arm: Arm
    coordinates: dict[str, Floats]  # a value or an option's index; NaN where it does not apply
    scores: Floats  # the mean of its longest search runs; NaN if it failed
    full: np.ndarray  # whether those ran to the end
    chosen: np.ndarray
    spent: Floats  # steps trained on it and on the configs proposed before it
    common_step: int  # the last step that every config reached
    importances: dict[str, float]  # at that step


def trials_of(history: History) -> list[Trials]:
    found = (_trials(history, arm) for arm in history.spec.arms if arm.space.searched)
    return [trials for trials in found if trials]


def _trials(history: History, arm: Arm) -> Trials | None:
    spec = history.spec
    searched = {
        config: [r for r in history.runs_of.get(config, {}).values() if r.is_search]
        for config in history.proposed.get(arm.key, [])
    }
    searched = {
        c: runs for c, runs in searched.items() if any(r.reached or r.failure for r in runs)
    }
    reached = [_reached(runs, arm) for runs in searched.values()]
    if not any(reached):
        return None
    scores = [
        np.mean([_score(r, spec, step) for r in runs if r.is_complete(step)]) if step else np.nan
        for runs, step in zip(searched.values(), reached, strict=True)
    ]
    # Importance needs scores that are alike: one seed and one step, however far racing took each.
    common = min(filter(None, reached))
    alike = [
        next(_score(r, spec, common) for r in runs if r.is_complete(common)) if step else np.nan
        for runs, step in zip(searched.values(), reached, strict=True)
    ]
    params = [history.params[config] for config in searched]
    coordinates = {p.name: _coordinates(p, params) for p in arm.space.searched}
    groups = {
        p.name: coordinates[p.name]
        if isinstance(p.domain, Choice)
        else bins_of(coordinates[p.name])
        for p in arm.space.searched
    }
    return Trials(
        arm=arm,
        coordinates=coordinates,
        scores=np.array(scores),
        full=np.array([any(r.is_complete(arm.steps) for r in runs) for runs in searched.values()]),
        chosen=np.array(list(searched)) == chosen_config(history, arm),
        spent=np.cumsum(
            [sum(r.steps_trained for r in runs) for runs in searched.values()], dtype=float
        ),
        common_step=common,
        importances=importances(groups, np.nan_to_num(spec.sign * np.array(alike), nan=-np.inf)),
    )


def _reached(runs: list[Run], arm: Arm) -> int:
    """How far a config got; 0 if any of its runs failed."""
    if any(run.failed_within(arm.steps) for run in runs):
        return 0
    furthest = max(run.reached for run in runs)
    return min(furthest, arm.steps or furthest)


def _score(run: Run, spec: Spec, steps: int) -> float:
    curve = [value for value in run.curve(spec.metric, steps) if value == value] or [np.nan]
    best = max if spec.sign > 0 else min
    return best(curve) if spec.score == "best" else curve[-1]


def _coordinates(parameter: Parameter, configs: list[Params]) -> Floats:
    values = [look_up(params, parameter.path) for params in configs]
    if not isinstance(parameter.domain, Choice):
        return np.array([v if isinstance(v, int | float) else np.nan for v in values], float)
    indices = {canonical(option): i for i, option in enumerate(parameter.domain.options)}
    return np.array(
        [np.nan if v is MISSING else indices.get(canonical(v), np.nan) for v in values], float
    )
