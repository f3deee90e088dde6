"""Overlap functions, which are a soft AND, and grouping functions, their dual soft OR.

Clamps stand inside the square roots, where they keep gradients finite at zero.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

EPSILON = 1e-8


def cosine(x: Tensor, y: Tensor) -> Tensor:
    """As the overlap paper prints it. It is no true overlap function: O(1, 1) is 0.707."""
    return x * y / ((x * x + y * y + EPSILON).sqrt() + EPSILON)


def cosine_normalized(x: Tensor, y: Tensor) -> Tensor:
    return math.sqrt(2) * x * y / (x * x + y * y).clamp_min(1e-12).sqrt()


def geometric(x: Tensor, y: Tensor) -> Tensor:
    return x * y / (x * y).clamp_min(1e-12).sqrt()


def harmonic(x: Tensor, y: Tensor) -> Tensor:
    return 2 * x * y / (x + y).clamp_min(1e-6)


OVERLAPS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cosine": cosine,
    "cosine_normalized": cosine_normalized,
    "geometric": geometric,
    "harmonic": harmonic,
    "product": torch.mul,
    "min": torch.minimum,
}


def dual_grouping(overlap: str, x: Tensor, y: Tensor) -> Tensor:
    if overlap == "cosine":
        raise ValueError("'cosine' has no dual, as G(0, 0) would be 0.29. Use 'cosine_normalized'.")
    return 1 - OVERLAPS[overlap](1 - x, 1 - y)
