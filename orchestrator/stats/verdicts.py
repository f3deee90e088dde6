"""Holm's procedure over a family of comparisons, each looked at one or more times.

Leading axes are kept, so simulations run this very code in bulk.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from seedwise.orchestrator.stats.estimates import ALPHA, Floats
from seedwise.orchestrator.stats.looks import look_weights


@dataclass(frozen=True, slots=True)
class Decisions:
    """One entry per comparison."""

    look: NDArray[np.int_]  # the look that its figures come from; -1 before the first
    wanted: NDArray[np.int_]  # the look whose seeds it should have
    p: Floats  # adjusted for the other comparisons and for looks
    alpha: Floats  # the level at which its own test and interval agree with `resolved`
    resolved: NDArray[np.bool_]


def holm(p: Floats) -> tuple[Floats, NDArray[np.int_]]:
    """Adjusted p-values along the last axis, and what the level is divided by for each."""
    count = p.shape[-1]
    order = np.argsort(p, axis=-1, kind="stable")
    rank = np.argsort(order, axis=-1)
    stepped = np.take_along_axis(p, order, axis=-1) * np.arange(count, 0, -1)
    adjusted = np.take_along_axis(np.maximum.accumulate(stepped, axis=-1), rank, axis=-1)
    # Holm stops at its first failure, so everything after that is held to the same level.
    passed = (adjusted < ALPHA).sum(axis=-1, keepdims=True)
    return np.minimum(adjusted, 1.0), count - np.minimum(rank, passed)


def clean_split_chance(seeds: int) -> float:
    """Where runs either work or collapse: the chance that only one side's do, so t is enormous."""
    return 2 * 0.25**seeds


def decide(p: Floats, sizes: tuple[int, ...], allowances: Floats) -> Decisions:
    """Replay the looks in order. A resolved comparison keeps the figures of its deciding look.

    `p` is (..., comparisons, looks), with NaN where a look's seeds are not all in. `allowances`
    has the same shape. The open comparisons take each look together, so the outcome does not
    depend on the order in which runs end.
    """
    shape = p.shape[:-1]
    strictest = ALPHA * float(np.min(allowances)) / shape[-1]
    shares = allowances * np.array(look_weights(sizes, strictest))
    # No early look may claim stronger evidence than luck can fake.
    p = np.maximum(p, [*map(clean_split_chance, sizes[:-1]), 0.0])
    look, wanted = np.full(shape, -1), np.zeros(shape, dtype=int)
    current, share = np.ones(shape), shares[..., 0]
    active = np.ones(shape, dtype=bool)
    for index in range(len(sizes)):
        arrived = active & ~(active & np.isnan(p[..., index])).any(axis=-1, keepdims=True)
        wanted = np.where(active, index, wanted)
        look = np.where(arrived, index, look)
        share = np.where(arrived, shares[..., index], share)
        current = np.where(arrived, p[..., index] / share, current)
        adjusted, divisor = holm(current)
        active = arrived & (adjusted >= ALPHA)
    return Decisions(look, wanted, adjusted, ALPHA * share / divisor, adjusted < ALPHA)
