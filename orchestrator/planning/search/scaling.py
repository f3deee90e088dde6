"""Puts the scores of every rung on one scale, which is the one that the model's priors assume."""

import math

import numpy as np

from seedwise.orchestrator.planning.search.evidence import FAILED, Readings
from seedwise.orchestrator.spec.searching import Objective

FAR = 1e9  # in spreads; beyond this, a diverged score could overflow
KNEE = 0.6  # in spreads below the median; from about here, worse scores are drawn in
REVEALED = 0.6  # in spreads; how far runs that were level at one rung are taken to part by the next


def standardised(readings: Readings, objective: Objective, end: int) -> np.ndarray:
    """Scores with the worse half drawn in, and at each rung mean 0 and sd 1 over all runs.

    How far a diverged run fell says nothing about the good ones. A config's seeds are then
    shifted together, so that they still average to its objective, collapses included.
    """
    result = np.full(len(readings.score), -1.0)
    run, table = readings.by_run(end)
    field = np.full(len(table), np.nan)
    for rung in range(end + 1):
        is_read = np.isfinite(table[:, rung])
        if not is_read.any():
            continue
        field = _in_spreads(_filled(table[:, rung], field, is_read))
        here = np.flatnonzero((readings.rung == rung) & (readings.score != FAILED))
        scores = field[run[here]]
        drawn = _drawn_in(scores)
        _, config, counts = np.unique(
            readings.config[here], return_inverse=True, return_counts=True
        )
        worth = np.bincount(config, scores) / counts
        if rung == end and not objective.is_mean:
            for index in np.flatnonzero(counts > 1):
                worth[index] = statistic(scores[config == index], objective)
        drawn += (_drawn_in(worth) - np.bincount(config, drawn) / counts)[config]
        others = _drawn_in(field[~is_read & ~np.isnan(field)])
        failures = np.flatnonzero((readings.rung == rung) & (readings.score == FAILED))
        result[here], result[failures] = drawn, min(others.min(initial=-1), drawn.min()) - 0.5
        everyone = np.concatenate([drawn, others, result[failures]])
        both = readings.rung == rung
        result[both] = (result[both] - everyone.mean()) / (everyone.std() or 1)
    return result


def statistic(scores: np.ndarray, objective: Objective) -> float:
    if objective.lower_tail:
        weights = np.clip(objective.lower_tail * len(scores) - np.arange(len(scores)), 0, 1)
        return float(np.average(np.sort(scores), weights=weights))
    return float(scores.mean() - (objective.mean_minus_sd or 0) * scores.std(ddof=1))


def _filled(scores: np.ndarray, before: np.ndarray, is_read: np.ndarray) -> np.ndarray:
    """A guess for each run that was stopped earlier, or the few survivors would pass for all."""
    scores = _in_spreads(np.where(is_read, scores, np.nan))
    both = is_read & ~np.isnan(before)
    if not both.any():
        return scores
    stretch = _lead(scores[both]) / (_lead(before[both]) + REVEALED) or 1
    return np.where(is_read, scores, scores[both].max() + stretch * (before - before[both].max()))


def _lead(scores: np.ndarray) -> float:
    return float(scores.max() - np.sort(scores)[(len(scores) - 1) // 2])


def _in_spreads(scores: np.ndarray) -> np.ndarray:
    """From the median, in units of its distance to the top tenth. NaN stays."""
    ranked = np.sort(scores[~np.isnan(scores)])
    middle = ranked[(len(ranked) - 1) // 2]
    spread = ranked[math.ceil(0.9 * (len(ranked) - 1))] - middle
    spread = spread or ranked[-1] - middle or middle - ranked[0] or 1
    with np.errstate(over="ignore"):
        return np.clip((scores - middle) / spread, -FAR, FAR)


def _drawn_in(scores: np.ndarray) -> np.ndarray:
    return np.where(scores < 0, -KNEE * np.log1p(np.abs(scores) / KNEE), scores)
