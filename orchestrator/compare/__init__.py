"""Verdicts for scores that were made elsewhere: in a CSV file or an MLflow experiment."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

from seedwise.errors import UsageError, suggest
from seedwise.orchestrator.compare.experiment import read_experiment
from seedwise.orchestrator.compare.rows import Columns, pairs_of, samples_of
from seedwise.orchestrator.compare.spreadsheet import read_csv
from seedwise.orchestrator.results import Results, results_from
from seedwise.orchestrator.stats.judging import judge
from seedwise.orchestrator.stats.samples import Scoring

GOALS = {"maximize": 1, "minimize": -1}


def compare(
    source: str | os.PathLike[str],
    *,
    goal: str = "maximize",
    baseline: str | None = None,
    variant: str = "variant",
    seed: str | None = None,
    score: str = "score",
    across: Sequence[str] = (),
    unpaired: bool = False,
    collapse: float | None = None,
    failure_score: float | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    mlflow: str | None = None,
    where: str = "",
) -> Results:
    """Compares each variant with the baseline, which by default is the first.

    `source` is a CSV file, or with `mlflow` (a tracking URI) the name of an experiment.
    `variant`, `seed`, `score` and `across` name its columns, or its parameters and metric.
    """
    if goal not in GOALS:
        raise UsageError(f"--goal is {goal!r}. {suggest(goal, GOALS)}")
    if not all(math.isfinite(number or 0) for number in (collapse, failure_score)):
        raise UsageError("--collapse and --failure-score take finite numbers.")
    if where and not mlflow:
        raise UsageError("--where selects runs of an MLflow experiment, so it needs --mlflow.")
    columns = Columns(variant, seed, score, tuple(across))
    if mlflow:
        name = os.fspath(source)
        rows, notes = read_experiment(mlflow, name, columns, where)
    else:
        name = Path(source).stem
        rows, notes = read_csv(Path(source), columns, decimal, encoding), []
    scoring = Scoring(sign=GOALS[goal], collapse=collapse, failure_score=failure_score)
    samples = samples_of(rows, scoring)
    pairs, baseline = pairs_of(samples, baseline, unpaired or rows[0].seed is None)
    judgements = judge(pairs, (max(len(sample.seeds) for sample in samples),))
    results = results_from(samples, pairs, judgements, name=name, metric=score, baseline=baseline)
    results.variants[0].notes = notes
    return results
