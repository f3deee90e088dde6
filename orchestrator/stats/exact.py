"""Tests and bounds that assume no shape for the scores."""

import itertools
import math

import numpy as np
from scipy import special

from seedwise.orchestrator.stats.estimates import ALPHA, Floats

MOST_EXACT_PAIRS = 32
DRAWS = 20_000
TIE = 1e-9


def sign_flip_p(gaps: Floats) -> float:
    """The share of sign patterns whose mean lies as far from zero; sampled above 32 pairs."""
    reach = abs(gaps.sum()) - TIE * np.abs(gaps).sum()
    if reach <= 0:
        return 1.0
    if len(gaps) > MOST_EXACT_PAIRS:
        rng = np.random.default_rng(0)
        sums = np.zeros(DRAWS)
        for block in np.array_split(gaps, math.ceil(len(gaps) / 12)):
            sums += rng.choice(_signed_sums(block), DRAWS)
        return _sampled_p(np.abs(sums) >= reach)
    # Meeting in the middle counts 2^n patterns in 2^(n/2) steps.
    left, right = (np.sort(_signed_sums(half)) for half in np.array_split(gaps, 2))
    above = len(right) - np.searchsorted(right, reach - left)
    return float(2 * above.sum() / 2 ** len(gaps))


def permutation_p(ours: Floats, theirs: Floats) -> float:
    """The share of regroupings whose means lie as far apart; sampled above 20,000 of them."""
    pooled = np.concatenate([ours, theirs])
    pooled -= pooled.mean()
    reach = abs(pooled[: len(ours)].sum()) - TIE * np.abs(pooled).sum()
    size = min(len(ours), len(theirs))
    if math.comb(len(pooled), size) <= DRAWS:
        groups = np.array(list(itertools.combinations(pooled, size)))
        return float(np.mean(np.abs(groups.sum(axis=1)) >= reach))
    # Selection sampling, for all draws at once: memory does not grow with the samples.
    rng = np.random.default_rng(0)
    sums, needed = np.zeros(DRAWS), np.full(DRAWS, size)
    for seen, score in enumerate(pooled):
        taken = rng.random(DRAWS) * (len(pooled) - seen) < needed
        sums += score * taken
        needed -= taken
    return _sampled_p(np.abs(sums) >= reach)


def fisher_p(hits: int, runs: int, other_hits: int, other_runs: int) -> float:
    """Fisher's two-sided test that two rates are equal."""
    total = hits + other_hits
    k = np.arange(max(0, total - other_runs), min(runs, total) + 1)
    logs = -special.gammaln(np.array([k, runs - k, total - k, other_runs - total + k]) + 1).sum(0)
    return min(1.0, float(special.softmax(logs)[logs <= logs[hits - k[0]] + 1e-7].sum()))


def rate_bound(hits: int, runs: int) -> float:
    """The highest rate that the count allows: Clopper and Pearson's one-sided 95% bound."""
    return 1.0 if hits == runs else float(special.betaincinv(hits + 1, runs - hits, 1 - ALPHA))


def chance_above(ours: Floats, theirs: Floats) -> float:
    """The chance that a random one of `ours` exceeds a random one of `theirs`; ties count half."""
    ranked = np.sort(theirs)
    below = np.searchsorted(ranked, ours, "left") + np.searchsorted(ranked, ours, "right")
    return float(below.mean() / (2 * len(theirs)))


def _signed_sums(gaps: Floats) -> Floats:
    sums = np.zeros(1)
    for gap in gaps:
        sums = np.concatenate([sums - gap, sums + gap])
    return sums


def _sampled_p(extreme: np.ndarray) -> float:
    return float((extreme.sum() + 1) / (len(extreme) + 1))
