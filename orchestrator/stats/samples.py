"""The scores that are judged, whether they come from a sweep, a file or MLflow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seedwise.orchestrator.stats.curves import aligned, peak_steps, read_at
from seedwise.orchestrator.stats.estimates import Estimate, Floats, paired, unpaired

Seed = int | str


@dataclass(frozen=True, kw_only=True)
class Scoring:
    sign: int  # scores times this are better when larger
    collapse: float | None = None
    failure_score: float | None = None
    at_peak: bool = False  # read each seed where the other seeds' curves peak


@dataclass(frozen=True, kw_only=True)
class Sample:
    """One variant in one setting. A seed in neither `scores` nor `failures` is still to come."""

    name: str
    scoring: Scoring
    seeds: tuple[Seed, ...]
    scores: dict[Seed, float]
    setting: dict[str, Any] = field(default_factory=dict)
    failures: dict[Seed, str] = field(default_factory=dict)  # with the cause
    curves: dict[Seed, Floats] = field(default_factory=dict)  # NaN where a step lacks the metric
    fault: str | None = None  # why no seed will ever come

    @property
    def is_spoilt(self) -> bool:
        """Judging only the runs that survived would flatter a variant that fails."""
        return bool(self.fault or (self.failures and self.scoring.failure_score is None))

    def scored(self, count: int | None = None) -> list[Seed]:
        """Those of the first `count` seeds that have a score."""
        valued = self.failures if self.scoring.failure_score is not None else ()
        return [seed for seed in self.seeds[:count] if seed in self.scores or seed in valued]

    def read(self, seeds: Sequence[Seed]) -> Floats:
        """The scores of these seeds, as (readings, seeds)."""
        scores = np.array([self.scores.get(s, self.scoring.failure_score) for s in seeds], float)
        if not self.scoring.at_peak:
            return scores[None]
        readings = np.stack([scores, scores])
        if trained := [index for index, seed in enumerate(seeds) if seed in self.scores]:
            _, curves = aligned([self.curves[seeds[index]] for index in trained])
            readings[:, trained] = read_at(curves, peak_steps(self.scoring.sign * curves))
        return readings


@dataclass(frozen=True)
class Pair:
    variant: Sample
    baseline: Sample
    paired: bool = True
    earlier: tuple[str, ...] = ()  # verdicts on the same question with other seeds, oldest first

    def read(self, count: int | None = None) -> tuple[Floats, Floats]:
        """Both sides' scores on their first `count` seeds; in matching order, if paired."""
        ours, theirs = self.variant.scored(count), self.baseline.scored(count)
        if self.paired:
            shared = set(theirs)
            ours = theirs = [seed for seed in ours if seed in shared]
        return self.variant.read(ours), self.baseline.read(theirs)

    def estimate(self, count: int | None = None) -> Estimate:
        return (paired if self.paired else unpaired)(*self.read(count))
