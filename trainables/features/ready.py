"""Features that the user already has, in an .npz file.

They are copied into the cache in pieces, so that workers share them and never load them whole.
"""

import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from seedwise.errors import DataError
from seedwise.trainables.builtin import Track
from seedwise.trainables.features.arrays import Arrays, cached_arrays
from seedwise.trainables.features.images import VERSION, Features, unit_length
from seedwise.trainables.files import content_digest

CURE = (
    "`features` takes an .npz file with the image names in `ids`, a vector for each in `fc7` and, "
    "for visual7w, an array `maps` of shape (images, locations, channels)."
)


class StoredArray:
    """Reads rows of one array in an .npz file."""

    def __init__(self, archive: zipfile.ZipFile, name: str, count: int, ndim: int) -> None:
        self.name, self.file = name, archive.open(f"{name}.npy")
        old = npy.read_magic(self.file) == (1, 0)
        header = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(self.file)
        self.shape, by_column, self.dtype = header
        if len(self.shape) != ndim or self.shape[0] != count:
            raise ValueError(f"`{name}` has shape {self.shape}, for {count} ids")
        if by_column:
            raise ValueError(f"`{name}` is in Fortran order; save np.ascontiguousarray of it")
        self.start = self.file.tell()

    def read(self, rows: range, dtype: type) -> np.ndarray:
        size = self.dtype.itemsize * int(np.prod(self.shape[1:]))
        self.file.seek(self.start + rows.start * size)
        values: np.ndarray = np.frombuffer(self.file.read(len(rows) * size), self.dtype).astype(
            dtype
        )
        if not np.isfinite(values).all():
            raise ValueError(f"`{self.name}` is not finite within rows {rows[0]} to {rows[-1]}")
        return values.reshape(len(rows), *self.shape[1:])


def ready_features(
    path: Path, names: Iterable[str], track: Track, *, maps: bool = False
) -> tuple[Features, np.ndarray]:
    """The file's features, and the row of each of the named images."""
    try:
        with zipfile.ZipFile(path) as archive:
            ids = npy.read_array(archive.open("ids.npy")).astype(str).tolist()
            vectors = StoredArray(archive, "fc7", len(ids), 2)
            local = StoredArray(archive, "maps", len(ids), 3) if maps else None
            rows = _rows(ids, names)

            def copy(some: range) -> Arrays:
                arrays = {"vectors": unit_length(vectors.read(some, np.float32))}
                return arrays | ({"maps": local.read(some, np.float16)} if local else {})

            key = f"ready-{VERSION}-{maps}-{content_digest([path])[:32]}"
            arrays = cached_arrays(key, len(ids), copy, track, f"Reading {path.name}", 128)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{path}: cannot read features ({error}). {CURE}") from None
    return Features(**arrays), rows


def _rows(ids: list[str], names: Iterable[str]) -> np.ndarray:
    known = {name: row for row, name in enumerate(ids)}
    try:
        return np.array([known[name] for name in names])
    except KeyError as error:
        raise ValueError(f"`ids` lacks the image {error}") from None
