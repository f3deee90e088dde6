"""The commands that read results: `results`, `report` and `compare`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seedwise.errors import UsageError
from seedwise.orchestrator.cli.options import JsonOption, SetOption, SpecArgument, StoreOption

if TYPE_CHECKING:
    from seedwise.orchestrator.results import Results

CsvOption = Annotated[bool, typer.Option("--csv", help="Print one row per variant.")]
MarkdownOption = Annotated[bool, typer.Option("--markdown", help="Print tables as Markdown.")]
LatexOption = Annotated[bool, typer.Option("--latex", help="Print tables for LaTeX's booktabs.")]
FiguresOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Also write each figure as PDF and SVG, and the tables."),
]


def results(
    spec: SpecArgument,
    store: StoreOption = None,
    overrides: SetOption = None,
    json: JsonOption = False,
    csv: CsvOption = False,
    markdown: MarkdownOption = False,
    latex: LatexOption = False,
    winners: Annotated[
        bool, typer.Option("--winners", help="Print the chosen configs and their checkpoints.")
    ] = False,
) -> None:
    """Show the table and the verdicts so far."""
    chosen = _format(json=json, csv=csv, markdown=markdown, latex=latex, winners=winners)
    from seedwise.orchestrator.api import open_sweep
    from seedwise.orchestrator.results import results_of
    from seedwise.orchestrator.views.winners import winners_yaml

    opened, history = open_sweep(spec, store, overrides or ())
    if winners:
        sys.stdout.write(winners_yaml(results_of(history), opened.address))
    else:
        _print(results_of(history), chosen)


def report(
    spec: SpecArgument,
    store: StoreOption = None,
    overrides: SetOption = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: NAME-report.html, here.")
    ] = None,
    figures: FiguresOption = None,
) -> None:
    """Write one self-contained HTML page."""
    from seedwise.orchestrator import api

    print(api.report(spec, out=out, figures=figures, store=store, overrides=overrides or ()))


def compare(
    source: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A CSV of variant,seed,score; or with --mlflow, an experiment."
        ),
    ],
    goal: Annotated[str, typer.Option(help="maximize or minimize.")] = "maximize",
    baseline: Annotated[str | None, typer.Option(help="Default: the first variant.")] = None,
    variant: Annotated[str, typer.Option(help="The column that names the method.")] = "variant",
    seed: Annotated[str | None, typer.Option(help="The column of seeds. Default: seed.")] = None,
    score: Annotated[str, typer.Option(help="The column, or MLflow metric, to judge.")] = "score",
    across: Annotated[
        list[str] | None, typer.Option(help="Compare within each value of this column.")
    ] = None,
    unpaired: Annotated[
        bool, typer.Option("--unpaired", help="Equal seeds have nothing in common.")
    ] = False,
    collapse: Annotated[
        float | None, typer.Option(help="The score past which a run counts as collapsed.")
    ] = None,
    failure_score: Annotated[float | None, typer.Option(help="What a failed run is worth.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The file's decimal mark: . or ,")] = None,
    encoding: Annotated[
        str, typer.Option(help="The file's encoding, if not UTF-8.", show_default=False)
    ] = "utf-8-sig",
    mlflow: Annotated[
        str | None, typer.Option(metavar="URI", help="Read from this MLflow tracking store.")
    ] = None,
    where: Annotated[str, typer.Option(help="An MLflow filter, as in \"params.lr = '0.1'\".")] = "",
    page: Annotated[
        Path | None, typer.Option("--report", metavar="FILE", help="Also write an HTML report.")
    ] = None,
    figures: FiguresOption = None,
    json: JsonOption = False,
    csv: CsvOption = False,
    markdown: MarkdownOption = False,
    latex: LatexOption = False,
) -> None:
    """Give verdicts for scores that were made elsewhere."""
    chosen = _format(json=json, csv=csv, markdown=markdown, latex=latex)
    if figures and not page:
        raise UsageError("--figures writes the figures of a report, so it needs --report.")
    if page and page.resolve() == Path(source).resolve():
        raise UsageError(f"--report would overwrite {source}. Name another file.")
    from seedwise.orchestrator import compare as comparing

    found = comparing.compare(
        source,
        goal=goal,
        baseline=baseline,
        variant=variant,
        seed=seed,
        score=score,
        across=across or (),
        unpaired=unpaired,
        collapse=collapse,
        failure_score=failure_score,
        decimal=decimal,
        encoding=encoding,
        mlflow=mlflow,
        where=where,
    )
    if page:
        from seedwise.orchestrator.views.report import Report

        Report(found).write(page, figures)
    _print(found, chosen)


def _format(**flags: bool) -> str | None:
    chosen = [name for name, given in flags.items() if given]
    if len(chosen) > 1:
        raise UsageError(f"give only one of --{' and --'.join(chosen)}.")
    return next(iter(chosen), None)


def _print(found: "Results", chosen: str | None) -> None:
    if chosen:
        from seedwise.orchestrator.views.formats import FORMATS

        sys.stdout.write(FORMATS[chosen](found))
    else:
        from rich.console import Console

        from seedwise.orchestrator.views.terminal import show

        show(found, Console())
