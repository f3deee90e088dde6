"""Prices each use of compute in one currency: the expected gain in the winner's true score."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from seedwise.orchestrator.history import Run
from seedwise.orchestrator.planning.search.cube import Cube, keys
from seedwise.orchestrator.planning.search.evidence import (
    Evidence,
    Readings,
    standardised,
    thinned,
)
from seedwise.orchestrator.planning.search.ledger import Ledger
from seedwise.orchestrator.planning.search.model import Belief, Likelihood, Posterior, Settings
from seedwise.orchestrator.spec.model import SEARCH_SEEDS

MAX_READINGS, MAX_FITTED = 224, 144  # these bound the time of a decision
REFIT = 1.3  # the model's parameters are fitted again when the readings have grown by this factor
CANDIDATES = 96  # new configs that are drawn at once
LEADERS = 6  # the configs near which they are drawn
OUTSIDERS = 24
RUNS_PER_REPEAT = 5  # with this much budget left, a promising config can expect a further seed


class Ranked(NamedTuple):
    """New configs and their gains, best first."""

    rows: np.ndarray
    gains: np.ndarray


class Race:
    """Follows one ledger. What it says depends only on the history, not on how that was read."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.cube = ledger, Cube(ledger.arm.space)
        self.seen: set[bytes] = set()
        self._rows = np.empty((0, len(self.cube.axes)))
        self._evidence: Evidence | None = None
        self._fitted: dict[bool, tuple[int, Settings]] = {}

    @property
    def evidence(self) -> Evidence:
        if self._evidence is None or self._evidence.rungs != self.ledger.rungs:
            self._evidence, self._fitted = Evidence(self.ledger), {}
        return self._evidence

    @property
    def rows(self) -> np.ndarray:
        """Every config of the ledger, in the cube."""
        if new := [self.cube.row(point) for point in self.ledger.points[len(self._rows) :]]:
            self._rows = np.vstack([self._rows, new])
            self.seen.update(keys(np.array(new)))
        return self._rows

    def observe(self, run: Run) -> None:
        if self._evidence:
            self._evidence.add(run)

    def forget(self) -> None:
        """Older results have come to light, so everything is read again."""
        self._evidence = None

    def standing(self, sceptical: bool = False) -> "Standing":
        """A sceptic believes only in runs that reached their end."""
        ledger, readings, end = self.ledger, self.evidence.readings, self.evidence.end
        if sceptical:
            readings = readings.where(readings.rung == end)
            readings, end = readings._replace(rung=readings.rung * 0), 0
        settings = self._settings(readings, end, sceptical)
        keep = [ledger.configs[run.config] for run in ledger.paused()]
        readings = self._prepared(readings, end, MAX_READINGS, keep)
        pending = [
            (0, ledger.configs[s.config], SEARCH_SEEDS.index(s.seed), end, math.nan)
            for s in ledger.in_flight()[-MAX_READINGS:]
        ]
        if pending:
            columns = zip(readings, zip(*pending, strict=True), strict=True)
            readings = Readings(*(np.append(*pair) for pair in columns))
        ends = readings.config[readings.rung == end]
        return Standing(self, Posterior(self.cube, self.rows, readings, settings), ends)

    def _settings(self, readings: Readings, end: int, sceptical: bool) -> Settings:
        # Fitted on a fixed prefix and from the priors, so that a resumed search finds the same.
        count, grown = 1, 4
        while grown <= len(readings.score):
            count, grown = grown, math.ceil(grown * REFIT)
        if sceptical not in self._fitted or self._fitted[sceptical][0] != count:
            first = self._prepared(readings.where(slice(count)), end, MAX_FITTED)
            self._fitted[sceptical] = count, Likelihood(self.cube, self.rows, first, end).best()
        return self._fitted[sceptical][1]

    def _prepared(
        self, readings: Readings, end: int, limit: int, keep: Iterable[int] = ()
    ) -> Readings:
        scores = standardised(readings, self.ledger.spec.objective, end)
        return thinned(readings._replace(score=scores), limit, np.fromiter(keep, int))


class Standing:
    """The race at one moment. Its arrays follow `configs`, the ones that the model has read.

    A gain is how much one more full run is expected to raise the estimate of the best config,
    in standard deviations of the final scores.
    """

    def __init__(self, race: Race, posterior: Posterior, ends: np.ndarray) -> None:
        self._race, self._posterior, self.settings = race, posterior, posterior.settings
        self.configs, self.means = posterior.configs, posterior.known.mean
        self.place = {config: index for index, config in enumerate(self.configs.tolist())}
        # Runs that have ended or are in flight.
        self.seeds = np.bincount(np.searchsorted(self.configs, ends), minlength=len(self.configs))
        self.sound = np.array([config not in race.evidence.failed for config in self.place])
        self.leader = int(np.lexsort((self.means, self.seeds > 0, self.sound))[-1])
        repeats = race.ledger.unspent() / race.ledger.length / RUNS_PER_REPEAT
        self._luck = self.settings.luck[-1, -1] / max(1, repeats)

    def gains(self) -> np.ndarray:
        """Of a paused run's rest, or for a config that has ended, of another seed."""
        known, leader = self._posterior.known, self.leader
        gap, sd = known.mean - known.mean[leader], np.sqrt(known.variance + self._luck)
        # Another seed is worth only what it can change between its config and the leader.
        shared = self._posterior.covariance(leader)
        gains = _expected_gain(gap, np.abs(known.variance - (self.seeds > 0) * shared) / sd)
        if self.seeds[leader]:
            swing = np.abs(known.variance[leader] - shared) / sd[leader]
            rivals = _expected_gain(-np.abs(gap), swing) * self.sound
            gains[leader] = np.delete(rivals, leader).max(initial=0)
        return gains

    def newcomers(self, random: np.random.Generator, refine: bool = True) -> Ranked:
        """Configs that were never proposed: from anywhere, near the leaders, then near the best."""
        leaders = self.configs[np.argsort(-self.means, kind="stable")[:LEADERS]]
        found = self._drawn(random, CANDIDATES, self._race.rows[leaders])
        if not refine or not len(found.rows):
            return found
        more = self._drawn(random, 0, found.rows[:LEADERS])
        return _ranked(np.vstack([found.rows, more.rows]), np.append(found.gains, more.gains))

    def outsiders(self, random: np.random.Generator) -> Ranked:
        """So few random configs that even the best of them is somewhere new."""
        return self._drawn(random, OUTSIDERS, self._race.rows[:0])

    def _drawn(self, random: np.random.Generator, anywhere: int, near: np.ndarray) -> Ranked:
        race = self._race
        parents = near[np.arange(CANDIDATES) % len(near)] if len(near) else near
        rows = race.cube.draw(random, anywhere, parents)
        new = {key: index for index, key in enumerate(keys(rows)) if key not in race.seen}
        rows = rows[list(new.values())]
        return _ranked(rows, self._first_gains(self._posterior.at(rows)) if new else np.empty(0))

    def _first_gains(self, belief: Belief) -> np.ndarray:
        swing = belief.variance / np.sqrt(belief.variance + self._luck)
        return _expected_gain(belief.mean - self.means[self.leader], swing)


def _ranked(rows: np.ndarray, gains: np.ndarray) -> Ranked:
    order = np.argsort(-gains, kind="stable")
    return Ranked(rows[order], gains[order])


def _expected_gain(gap: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """E max(0, gap + sd Z) for a standard normal Z."""
    z = gap / np.maximum(sd, 1e-12)
    return gap * ndtr(z) + sd * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
