"""Turns learning curves into what the model reads: one score per run and rung, larger is better."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from seedwise.orchestrator.history import Run, Stop
from seedwise.orchestrator.planning.search.ledger import Ledger
from seedwise.orchestrator.spec.model import SEARCH_SEEDS
from seedwise.orchestrator.spec.searching import Objective

FAILED = -math.inf
SMOOTHING = np.array([1, 0.7, 0.5, 0.35])
FAR = 1e9  # in spreads; beyond this, a diverged score could overflow
TAIL = 40  # steps that smoothing looks back


class Readings(NamedTuple):
    """Parallel arrays, in the order in which the results came. The last rung is a run's end."""

    order: np.ndarray
    config: np.ndarray
    seed: np.ndarray
    rung: np.ndarray
    score: np.ndarray

    def where(self, index: np.ndarray | slice) -> "Readings":
        return Readings(*(column[index] for column in self))


class Evidence:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self.rungs = ledger, ledger.rungs
        self.end = len(self.rungs)
        self.read: set[int] = set()  # configs with any reading
        self.spoilt: set[int] = set()  # configs with a failed run
        self.failed: set[int] = set()  # those of them whose failure was given no score
        self.finished: Counter[int] = Counter()  # by config, the runs that reached their end
        runs = [(stop, run) for run in ledger.runs() for stop in run.stops]
        runs.sort(key=lambda pair: pair[0].order)
        self._rows = np.empty((0, 5))
        self._append([row for stop, run in runs for row in self._read(run, stop)])

    def add(self, run: Run) -> None:
        self._append(list(self._read(run, run.stops[-1])))

    def is_noiseless(self) -> bool:
        """Whether several configs were run again, and always gave the very same score."""
        ends = self.readings.where(self.readings.rung == self.end)
        order = np.argsort(ends.config, kind="stable")
        again = np.flatnonzero(np.diff(ends.config[order]) == 0)
        scores = ends.score[order]
        return len(again) >= 4 and bool((scores[again] == scores[again + 1]).all())

    def _append(self, rows: list[tuple[float, ...]]) -> None:
        self.read.update(int(row[1]) for row in rows)
        self._rows = np.vstack([self._rows, np.reshape(rows, (-1, 5))])
        order, config, seed, rung = self._rows[:, :4].T.astype(int)
        self.readings = Readings(order, config, seed, rung, self._rows[:, 4])

    def _read(self, run: Run, stop: Stop) -> Iterator[tuple[float, ...]]:
        spec, steps = self._ledger.spec, self._ledger.arm.steps
        before = max((s.step for s in run.stops if s.order < stop.order), default=0)
        if steps and before >= steps:
            return
        config = self._ledger.configs[run.config]
        known = stop.order, config, SEARCH_SEEDS.index(run.seed)
        score = math.nan
        if not stop.failed:
            curve = spec.sign * np.array(run.curve(spec.metric, min(stop.step, steps or stop.step)))
            for rung, step in enumerate(self.rungs):
                if before < step <= stop.step and np.isfinite(curve[:step]).any():
                    yield *known, rung, level(curve[:step], spec.score)
            if not (len(curve) == steps or (run.ended and stop is run.stops[-1])):
                return
            score = level(curve, spec.score)
        if math.isfinite(score):
            self.finished[config] += 1
            yield *known, self.end, score
            return
        self.spoilt.add(config)
        if run.failure and run.failure.cause == "lost":
            return  # the machine's fault
        if spec.failure_score is not None:
            yield *known, self.end, spec.sign * spec.failure_score
        else:
            self.failed.add(config)
            yield *known, self.end, FAILED


def level(curve: np.ndarray, score: str) -> float:
    """Where a curve stands, smoothed as much as helps to predict its own next steps.

    A smooth curve is thus read at its last step, and one that jitters over its last few.
    """
    curve = curve[np.isfinite(curve)]
    if len(curve) == 0:
        return math.nan
    if score == "best":
        return float(curve.max())
    tail = curve[len(curve) // 4 :][-TAIL:]
    scale = np.abs(tail).max() or 1  # the loss of a diverging run cannot be squared
    levels, errors = np.full(len(SMOOTHING), tail[0]), np.zeros(len(SMOOTHING))
    for value in tail[1:]:
        errors += ((value - levels) / scale) ** 2
        levels += SMOOTHING * (value - levels)
    return float(levels[errors.argmin()])


def standardised(readings: Readings, objective: Objective, end: int) -> np.ndarray:
    """Scores with mean 0 and sd 1 at each rung, and the worse half drawn in.

    How far a diverged run fell says nothing about the good ones. A config's seeds are then
    shifted together, so that they still average to its objective, collapses included.
    """
    result = np.zeros(len(readings.score))
    for rung in range(end + 1):
        here = np.flatnonzero(readings.rung == rung)
        scores = readings.score[here]
        failed = scores == FAILED
        if failed.all():
            result[here] = -1
            continue
        here, failures, scores = here[~failed], here[failed], scores[~failed]
        ranked = np.sort(scores)
        middle = ranked[(len(ranked) - 1) // 2]
        spread = ranked[math.ceil(0.9 * (len(ranked) - 1))] - middle
        spread = spread or ranked[-1] - middle or middle - ranked[0] or 1
        scores = np.clip(scores - middle, -FAR * spread, FAR * spread) / spread
        drawn = _drawn_in(scores)
        _, config, counts = np.unique(
            readings.config[here], return_inverse=True, return_counts=True
        )
        worth = np.bincount(config, scores) / counts
        if rung == end and not objective.is_mean:
            for index in np.flatnonzero(counts > 1):
                worth[index] = statistic(scores[config == index], objective)
        drawn += (_drawn_in(worth) - np.bincount(config, drawn) / counts)[config]
        result[here], result[failures] = drawn, min(drawn.min(), -1) - 0.5
        both = readings.rung == rung
        result[both] = (result[both] - result[both].mean()) / (result[both].std() or 1)
    return result


def statistic(scores: np.ndarray, objective: Objective) -> float:
    if objective.lower_tail:
        weights = np.clip(objective.lower_tail * len(scores) - np.arange(len(scores)), 0, 1)
        return float(np.average(np.sort(scores), weights=weights))
    return float(scores.mean() - (objective.mean_minus_sd or 0) * scores.std(ddof=1))


def _drawn_in(scores: np.ndarray) -> np.ndarray:
    return np.where(scores < 0, -np.log1p(np.abs(scores)), scores)


def thinned(readings: Readings, limit: int, keep: np.ndarray) -> Readings:
    """At most `limit` readings: those of `keep`, of the best configs, and a sample of the rest."""
    if len(readings.score) <= limit:
        return readings
    config, size = readings.config, readings.config.max() + 1
    furthest = np.zeros(size, int)
    np.maximum.at(furthest, config, readings.rung)
    last = readings.rung == furthest[config]
    counts = np.bincount(config[last], minlength=size)
    mean = np.bincount(config[last], readings.score[last], size) / np.maximum(counts, 1)
    ranked = np.lexsort((-mean, -furthest, counts == 0))
    # The golden ratio gives each config a fixed, evenly spread place in the queue.
    place = 1 + np.arange(size) * 0.6180339887 % 1
    taken = np.cumsum(np.bincount(config, minlength=size)[ranked])
    place[ranked[taken <= 0.6 * limit]] = 0
    place[keep[keep < size]] = -1
    return readings.where(np.sort(np.argsort(place[config], kind="stable")[:limit]))
