"""Ranks the uses of one more run: which config to start, to continue, or to give another seed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from seedwise.orchestrator.history import Run
from seedwise.orchestrator.planning.search.cube import Cube, keys
from seedwise.orchestrator.planning.search.evidence import Evidence, Readings, thinned
from seedwise.orchestrator.planning.search.ledger import Ledger
from seedwise.orchestrator.planning.search.model import Likelihood, Posterior, Settings
from seedwise.orchestrator.planning.search.scaling import standardised
from seedwise.orchestrator.spec.model import SEARCH_SEEDS

MAX_READINGS, MAX_FITTED = 224, 144  # these bound the time of a decision
REFIT = 1.3  # the model's parameters are fitted again when the readings have grown by this factor
CANDIDATES = 64  # new configs that are drawn at once
LEADERS = 6  # the configs near which they are drawn
OUTSIDERS = 24
RUNS_PER_REPEAT = 4  # with this much budget left, a promising config can expect a further seed
PRICE = 0.05  # of all the budget that is left, in standard deviations of the final scores
# Most doubt about a paused run is shared with its rivals, and so is no reason to prefer it.
OWN_DOUBT = 0.4
NEW_DOUBT = 1.1  # the model's fitted parameters are doubtful too, which it does not count


class Prospects(NamedTuple):
    """For some configs: how far each is ahead of the leader, and how far a run could move that."""

    gap: np.ndarray
    swing: np.ndarray

    def gain(self) -> np.ndarray:
        """How much the run is expected to raise the estimate of the best config."""
        swing = np.maximum(self.swing, 1e-12)
        return swing * _excess(self.gap / swing)

    def gittins(self, price: float) -> np.ndarray:
        """The Gittins index: the gap to a sure alternative at which the run is just worth `price`.

        Unlike the expected gain, it explores while runs are cheap and stops as they get dear.
        """
        swing = np.maximum(self.swing, 1e-12)
        z = np.interp(np.log(price / swing), _LOG_EXCESS, _Z)
        return self.gap - np.where(z < _Z[-1], swing * z, price)


class Ranked(NamedTuple):
    """Configs that the model has not read, best first."""

    rows: np.ndarray
    prospects: Prospects


class Race:
    """Follows one ledger. What it says depends only on the history, not on how that was read."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.cube = ledger, Cube(ledger.arm.space)
        self.seen: set[bytes] = set()
        self._rows = np.empty((0, len(self.cube.axes)))
        self._evidence: Evidence | None = None
        self._fitted: dict[int, tuple[int, Settings]] = {}  # by the number of early rungs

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
        """Leaves out the rungs that have misled. A sceptic believes only in a run's end."""
        ledger, evidence = self.ledger, self.evidence
        first = evidence.end if sceptical else evidence.first_trusted()
        readings, end = evidence.readings, evidence.end - first
        readings = readings._replace(rung=readings.rung - first).where(readings.rung >= first)
        settings = self._settings(readings, end)
        keep = [ledger.configs[run.config] for run in ledger.paused()]
        readings = self._prepared(readings, end, MAX_READINGS, keep)
        pending = [
            (0, ledger.configs[s.config], SEARCH_SEEDS.index(s.seed), end, math.nan)
            for s in ledger.in_flight()[-MAX_READINGS:]
        ]
        if pending:
            columns = zip(readings, zip(*pending, strict=True), strict=True)
            readings = Readings(*(np.append(*pair) for pair in columns))
        return Standing(self, Posterior(self.cube, self.rows, readings, settings), first)

    def _settings(self, readings: Readings, end: int) -> Settings:
        # Fitted on a fixed prefix and from the priors, so that a resumed search finds the same.
        count, grown = 1, 4
        while grown <= len(readings.score):
            count, grown = grown, math.ceil(grown * REFIT)
        if end not in self._fitted or self._fitted[end][0] != count:
            first = self._prepared(readings.where(slice(count)), end, MAX_FITTED)
            self._fitted[end] = count, Likelihood(self.cube, self.rows, first, end).best()
        return self._fitted[end][1]

    def _prepared(
        self, readings: Readings, end: int, limit: int, keep: Sequence[int] = ()
    ) -> Readings:
        scores = standardised(readings, self.ledger.spec.objective, end)
        return thinned(readings._replace(score=scores), limit, keep)


class Standing:
    """The race at one moment. Its arrays follow `configs`, the ones that the model has read."""

    def __init__(self, race: Race, posterior: Posterior, first: int) -> None:
        self._race, self._posterior, self._first = race, posterior, first
        ledger, evidence = race.ledger, race.evidence
        self.pauses = [step for step in ledger.pauses if evidence.rungs.index(step) >= first]
        self.configs, self.means = posterior.configs, posterior.known.mean
        self.place = {config: index for index, config in enumerate(self.configs.tolist())}
        self.finished = np.array([evidence.finished[config] for config in self.place])
        self.seeds = self.finished.copy()  # with the runs that are on their way to the end
        for segment in ledger.in_flight():
            if (index := self.place.get(ledger.configs[segment.config])) is not None:
                self.seeds[index] += (segment.stop or math.inf) >= ledger.length
        self.sound = np.array([config not in evidence.failed for config in self.place])
        self.leader = int(np.lexsort((self.means, self.seeds > 0, self.sound))[-1])
        left = max(ledger.unspent() / ledger.length, 1)
        self.price = PRICE / left
        self._luck = posterior.settings.luck[-1, -1] / max(1, left / RUNS_PER_REPEAT)

    def prospects(self) -> Prospects:
        """Of a paused run's rest, or for a config that has ended, of another seed."""
        known, leader, has_ended = self._posterior.known, self.leader, self.seeds > 0
        gap, sd = known.mean - known.mean[leader], np.sqrt(known.variance + self._luck)
        # Another seed is worth only what it can change between its config and the leader.
        shared = self._posterior.covariance(leader)
        swing = (
            np.where(has_ended, np.abs(known.variance - shared), OWN_DOUBT * known.variance) / sd
        )
        if has_ended[leader]:
            # The leader's own is worth the chance that its closest rival then passes it.
            rivals = Prospects(-np.abs(gap), np.abs(known.variance[leader] - shared) / sd[leader])
            is_rival = self.sound & (np.arange(len(gap)) != leader)
            closest = np.where(is_rival, rivals.gittins(self.price), -np.inf).argmax()
            gap[leader] = rivals.gap[closest] if is_rival.any() else -1
            swing[leader] = rivals.swing[closest] * is_rival.any()
        return Prospects(gap, swing)

    def newcomers(self, random: np.random.Generator) -> Ranked:
        """Configs that were never proposed: from anywhere, near the leaders, then near the best."""
        leaders = self.configs[np.argsort(-self.means, kind="stable")[:LEADERS]]
        rows = self._drawn(random, CANDIDATES, self._race.rows[leaders])
        best = rows[self._order(self._first_run(rows))[:LEADERS]]
        rows = np.vstack([best, self._drawn(random, 0, best)])
        prospects = self._first_run(rows)
        order = self._order(prospects)
        return Ranked(rows[order], Prospects(*(column[order] for column in prospects)))

    def outsiders(self, random: np.random.Generator) -> np.ndarray:
        """A few random configs, starting with the one that the model knows least about."""
        rows = self._drawn(random, OUTSIDERS, self._race.rows[:0])
        return rows[np.argsort(-self._first_run(rows).swing, kind="stable")]

    def overlooked(self, random: np.random.Generator) -> tuple[int, float] | None:
        """Of the configs that were stopped at a rung that is left out, the best and its index."""
        if not self._first:
            return None
        readings, spoilt = self._race.evidence.readings, self._race.evidence.spoilt
        trusted = np.append(readings.config[readings.rung >= self._first], self.configs)
        stopped = np.setdiff1d(readings.config, trusted).tolist()
        if not (sound := [config for config in stopped if config not in spoilt]):
            return None
        configs = random.permutation(sound)[:CANDIDATES]
        indices = self._first_run(self._race.rows[configs]).gittins(self.price)
        return configs[indices.argmax()], indices.max()

    def _drawn(self, random: np.random.Generator, anywhere: int, near: np.ndarray) -> np.ndarray:
        race = self._race
        parents = near[np.arange(CANDIDATES) % len(near)] if len(near) else near
        rows = race.cube.draw(random, anywhere, parents)
        new = {key: index for index, key in enumerate(keys(rows)) if key not in race.seen}
        return rows[list(new.values())]

    def _first_run(self, rows: np.ndarray) -> Prospects:
        if not len(rows):
            return Prospects(np.empty(0), np.empty(0))
        belief = self._posterior.at(rows)
        swing = NEW_DOUBT * belief.variance / np.sqrt(belief.variance + self._luck)
        return Prospects(belief.mean - self.means[self.leader], swing)

    def _order(self, prospects: Prospects) -> np.ndarray:
        return np.argsort(-prospects.gittins(self.price), kind="stable")


def _excess(z: np.ndarray) -> np.ndarray:
    """E max(0, z + Z) for a standard normal Z."""
    return z * ndtr(z) + np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


_Z = np.linspace(-7, 5, 481)
_LOG_EXCESS = np.log(_excess(_Z))
