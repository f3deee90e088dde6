"""What a spec asks for, and how much of it is still to do. Trains and writes nothing."""

import contextlib
import math
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from seedwise.orchestrator.history import History
from seedwise.orchestrator.planning.planner import Planner
from seedwise.orchestrator.provenance.survey import Survey
from seedwise.orchestrator.provenance.targets import resolve_targets
from seedwise.orchestrator.records import Started
from seedwise.orchestrator.spec.builtins import builtin_of
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.store.journal import read_history
from seedwise.orchestrator.sweep.stored_metrics import refuse_unreported_metrics
from seedwise.search_spaces.grammar import written
from seedwise.search_spaces.space import Fixed, Params, placed
from seedwise.trainables.builtin import Track

SEARCH_CHECKPOINTS = 5  # about how many a search holds on to, for the estimate


@dataclass(frozen=True, kw_only=True)
class VariantPlan:
    name: str
    setting: Params
    trainable: str
    params: Params  # those with one value
    dimensions: Params  # the others, as a spec writes them
    steps: int | None
    runs_left: float  # in full-length runs
    disk_bytes: int | None  # that its checkpoints will still take; None until one is known


@dataclass(frozen=True, kw_only=True)
class Plan:
    name: str
    store: str
    state: str
    metric: str
    goal: str
    baseline: str
    seeds: tuple[int, ...]
    min_seeds: int
    budget: int
    variants: list[VariantPlan]
    runs_left: float
    steps_left: int | None  # None where runs go on until the trainable ends
    seconds_left: float | None  # of one worker, at the pace of the runs so far
    disk_bytes: int | None
    free_bytes: int | None
    changed: list[str]  # code and data that differ from when the results were made

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def check_sweep(sweep: Sweep, track: Track) -> Plan:
    spec, survey = sweep.spec, Survey(sweep, resolve_targets(sweep))
    history = read_history(sweep.store)
    refuse_unreported_metrics(sweep, history)
    state = history.state
    changed = history.changed(survey.fingerprints(history, track)) if history.has_results else []
    history.add(Started(spec=spec, fingerprints={}, versions={}))
    left = Planner(history).remaining()
    variants = [_variant(sweep, history, arm, left[arm.key]) for arm in spec.arms]
    runs_left = round(sum(left.values()), 2)
    lengths = [v.steps * v.runs_left if v.steps else None for v in variants if v.runs_left]
    steps_left = _total(lengths)
    seconds = sum(run.seconds for run in history.runs.values())
    pace = seconds / history.steps_trained if history.steps_trained else None
    return Plan(
        name=spec.name,
        store=sweep.store.address(),
        state="unfinished" if state == "finished" and runs_left else state,
        metric=spec.metric,
        goal=spec.goal,
        baseline=spec.baseline,
        seeds=spec.seeds,
        min_seeds=spec.min_seeds,
        budget=spec.budget,
        variants=variants,
        runs_left=runs_left,
        steps_left=steps_left,
        seconds_left=steps_left * pace if steps_left is not None and pace else None,
        disk_bytes=_total([variant.disk_bytes for variant in variants]),
        free_bytes=_free_bytes(sweep.store.root),
        changed=changed,
    )


def _variant(sweep: Sweep, history: History, arm: Arm, left: float) -> VariantPlan:
    params: Params = {}
    dimensions = {}
    for parameter in arm.space.parameters:
        if isinstance(parameter.domain, Fixed) and not parameter.when and not parameter.inside:
            params = placed(params, parameter.path, parameter.domain.value)
        else:
            dimensions[parameter.name] = written(parameter)
    return VariantPlan(
        name=arm.variant,
        setting=arm.setting,
        trainable=str(arm.trainable),
        params=params,
        dimensions=dimensions,
        steps=arm.steps,
        runs_left=round(left, 2),
        disk_bytes=_disk_bytes(sweep, history, arm) if left else 0,
    )


def _disk_bytes(sweep: Sweep, history: History, arm: Arm) -> int | None:
    spec, configs = sweep.spec, history.proposed.get(arm.key, ())
    runs = [run for config in configs for run in history.runs_of.get(config, {}).values()]
    held = [run.checkpoint.size for run in runs if run.checkpoint]
    if builtin := builtin_of(arm):
        with contextlib.chdir(sweep.folder):
            size = max(map(builtin.checkpoint_bytes, sweep.builtin_params[arm.key]))
    elif any(run.reached for run in runs):
        size = min(held, default=0)
    else:
        return None
    states = spec.min_seeds * (2 if spec.score == "best" else 1)  # the best step's too
    states += min(SEARCH_CHECKPOINTS, spec.budget) if arm.space.searched else 0
    return max(size * states - sum(held), 0)


def _total(parts: list[float | None] | list[int | None]) -> int | None:
    known = [part for part in parts if part is not None]
    return math.ceil(round(sum(known), 2)) if len(known) == len(parts) else None


def _free_bytes(root: str) -> int | None:
    if "://" in root:
        return None
    return shutil.disk_usage(next(p for p in (Path(root), *Path(root).parents) if p.exists())).free
