"""Figures of the search. Its scores are optimistic, so no verdict rests on them."""

from collections import defaultdict
from collections.abc import Iterator
from types import UnionType
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from seedwise.orchestrator.results import Results
from seedwise.orchestrator.spec.model import Spec
from seedwise.orchestrator.views.extras import Chart
from seedwise.orchestrator.views.palette import INK, PALETTE, VERDICT_COLOURS, colours
from seedwise.orchestrator.views.report.drawing import (
    MANY_POINTS,
    WIDTH,
    omitted,
    panels,
    plain,
    use_log_scale,
)
from seedwise.orchestrator.views.report.trials import Trials
from seedwise.orchestrator.views.wording import setting_text, value_text
from seedwise.search_spaces.space import Choice, Parameter, Range

MOST_SETTINGS, MOST_PARAMETERS, MOST_MAPS, MOST_FACETS, MOST_BARS = 8, 36, 6, 6, 24
# A map shows two ranges, split by one choice. These come first, for the overlap losses.
MAPPED = ("lambda_agg", "lambda_fuzzy", "temperature", "overlap")


def search_charts(searches: list[Trials], spec: Spec, results: Results) -> Iterator[Chart]:
    if not searches:
        return
    yield _progress(searches, spec, results)
    yield _parameters(searches, spec, results)
    mappable = [trials for trials in searches if len(_ranked(trials, Range)) >= 2]
    mappable.sort(key=lambda trials: -len(trials.coordinates.keys() & MAPPED))
    for trials in mappable[:MOST_MAPS]:
        yield from _map(trials, spec, omitted(mappable, MOST_MAPS, "searches"))
    if any(trials.importances for trials in searches):
        yield _importance(searches, results)


def _progress(searches: list[Trials], spec: Spec, results: Results) -> Chart:
    everyone = colours(results)
    names = list(dict.fromkeys(trials.arm.variant for trials in searches))
    colour = {name: everyone[name] for name in names[: len(PALETTE)]}
    settings: dict[str, list[Trials]] = defaultdict(list)
    for trials in (trials for trials in searches if trials.arm.variant in colour):
        settings[setting_text(trials.arm.setting)].append(trials)
    count = min(len(settings), MOST_SETTINGS)
    figure, axes = panels(count, 2, 2.2, legend=colour)
    for ax, (name, group) in zip(axes, settings.items(), strict=False):
        for t in group:
            c, scores = colour[t.arm.variant], np.where(t.full, t.scores, np.nan)
            ax.step(t.spent, spec.sign * np.fmax.accumulate(spec.sign * scores), where="post", c=c)
            _draw_points(ax, t.spent, t.scores, t, c, sum(map(_size, searches)))
        ax.set(title=plain(name), xlabel="steps trained", ylabel=plain(spec.metric, 30))
    caption = (
        "Configs in the order proposed; the line is the best so far. Hollow ones were stopped "
        "early, and the star was chosen. The best of many noisy scores is too good, which is why "
        "the verdicts use fresh seeds."
    )
    caption += omitted(names, len(colour), "variants") + omitted(list(settings), count, "settings")
    return Chart("Search progress", caption, figure)


def _parameters(searches: list[Trials], spec: Spec, results: Results) -> Chart:
    # If there is not room for all, every search shows its most important parameter first.
    ranked = [(rank, t, p) for t in searches for rank, p in enumerate(_ranked(t, Range | Choice))]
    kept = {id(item) for item in sorted(ranked, key=lambda item: item[0])[:MOST_PARAMETERS]}
    shown = [item[1:] for item in ranked if id(item) in kept]
    figure, axes = panels(len(shown), 2 if len(shown) == 4 else 3, 1.7, gap=0.65)
    colour, points = colours(results), sum(_size(trials) for trials, _ in shown)
    for ax, (trials, parameter) in zip(axes, shown, strict=True):
        x = _lay_out(ax, "x", trials, parameter)
        _draw_points(ax, x, trials.scores, trials, colour[trials.arm.variant], points)
        failed = x[np.isnan(trials.scores)]
        edge = np.full(len(failed), 0.03 if spec.sign > 0 else 0.97)
        style: dict[str, Any] = {
            "c": VERDICT_COLOURS["worse"],
            "ms": 4,
            "rasterized": points > MANY_POINTS,
        }
        ax.plot(failed, edge, "x", transform=ax.get_xaxis_transform(), **style)
        ax.set_title(plain(trials.arm.key, 34))
    axes[0].set_ylabel(plain(spec.metric, 26))
    caption = "One point per config. Hollow ones were stopped early, and red crosses failed."
    caption += omitted(ranked, MOST_PARAMETERS, "parameters")
    return Chart("Score against each parameter", caption, figure)


def _map(trials: Trials, spec: Spec, rest: str) -> Iterator[Chart]:
    def preferred(parameter: Parameter) -> int:
        return (*MAPPED, parameter.name).index(parameter.name)

    across, up = sorted(_ranked(trials, Range), key=preferred)[:2]
    split = min(_ranked(trials, Choice), key=preferred, default=None)
    drawn = np.isfinite(
        trials.scores + trials.coordinates[across.name] + trials.coordinates[up.name]
    )
    facets = {"": drawn}
    if split and isinstance(split.domain, Choice):
        facets = {
            f"{split.name}={value_text(option)}": drawn & (trials.coordinates[split.name] == index)
            for index, option in enumerate(split.domain.options)
        }
    if not (facets := {title: inside for title, inside in facets.items() if inside.any()}):
        return
    figure, axes = panels(min(len(facets), MOST_FACETS), 3, 2.1, right=1.15, gap=0.7)
    # A few hopeless configs would otherwise take up the whole colour scale.
    scale = Normalize(*np.quantile(trials.scores[drawn], [0.1, 1] if spec.sign > 0 else [0, 0.9]))
    for ax, (title, inside) in zip(axes, facets.items(), strict=False):
        x, y = _lay_out(ax, "x", trials, across), _lay_out(ax, "y", trials, up)
        many = _size(trials) > MANY_POINTS
        dots = ax.scatter(
            x[inside],
            y[inside],
            c=trials.scores[inside],
            s=np.where(trials.full[inside], 70, 18) / (6 if many else 1),
            cmap="viridis" if spec.sign > 0 else "viridis_r",
            norm=scale,
            linewidths=0,
            rasterized=many,
        )
        ax.plot(x[inside & trials.chosen], y[inside & trials.chosen], "o", ms=14, mfc="none", c=INK)
        ax.set_title(plain(title, 30))
    box = axes[0].get_position()
    bar = figure.add_axes((1 - 0.95 / WIDTH, box.y0, 0.12 / WIDTH, box.height))
    figure.colorbar(dots, cax=bar, label=plain(spec.metric, 30))
    caption = "Lighter is better. Small points were stopped early, and the ringed one was chosen."
    caption += omitted(list(facets), MOST_FACETS, "options") + rest
    yield Chart(f"{across.name} by {up.name}: {trials.arm.key}", caption, figure)


def _importance(searches: list[Trials], results: Results) -> Chart:
    bars = [(t, name, share) for t in searches for name, share in t.importances.items()]
    shown, colour = bars[:MOST_BARS], colours(results)
    names = [plain(f"{t.arm.key}, step {t.common_step}: {name}", 56) for t, name, _ in shown]
    figure, (ax,) = panels(1, 1, 0.3 * len(shown) + 0.2, left=0.3 + 0.075 * max(map(len, names)))
    shares, fills = [share for *_, share in shown], [colour[t.arm.variant] for t, *_ in shown]
    ax.barh(range(len(shown)), shares, height=0.6, color=fills)
    ax.set_yticks(range(len(shown)), names)
    ax.set(xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5), xlabel="share of rank variance explained")
    caption = (
        "Only parameters whose effect beats noise (Kruskal-Wallis, corrected for their number), "
        "each taken alone, at the last step that every config reached."
    )
    return Chart("Parameter importance", caption + omitted(bars, MOST_BARS, "effects"), figure)


def _size(trials: Trials) -> int:
    return len(trials.scores)


def _ranked(trials: Trials, kind: type | UnionType) -> list[Parameter]:
    """The searched parameters of a kind that any config used, the most important first."""
    used = [p for p in trials.arm.space.searched if np.isfinite(trials.coordinates[p.name]).any()]
    ranked = sorted(used, key=lambda parameter: -trials.importances.get(parameter.name, 0))
    return [parameter for parameter in ranked if isinstance(parameter.domain, kind)]


def _lay_out(ax: Axes, which: str, trials: Trials, parameter: Parameter) -> np.ndarray:
    """Makes an axis show a parameter, and gives each config's place on it."""
    places, domain = trials.coordinates[parameter.name], parameter.domain
    ax.set(**{f"{which}label": plain(parameter.name, 30)})
    if isinstance(domain, Choice):
        count = len(domain.options)
        ticks = range(0, count, -(-count // 8))
        labels = [plain(value_text(domain.options[i]), max(6, 36 // len(ticks))) for i in ticks]
        ax.set_xticks(ticks, labels, fontsize=8)
        ax.set_xlim(-0.5, count - 0.5)
        return places + np.random.default_rng(0).uniform(-0.15, 0.15, len(places))
    assert isinstance(domain, Range)
    if domain.log and np.nanmin(places) > 0:
        use_log_scale(ax, which, domain.low, domain.high)
    # Invisible corners keep the whole range in view, and the same in every panel.
    ends = np.array([[domain.low] * 2, [domain.high] * 2])
    ax.update_datalim(ends, updatex=which == "x", updatey=which == "y")
    return places


def _draw_points(
    ax: Axes, x: np.ndarray, y: np.ndarray, t: Trials, colour: str, total: int
) -> None:
    many = total > MANY_POINTS
    style: dict[str, Any] = {
        "c": colour,
        "ms": 2 if len(x) > MANY_POINTS else 4,
        "rasterized": many,
    }
    ax.plot(x[~t.full], y[~t.full], "o", mfc="none", mew=0.7, alpha=0.55, **style)
    ax.plot(x[t.full], y[t.full], "o", mew=0, alpha=0.85, **style)
    ax.plot(x[t.chosen], y[t.chosen], "*", c=colour, mec=INK, mew=0.8, ms=12, zorder=3)
