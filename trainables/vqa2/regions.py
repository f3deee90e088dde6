"""The regions of an image: detected ones from TSV files, or the cells of a backbone's grid."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from seedwise.errors import DataError
from seedwise.trainables.builtin import Track
from seedwise.trainables.features.images import image_features
from seedwise.trainables.vqa2.files import Split, image_folder
from seedwise.trainables.vqa2.tsv import load_table

GRID_SIDE = 6  # 36 cells, as many as LXMERT has regions


@dataclass(frozen=True)
class Regions:
    width: int
    images: frozenset[int]
    of: Callable[[int], tuple[np.ndarray, np.ndarray]]  # an image's features and boxes

    def gather(self, image_ids: Sequence[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features, boxes, and a mask that is 0 where an image has fewer regions than others."""
        found = [self.of(image_id) for image_id in image_ids]
        shape = (len(found), max(len(boxes) for _, boxes in found))
        features, boxes, mask = (np.zeros(shape + s, np.float32) for s in ((self.width,), (4,), ()))
        for row, (own_features, own_boxes) in enumerate(found):
            place = (row, slice(len(own_boxes)))
            features[place], boxes[place], mask[place] = own_features, own_boxes, 1
        return features, boxes, mask


def detected_regions(paths: Sequence[Path], track: Track) -> Regions:
    tables = [load_table(path) for path in track(paths, "Reading region features")]
    widths = {table.features.shape[1]: path for table, path in zip(tables, paths, strict=True)}
    if len(widths) > 1:
        found = ", ".join(f"{path} has {width}" for width, path in widths.items())
        raise DataError(f"the features differ in width: {found}. Set `features` to one kind.")
    where = {image_id: table for table in tables for image_id in table.rows}

    def of(image_id: int) -> tuple[np.ndarray, np.ndarray]:
        table = where[image_id]
        return table.features[table.rows[image_id]], table.boxes[table.rows[image_id]]

    return Regions(next(iter(widths)), frozenset(where), of)


def grid_regions(
    folder: Path, images: Mapping[Split, Iterable[int]], backbone: str, track: Track
) -> Regions:
    paths = {
        image_id: image_folder(folder, split) / f"COCO_{split}2014_{image_id:012}.jpg"
        for split, ids in images.items()
        for image_id in sorted(ids)
    }
    maps = image_features(list(paths.values()), backbone, track, maps=True).maps
    assert maps is not None
    side = math.isqrt(maps.shape[1])
    if side**2 != maps.shape[1]:
        raise DataError(f"backbone {backbone!r} has no square grid. Use one such as resnet50.")
    pooling, boxes = _cells(side)
    rows = {image_id: row for row, image_id in enumerate(paths)}
    return Regions(maps.shape[2], frozenset(rows), lambda i: (pooling @ maps[rows[i]], boxes))


def _cells(side: int) -> tuple[np.ndarray, np.ndarray]:
    """A matrix that averages a square grid down to at most 36 cells, and the cells' boxes."""
    count = min(side, GRID_SIDE)
    bands = [(i * side // count, math.ceil((i + 1) * side / count)) for i in range(count)]
    pooling = np.zeros((count**2, side, side), np.float32)
    boxes = np.zeros((count**2, 4), np.float32)
    for cell, ((top, bottom), (left, right)) in enumerate(product(bands, bands)):
        pooling[cell, top:bottom, left:right] = 1 / ((bottom - top) * (right - left))
        boxes[cell] = (left, top, right, bottom)
    return pooling.reshape(count**2, -1), boxes / side
