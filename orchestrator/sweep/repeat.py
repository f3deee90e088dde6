"""Trains one run again, in this process and on this terminal. The sweep is left as it was."""

from contextlib import closing
from dataclasses import dataclass

from seedwise.errors import UsageError
from seedwise.orchestrator.execution.inline import InlineEngine
from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.planning.segment import Segment
from seedwise.orchestrator.records import Metrics
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.store.base import log_key
from seedwise.orchestrator.sweep.setup import Setup
from seedwise.orchestrator.sweep.verify import Replays, differing, replay_of
from seedwise.orchestrator.views.progress import Progress


@dataclass(frozen=True, kw_only=True)
class Repeat:
    id: str
    metric: str
    steps: list[Metrics]
    test: Metrics
    error: str | None
    recorded: list[Metrics]  # the steps as the sweep has them
    first_difference: int | None  # the step, from 1, at which the metric is not as recorded


def repeat_run(sweep: Sweep, history: History, run: Run) -> Repeat:
    params, proposed = history.params[run.config], history.proposed
    arms = [arm for arm in sweep.spec.arms if run.config in proposed.get(arm.key, ())]
    arm = next((arm for arm in arms if arm.config_id(params) == run.config), None)
    if arm is None:
        raise UsageError(
            f"the spec no longer has the variant or trainable of {run.id}. Restore it."
        )
    is_stopped = not run.failure and not run.is_complete(arm.steps)
    segment = Segment(arm, run.config, run.seed, 0, len(run.steps) if is_stopped else arm.steps)
    with closing(Setup(sweep, Progress(debug=True), debug=True)) as setup:
        job = replay_of(setup.jobs().of(segment, history))
    try:
        code = {sweep.folder / file for file in job.code}
        InlineEngine(code, capture=False).run(feed := Replays([job]))
    finally:
        sweep.store.delete(log_key(job.stored_as))
        sweep.store.delete_run_folder(job.stored_as)
    steps, metric = feed.steps[job.stored_as], sweep.spec.metric
    index = differing(run.steps, steps).get(metric)
    return Repeat(
        id=run.id,
        metric=metric,
        steps=steps,
        test=feed.tests.get(job.stored_as, {}),
        error=feed.failures.get(job.stored_as),
        recorded=run.steps,
        first_difference=None if index is None else index + 1,
    )
