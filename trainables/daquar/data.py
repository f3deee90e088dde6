"""DAQUAR as arrays: its three parts, the vocabulary and the image features."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from seedwise.errors import DataError
from seedwise.trainables.builtin import Track
from seedwise.trainables.daquar import shapes
from seedwise.trainables.daquar.params import IMAGE_FOLDER, SPLITS, DaquarParams
from seedwise.trainables.daquar.questions import Question, read_questions
from seedwise.trainables.dataset import generated
from seedwise.trainables.features.images import image_features
from seedwise.trainables.features.ready import ready_features
from seedwise.trainables.files import remember, untracked
from seedwise.trainables.vocabulary import Vocabulary, pad


@dataclass(frozen=True)
class Examples:
    questions: np.ndarray  # padded tokens
    images: np.ndarray  # rows of the feature array
    answers: list[tuple[str, ...]]

    def __len__(self) -> int:
        return len(self.answers)

    @cached_property
    def classes(self) -> list[tuple[str, ...]]:
        """For a classifier: the distinct sets of answer items."""
        return sorted({tuple(sorted(set(answer))) for answer in self.answers})

    @cached_property
    def labels(self) -> np.ndarray:
        numbers = {frozenset(items): number for number, items in enumerate(self.classes)}
        return np.array([numbers[frozenset(answer)] for answer in self.answers])


@dataclass(frozen=True)
class Text:
    parts: dict[str, Examples]  # train, val and test
    vocabulary: Vocabulary
    images: dict[str, str]  # each image's name, in row order, and a line that needs it


def load(params: DaquarParams, track: Track = untracked) -> tuple[Text, np.ndarray]:
    """The questions, and a feature vector for each image."""
    folder = generated("daquar-1", shapes.write) if params.generated else params.data
    if params.generated and params.split != "official":
        raise DataError(f"the generated shapes have no {params.split!r} split. Use 'official'.")
    files = [folder / file for file in SPLITS[params.split]]
    text = remember(("daquar", params.validation), files, lambda: _read(files, params.validation))
    if params.features:
        features, rows = ready_features(params.features, text.images, track)
        return text, features.vectors[rows]
    paths = [_image_path(folder, name, place) for name, place in text.images.items()]
    return text, image_features(paths, params.backbone, track).vectors


def hold_out(questions: list[Question]) -> tuple[list[Question], list[Question]]:
    """Sets a tenth of the images aside: the same ones for every seed and library version."""
    images = sorted({q.image for q in questions}, key=lambda i: hashlib.sha256(i.encode()).digest())
    held = set(images[: math.ceil(len(images) / 10)])
    return [q for q in questions if q.image not in held], [q for q in questions if q.image in held]


def _read(files: list[Path], validation: str) -> Text:
    train, test = map(read_questions, files)
    places = {
        question.image: f"{file}, line {question.line}"
        for file, questions in zip(files, (train, test), strict=True)
        for question in reversed(questions)
    }
    rows = {name: row for row, name in enumerate(sorted(places))}
    train, val = hold_out(train) if validation == "holdout" else (train, test)
    if not train:
        raise DataError(f"{files[0]}: one image is too few to hold some out for validation.")
    # By image, so that scoring can work on each image once.
    val, test = (sorted(questions, key=lambda q: q.image) for questions in (val, test))
    vocabulary = Vocabulary(word for q in train for word in q.words + q.answer)
    parts = {
        name: Examples(
            pad([vocabulary.encode(q.words) for q in questions]),
            np.array([rows[q.image] for q in questions]),
            [q.answer for q in questions],
        )
        for name, questions in {"train": train, "val": val, "test": test}.items()
    }
    return Text(parts, vocabulary, {name: places[name] for name in rows})


def _image_path(folder: Path, name: str, place: str) -> Path:
    for suffix in (".png", ".jpg"):
        if (path := folder / IMAGE_FOLDER / f"{name}{suffix}").exists():
            return path
    raise DataError(
        f"{place}: {name} is missing from {folder / IMAGE_FOLDER}, as .png and as .jpg. "
        "Get the images with `seedwise data get daquar`, or give ready `features`."
    )
