"""Keeps a trainable's own MLflow calls to its own run, in a process that trains many."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from seedwise.orchestrator.execution.job import Job
from seedwise.orchestrator.execution.ray_session import environment

TAGS = "MLFLOW_RUN_CONTEXT"  # MLflow puts these on every run that it starts


@contextmanager
def own_mlflow_runs(job: Job) -> Iterator[None]:
    """Tags the MLflow runs that the block starts, and ends those that it leaves open.

    `mlflow.log_metric` opens a run that lasts as long as the process, so the next seed would log
    into it too, and fail at its first `log_param`.
    """
    tags = {"trained_by.sweep": job.store.sweep, "trained_by.run": job.stored_as}
    with suppress(ValueError, TypeError):
        tags |= json.loads(os.environ.get(TAGS, "{}"))
    callers = _active_run()  # under --debug, as in a notebook
    try:
        with environment({TAGS: json.dumps(tags)}):
            yield
    finally:
        while (run := _active_run()) and run is not callers:
            with suppress(Exception):  # the run is off MLflow's stack even if its server is away
                sys.modules["mlflow"].end_run()


def _active_run() -> Any:
    mlflow: Any = sys.modules.get("mlflow")
    return mlflow.active_run() if hasattr(mlflow, "active_run") else None
