"""Results as Markdown, LaTeX, CSV and JSON. In each, a user's text stays text."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

from seedwise.orchestrator.results import Results
from seedwise.orchestrator.views import wording
from seedwise.orchestrator.views.extras import extra_tables
from seedwise.orchestrator.views.tables import Table, main_tables

LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would become arguments of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "≤": r"$\le$",
    "–": "--",
}
# pdfLaTeX has Greek letters only as mathematical symbols.
for _letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ":
    _name = unicodedata.name(_letter).split()[-1].lower().replace("lamda", "lambda")
    LATEX[_letter] = f"$\\{_name.title() if _letter.isupper() else _name}$"


def as_json(results: Results) -> str:
    return json.dumps(results.to_dict(), indent=2, allow_nan=False) + "\n"


def as_csv(results: Results) -> str:
    records = results.to_records()
    text = io.StringIO()
    rows = [list(records[0]), *(record.values() for record in records)]
    csv.writer(text, lineterminator="\n").writerows(map(_spreadsheet_cell, row) for row in rows)
    return text.getvalue()


def as_markdown(results: Results) -> str:
    blocks = [f"**{markdown_text(wording.heading(results))}**"]
    blocks += [_markdown_table(table) for table in _tables(results)]
    blocks += ["\n".join(f"- {markdown_text(line)}" for line in _sentences(results))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_latex(results: Results) -> str:
    """Needs the booktabs package."""
    comments = [wording.heading(results), *_sentences(results)]
    blocks = ["\n".join(f"% {_latex(line)}" for line in comments)]
    return "\n\n".join(blocks + [_latex_table(table) for table in _tables(results)]) + "\n"


FORMATS: dict[str, Callable[[Results], str]] = {
    "json": as_json,
    "csv": as_csv,
    "markdown": as_markdown,
    "latex": as_latex,
}


def _sentences(results: Results) -> list[str]:
    return [*map(str, wording.findings(results)), *wording.notes(results)]


def _tables(results: Results) -> list[Table]:
    return main_tables(results) + extra_tables(results)


def _spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    # A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + wording.printable(value)


def markdown_text(text: str) -> str:
    # An underscore inside a word is plain text already, and names are full of them.
    text = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", wording.printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _markdown_table(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    rule = [":--"] * table.labels + ["--:"] * (len(table.header) - table.labels)
    title = f"{markdown_text(table.title)}:\n"
    return "\n".join([title, line(table.header), line(rule), *map(line, table.rows)])


def _latex(text: str) -> str:
    text = wording.printable(text).translate(str.maketrans(LATEX))
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", text)


def _latex_table(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    columns = "l" * table.labels + "r" * (len(table.header) - table.labels)
    head = [f"% {_latex(table.title)}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    body = [line(table.header), r"\midrule", *map(line, table.rows)]
    return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}"])
