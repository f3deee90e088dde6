"""What learning curves say. Arrays of curves are (..., seeds, steps)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seedwise.orchestrator.stats.estimates import Floats, differences

MOST_CHOOSERS = 6  # with more, the scores stay uncorrelated but their mean gets heavy tails


def peak_steps(curves: Floats) -> NDArray[np.int_]:
    """Two choices of the step at which to read each seed, neither made by that seed's own noise.

    The first, which is reported, is the highest point of all other seeds' mean curve. Those scores
    are unbiased but correlated, since every seed helps to choose for every other, and a t test on
    them alone errs several times too often. The second is the peak of the next (n - 1) // 2
    seeds, round the circle: no two seeds choose for each other, which removes the correlation.
    Where there is no seed to choose, the last step is read.
    """
    seeds, steps = curves.shape[-2:]
    few = min((seeds - 1) // 2, MOST_CHOOSERS)
    running = np.cumsum(np.concatenate([curves, curves], axis=-2), axis=-2)

    def chosen_by_next(count: int) -> NDArray[np.int_]:
        if count == 0:
            return np.full(curves.shape[:-1], steps - 1)
        return (running[..., count : count + seeds, :] - running[..., :seeds, :]).argmax(axis=-1)

    return np.stack([chosen_by_next(seeds - 1), chosen_by_next(few)])


def read_at(curves: Floats, steps: NDArray[np.int_]) -> Floats:
    """The scores at `peak_steps`, as (readings, ..., seeds)."""
    return np.take_along_axis(curves[None], steps[..., None], axis=-1)[..., 0]


def fluctuation(curve: Floats) -> float | None:
    """The sd around a straight line through the last quarter of a curve (at least four steps)."""
    curve = curve[np.isfinite(curve)]
    if len(curve) < 4:
        return None
    late = curve[-max(4, len(curve) // 4) :]
    x, y = np.arange(len(late)) - (len(late) - 1) / 2, late - late.mean()
    residuals = y - x * (x @ y) / (x @ x)
    return float(np.sqrt(residuals @ residuals / (len(late) - 2)))


def lead(ours: Sequence[Floats], theirs: Sequence[Floats]) -> tuple[int, int] | None:
    """Which mean curve ends higher (1 ours, -1 theirs), and the step from which it stays so."""
    steps, curves = aligned([*ours, *theirs])
    signs = np.sign(differences(curves[: len(ours)].mean(axis=0), curves[len(ours) :].mean(axis=0)))
    if len(steps) < 2 or signs[-1] == 0:
        return None
    other = np.flatnonzero(signs != signs[-1])
    return int(signs[-1]), int(steps[other[-1] + 1 if len(other) else 0])


def aligned(curves: Sequence[Floats]) -> tuple[NDArray[np.int_], Floats]:
    """Step numbers, and the curves as one array over them.

    A run keeps its latest value through steps that lack one, and after it has ended. Steps that no
    run reported, and those before every run has a value, are left out.
    """
    table = np.full((len(curves), max(map(len, curves))), np.nan)
    for row, curve in zip(table, curves, strict=True):
        row[: len(curve)] = curve
    known = np.isfinite(table)
    latest = np.maximum.accumulate(np.where(known, np.arange(table.shape[1]), -1), axis=1)
    kept = np.flatnonzero(known.any(axis=0) & (latest >= 0).all(axis=0))
    return kept + 1, np.take_along_axis(table, latest[:, kept], axis=1)
