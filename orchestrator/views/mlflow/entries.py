"""What MLflow should show for a history: variants, under them configs, under them seeds."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.planning.confirmation import scored_metrics
from seedwise.orchestrator.results import Results
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.stats.curves import aligned
from seedwise.orchestrator.stats.judging import WAITING
from seedwise.orchestrator.stats.samples import Sample
from seedwise.orchestrator.stats.summaries import Comparison, Variant
from seedwise.orchestrator.views.palette import colours
from seedwise.orchestrator.views.wording import finding
from seedwise.search_spaces.space import MISSING, Params, flatten, label, look_up

Point = tuple[str, float, int, float]  # metric, value, step, time
SUMMARISED = (
    *("mean", "sd", "median", "iqm", "worst", "failed", "collapsed", "collapse_bound"),
    *("fluctuation", "configs_tried", "steps_trained", "seconds"),
)
COMPARED = (
    *("difference", "p", "p_exact", "improvement", "sd_ratio", "p_spread", "p_collapse"),
    *("ahead_from", "seeds_needed"),
)
FIGURES = {*SUMMARISED, *COMPARED, "seeds"} | {
    f"{stem}_{end}" for stem in ("interval", "difference") for end in ("low", "high")
}
SEARCH_SCORE = "search_score"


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
    colour: str | None = None
    is_summary: bool = False  # its points never grow: if one changes, the run is made anew


def variant_entries(history: History, results: Results, *, is_live: bool) -> Iterator[Entry]:
    """Figures appear once they are settled, since MLflow cannot take a point back."""
    spec, began = history.spec, history.starts[0].time
    colour = colours(results)
    is_over = history.state == "finished" or not is_live
    is_judged = is_over or not any(c.more_seeds or c.reason == WAITING for c in results.comparisons)
    unfinished = "RUNNING" if is_live else "KILLED"
    for arm, (variant, comparison), sample in zip(
        spec.arms, results.rows(), results.samples, strict=True
    ):
        configs = history.proposed.get(arm.key, ())
        runs = [run for config in configs for run in history.runs_of.get(config, {}).values()]
        updated = max([began, *(run.updated for run in runs)])
        figures = _figures(comparison, COMPARED, "difference") if comparison and is_judged else {}
        points = []
        if is_over or variant.runs == len(spec.seeds):
            figures = _figures(variant, SUMMARISED, "interval") | {"seeds": variant.runs} | figures
            points = _mean_curve(sample, spec.metric, updated)
            # Its other metrics, such as test results, as means over the seeds.
            others = {
                name: float(np.mean([*seeds.values()])) for name, seeds in variant.metrics.items()
            }
            figures |= {
                name: v for name, v in others.items() if name not in {*FIGURES, spec.metric}
            }
        # The mean goes first, since MLflow's Compare page plots the first metric that it finds.
        points[:0] = [(n, float(v), 0, updated) for n, v in figures.items() if math.isfinite(v)]
        yield Entry(
            key=arm.key,
            name=arm.key,
            status={"finished": "FINISHED", "failed": "FAILED"}.get(history.state, unfinished),
            began=began,
            updated=updated,
            params={"variant": arm.variant} | flatten(arm.setting | variant.params),
            tags={"level": "variant"} | _verdict(results, comparison),
            points=points,
            colour=colour[arm.variant],
            is_summary=True,
        )


def curve_name(metric: str) -> str:
    """This sorts into the few rows that MLflow's Compare page shows without scrolling."""
    return f"curve/{metric}"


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
    longest = (
        scored_metrics(run, arm, history.spec) for run in tried if len(run.steps) == furthest
    )
    last = [metrics.get(metric, math.nan) for metrics in longest]
    figures = {SEARCH_SCORE: float(np.mean(last)), "steps": furthest} if last else {}
    yield Entry(
        key=key,
        name=" ".join(shown)[:200] or f"config {config}",
        parent=arm.key,
        status="FAILED" if all(run.failure for run in runs) else "FINISHED",
        began=min(run.began for run in runs),
        updated=updated,
        params={"variant": arm.variant} | flatten(params),
        tags={"level": "config", "config": config}
        | {"winner": str(bool(choice and choice.config == config)).lower()},
        points=[(name, value, furthest, updated) for name, value in figures.items()],
    )
    # A resumed search need not take up every run that was cut off.
    may_go_on = is_live and history.state != "finished"
    for run in runs:
        yield _run_entry(run, key, params, may_go_on)


def _run_entry(run: Run, parent: str, params: Params, is_live: bool) -> Entry:
    points = [
        (name, value, step, run.began + step / 1000)
        for step, metrics in enumerate(run.steps, 1)
        for name, value in metrics.items()
    ]
    points += [(name, value, len(run.steps), run.updated) for name, value in run.test.items()]
    status = ("RUNNING" if is_live else "KILLED") if run.is_under_way else "FINISHED"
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


def _figures(source: Variant | Comparison, names: tuple[str, ...], stem: str) -> dict[str, float]:
    figures = {name: getattr(source, name) for name in names}
    figures |= dict(zip((f"{stem}_low", f"{stem}_high"), source.interval or (), strict=False))
    return {name: value for name, value in figures.items() if value is not None}


def _mean_curve(sample: Sample, metric: str, time: float) -> list[Point]:
    if not sample.curves:
        return []
    steps, curves = aligned(list(sample.curves.values()))
    means = list(zip(steps.tolist(), curves.mean(axis=0).tolist(), strict=True))
    # Under the metric's own name too, so that it can be drawn over its seeds.
    names = [curve_name(metric), *[metric] * (metric not in FIGURES)]
    return [(name, mean, step, time) for name in names for step, mean in means]


def _verdict(results: Results, comparison: Comparison | None) -> dict[str, str]:
    if comparison is None:
        return {"verdict": "baseline"}
    return {
        "verdict": "pending" if comparison.reason == WAITING else comparison.verdict,
        "baseline": comparison.baseline,
        "finding": str(finding(comparison, results)),
    }


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else label(value)
