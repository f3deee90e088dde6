"""What MLflow should show for a history: variants, under them configs, under them seeds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.results import Results, results_of
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.stats.summaries import Comparison, Variant
from seedwise.orchestrator.views.wording import finding
from seedwise.search_spaces.space import MISSING, Params, flatten, label, look_up

Point = tuple[str, float, int, float]  # metric, value, step, time


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One MLflow run. Times come from the records, so sending a point again changes nothing."""

    key: str  # unique in the sweep, and the same every time
    name: str
    parent: str | None = None  # a key
    status: str
    began: float
    updated: float
    params: Params = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)


def variant_entries(history: History, *, is_live: bool) -> Iterator[Entry]:
    results = results_of(history)
    for arm, (variant, comparison), sample in zip(
        history.spec.arms, results.rows(), results.samples, strict=True
    ):
        configs = history.proposed.get(arm.key, ())
        runs = [run for config in configs for run in history.runs_of.get(config, {}).values()]
        began = history.starts[0].time
        updated = max([history.starts[-1].time, *(run.updated for run in runs)])
        points = [(name, value, 0, updated) for name, value in _figures(variant, comparison)]
        if curves := list(sample.curves.values()):
            mean = np.mean([curve[: min(map(len, curves))] for curve in curves], axis=0).tolist()
            points += [(history.spec.metric, v, step, updated) for step, v in enumerate(mean, 1)]
        unfinished = "RUNNING" if is_live else "KILLED"
        yield Entry(
            key=arm.key,
            name=arm.key,
            status={"finished": "FINISHED", "failed": "FAILED"}.get(history.state, unfinished),
            began=began,
            updated=updated,
            params={"variant": arm.variant} | flatten(arm.setting | variant.params),
            tags={"level": "variant"} | _verdict(results, comparison),
            points=points,
        )


def config_entries(history: History, arm: Arm, config: str, *, is_live: bool) -> Iterator[Entry]:
    """The config, then each of its runs."""
    runs, params = list(history.runs_of.get(config, {}).values()), history.params[config]
    if not runs:
        return
    key, choice, metric = f"{arm.key}/{config}", history.choice(arm), history.spec.metric
    searched = {".".join(p.path): look_up(params, p.path) for p in arm.space.searched}
    shown = [f"{name}={_short(value)}" for name, value in searched.items() if value is not MISSING]
    updated = max(run.updated for run in runs)
    tried = [run for run in runs if run.is_search and run.steps and not run.failure]
    furthest = max((len(run.steps) for run in tried), default=0)
    last = [run.steps[-1].get(metric, math.nan) for run in tried if len(run.steps) == furthest]
    yield Entry(
        key=key,
        name=" ".join(shown)[:200] or f"config {config}",
        parent=arm.key,
        status="FAILED" if all(run.failure for run in runs) else "FINISHED",
        began=min(run.began for run in runs),
        updated=updated,
        params=flatten(params),
        tags={"level": "config", "config": config}
        | {"winner": str(bool(choice and choice.config == config)).lower()},
        points=[("search_score", float(np.mean(last)), furthest, updated)] if last else [],
    )
    for run in runs:
        yield _run_entry(run, key, params, is_live)


def _run_entry(run: Run, parent: str, params: Params, is_live: bool) -> Entry:
    points = [
        (name, value, step, run.began + step / 1000)
        for step, metrics in enumerate(run.steps, 1)
        for name, value in metrics.items()
    ]
    points += [(name, value, len(run.steps), run.updated) for name, value in run.test.items()]
    is_under_way = len(run.steps) > run.reached
    status = ("RUNNING" if is_live else "KILLED") if is_under_way else "FINISHED"
    return Entry(
        key=f"{parent}/{run.seed}",
        name=f"seed {run.seed}",
        parent=parent,
        status="FAILED" if run.failure else status,
        began=run.began,
        updated=run.updated,
        params=flatten(params) | {"seed": run.seed},
        tags={"level": "seed", "run": run.id}
        | {"phase": "search" if run.is_search else "confirmation"}
        | ({"failure": run.failure.message} if run.failure else {}),
        points=points,
    )


def _figures(variant: Variant, comparison: Comparison | None) -> Iterator[tuple[str, float]]:
    figures = {"mean": variant.mean, "sd": variant.sd, "worst_seed": variant.worst}
    figures |= {"seeds": len(variant.scores), "failed": variant.failed}
    figures |= dict(zip(("interval_low", "interval_high"), variant.interval or (), strict=False))
    if comparison:
        figures |= {"difference": comparison.difference, "p": comparison.p}
        ends = ("difference_low", "difference_high")
        figures |= dict(zip(ends, comparison.interval or (), strict=False))
    return ((name, float(value)) for name, value in figures.items() if value is not None)


def _verdict(results: Results, comparison: Comparison | None) -> dict[str, str]:
    if comparison is None:
        return {"verdict": "baseline"}
    sentence = str(finding(comparison, results))
    return {"verdict": comparison.verdict, "baseline": comparison.baseline, "finding": sentence}


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else label(value)
