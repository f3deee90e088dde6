"""Fits a job to the machine that is about to train it."""

import os
from dataclasses import replace

from seedwise.orchestrator.execution.job import Job
from seedwise.orchestrator.store.staging import staged

_SECRET_VARIABLES = (
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "RAY_AUTH_TOKEN", "HF_TOKEN"),
    *("MLFLOW_TRACKING_PASSWORD", "MLFLOW_TRACKING_TOKEN", "WANDB_API_KEY"),
)


def arrived(job: Job) -> Job:
    if job.supplies:
        job = job.supplies(job)
    if job.remote_data:
        command = job.trainable.command and tuple(staged(job.trainable.command, job.remote_data))
        trainable = job.trainable.model_copy(update={"command": command})
        job = replace(job, trainable=trainable, params=staged(job.params, job.remote_data))
    # A run that prints its environment must not put these in its log.
    values = (os.environ.get(name, "") for name in _SECRET_VARIABLES)
    return replace(job, secrets=job.secrets | {value for value in values if len(value) >= 8})
