"""Reads Visual7W's JSON file and turns its text into tokens."""

import string
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from seedwise.errors import DataError
from seedwise.trainables.files import read_json
from seedwise.trainables.params import one_of
from seedwise.trainables.visual7w.params import TYPES
from seedwise.trainables.vocabulary import BOS, EOS, UNK, Vocabulary, pad

CURE = "Get the file with `seedwise data get visual7w`."
LONGEST_QUESTION, LONGEST_CANDIDATE = 15, 5
NO_PUNCTUATION = str.maketrans("", "", string.punctuation + "‘’“”–—…")


class Question(BaseModel):
    qa_id: int
    type: Annotated[str, one_of("question type", TYPES)]
    question: str
    answer: str
    multiple_choices: Annotated[list[str], Field(min_length=3, max_length=3)]

    def candidates(self) -> tuple[list[str], int]:
        """All four in an order that `qa_id` fixes, and the place of the right one."""
        order = Random(self.qa_id).sample(range(4), 4)
        return [[self.answer, *self.multiple_choices][i] for i in order], order.index(0)


class Picture(BaseModel):
    filename: str
    split: Literal["train", "val", "test"]
    qa_pairs: list[Question]


class QuestionFile(BaseModel):
    images: list[Picture]


def read_pictures(path: Path) -> list[Picture]:
    """The images that have questions."""
    try:
        pictures = QuestionFile.model_validate(read_json(path, CURE)).images
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"])
        problem = first["msg"].removeprefix("Value error, ").removesuffix(".")
        raise DataError(f"{path}, at {place[1:] or 'the top'}: {problem}. {CURE}") from None
    return [picture for picture in pictures if picture.qa_pairs]


def words(text: str) -> list[str]:
    return text.lower().translate(NO_PUNCTUATION).split()


def encode_prompts(questions: Sequence[str], vocabulary: Vocabulary) -> np.ndarray:
    """The first token only holds the place of the image."""
    encoded = (vocabulary.encode(words(text)[:LONGEST_QUESTION]) for text in questions)
    return pad([[UNK, BOS, *tokens, EOS] for tokens in encoded])


def encode_candidates(candidates: Sequence[Sequence[str]], vocabulary: Vocabulary) -> np.ndarray:
    """Tokens as (questions, candidates, words)."""
    texts = (text for group in candidates for text in group)
    tokens = pad([vocabulary.encode(words(text)[:LONGEST_CANDIDATE]) or [UNK] for text in texts])
    return tokens.reshape(len(candidates), len(candidates[0]), -1)
