"""Reads a CSV file of scores. Its header is found by its column names, under any title."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from seedwise.errors import DataError, UsageError
from seedwise.orchestrator.compare.numbers import scores_of
from seedwise.orchestrator.compare.rows import Columns, Row, seed_of, tidy

MOST_CHARACTERS = 20_000_000
HEADER_WITHIN = 50  # lines
DELIMITERS = ",;\t|"


def read_csv(path: Path, columns: Columns, decimal: str | None, encoding: str) -> list[Row]:
    if decimal not in (None, ".", ","):
        raise UsageError(f"--decimal is {decimal!r}. Use . or ,")
    text = _read(path, encoding)
    start, delimiter, header = _find_header(text, path, columns)
    keys = [_key(name) for name in header]
    across = columns.across or ("setting",) * ("setting" in keys)
    seed = columns.seed or ("seed" if "seed" in keys else None)
    wanted = [columns.variant, columns.score, *across, *filter(None, [seed])]
    index = {name: _column(name, header, f"{path}, line {start}") for name in wanted}
    records = []
    for line, cells in _lines(text, path, delimiter, start):
        if any(cells) and [_key(cell) for cell in cells[: len(keys)]] != keys:
            records.append(_checked(f"{path}, line {line}", cells, header, index, columns.score))
    if not records:
        raise DataError(f"{path} has a header and no scores. Add one row per run.")
    scores = scores_of(
        [(p, cells[index[columns.score]]) for p, cells in records], decimal, delimiter
    )
    others = [i for i, name in enumerate(header) if name and i not in index.values()]
    return [
        Row(
            place=place,
            variant=cells[index[columns.variant]],
            seed=seed_of(cells[index[seed]]) if seed else None,
            score=score,
            setting=tuple((name, cells[index[name]]) for name in across),
            others={header[i]: cells[i] for i in others},
        )
        for (place, cells), score in zip(records, scores, strict=True)
    ]


def _read(path: Path, encoding: str) -> str:
    try:
        with path.open(encoding=encoding) as file:
            text = file.read(MOST_CHARACTERS + 1)
    except OSError as error:
        raise DataError(
            f"cannot read {path}: {error.strerror}. Give a CSV file, or an experiment "
            "with --mlflow."
        ) from None
    except LookupError:
        raise UsageError(f"--encoding is {encoding!r}. Use a name such as cp1252.") from None
    except UnicodeError:
        raise DataError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Save it as 'CSV UTF-8', or name "
            "its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    if len(text) > MOST_CHARACTERS:
        raise DataError(f"{path} is over 20 MB. Keep only one row per run, with its final score.")
    return text


def _key(name: str) -> str:
    """`Score (%)` names the column `score`."""
    return re.sub(r"[\s_-]+", " ", re.sub(r"\(.*\)|\[.*\]|[%#*:]", "", name)).strip().casefold()


def _find_header(text: str, path: Path, columns: Columns) -> tuple[int, str, list[str]]:
    """Its line, its delimiter and its names."""
    needed = {_key(columns.variant), _key(columns.score)}
    widest: list[str] = []
    for number, line in enumerate(itertools.islice(io.StringIO(text), HEADER_WITHIN), start=1):
        for delimiter in DELIMITERS:
            cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True))
            names = [tidy(cell) for cell in cells]
            if needed <= {_key(name) for name in names}:
                return number, delimiter, names
            widest = max(widest, [name[:30] for name in names if name], key=len)
    found = (
        f"Its columns seem to be {', '.join(map(repr, widest[:12]))}" if widest else "It is empty"
    )
    raise DataError(
        f"{path} has no header with the columns {columns.variant!r} and {columns.score!r}. "
        f"{found}. Write one row per run under variant,seed,score, or name yours with "
        "--variant, --seed and --score."
    )


def _column(name: str, header: list[str], place: str) -> int:
    exact = [i for i, found in enumerate(header) if found.casefold() == name.casefold()]
    matches = exact or [i for i, found in enumerate(header) if _key(found) == _key(name)]
    if len(matches) != 1:
        problem = "several columns" if matches else "no column"
        raise DataError(
            f"{place}: {problem} named {name!r}. Name exactly one of: "
            f"{', '.join(map(repr, header))}."
        )
    return matches[0]


def _lines(text: str, path: Path, delimiter: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    body = itertools.islice(io.StringIO(text), skip, None)
    reader = csv.reader(map(str.rstrip, body), delimiter=delimiter, skipinitialspace=True)
    line = skip + 1
    try:
        for cells in reader:
            yield line, [tidy(cell) for cell in cells]
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"{path}, line {line}: {error}. Check its quotation marks.") from None


def _checked(
    place: str, cells: list[str], header: list[str], index: dict[str, int], score: str
) -> tuple[str, list[str]]:
    width = max(i for i, name in enumerate(header) if name) + 1
    if any(cells[width:]):
        raise DataError(
            f"{place} has more cells than the header has names. Put quotation marks around names "
            "and numbers that hold a comma."
        )
    cells = cells + [""] * (width - len(cells))
    for name, column in index.items():
        if name != score and not cells[column]:
            raise DataError(
                f"{place} has no {name}. Fill it in, or remove the row if it is a note or a total."
            )
    return place, cells
