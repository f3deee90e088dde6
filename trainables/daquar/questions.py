"""Reads DAQUAR's question files: the official text format, and the re-split's CSV."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seedwise.errors import DataError
from seedwise.trainables.files import read_text

IMAGE = re.compile(r"image\d+")
COLUMNS = ("question", "answer", "image_id")
MOST_WORDS = 200  # DAQUAR's longest question has 31; every row is padded to the longest


class Question(NamedTuple):
    words: tuple[str, ...]
    answer: tuple[str, ...]  # in the file's order, with its repeats
    image: str
    line: int


def question_words(text: str) -> tuple[str, ...]:
    """The words without the image's number, which a model could otherwise learn by heart."""
    text = " ".join(text.lower().strip().removesuffix("?").split())
    return tuple(IMAGE.sub("image", re.sub(r"\bin the image\d+$", "", text)).split())


def answer_items(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.lower().split(",") if item.strip())


def read_questions(path: Path) -> list[Question]:
    if path.suffix == ".csv":
        cure = "The re-split is not part of the official download: put its two CSV files there."
        rows = _csv_rows(path, read_text(path, cure))
    else:
        rows = _text_rows(path, read_text(path, "Get the files with `seedwise data get daquar`."))
    questions = []
    for line, text, answer, image in rows:
        question = Question(question_words(text), answer_items(answer), image, line)
        if not question.words or not question.answer:
            raise _damaged(path, line, "the question or its answer is empty")
        if max(len(question.words), len(question.answer)) > MOST_WORDS:
            raise _damaged(path, line, f"the question or its answer has over {MOST_WORDS} words")
        questions.append(question)
    if not questions:
        raise _damaged(path, 1, "there are no questions")
    return questions


def _text_rows(path: Path, text: str) -> Iterator[tuple[int, str, str, str]]:
    lines = ((n, line) for n, line in enumerate(text.lower().split("\n"), 1) if line.strip())
    for number, question in lines:
        if not (images := IMAGE.findall(question)):
            found = f"expected a question that names its image<N>, but found {question[:60]!r}"
            raise _damaged(path, number, found)
        _, answer = next(lines, (0, ""))
        if not answer or IMAGE.search(answer):
            raise _damaged(path, number, "no answer line follows this question")
        yield number, question, answer, images[-1]


def _csv_rows(path: Path, text: str) -> Iterator[tuple[int, str, str, str]]:
    reader = csv.reader(io.StringIO(text.lower()), strict=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    try:
        header = next(rows, [])
        if not set(COLUMNS) <= set(header):
            found = f"expected the header {','.join(COLUMNS)}, but found {','.join(header)[:60]!r}"
            raise _damaged(path, reader.line_num or 1, found)
        for row in rows:
            if len(row) != len(header):
                found = f"expected {len(header)} fields, but found {len(row)}"
                raise _damaged(path, reader.line_num, found)
            question, answer, image = (row[header.index(column)] for column in COLUMNS)
            if not IMAGE.fullmatch(image):
                raise _damaged(path, reader.line_num, f"image_id is {image[:60]!r}, not image<N>")
            yield reader.line_num, question, answer, image
    except csv.Error as error:
        raise _damaged(path, reader.line_num, str(error)) from None


def _damaged(path: Path, line: int, problem: str) -> DataError:
    return DataError(f"{path}, line {line}: {problem}. Repair the line, or get the file again.")
