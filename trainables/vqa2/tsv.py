"""Streams a file of bottom-up region features, in either layout, into memory-mapped arrays."""

import base64
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from seedwise.errors import DataError, SeedwiseError
from seedwise.trainables.dataset import generated
from seedwise.trainables.files import stamp
from seedwise.trainables.vqa2.files import open_text

_FLOAT = np.dtype("<f4")


@dataclass(frozen=True)
class Table:
    """The regions of all images, one after another."""

    rows: dict[int, slice]  # by image id
    boxes: np.ndarray  # (regions, 4): x1, y1, x2, y2 between 0 and 1
    features: np.ndarray  # (regions, width)


def load_table(path: Path) -> Table:
    """Reads the file only if the cache does not have this version of it."""
    folder = generated(f"regions-1-{stamp([path.resolve()])[:32]}", partial(_convert, path))
    index = np.load(folder / "index.npy").tolist()
    total = index[-1][2]
    boxes, features = (
        np.asarray(np.memmap(folder / name, _FLOAT, "r")).reshape(total, -1)
        for name in ("boxes", "features")
    )
    return Table({image_id: slice(start, end) for image_id, start, end in index}, boxes, features)


def _convert(path: Path, out: Path) -> None:
    try:
        index = _stream(path, out)
    except OSError as error:
        raise SeedwiseError(
            f"cannot copy {path} to {out}: {error.strerror}. It needs three quarters of the "
            "file's size. Make room, or set SEEDWISE_CACHE to a folder on another disk."
        ) from error
    if not index:
        raise DataError(f"{path} is empty. Download it again.")
    np.save(out / "index.npy", index)


def _stream(path: Path, out: Path) -> list[tuple[int, int, int]]:
    index: list[tuple[int, int, int]] = []
    total = width = 0
    with (
        open_text(path) as lines,
        (out / "boxes").open("wb") as all_boxes,
        (out / "features").open("wb") as all_features,
    ):
        for number, line in enumerate(lines, start=1):
            if line.isspace():
                continue
            try:
                image_id, boxes, features = _parse(line.rstrip().split("\t"))
                width = width or features.shape[1]
                if features.shape[1] != width:
                    raise ValueError(f"{features.shape[1]} features a box, but {width} before")
            except ValueError as error:
                raise DataError(
                    f"{path}, line {number}: {error}. It must be a whole file of bottom-up "
                    "region features, with no header."
                ) from error
            all_boxes.write(boxes.data)
            all_features.write(features.data)
            index.append((image_id, total, total := total + len(boxes)))
    return index


def _parse(fields: list[str]) -> tuple[int, np.ndarray, np.ndarray]:
    if len(fields) == 6:  # the original layout
        name, width, height = fields[:3]
    elif len(fields) == 10:  # LXMERT's, which has the height first
        name, height, width = fields[:3]
    else:
        raise ValueError(f"{len(fields)} tab-separated columns, not 6 or 10")
    if not (image_id := re.search(r"\d{1,18}$", name)):
        raise ValueError(f"the image id {name[:50]!r} does not end in a number")
    count, size = int(fields[-3]), (float(width), float(height))
    if min(count, *size) <= 0:
        raise ValueError("the width, the height and the number of boxes must be above 0")
    boxes, features = (np.frombuffer(base64.b64decode(field), _FLOAT) for field in fields[-2:])
    if len(boxes) != 4 * count or not len(features) or len(features) % count:
        raise ValueError(f"{len(boxes)} coordinates and {len(features)} features for {count} boxes")
    boxes = (boxes.reshape(count, 4) / (size * 2)).astype(_FLOAT)
    if not ((boxes >= -1e-5) & (boxes <= 1 + 1e-5)).all():
        raise ValueError(f"a box lies outside the image, which is {width} wide and {height} high")
    if not np.isfinite(features).all():
        raise ValueError("a feature is not a finite number")
    return int(image_id[0]), boxes, features.reshape(count, -1)
