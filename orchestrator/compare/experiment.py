"""Reads the runs of an MLflow experiment. It changes nothing there."""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from seedwise.errors import DataError, UsageError, suggest
from seedwise.orchestrator.compare.rows import Columns, Row, seed_of, tidy

if TYPE_CHECKING:
    from mlflow.entities import Run


def read_experiment(
    uri: str, name: str, columns: Columns, where: str
) -> tuple[list[Row], list[str]]:
    """One row per run that has ended, and notes on the runs that were left out."""
    runs = list(_runs(uri, name, where))
    if not runs:
        raise DataError(f"experiment {name!r} has no runs{' that --where selects' * bool(where)}.")
    # A run that only holds others, such as a sweep's, is no sample of its own.
    parents = {run.data.tags.get("mlflow.parentRunId") for run in runs}
    labels = {
        run: run.data.tags | run.data.params for run in runs if run.info.run_id not in parents
    }
    known = sorted({key for found in labels.values() for key in found})
    seed = columns.seed or ("seed" if "seed" in known else None)
    needed = [columns.variant, *columns.across, *filter(None, [seed])]
    for key in needed:
        if key not in known:
            raise DataError(
                f"no run of {name!r} has a parameter or tag {key!r}. {suggest(key, known)}"
            )
    metrics = sorted({key for run in labels for key in run.data.metrics})
    if columns.score not in metrics:
        cure = suggest(columns.score, metrics)
        raise DataError(f"no run of {name!r} has the metric {columns.score!r} (--score). {cure}")
    ended = [run for run in labels if run.info.status not in ("RUNNING", "SCHEDULED")]
    rows = [
        Row(
            place=f"run {run.info.run_id}",
            variant=tidy(labels[run][columns.variant]),
            seed=seed_of(tidy(labels[run][seed])) if seed else None,
            score=_score(run, columns.score),
            setting=tuple((key, labels[run][key]) for key in columns.across),
            others=run.data.params,
        )
        for run in ended
        if all(key in labels[run] for key in needed)
    ]
    lacking = f"without {' or '.join(needed)}"
    if not rows:
        raise DataError(f"every run of {name!r} is still running, or {lacking}.")
    left_out = {"still running": len(labels) - len(ended), lacking: len(ended) - len(rows)}
    return rows, [f"Runs left out, {why}: {count}." for why, count in left_out.items() if count]


def _score(run: "Run", metric: str) -> float:
    score = run.data.metrics.get(metric, math.nan) if run.info.status == "FINISHED" else math.nan
    return score if abs(score) < 1e308 else math.nan  # MLflow stores infinity as the largest float


def _runs(uri: str, name: str, where: str) -> Iterator["Run"]:
    shown = re.sub(r"(?<=://)[^/]*@|\?.*", "", uri)  # without credentials
    if uri.startswith("sqlite:///") and not Path(shown.removeprefix("sqlite:///")).is_file():
        raise UsageError(f"there is no database at {shown}. Check --mlflow.")
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
    from mlflow import MlflowClient, MlflowException

    try:
        client = MlflowClient(uri)
        if (experiment := client.get_experiment_by_name(name)) is None:
            cure = suggest(name, [found.name for found in client.search_experiments()])
            raise UsageError(f"{shown} has no experiment {name!r}. {cure}")
        token = None
        while True:
            page = client.search_runs(
                [experiment.experiment_id], where, order_by=["start_time ASC"], page_token=token
            )
            yield from page
            if not (token := page.token):
                return
    except MlflowException as error:
        cause = re.sub(r"(?<=://)[^/\s]*@", "", error.message)
        raise UsageError(f"cannot read {name!r} from {shown}: {cause}") from None
