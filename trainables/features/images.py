"""The features of a list of images, from the cache or from a ready file."""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from seedwise.errors import DataError, UsageError
from seedwise.trainables.builtin import Track
from seedwise.trainables.cache import cache_folder
from seedwise.trainables.features.arrays import Arrays, cached_arrays
from seedwise.trainables.features.backbones import Backbone, load_backbone
from seedwise.trainables.files import stamp, untracked, write_atomically

VERSION = 1  # raise it when the same images and backbone would give other numbers


@dataclass(frozen=True)
class Features:
    """One row per image. Index the arrays by batch: they may be memory maps of many gigabytes."""

    vectors: np.ndarray  # (images, width), float32, of unit length
    maps: np.ndarray | None = None  # (images, locations, channels), float16


def image_features(
    paths: Sequence[Path], backbone: str, track: Track = untracked, *, maps: bool = False
) -> Features:
    """Computes the features unless the cache has them for images of the same content."""
    network = cache(lambda: load_backbone(backbone))
    recipe = f"{VERSION} {backbone} {maps} {_content_digest(paths, track)}"
    arrays = cached_arrays(
        hashlib.sha256(recipe.encode()).hexdigest()[:32],
        len(paths),
        lambda rows: _compute(network(), [paths[row] for row in rows], maps),
        track,
        f"Computing {backbone} features",
    )
    return Features(**arrays)


def one_image(path: Path, backbone: str, width: int) -> Features:
    """The features of a new image, for a model that was trained on vectors of `width`."""
    features = Features(**_compute(load_backbone(backbone), [path], maps=True))
    if features.vectors.shape[1] != width:
        raise UsageError(
            f"the model was trained on {width} features per image, but backbone {backbone!r} gives "
            f"{features.vectors.shape[1]}. `backbone` must name the network that made `features`."
        )
    return features


def ready_vectors(path: Path, names: Sequence[str]) -> Features:
    """The named images' rows of an .npz file with the arrays `ids` and `fc7`."""
    cure = "`features` takes an .npz file with image names in `ids` and one row each in `fc7`."
    try:
        with np.load(path) as file:
            ids, vectors = file["ids"].astype(str).tolist(), file["fc7"].astype(np.float32)
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise DataError(f"{path}: cannot read features ({error}). {cure}") from None
    if vectors.ndim != 2 or len(vectors) != len(ids):
        raise DataError(f"{path}: `fc7` has shape {vectors.shape} for {len(ids)} ids. {cure}")
    rows = {name: row for row, name in enumerate(ids)}
    for name in names:
        if name not in rows or not np.isfinite(vectors[rows[name]]).all():
            raise DataError(f"{path}: there are no finite features for {name}. {cure}")
    return Features(_unit(vectors[[rows[name] for name in names]]))


def _compute(backbone: Backbone, paths: Sequence[Path], maps: bool) -> Arrays:
    vectors, local = backbone(paths)
    return {"vectors": _unit(vectors)} | ({"maps": local.astype(np.float16)} if maps else {})


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def _content_digest(paths: Sequence[Path], track: Track) -> str:
    """Reads the images only when they were moved or changed since the last look."""
    note = cache_folder("digests") / stamp(paths)
    if note.exists() and (known := note.read_text()):
        return known
    digest = hashlib.sha256()
    for path in track(paths, "Reading images"):
        try:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        except OSError as error:
            raise DataError(f"{path}: {error.strerror}. A question needs this image.") from None
    write_atomically(note, digest.hexdigest())
    return digest.hexdigest()
