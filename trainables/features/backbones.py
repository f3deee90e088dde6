"""The frozen networks that turn an image into one vector and a map of local vectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image, ImageOps

from seedwise.errors import DataError


class Backbone(Protocol):
    def __call__(self, paths: Sequence[Path], /) -> tuple[np.ndarray, np.ndarray]:
        """Vectors as (images, width) and maps as (images, locations, channels)."""


def load_backbone(name: str) -> Backbone:
    if name == "pixels":
        return pixels
    from seedwise.trainables.features.pretrained import Pretrained  # timm takes seconds to load

    return Pretrained(name)


def read_images(paths: Sequence[Path], size: tuple[int, int]) -> np.ndarray:
    """Whole images squeezed to `size`, as (images, height, width, 3) between 0 and 1."""
    images = []
    for path in paths:
        try:
            with Image.open(path) as image:
                upright = ImageOps.exif_transpose(image).convert("RGB")
                images.append(np.asarray(upright.resize(size, Image.Resampling.BILINEAR)))
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise DataError(f"{path}: cannot read this image ({error}). Replace it.") from None
    return np.stack(images).astype(np.float32) / 255


def pixels(paths: Sequence[Path]) -> tuple[np.ndarray, np.ndarray]:
    """No network: the image at 16×16, and the same cut into 16 patches."""
    images = read_images(paths, (16, 16)) - 0.5
    patches = images.reshape(-1, 4, 4, 4, 4, 3).swapaxes(2, 3)
    return images.reshape(len(paths), -1), patches.reshape(len(paths), 16, -1)
