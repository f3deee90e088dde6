"""Figures of the confirmation runs: the evidence for the verdicts."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from seedwise.orchestrator.results import Results
from seedwise.orchestrator.stats.curves import aligned
from seedwise.orchestrator.stats.estimates import DIVERGED, Floats, mean_of
from seedwise.orchestrator.stats.samples import Sample
from seedwise.orchestrator.stats.summaries import Comparison, Variant
from seedwise.orchestrator.views.extras import Chart
from seedwise.orchestrator.views.palette import GREY, INK, PALETTE, VERDICT_COLOURS, colours
from seedwise.orchestrator.views.report.drawing import (
    MANY_POINTS,
    omitted,
    panels,
    plain,
)
from seedwise.orchestrator.views.wording import setting_text, titled

MOST_SETTINGS, MOST_VARIANTS, MOST_PAIRS, MOST_STEPS, MOST_LINES = 8, 40, 12, 300, 30
Rows = list[tuple[Variant, Comparison | None]]


def seed_charts(results: Results) -> Iterator[Chart]:
    settings: dict[str, Rows] = defaultdict(list)
    for variant, comparison in results.rows():
        settings[setting_text(variant.setting)].append((variant, comparison))
    scored = [(name, rows) for name, rows in settings.items() if any(v.scores for v, _ in rows)]
    for name, rows in scored[:MOST_SETTINGS]:
        shown = rows[:MOST_VARIANTS]
        names = [plain(variant.name, 36) for variant, _ in shown]
        compared = any(comparison and comparison.interval for _, comparison in shown)
        left = 0.3 + 0.078 * max(map(len, names))
        figure, axes = panels(1 + compared, 2, 0.42 * len(shown) + 0.2, left=left, gap=0.4)
        for ax in axes:
            ax.set(ylim=(len(shown) - 0.5, -0.5), yticks=[])
            ax.spines["left"].set_visible(False)
        axes[0].set_yticks(range(len(shown)), names)
        axes[0].tick_params(axis="y", length=0)
        _draw_seeds(axes[0], shown, results)
        if compared:
            _draw_differences(axes[1], shown, results)
        caption = "Each dot is a seed; the black bar is the mean's 95% interval."
        caption += " A verdict needs a difference whose interval excludes zero." * compared
        caption += omitted(rows, MOST_VARIANTS, "variants") + omitted(
            scored, MOST_SETTINGS, "settings"
        )
        yield Chart(f"Every seed, {name}" if name else "Every seed", caption, figure)


def curve_charts(results: Results, metric: str) -> Iterator[Chart]:
    settings: dict[str, list[Sample]] = defaultdict(list)
    for sample in results.samples:
        if any(len(curve) > 1 for curve in sample.curves.values()):
            settings[setting_text(sample.setting)].append(sample)
    if settings:
        yield _mean_curves(results, metric, settings)
    pairs = [
        (sample, baseline)
        for samples in settings.values()
        for baseline in samples
        if baseline.name == results.baseline
        for sample in samples
        if sample is not baseline and sample.curves.keys() & baseline.curves.keys()
    ]
    if pairs:
        yield _paired_curves(results, metric, pairs)


def _draw_seeds(ax: Axes, rows: Rows, results: Results) -> None:
    colour = colours(results)
    many = sum(len(variant.scores) for variant, _ in rows) > MANY_POINTS
    for y, (variant, _) in enumerate(rows):
        scores = list(variant.scores.values())
        spread = np.linspace(-0.3, -0.02, len(scores))
        ax.plot(
            scores,
            y + spread,
            "o",
            ms=4.5,
            mew=0,
            alpha=0.8,
            c=colour[variant.name],
            rasterized=many,
        )
        if variant.mean is not None:
            _draw_interval(ax, y + 0.17, variant.mean, variant.interval, INK)
        if variant.failed:
            at = ax.get_yaxis_transform()
            ax.text(
                1,
                y,
                f"{variant.failed} failed",
                transform=at,
                ha="right",
                c=VERDICT_COLOURS["worse"],
            )
    if results.scoring.collapse is not None:
        ax.axvline(results.scoring.collapse, color=VERDICT_COLOURS["worse"], linestyle=":")
        ax.set_title("dotted line: collapse", color=GREY)
    ax.set_xlabel(plain(results.metric))


def _draw_differences(ax: Axes, rows: Rows, results: Results) -> None:
    ax.axvline(0, color=GREY, linewidth=1)
    for y, (_, c) in enumerate(rows):
        if c and c.interval and c.difference is not None:
            _draw_interval(ax, y + 0.17, c.difference, c.interval, VERDICT_COLOURS[c.verdict])
            ax.text(c.difference, y - 0.04, c.verdict, ha="center", c=VERDICT_COLOURS[c.verdict])
    ax.margins(x=0.12)
    ax.set_xlabel(f"difference from {plain(results.baseline, 30)}")


def _draw_interval(ax: Axes, y: float, at: float, span: tuple[float, float] | None, c: str) -> None:
    points = [span[0], at, span[1]] if span else [at] * 3
    ax.plot(points, [y] * 3, color=c, linewidth=1.8, marker="D", markersize=4.5, markevery=[1])


@DIVERGED
def _mean_curves(results: Results, metric: str, settings: dict[str, list[Sample]]) -> Chart:
    everyone = colours(results)
    colour = dict(list(everyone.items())[: len(PALETTE) + 1])
    count = min(len(settings), MOST_SETTINGS)
    figure, axes = panels(count, 2, 3 if count == 1 else 2.3, legend=colour)
    for ax, (name, samples) in zip(axes, settings.items(), strict=False):
        for sample in (sample for sample in samples if sample.name in colour):
            steps, curves = _thinned(*aligned(list(sample.curves.values())))
            ax.plot(steps, curves.mean(axis=0), color=colour[sample.name])
            if len(curves) > 1:
                band = mean_of(curves.T[None]).interval()
                ax.fill_between(steps, *band, color=colour[sample.name], alpha=0.16, linewidth=0)
        _label_steps(ax, name, metric)
    caption = "The mean over confirmation seeds, with its 95% interval at each step."
    caption += omitted(list(everyone), len(colour), "variants")
    return Chart("Learning curves", caption + omitted(list(settings), count, "settings"), figure)


def _paired_curves(results: Results, metric: str, pairs: list[tuple[Sample, Sample]]) -> Chart:
    count, colour = min(len(pairs), MOST_PAIRS), colours(results)
    figure, axes = panels(count, 2 if count in (2, 4) else 3, 2.1)
    for ax, (sample, baseline) in zip(axes, pairs, strict=False):
        seeds = [seed for seed in sample.curves if seed in baseline.curves]
        steps, curves = _thinned(*aligned([s.curves[k] for s in (sample, baseline) for k in seeds]))
        gaps = curves[: len(seeds)] - curves[len(seeds) :]
        ax.axhline(0, color=INK, linewidth=0.8)
        ax.plot(steps, gaps[:MOST_LINES].T, color=colour[sample.name], alpha=0.35, linewidth=0.8)
        ax.plot(steps, gaps.mean(axis=0), color=colour[sample.name], linewidth=2.2)
        _label_steps(ax, titled(sample.name, sample.setting), "difference")
    caption = (
        f"Each thin line is a seed's {metric} minus that of {results.baseline} on the same seed "
        f"(up to {MOST_LINES} seeds); the thick line is the mean of all."
    )
    return Chart("Seed by seed", caption + omitted(pairs, count, "comparisons"), figure)


def _thinned(steps: np.ndarray, curves: Floats) -> tuple[np.ndarray, Floats]:
    kept = np.linspace(0, len(steps) - 1, min(len(steps), MOST_STEPS)).round().astype(int)
    return steps[kept], curves[:, kept]


def _label_steps(ax: Axes, title: str, what: str) -> None:
    ax.set(title=plain(title, 36), xlabel="step", ylabel=plain(what, 30))
    ax.locator_params(axis="x", integer=True)
