"""Finds and reads the files of VQA v2 and COCO, plain or gzipped."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TextIO, TypeVar

import msgspec

from seedwise.errors import DataError

T = TypeVar("T")
Split = Literal["train", "val"]
SPLITS: tuple[Split, ...] = ("train", "val")

NAMES = {
    "questions": "v2_OpenEnded_mscoco_{split}2014_questions.json",
    "annotations": "v2_mscoco_{split}2014_annotations.json",
    "instances": "annotations/instances_{split}2014.json",
    "captions": "annotations/captions_{split}2014.json",
    "answers": "trainval_label2ans.json",
}


def find(folder: Path, kind: str, split: Split = "train") -> Path | None:
    name = NAMES[kind].format(split=split)
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def require(folder: Path, kind: str, split: Split) -> Path:
    path = find(folder, kind, split)
    if path is None:
        raise DataError(
            f"{folder / NAMES[kind].format(split=split)} does not exist, plain or as .gz. "
            "Name the folder that holds VQA v2, or download it with `seedwise data get vqa2`."
        )
    return path


def text_files(folder: Path) -> list[Path]:
    """Every question and annotation file that the folder has."""
    found = {find(folder, kind, split) for kind in NAMES for split in SPLITS}
    return sorted(path for path in found if path)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise DataError(f"{path} cannot be opened: {error.strerror}.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{path} is a damaged gzip file ({error}). Download it again.") from error


def read_json(path: Path, layout: type[T]) -> T:
    """Reads only the fields that `layout` names, so COCO's masks cost no memory."""
    with open_text(path) as file:
        text = file.read()
    try:
        return msgspec.json.decode(text, type=layout)
    except msgspec.DecodeError as error:
        raise DataError(
            f"{path}: {error}. It must have the layout of the official file."
        ) from error


def tsv_files(place: Path) -> list[Path]:
    """The region-feature files at `place`: itself, or those in it and one folder down."""
    if not place.is_dir():
        return [place]
    patterns = ("*.tsv", "*.tsv.gz", "*/*.tsv", "*/*.tsv.gz")
    return sorted(path for pattern in patterns for path in place.glob(pattern))


def image_folder(folder: Path, split: Split) -> Path:
    """COCO's archives unpack to train2014/, which people often move into images/."""
    moved = folder / "images" / f"{split}2014"
    return moved if moved.is_dir() else folder / f"{split}2014"
