"""Begins a job's run, in whichever form its trainable has."""

import inspect
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from seedwise.orchestrator.execution.forms import python
from seedwise.orchestrator.execution.forms.base import Form
from seedwise.orchestrator.execution.forms.command import Command
from seedwise.orchestrator.execution.forms.curve import Curve
from seedwise.orchestrator.execution.forms.resuming import SavedCurve, checkpoint_dir
from seedwise.orchestrator.execution.forms.script import Attempt, Call, ScriptForm
from seedwise.orchestrator.execution.forms.tracking import own_mlflow_runs
from seedwise.orchestrator.execution.job import Job
from seedwise.orchestrator.execution.loading import load_target, refuse_changed_code
from seedwise.orchestrator.execution.process import limit_threads
from seedwise.orchestrator.execution.seeding import seed_everything
from seedwise.orchestrator.spec.portable import at_home, map_text, texts
from seedwise.search_spaces.space import Params


def load_code(job: Job) -> Any:
    """Imports the trainable. This is apart from `start_form`, as it is no part of a timeout."""
    if job.trainable.command:
        refuse_changed_code(job)  # every run reads the script anew
        return None
    return job.function or load_target(job)


def start_form(job: Job, code: Any, stack: ExitStack) -> Form:
    """What the run holds open goes on `stack`, which is closed when the segment ends."""
    stack.enter_context(own_mlflow_runs(job))
    limit_threads(job.cpus)
    run_folder = folder = None
    written = texts([job.params, job.trainable.command, job.trainable.output])
    if any("{checkpoint_dir}" in text for _, text in written):
        run_folder = stack.enter_context(job.store.run_folder(job.stored_as))
        if inspect.isclass(code) and job.checkpoint is None:
            shutil.rmtree(checkpoint_dir(run_folder))  # we resume a class, and this one starts anew
        folder = checkpoint_dir(run_folder)

    def in_python() -> Form:
        seed_everything(job.seed)
        return python.start(code, _filled(job, folder), job.seed, job.horizon)

    def attempt() -> Attempt:
        if job.trainable.command:
            return Command(job, _filled(job, folder), folder)
        return Call(in_python(), job.rules.metric)

    form: Form
    if run_folder and not inspect.isclass(code):
        form = ScriptForm(job, SavedCurve(job.rules, run_folder), attempt)
    elif job.trainable.command:
        form = ScriptForm(job, Curve(job.rules), attempt)
    else:
        form = in_python()
    stack.callback(form.close)
    return form


def _filled(job: Job, folder: Path | None) -> Params:
    def fill(text: str) -> str | int:
        if text == "{seed}":
            return job.seed
        text = text.replace("{seed}", str(job.seed))
        return at_home(text.replace("{checkpoint_dir}", str(folder)))

    return dict(map_text(job.params, fill))
