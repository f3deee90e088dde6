"""Confirmation: which seeds each arm's winner needs, what they scored, and the count of looks."""

import math
from collections.abc import Iterator

import numpy as np

from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.records import Look, Looked, Metrics
from seedwise.orchestrator.spec.model import Arm, Spec
from seedwise.orchestrator.stats.judging import Judgement, judge
from seedwise.orchestrator.stats.looks import look_sizes
from seedwise.orchestrator.stats.samples import Pair, Sample, Scoring
from seedwise.search_spaces.space import canonical


def seeds_wanted(history: History) -> dict[str, tuple[int, ...]]:
    """By arm: the confirmation seeds that it should have now, those that it has included."""
    spec = history.spec
    sizes = _sizes(spec)
    counts = dict.fromkeys((arm.key for arm in spec.arms), sizes[0])
    if len(sizes) > 1 and _all_chosen(history):
        confirmation = Confirmation(history)
        for arms, judgement in zip(confirmation.rivals, confirmation.judgements, strict=True):
            for arm in arms:
                counts[arm.key] = max(counts[arm.key], judgement.wanted)
    return {key: spec.seeds[:count] for key, count in counts.items()}


def look_due(history: History) -> Looked | None:
    """The record of verdicts that can now be given and are not yet in the journal, if any."""
    if not _all_chosen(history):
        return None
    known = {_identity(look): look.verdict for look in recorded_looks(history)}
    looks = [look for look in Confirmation(history).looks() if look]
    new = tuple(look for look in looks if known.get(_identity(look)) != look.verdict)
    return Looked(comparisons=new) if new else None


class Confirmation:
    """The confirmation runs of a sweep as it stands, judged."""

    def __init__(self, history: History) -> None:
        self.history, spec = history, history.spec
        self.samples = {
            arm.key: sample_of(history, arm, dict(confirmed_runs(history, arm)))
            for arm in spec.arms
        }
        baselines = {canonical(a.setting): a for a in spec.arms if a.variant == spec.baseline}
        self.rivals = [
            (arm, baselines[cell])
            for arm in spec.arms
            if arm.variant != spec.baseline and (cell := canonical(arm.setting)) in baselines
        ]
        recorded = recorded_looks(history)
        self.pairs = [
            Pair(
                self.samples[arm.key],
                self.samples[baseline.key],
                earlier=_verdicts_before(recorded, self._question(arm, baseline), spec),
            )
            for arm, baseline in self.rivals
        ]
        self.judgements = judge(self.pairs, _sizes(spec), counted=True)

    def looks(self) -> list[Look | None]:
        """By pair: its verdict as the journal keeps it, or None if nothing was tested."""
        return [self._look(*a, j) for a, j in zip(self.rivals, self.judgements, strict=True)]

    def replaced(self) -> list[list[Look]]:
        """By pair: verdicts that were given on other configs, steps or seeds."""
        recorded, spec = recorded_looks(self.history), self.history.spec
        return [
            [
                look
                for look in recorded
                if (look.variant, look.baseline) == (arm.variant, baseline.variant)
                and look.setting == arm.setting
                and (look.question, _design(look)) != (self._question(arm, baseline), _design(spec))
            ]
            for arm, baseline in self.rivals
        ]

    def _look(self, arm: Arm, baseline: Arm, judgement: Judgement) -> Look | None:
        if judgement.estimate is None or judgement.p is None:
            return None
        return Look(
            variant=arm.variant,
            baseline=baseline.variant,
            setting=arm.setting,
            question=self._question(arm, baseline),
            seeds=self.history.spec.seeds,
            min_seeds=self.history.spec.min_seeds,
            verdict=judgement.verdict,
            difference=float(judgement.estimate.value),
            p=judgement.p,
        )

    def _question(self, *arms: Arm) -> str:
        spec = self.history.spec
        sides = [f"{chosen_config(self.history, arm)} at {spec.reading(arm)}" for arm in arms]
        return f"{spec.goal} {spec.test_metric or spec.metric}: {' against '.join(sides)}"


def chosen_config(history: History, arm: Arm) -> str | None:
    choice = history.choice(arm)
    return choice.config if choice else None


def confirmed_runs(history: History, arm: Arm) -> Iterator[tuple[int, Run]]:
    started = history.runs_of.get(chosen_config(history, arm) or "", {})
    for seed in history.spec.seeds:
        if seed in started and (run := history.confirmed(arm, seed)):
            yield seed, run


def sample_of(history: History, arm: Arm, runs: dict[int, Run]) -> Sample:
    spec, choice = history.spec, history.choice(arm)
    judged = spec.test_metric or spec.metric
    sample = Sample(
        name=arm.variant,
        setting=arm.setting,
        scoring=Scoring(
            sign=spec.sign,
            collapse=spec.collapse,
            failure_score=spec.failure_score,
            at_peak=spec.score == "best" and judged == spec.metric,
        ),
        seeds=spec.seeds,
        scores={},
        fault=f"every config of {arm.variant} failed" if choice and not choice.config else None,
    )
    for seed, run in runs.items():
        score = scored_metrics(run, arm, spec).get(judged, math.nan)
        if math.isfinite(score) and not run.failed_within(arm.steps):
            sample.scores[seed] = score
            sample.curves[seed] = np.array(run.curve(spec.metric, arm.steps))
        else:
            lack = f"it reported no finite {judged} at its scored step"
            sample.failures[seed] = run.failure.message if run.failure else lack
    return sample


def scored_metrics(run: Run, arm: Arm, spec: Spec) -> Metrics:
    """Everything that the run reported at the step that counts."""
    curve = spec.sign * np.array(run.curve(spec.metric, arm.steps))
    reported = np.flatnonzero(np.isfinite(curve))
    if not len(reported):
        return {}
    step = reported[curve[reported].argmax() if spec.score == "best" else -1]
    # A script may print its test results once, after its last step.
    after = run.steps[reported[-1] + 1 : arm.steps]
    metrics = {name: value for late in after for name, value in late.items()} | run.steps[step]
    return metrics | (run.test if run.reading == spec.reading(arm) else {})


def recorded_looks(history: History) -> list[Look]:
    """The latest record of each look, in the order in which they were first taken."""
    looks = (look for _, looked in history.looks for look in looked.comparisons)
    return list({_identity(look): look for look in looks}.values())


def _verdicts_before(recorded: list[Look], question: str, spec: Spec) -> tuple[str, ...]:
    verdicts = {_design(look): look.verdict for look in recorded if look.question == question}
    designs = [*verdicts, _design(spec)]
    return tuple(verdicts.values())[: designs.index(_design(spec))]


def _design(declared: Spec | Look) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Equal for declarations that lead to the same looks: the first seeds count in any order."""
    first = declared.min_seeds
    return tuple(sorted(declared.seeds[:first])), declared.seeds[first:]


def _identity(look: Look) -> tuple[object, ...]:
    return look.variant, look.baseline, look.question, _design(look)


def _sizes(spec: Spec) -> tuple[int, ...]:
    return look_sizes(spec.min_seeds, len(spec.seeds))


def _all_chosen(history: History) -> bool:
    return all(history.choice(arm) for arm in history.spec.arms)
