"""Turns learning curves into what the model reads: one score per run and rung, larger is better."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seedwise.orchestrator.history import Run, Stop
from seedwise.orchestrator.planning.search.ledger import Ledger
from seedwise.orchestrator.spec.model import SEARCH_SEEDS

FAILED = -math.inf
SMOOTHING = np.array([1, 0.7, 0.5, 0.35, 0.25])
TAIL = 40  # steps that smoothing looks back
MISLED = 0.6  # a rung has misled if this share of runs was ahead there of the one that ended best


class Readings(NamedTuple):
    """Parallel arrays, in the order in which the results came. The last rung is a run's end."""

    order: np.ndarray
    config: np.ndarray
    seed: np.ndarray
    rung: np.ndarray
    score: np.ndarray

    def where(self, index: np.ndarray | slice) -> "Readings":
        return Readings(*(column[index] for column in self))

    def by_run(self, end: int) -> tuple[np.ndarray, np.ndarray]:
        """Each reading's row in a table of runs by rungs, and that table, with NaN for no score."""
        names, run = np.unique(
            self.seed * (self.config.max() + 1) + self.config, return_inverse=True
        )
        table = np.full((len(names), end + 1), np.nan)
        table[run, self.rung] = self.score
        return run, table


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

    def first_trusted(self) -> int:
        """The rung after the last one at which the best run would have been stopped."""
        if not self.end or not self.finished:
            return 0
        table = self.readings.by_run(self.end)[1]
        has_ended = np.isfinite(table[:, -1])
        best = table[np.where(has_ended, table[:, -1], -np.inf).argmax()]
        # While curves rise, a run that is already above that end shows that better is to come.
        if np.nanmax(table[~has_ended], initial=-np.inf) > best[-1] >= np.nanmax(best):
            return 0
        first, is_ahead = 0, np.zeros(len(table), bool)
        for rung in range(self.end):
            # A run that was stopped keeps the place that it had.
            is_ahead = np.where(np.isnan(table[:, rung]), is_ahead, table[:, rung] > best[rung])
            if (is_ahead & has_ended).any() and is_ahead.sum() > MISLED * (len(table) - 1):
                first = rung + 1
        return first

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
    for count, value in enumerate(tail[1:], start=2):
        errors += ((value - levels) / scale) ** 2
        levels += np.maximum(SMOOTHING, 1 / count) * (value - levels)
    likelihoods = ((errors.min() + 1e-30) / (errors + 1e-30)) ** (len(tail) / 2)
    return float(likelihoods / likelihoods.sum() @ levels)


def thinned(readings: Readings, limit: int, keep: Sequence[int] = ()) -> Readings:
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
    place[[config for config in keep if config < size]] = -1
    return readings.where(np.sort(np.argsort(place[config], kind="stable")[:limit]))
