"""Begins a job's run, in whichever form its trainable has."""

from contextlib import ExitStack
from functools import cache
from typing import Any

from seedwise.orchestrator.execution.forms import python
from seedwise.orchestrator.execution.forms.base import Form
from seedwise.orchestrator.execution.job import Job
from seedwise.orchestrator.execution.loading import load_target
from seedwise.orchestrator.execution.process import limit_threads
from seedwise.orchestrator.execution.seeding import seed_everything
from seedwise.orchestrator.spec.portable import at_home, map_text


def load_code(job: Job) -> Any:
    """Imports the trainable. This is apart from `start_form`, as it is no part of a timeout."""
    return job.function or (load_target(job) if job.trainable.target else None)


def start_form(job: Job, code: Any, stack: ExitStack) -> Form:
    """What the run holds open goes on `stack`, which is closed when the segment ends."""

    @cache
    def checkpoint_dir() -> str:
        return str(stack.enter_context(job.store.run_folder(job.stored_as)))

    def filled(text: str) -> str | int:
        if text == "{seed}":
            return job.seed
        if "{checkpoint_dir}" in text:
            text = text.replace("{checkpoint_dir}", checkpoint_dir())
        return at_home(text.replace("{seed}", str(job.seed)))

    params = map_text(job.params, filled)
    limit_threads(job.cpus)
    seed_everything(job.seed)
    form = python.start(code, params, job.seed, job.horizon)
    stack.callback(form.close)
    return form
