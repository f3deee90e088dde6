"""The tables and figures of the LOL experiments, with the image-blind control beside each score."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import TYPE_CHECKING

from seedwise.orchestrator.results import Results
from seedwise.orchestrator.stats.summaries import Variant
from seedwise.orchestrator.views.extras import Chart
from seedwise.orchestrator.views.tables import Table
from seedwise.orchestrator.views.wording import NOTHING, titled
from seedwise.search_spaces.space import canonical
from seedwise.trainables.vqa2.formulas import CHAIN_LENGTHS, COMPOSE, SUPPLEMENT

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SETS = {"Compose": "compose", "Supplement": "supplement"}
HEADLINE = {"VQA": "vqa", "yes/no": "yes_no", **SETS}
CHAINS = {f"{length} components": f"chain_{length}" for length in CHAIN_LENGTHS}
PARSERS = {"none": "", "oracle": "_oracle", "trained": "_parser"}
FORMULAS = {
    "compose": [formula.name for formula in COMPOSE],
    "supplement": ["q", "not_q", *(formula.name for formula in SUPPLEMENT)],
}
SYMBOLS = {"not": "¬", "and": " ∧ ", "or": " ∨ ", "anto": "anto(B)"}
BLIND = "image-blind control"
Points = dict[int, Variant]


def tables(results: Results) -> list[Table]:
    variants = _own(results)
    by_parser = {parser: f"{{}}{suffix}" for parser, suffix in PARSERS.items()}
    by_set = {title: f"{name}_{{}}" for title, name in SETS.items()}
    order = {"X∘Y": "ordered", "Y∘X": "swapped", "same answer": "agreement"}
    found = [
        _table("LOL scores", variants, HEADLINE, "", {"": "{}"}),
        _table("Connectives", variants, {"one": "single", "several": "multiple"}, "set", by_set),
        _table("Order", variants, order, "set", by_set),
        _table("Parsers", variants, SETS, "parser", by_parser),
        _table("Chains", variants, CHAINS, "parser", by_parser),
    ]
    return [table for table in found if table.rows]


def charts(results: Results) -> list[Chart]:
    # A figure has one control, so variants that were scored on other rows get their own.
    groups = defaultdict(list)
    for v in _own(results):
        controls = (name for name in sorted(v.metrics) if name.startswith("test_compose/"))
        groups[tuple(max(v.metrics[n].values()) for n in controls if "_blind" in n)].append(v)
    found = []
    for variants in groups.values():
        found += [_learning_curve(variants), _chain_lengths(variants)]
        found += [_heat_map(variants, title, name) for title, name in SETS.items()]
    return [chart for chart in found if chart]


def _own(results: Results) -> list[Variant]:
    return [v for v in results.variants if any(_percents(v, f"{s}_blind") for s in SETS.values())]


def _percents(variant: Variant, name: str) -> list[float]:
    return [100 * score for score in variant.metrics.get(f"test_{name}", {}).values()]


def _cell(variant: Variant, name: str) -> str:
    scores, blind = _percents(variant, name), _percents(variant, f"{name}_blind")
    if not scores:
        return NOTHING
    spread = f" ± {stdev(scores):.1f}" if len(scores) > 1 else ""
    return f"{fmean(scores):.1f}{spread}" + (f" ({fmean(blind):.1f})" if blind else "")


def _table(
    title: str,
    variants: Sequence[Variant],
    columns: dict[str, str],
    kind: str,
    forms: dict[str, str],
) -> Table:
    """Each variant has a row for each of `forms`, which turn a column into a metric's name."""
    labels = ["variant", kind] if kind else ["variant"]
    rows = []
    for v in variants:
        for label, form in forms.items():
            cells = [_cell(v, form.format(name)) for name in columns.values()]
            if set(cells) != {NOTHING}:
                rows.append([titled(v.name, v.setting), label][: len(labels)] + cells)
    return Table(f"{title}, in % ({BLIND} in brackets)", [*labels, *columns], rows, len(labels))


def _learning_curve(variants: Sequence[Variant]) -> Chart | None:
    """Joins the variants whose parameters differ only in `composed_rows`."""
    groups: dict[str, Points] = defaultdict(dict)
    for v in variants:
        others = {name: value for name, value in v.params.items() if name != "composed_rows"}
        if isinstance(count := v.params.get("composed_rows"), int):
            groups[canonical(others)][count] = v
    if not (curves := [dict(sorted(one.items())) for one in groups.values() if len(one) > 1]):
        return None
    figure = _figure(9, 6.5)
    for axes, (title, name) in zip(figure.subplots(2, 2).flat, HEADLINE.items(), strict=True):
        for curve in curves:
            first = next(iter(curve.values()))
            setting = {key: value for key, value in first.setting.items() if key != "composed_rows"}
            label = titled(first.name.partition("[composed_rows=")[0], setting)
            _line(axes, {count: _percents(v, name) for count, v in curve.items()}, label)
        _blind_line(axes, {count: _percents(v, f"{name}_blind") for count, v in curves[0].items()})
        axes.set(title=title, xscale="log", xlabel="rows added from each set", ylabel="accuracy, %")
    _legend(figure)
    caption = "Accuracy as composed questions join the training data. Bars span the seeds."
    return Chart("Learning curve", caption, figure)


def _chain_lengths(variants: Sequence[Variant]) -> Chart | None:
    def by_length(variant: Variant, suffix: str) -> dict[int, list[float]]:
        return {length: _percents(variant, f"chain_{length}{suffix}") for length in CHAIN_LENGTHS}

    shown = {
        parser: suffix
        for parser, suffix in PARSERS.items()
        if any(any(by_length(v, suffix).values()) for v in variants)
    }
    if not shown:
        return None
    figure = _figure(9, 3.6 + 0.1 * len(variants))
    panels = figure.subplots(1, len(shown), sharey=True, squeeze=False)[0]
    for axes, (parser, suffix) in zip(panels, shown.items(), strict=True):
        for v in variants:
            _line(axes, by_length(v, suffix), titled(v.name, v.setting))
        _blind_line(axes, by_length(variants[0], "_blind"))
        axes.set(title=f"parser: {parser}", xticks=CHAIN_LENGTHS, xlabel="components")
    panels[0].set_ylabel("accuracy, %")
    _legend(figure)
    caption = "No model was trained on more than two components. Bars span the seeds."
    return Chart("Accuracy by chain length", caption, figure)


def _heat_map(variants: Sequence[Variant], title: str, name: str) -> Chart | None:
    if not (variants := [v for v in variants if _percents(v, name)]):
        return None
    keys = (f"{name}/{formula}" for formula in FORMULAS[name])
    counts = {key: variants[0].metrics.get(f"test_{key}_rows") for key in keys}
    formulas = {key: fmean(rows.values()) for key, rows in counts.items() if rows}
    columns = [*((v, "") for v in variants), (variants[0], "_blind")]
    cells = [
        [fmean(_percents(v, key + suffix) or [float("nan")]) for v, suffix in columns]
        for key in formulas
    ]
    figure = _figure(max(6, 3 + 0.45 * len(columns)), 2 + 0.26 * len(formulas))
    axes = figure.subplots()
    image = axes.imshow(cells, vmin=0, vmax=100, cmap="viridis", aspect="auto")
    for y, row in enumerate(cells):
        for x, value in enumerate(row):
            colour = "white" if value < 60 else "black"
            axes.text(x, y, f"{value:.0f}", ha="center", va="center", color=colour, size="small")
    models = [*(_plain(titled(v.name, v.setting)) for v in variants), BLIND]
    axes.set_xticks(range(len(models)), models, rotation=30, ha="right")
    labels = [f"{_symbols(key)}  ({rows:,.0f})" for key, rows in formulas.items()]
    axes.set_yticks(range(len(labels)), labels)
    axes.grid(False)
    figure.colorbar(image, label="accuracy, %")
    caption = "Mean accuracy over seeds on each formula, whose number of rows is in brackets."
    return Chart(f"{title} by formula", caption, figure)


def _symbols(key: str) -> str:
    return "".join(SYMBOLS.get(word, word.upper()) for word in key.partition("/")[2].split("_"))


def _plain(label: str) -> str:
    """Keeps matplotlib from reading a user's name as a formula, or hiding it from the legend."""
    return (" " if label.startswith("_") else "") + label.replace("$", r"\$")


def _figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def _line(axes: "Axes", scores: dict[int, list[float]], label: str) -> None:
    """Draws an empty line too, so that a variant has one colour in every panel."""
    scores = {x: values for x, values in scores.items() if values}
    means = {x: fmean(values) for x, values in scores.items()}
    marker = "os^D"[len(axes.lines) // 8 % 4]  # there are fewer colours than variants
    (line,) = axes.plot(list(means), list(means.values()), marker=marker, label=_plain(label))
    lows, highs = ([pick(values) for values in scores.values()] for pick in (min, max))
    axes.vlines(list(means), lows, highs, color=line.get_color())


def _blind_line(axes: "Axes", scores: dict[int, list[float]]) -> None:
    if means := {x: fmean(values) for x, values in scores.items() if values}:
        axes.plot(list(means), list(means.values()), "--", color="grey", label=BLIND)


def _legend(figure: "Figure") -> None:
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    figure.legend(lines.values(), lines.keys(), loc="outside lower center", ncols=3, frameon=False)
