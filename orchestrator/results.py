"""What a sweep, or a table of scores, has shown: the one value that every view draws."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any

from seedwise.orchestrator.history import History
from seedwise.orchestrator.planning.confirmation import (
    Confirmation,
    chosen_config,
    confirmed_runs,
    sample_of,
    scored_metrics,
)
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.stats.estimates import DIVERGED
from seedwise.orchestrator.stats.judging import Judgement
from seedwise.orchestrator.stats.samples import Pair, Sample, Scoring
from seedwise.orchestrator.stats.summaries import (
    Aggregate,
    Comparison,
    Variant,
    aggregate,
    contrast,
    summarise,
)
from seedwise.search_spaces.space import MISSING, canonical, flatten, look_up

if TYPE_CHECKING:
    import pandas as pd


@dataclass(kw_only=True)
class Results:
    name: str
    state: str = "finished"
    metric: str  # the one that verdicts use
    baseline: str
    steps_trained: int = 0
    variants: list[Variant]
    comparisons: list[Comparison]
    aggregates: list[Aggregate]  # empty unless there are several settings
    samples: list[Sample] = field(repr=False)  # one per variant, with its curves

    @property
    def scoring(self) -> Scoring:
        return self.samples[0].scoring

    @property
    def has_blind(self) -> bool:
        return any(self.blind(variant) is not None for variant in self.variants)

    def blind(self, variant: Variant) -> float | None:
        """What a control that ignores the input scores, if runs report it as `<metric>_blind`."""
        scores = variant.metrics.get(f"{self.metric}_blind")
        return fmean(scores.values()) if scores else None

    def rows(self) -> list[tuple[Variant, Comparison | None]]:
        """Each variant with its comparison against the baseline of its setting."""
        found = {(c.variant, canonical(c.setting)): c for c in self.comparisons}
        return [(v, found.get((v.name, canonical(v.setting)))) for v in self.variants]

    def to_dict(self) -> dict[str, Any]:
        """Plain values that strict JSON can hold."""
        return _plain(
            {
                "name": self.name,
                "state": self.state,
                "metric": self.metric,
                "goal": "maximize" if self.scoring.sign > 0 else "minimize",
                "baseline": self.baseline,
                "steps_trained": self.steps_trained,
                "variants": [asdict(variant) for variant in self.variants],
                "comparisons": [asdict(comparison) for comparison in self.comparisons],
                "aggregates": [asdict(overall) for overall in self.aggregates],
            }
        )

    def to_records(self) -> list[dict[str, Any]]:
        """One flat row per variant and setting, with its comparison."""
        records = []
        for variant, comparison in self.rows():
            record = {"variant": variant.name} | flatten({"setting": variant.setting})
            record |= {"runs": variant.runs} | _scalars(variant, "mean")
            record |= {"blind": self.blind(variant)} if self.has_blind else {}
            record |= _scalars(comparison, "difference") if comparison else {}
            record |= flatten({"params": variant.params})
            records.append({k: v for k, v in record.items() if k not in ("setting", "params")})
        columns = dict.fromkeys(key for record in records for key in record)
        ordered = sorted(columns, key=lambda key: key.startswith("params."))
        return [{key: record.get(key) for key in ordered} for record in records]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.to_records())


@DIVERGED
def results_from(
    samples: Sequence[Sample],
    pairs: Sequence[Pair],
    judgements: Sequence[Judgement],
    **about: Any,
) -> Results:
    comparisons = [contrast(*judged) for judged in zip(pairs, judgements, strict=True)]
    by_variant = defaultdict(list)
    for index, pair in enumerate(pairs):
        by_variant[pair.variant.name].append(index)
    return Results(
        variants=[summarise(sample) for sample in samples],
        comparisons=comparisons,
        aggregates=[
            aggregate([pairs[i] for i in indices], [comparisons[i] for i in indices])
            for indices in by_variant.values()
            if len(indices) > 1
        ],
        samples=list(samples),
        **about,
    )


def results_of(history: History) -> Results:
    """The figures come from confirmation runs only. The sweep need not have finished."""
    spec, confirmation = history.spec, Confirmation(history)
    results = results_from(
        list(confirmation.samples.values()),
        confirmation.pairs,
        confirmation.judgements,
        name=spec.name,
        state=history.state,
        metric=spec.test_metric or spec.metric,
        baseline=spec.baseline,
        steps_trained=history.steps_trained,
    )
    for arm, variant in zip(spec.arms, results.variants, strict=True):
        _add_winner(variant, history, arm)
        _add_search(variant, history, arm)
    for comparison, looks in zip(results.comparisons, confirmation.replaced(), strict=True):
        comparison.earlier = [
            look.model_dump(exclude={"variant", "baseline", "setting"}) for look in looks
        ]
    return results


def _add_winner(variant: Variant, history: History, arm: Arm) -> None:
    variant.config = chosen_config(history, arm)
    variant.params = history.params.get(variant.config or "", {})
    chosen = {".".join(p.path): look_up(variant.params, p.path) for p in arm.space.searched}
    variant.tuned = {name: value for name, value in chosen.items() if value is not MISSING}
    variant.notes = list(arm.notes)
    for seed, run in confirmed_runs(history, arm):
        if seed in variant.failures:
            continue
        for name, value in scored_metrics(run, arm, history.spec).items():
            variant.metrics.setdefault(name, {})[seed] = value
        if run.checkpoint:
            variant.checkpoints[seed] = run.checkpoint.key
    if history.spec.score == "best" and history.spec.test_metric in (None, history.spec.metric):
        variant.metrics.pop(history.spec.metric, None)  # a run's own peak is not its score


def _add_search(variant: Variant, history: History, arm: Arm) -> None:
    winners = dict.fromkeys(c.config for c in history.choices.get(arm.key, []) if c.config)
    configs = winners.keys() | history.proposed.get(arm.key, [])
    runs = [run for config in configs for run in history.runs_of.get(config, {}).values()]
    variant.configs_tried = len(configs)
    variant.steps_trained = sum(run.steps_trained for run in runs)
    variant.seconds = math.fsum(run.seconds for run in runs)
    for config in winners:
        if config == variant.config:
            continue
        confirmed = {
            seed: run
            for seed, run in history.runs_of.get(config, {}).items()
            if not run.is_search and (run.failure or run.reading == history.spec.reading(arm))
        }
        old = summarise(sample_of(history, arm, confirmed))
        if old.runs:
            variant.superseded.append(
                {"config": config, "params": history.params.get(config, {})}
                | {"scores": old.scores, "failed": old.failed, "mean": old.mean}
            )


def _scalars(figures: Variant | Comparison, estimate: str) -> dict[str, Any]:
    """Its single values, with each interval as two."""
    found = {}
    for name, value in vars(figures).items():
        if name.endswith("interval"):
            stem = name.removesuffix("interval").rstrip("_") or estimate
            found[f"{stem}_low"], found[f"{stem}_high"] = value or (None, None)
        elif name != "name" and not isinstance(value, dict | list | tuple):
            found[name] = value
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
