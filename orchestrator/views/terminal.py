"""The table, and the verdict in one sentence per comparison."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from seedwise.orchestrator.results import Results
from seedwise.orchestrator.views import wording
from seedwise.orchestrator.views.extras import extra_tables
from seedwise.orchestrator.views.tables import Table, scores_table, settings_table

STYLES = {"better": "bold green", "worse": "bold red", "unresolved": "yellow"}


def show(results: Results, console: Console) -> None:
    def say(line: str, style: str = "") -> None:
        console.print(Text(wording.printable(line), style), soft_wrap=True)

    for table in extra_tables(results):
        say(table.title, "bold")
        show_table(table, console)
    say(wording.heading(results), "bold")
    for table in (settings_table(results), scores_table(results)):
        show_table(table, console)
    for variant in results.variants:
        if variant.tuned:
            name = wording.titled(variant.name, variant.setting)
            say(f"Chosen for {name}: {wording.assignments(variant.tuned)}")
    for note in wording.notes(results):
        say(note, "dim")
    for finding in wording.findings(results):
        say(str(finding), STYLES.get(finding.verdict, ""))


def show_table(table: Table, console: Console) -> None:
    if not table.rows:
        return
    grid = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, name in enumerate(table.header):
        justify = "left" if index < table.labels else "right"
        grid.add_column(Text(wording.printable(name)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in table.rows:
        labels, figures = row[: table.labels], row[table.labels :]
        grid.add_row(
            *(Text(wording.printable(cell)) for cell in labels),
            *(Text(wording.printable(cell), STYLES.get(cell, "")) for cell in figures),
        )
    if not console.is_terminal:  # a file has no width, so keep each row on one line
        grid.width = console.measure(grid, options=console.options.update_width(10_000)).maximum
    console.print(grid, crop=False)
