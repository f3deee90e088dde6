"""A column of scores as people and spreadsheets write them."""

import math
import re
from decimal import Decimal
from unicodedata import normalize

from seedwise.errors import DataError

NO_SCORE = re.compile(
    r"|-+|–|—|[+-]?inf(inity)?|nan|n/?a|null|none|failed|#(n/a|nv|num!|div/0!|value!)",
    re.IGNORECASE,
)
SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})
# By decimal mark. Digits may be grouped in threes by the other mark, a space or an apostrophe.
NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?=\{mark}?\d)([1-9]\d{{0,2}}([{other} ']\d{{3}})+|\d*)"
        rf"(\{mark}\d*)?([eE][+-]?\d{{1,3}})?"
    )
    for mark, other in (".,", ",.")
}


def scores_of(cells: list[tuple[str, str]], decimal: str | None, delimiter: str) -> list[float]:
    """`cells` are (place, text). A cell that says there is no score gives NaN."""
    written = [(place, text) for place, text in cells if not NO_SCORE.fullmatch(text)]
    _check_percent(written)
    mark = decimal or _decimal_mark(written, delimiter)
    return [_score(place, text, mark) for place, text in cells]


def _bare(text: str) -> str:
    return normalize("NFKC", text).translate(SIGNS).removeprefix("'").removesuffix("%").strip()


def _score(place: str, text: str, mark: str) -> float:
    if NO_SCORE.fullmatch(text):
        return math.nan
    if not NUMBERS[mark].fullmatch(bare := _bare(text)):
        raise DataError(
            f"{place}: the score {text[:40]!r} is not a number with {mark!r} as its decimal mark. "
            "Correct it, or leave it empty if the run failed."
        )
    digits = Decimal(re.sub(rf"[^\deE+\-{mark}]", "", bare).replace(",", "."))
    return float(digits / 100 if text.endswith("%") else digits)


def _decimal_mark(written: list[tuple[str, str]], delimiter: str) -> str:
    for _, text in written:
        fitting = [mark for mark, number in NUMBERS.items() if number.fullmatch(_bare(text))]
        if len(fitting) == 1:
            return fitting[0]
    # Spreadsheets separate with semicolons where the decimal mark is a comma.
    usual, other = ",." if delimiter == ";" else ".,"
    for place, text in written:
        if other in text and NUMBERS[other].fullmatch(_bare(text)):
            raise DataError(
                f"{place}: in {text!r}, the {other!r} may mark decimals or thousands. Give the "
                "decimal mark with --decimal . or --decimal ,"
            )
    return usual


def _check_percent(written: list[tuple[str, str]]) -> None:
    examples = {text.endswith("%"): (place, text) for place, text in reversed(written)}
    if len(examples) > 1 and any(
        number.fullmatch(_bare(examples[False][1])) for number in NUMBERS.values()
    ):
        (place, plain), (other, percent) = examples[False], examples[True]
        raise DataError(
            f"{place}: {plain!r} has no percent sign, but {percent!r} ({other}) has one, so their "
            "scales may differ. Write all scores the same way."
        )
