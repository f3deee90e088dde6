"""The features of a list of images, from the cache or from a ready file."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from seedwise.errors import UsageError
from seedwise.trainables.builtin import Track
from seedwise.trainables.features.arrays import Arrays, cached_arrays
from seedwise.trainables.features.backbones import Backbone, load_backbone
from seedwise.trainables.files import content_digest, untracked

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
    digest = content_digest(paths, track if len(paths) > 5000 else untracked)
    recipe = f"{VERSION} {backbone} {maps} {digest}"
    arrays = cached_arrays(
        hashlib.sha256(recipe.encode()).hexdigest()[:32],
        len(paths),
        lambda rows: _compute(network(), [paths[row] for row in rows], maps),
        track,
        f"Computing {backbone} features",
    )
    return Features(**arrays)


_last_backbone = lru_cache(maxsize=1)(load_backbone)


def one_image(path: Path, backbone: str, width: int) -> Features:
    """The features of a new image, for a model that was trained on vectors of `width`."""
    features = Features(**_compute(_last_backbone(backbone), [path], maps=True))
    if features.vectors.shape[1] != width:
        raise UsageError(
            f"the model was trained on {width} features per image, but backbone {backbone!r} gives "
            f"{features.vectors.shape[1]}. `backbone` must name the network that made `features`."
        )
    return features


def _compute(backbone: Backbone, paths: Sequence[Path], maps: bool) -> Arrays:
    vectors, local = backbone(paths)
    return {"vectors": unit_length(vectors)} | ({"maps": local.astype(np.float16)} if maps else {})


def unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
