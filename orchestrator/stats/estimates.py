"""Student's t estimates of a mean or a difference.

Seeds lie along the last axis. Leading axes are kept, so simulations run this very code in bulk.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

Floats = NDArray[np.float64]

ALPHA = 0.05
# Relative to the scores, a gap this small is floating-point rounding, as in 0.1 + 0.2 against 0.3.
ROUNDING = 1e-13
# The square of a diverged score may overflow. The error is then infinite, which is the truth.
DIVERGED = np.errstate(over="ignore", invalid="ignore")


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value with its standard error, under one or more readings of the same runs.

    Readings lie along the first axis. The first is the one reported; a finding must hold in all.
    """

    values: Floats
    errors: Floats
    df: Floats

    @property
    def value(self) -> Floats:
        return self.values[0]

    @property
    def p(self) -> Floats:
        """Two-sided, against a true value of zero."""
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.nan_to_num(np.abs(self.values) / self.errors, nan=0.0, posinf=np.inf)
        agree = (np.sign(self.values) == np.sign(self.value)).all(axis=0)
        return np.where(agree, 2 * special.stdtr(self.df, -t).max(axis=0), 1.0)

    def interval(self, alpha: ArrayLike = ALPHA) -> tuple[Floats, Floats]:
        """Excludes zero exactly when `p` is below `alpha`."""
        half = -special.stdtrit(self.df, np.asarray(alpha) / 2) * self.errors
        return (self.values - half).min(axis=0), (self.values + half).max(axis=0)


def mean_of(scores: Floats) -> Estimate:
    """`scores` is (readings, ..., seeds), with at least two seeds."""
    n = scores.shape[-1]
    errors = scores.std(axis=-1, ddof=1) / np.sqrt(n)
    return Estimate(scores.mean(axis=-1), errors, np.full(errors.shape[1:], n - 1.0))


def differences(ours: Floats, theirs: Floats) -> Floats:
    gaps = ours - theirs
    return np.where(np.abs(gaps) <= ROUNDING * np.abs(ours), 0.0, gaps)


def paired(ours: Floats, theirs: Floats) -> Estimate:
    """The mean difference between scores that share their seeds."""
    gaps = differences(ours, theirs)
    found = mean_of(gaps)
    if gaps.shape[-1] > 2:
        return found
    # Two equal differences are a common accident with coarse scores, and say nothing about noise.
    tied = (differences(gaps[..., 0], gaps[..., 1]) == 0) & (found.values != 0)
    return Estimate(found.values, np.where(tied, np.inf, found.errors), found.df)


def unpaired(ours: Floats, theirs: Floats) -> Estimate:
    """Welch's difference of means, for independent samples of any sizes."""
    a, b = mean_of(ours), mean_of(theirs)
    errors = np.hypot(a.errors, b.errors)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.nan_to_num((a.errors[0] / errors[0]) ** 2, nan=0.5)
    df = 1 / (share**2 / a.df + (1 - share) ** 2 / b.df)
    return Estimate(differences(a.values, b.values), errors, df)


def sd_interval(sd: float, seeds: int) -> tuple[float, float]:
    """The chi-square interval, which holds for normal scores only."""
    low, high = sd * np.sqrt((seeds - 1) / special.chdtri(seeds - 1, [ALPHA / 2, 1 - ALPHA / 2]))
    return float(low), float(high)


def seeds_for(effect: float, alpha: float, power: float = 0.8) -> int | None:
    """About how many seeds find an effect of this many standard deviations; None above 10,000."""
    n = np.arange(3, 10_001)
    # The normal approximation with Guenther's correction for an estimated variance.
    z = -special.ndtri(alpha / 2)
    enough = effect**2 * (n - z**2 / 2) >= (z + special.ndtri(power)) ** 2
    return int(n[enough.argmax()]) if enough.any() else None
