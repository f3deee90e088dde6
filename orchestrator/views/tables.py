"""The tables of a result, as plain text cells that any format can set."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import TypeVar

from seedwise.orchestrator.results import Results
from seedwise.orchestrator.stats.judging import WAITING
from seedwise.orchestrator.stats.summaries import Comparison, Variant
from seedwise.orchestrator.views.wording import (
    NOTHING,
    Numbers,
    assignments,
    level_text,
    optional,
    p_text,
    setting_text,
)
from seedwise.search_spaces.space import canonical

MOST_METRICS = 12
Item = TypeVar("Item", Variant, Comparison)


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1  # leading columns that name a row; the others are set flush right


def main_tables(results: Results) -> list[Table]:
    """What goes into a paper."""
    tables = [settings_table(results), scores_table(results), comparisons_table(results)]
    return [table for table in tables if table.rows]


def scores_table(results: Results) -> Table:
    verdicts = {
        id(variant): "baseline" if c is None else "pending" if c.reason == WAITING else c.verdict
        for variant, c in results.rows()
    }

    def cells(v: Variant, number: Numbers) -> dict[str, str]:
        return {
            "seeds": str(v.runs),
            "mean ± sd": number.mean_and_sd(v),
            "95% interval": number.span(v.interval),
            "worst": number(v.worst),
            "blind control": number(results.blind(v)),
            "failed": str(v.failed) if any(v.failed for v in results.variants) else NOTHING,
            "collapsed": optional(v.collapsed, lambda n: f"{n} (≤{v.collapse_bound:.0%})"),
            "verdict": verdicts[id(v)] if results.comparisons else NOTHING,
        }

    return _table("Scores", results, results.variants, cells, always=("mean ± sd",))


def comparisons_table(results: Results) -> Table:
    def cells(c: Comparison, number: Numbers) -> dict[str, str]:
        return {
            "difference": number(c.difference, "+"),
            "interval": number.span(c.interval, "+"),
            "level": optional(c.level, level_text),
            "p": p_text(c.p),
            "exact p (raw)": p_text(c.p_exact),
            "chance to win": optional(c.improvement, "{:.0%}".format),
            "verdict": c.verdict,
        }

    return _table(f"Against {results.baseline}", results, results.comparisons, cells)


def settings_table(results: Results) -> Table:
    """One column per setting; empty unless there are several."""
    settings = {canonical(v.setting): setting_text(v.setting) for v in results.variants}
    grid: dict[str, dict[str, str]] = {}
    for variant, comparison in results.rows() if len(settings) > 1 else []:
        cell = Numbers.within(results, variant.setting).mean_and_sd(variant)
        if comparison and comparison.verdict != "unresolved":
            cell += f" ({comparison.verdict})"
        grid.setdefault(variant.name, {})[canonical(variant.setting)] = cell
    rows = [[name, *(row.get(key, NOTHING) for key in settings)] for name, row in grid.items()]
    return Table("Mean ± sd by setting", ["variant", *settings.values()], rows)


def stability_table(results: Results) -> Table:
    compared = {id(variant): comparison for variant, comparison in results.rows()}

    def cells(v: Variant, number: Numbers) -> dict[str, str]:
        c = compared[id(v)]
        return {
            "median": number(v.median),
            "interquartile mean": number(v.iqm),
            "worst (seed)": optional(v.worst, lambda worst: f"{number(worst)} ({v.worst_seed})"),
            "sd": number(v.sd),
            "95% interval of sd": number.span(v.sd_interval),
            "sd over baseline's": optional(c and c.sd_ratio, "{:.2f}".format),
            "p, spread": p_text(c.p_spread if c else None),
            "p, collapse": p_text(c.p_collapse if c else None),
            "late fluctuation": number(v.fluctuation),
        }

    return _table("Stability", results, results.variants, cells)


def search_table(results: Results) -> Table:
    def cells(v: Variant, _: Numbers) -> dict[str, str]:
        return {
            "configs": optional(v.configs_tried, "{:,}".format),
            "steps": optional(v.steps_trained, "{:,}".format),
            "training time": optional(v.seconds, _duration),
            "chosen": assignments(v.tuned) or NOTHING,
        }

    return _table("Search and compute", results, results.variants, cells)


def metrics_table(results: Results) -> Table:
    """The first few other metrics, test results before the rest. JSON has them all."""
    names = dict.fromkeys(name for v in results.variants for name in v.metrics)
    names.pop(results.metric, None)
    shown = sorted(names, key=lambda name: not name.startswith("test"))[:MOST_METRICS]

    def cell(scores: list[float]) -> str:
        if not all(map(math.isfinite, scores)):
            return "not finite"
        spread = f" ± {stdev(scores):#.2g}" if len(scores) > 1 else ""
        return f"{fmean(scores):#.4g}{spread}" if scores else NOTHING

    def cells(v: Variant, _: Numbers) -> dict[str, str]:
        return {name: cell(list(v.metrics.get(name, {}).values())) for name in shown}

    return _table("Other metrics at the scored step", results, results.variants, cells)


def _table(
    title: str,
    results: Results,
    items: Sequence[Item],
    cells: Callable[[Item, Numbers], dict[str, str]],
    always: Sequence[str] = (),
) -> Table:
    """Leaves out columns with nothing in them, and has no rows if that is all of them."""
    settings = [variant.setting for variant in results.variants]
    items = sorted(items, key=lambda item: settings.index(item.setting))
    rows = [cells(item, Numbers.within(results, item.setting)) for item in items]
    names = [n for n in next(iter(rows), {}) if n in always or any(r[n] != NOTHING for r in rows)]
    labels = ["setting", "variant"] if any(item.setting for item in items) else ["variant"]
    body = [
        [setting_text(item.setting), item.name if isinstance(item, Variant) else item.variant][
            -len(labels) :
        ]
        + [row[name] for name in names]
        for item, row in zip(items, rows, strict=True)
    ]
    return Table(title, labels + names, body if names else [], len(labels))


def _duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds >= 5400 else ("min", 60) if seconds >= 90 else ("s", 1)
    return f"{seconds / size:,.1f} {unit}"
