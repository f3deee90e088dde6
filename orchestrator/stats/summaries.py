"""The figures reported for a variant, a comparison and a set of settings.

A figure that the data cannot give is None. Only a comparison's `verdict`, `p` and `interval` are
corrected for other comparisons and looks; the rest describe.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seedwise.orchestrator.stats import curves, exact
from seedwise.orchestrator.stats.estimates import (
    ALPHA,
    Estimate,
    Floats,
    differences,
    mean_of,
    paired,
    sd_interval,
    seeds_for,
    unpaired,
)
from seedwise.orchestrator.stats.judging import Judgement, Verdict
from seedwise.orchestrator.stats.samples import Pair, Sample, Seed

Interval = tuple[float, float]
Params = dict[str, Any]
MOST_SHUFFLED = 200  # seeds; past this an exact test costs seconds and agrees with t


@dataclass(kw_only=True)
class Variant:
    name: str
    setting: Params
    params: Params = field(default_factory=dict)
    scores: dict[Seed, float]
    failed: int
    failures: dict[Seed, str]
    mean: float | None = None
    interval: Interval | None = None
    sd: float | None = None
    sd_interval: Interval | None = None
    median: float | None = None
    iqm: float | None = None
    worst: float | None = None
    worst_seed: Seed | None = None
    collapsed: int | None = None  # failed runs included
    collapse_bound: float | None = None
    fluctuation: float | None = None
    # Only a sweep knows the rest.
    config: str | None = None
    tuned: Params = field(default_factory=dict)  # the part of `params` that the search chose
    metrics: dict[str, dict[Seed, float]] = field(default_factory=dict)  # at the scored step
    checkpoints: dict[Seed, str] = field(default_factory=dict)  # keys in the store
    configs_tried: int | None = None
    steps_trained: int | None = None
    seconds: float | None = None
    superseded: list[Params] = field(default_factory=list)  # earlier winners: params and scores
    notes: list[str] = field(default_factory=list)

    @property
    def runs(self) -> int:
        return len(self.scores.keys() | self.failures.keys())


@dataclass(kw_only=True)
class Comparison:
    variant: str
    baseline: str
    setting: Params
    difference: float | None = None  # variant minus baseline, whatever the goal
    interval: Interval | None = None
    p: float | None = None
    verdict: Verdict
    reason: str | None  # why nothing was tested
    test: str
    seeds: tuple[int, int]  # of the variant and of the baseline
    level: float | None = None  # of the interval
    p_unadjusted: float | None = None
    p_exact: float | None = None
    improvement: float | None = None  # chance that a run of the variant beats one of the baseline
    wins: int | None = None  # among shared seeds
    sd_ratio: float | None = None
    p_spread: float | None = None
    p_collapse: float | None = None
    ahead: str | None = None  # whose mean curve ends ahead
    ahead_from: int | None = None
    seeds_needed: int | None = None
    more_seeds: bool = False  # the sweep is still adding seeds to it
    looks: int = 1  # sets of seeds that this question has been judged on
    earlier: list[Params] = field(default_factory=list)  # verdicts that this one replaces


@dataclass(kw_only=True)
class Aggregate:
    """One variant over all settings. It has no verdict: those belong to the settings."""

    variant: str
    baseline: str
    verdicts: dict[str, int]
    difference: float | None = None
    interval: Interval | None = None
    improvement: float | None = None


def summarise(sample: Sample) -> Variant:
    seeds = sample.scored()
    readings = sample.read(seeds)
    scores, sign = readings[0], sample.scoring.sign
    found = Variant(
        name=sample.name,
        setting=sample.setting,
        scores=dict(zip(seeds, scores.tolist(), strict=True)),
        failed=len(sample.failures),
        failures=sample.failures,
    )
    if seeds:
        worst = int(np.argmin(sign * scores))
        found.worst, found.worst_seed = float(scores[worst]), seeds[worst]
        found.mean, found.median = float(scores.mean()), float(np.median(scores))
        cut = len(seeds) // 4
        found.iqm = float(np.sort(scores)[cut : len(seeds) - cut].mean())
    if len(seeds) > 1:
        found.sd = float(scores.std(ddof=1))
        found.interval = _interval(mean_of(readings))
        found.sd_interval = sd_interval(found.sd, len(seeds))
    if counts := _collapses(sample):
        found.collapsed, found.collapse_bound = counts[0], exact.rate_bound(*counts)
    late = [size for c in sample.curves.values() if (size := curves.fluctuation(c)) is not None]
    found.fluctuation = float(np.mean(late)) if late else None
    return found


def contrast(pair: Pair, judgement: Judgement) -> Comparison:
    variant, baseline, sign = pair.variant, pair.baseline, pair.variant.scoring.sign
    ours, theirs = (readings[0] for readings in pair.read(judgement.seeds))
    found = Comparison(
        variant=variant.name,
        baseline=baseline.name,
        setting=variant.setting,
        verdict=judgement.verdict,
        reason=judgement.reason,
        test="paired t" if pair.paired else "Welch t",
        seeds=(len(ours), len(theirs)),
        looks=len(pair.earlier) + 1,
    )
    if len(ours) and len(theirs):
        found.difference = float(differences(ours.mean(), theirs.mean()))
    estimate, alpha = judgement.estimate, judgement.alpha
    if estimate is None or alpha is None:
        return found
    found.difference, found.interval = float(estimate.value), _interval(estimate, alpha)
    found.p, found.p_unadjusted, found.level = judgement.p, float(estimate.p), 1 - alpha
    found.more_seeds = judgement.wanted != judgement.seeds
    if found.verdict == "unresolved" and found.p_unadjusted < alpha:
        found.interval = found.level = None  # too early to stop, whatever t says
    found.improvement = exact.chance_above(sign * ours, sign * theirs)
    if pair.paired:
        found.wins = int((sign * differences(ours, theirs) > 0).sum())
    if max(found.seeds) <= MOST_SHUFFLED:
        gaps = differences(ours, theirs) if pair.paired else None
        found.p_exact = (
            exact.permutation_p(ours, theirs) if gaps is None else exact.sign_flip_p(gaps)
        )
    if found.verdict == "unresolved" and estimate.errors[0] > 0:
        spread = estimate.errors[0] * np.sqrt(np.mean(found.seeds))
        needed = seeds_for(float(estimate.value / spread), judgement.next_alpha)
        found.seeds_needed = needed and max(needed, min(found.seeds) + 1)
    _compare_stability(found, pair, ours, theirs)
    return found


def aggregate(pairs: Sequence[Pair], comparisons: Sequence[Comparison]) -> Aggregate:
    """`pairs` are one variant's, one per setting. Every setting weighs the same."""
    verdicts = [comparison.verdict for comparison in comparisons]
    found = Aggregate(
        variant=pairs[0].variant.name,
        baseline=pairs[0].baseline.name,
        verdicts={name: verdicts.count(name) for name in ("better", "worse", "unresolved")},
    )
    if any(comparison.reason for comparison in comparisons):
        return found
    found.improvement = float(np.mean([c.improvement or 0.0 for c in comparisons]))
    found.difference = float(np.mean([c.difference or 0.0 for c in comparisons]))
    sides = [side for pair in pairs for side in (pair.variant, pair.baseline)]
    seeds = sides[0].scored()
    if all(pair.paired for pair in pairs) and all({*s.scored()} == {*seeds} for s in sides):
        # A seed may act alike in every setting, so the unit is a seed's mean over settings.
        readings = np.array([side.read(seeds) for side in sides])
        found.interval = _interval(paired(readings[::2].mean(axis=0), readings[1::2].mean(axis=0)))
    return found


def spread_p(ours: Floats, theirs: Floats, is_paired: bool) -> Floats:
    """Brown and Forsythe's test: do scores lie equally far from their own median?"""
    a, b = (np.abs(x - np.median(x, axis=-1, keepdims=True))[None] for x in (ours, theirs))
    return (paired if is_paired else unpaired)(a, b).p


def _compare_stability(found: Comparison, pair: Pair, ours: Floats, theirs: Floats) -> None:
    if np.ptp(theirs) > 0:
        found.sd_ratio = float(ours.std(ddof=1) / theirs.std(ddof=1))
    if min(found.seeds) >= 5:  # with fewer, this test errs too often
        found.p_spread = float(spread_p(ours, theirs, pair.paired))
    sides = (pair.variant, pair.baseline)
    first, second = (
        _collapses(side, count) for side, count in zip(sides, found.seeds, strict=True)
    )
    if first and second:
        found.p_collapse = exact.fisher_p(*first, *second)
    used = max(found.seeds)
    a, b = ([s.curves[seed] for seed in s.seeds[:used] if seed in s.curves] for s in sides)
    if a and b and (lead := curves.lead(a, b)):
        is_ours = lead[0] == pair.variant.scoring.sign
        found.ahead, found.ahead_from = found.variant if is_ours else found.baseline, lead[1]


def _collapses(sample: Sample, count: int | None = None) -> tuple[int, int] | None:
    """How many runs collapsed or failed, and of how many."""
    limit, sign = sample.scoring.collapse, sample.scoring.sign
    trained = [seed for seed in sample.seeds[:count] if seed in sample.scores]
    failed = sum(seed in sample.failures for seed in sample.seeds[:count])
    if limit is None or not (trained or failed):
        return None
    return failed + int((sign * sample.read(trained)[0] < sign * limit).sum()), failed + len(
        trained
    )


def _interval(estimate: Estimate, alpha: float = ALPHA) -> Interval | None:
    low, high = estimate.interval(alpha)
    return (float(low), float(high)) if np.isfinite([low, high]).all() else None
