"""Which parameters move the score by more than noise would."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from seedwise.orchestrator.stats.estimates import ALPHA, Floats

MOST_BINS = 8


def bins_of(values: Floats) -> Floats:
    """Groups of about equal size along a range, at least five values in each. NaN stays NaN."""
    known = values[np.isfinite(values)]
    if len(np.unique(known)) <= 2:
        return values
    count = int(np.clip(np.sqrt(len(known) / 2), 2, MOST_BINS))
    edges = np.quantile(known, np.arange(1, count) / count)
    return np.where(np.isfinite(values), np.searchsorted(edges, values), np.nan)


def importances(groups: dict[str, Floats], scores: Floats) -> dict[str, float]:
    """The share of the scores' rank variance that each grouping explains, largest first.

    Only those are given that pass the Kruskal-Wallis test, corrected for their number. A group of
    NaN marks a config that lacks the parameter. Effects that show only jointly are not seen.
    """
    found = {}
    for name, labels in groups.items():
        active = np.isfinite(labels)
        share, p = kruskal_wallis(labels[active], scores[active])
        if p < ALPHA / len(groups):
            found[name] = share
    return dict(sorted(found.items(), key=lambda item: -item[1]))


def kruskal_wallis(labels: Floats, scores: Floats) -> tuple[float, float]:
    """The share of rank variance between groups, less what chance gives, and its p-value."""
    _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    n, df = len(scores), len(sizes) - 1
    if df < 1 or n <= df + 1 or not (ranks := _centred_ranks(scores)).any():
        return 0.0, 1.0
    h = (n - 1) * (np.bincount(group, ranks) ** 2 / sizes).sum() / (ranks @ ranks)
    return float((h - df) / (n - 1 - df)), float(special.chdtrc(df, h))


def _centred_ranks(scores: Floats) -> NDArray[np.float64]:
    _, position, ties = np.unique(scores, return_inverse=True, return_counts=True)
    return (np.cumsum(ties) - (ties + len(scores)) / 2)[position]
