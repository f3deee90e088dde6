"""`--verify`: replays the first steps of old runs, to see whether a change matters."""

import math
import secrets
from collections import deque
from dataclasses import replace

from seedwise.errors import SweepError
from seedwise.orchestrator.execution.job import ANY_ROOM, Engine, Job, Node, Update
from seedwise.orchestrator.history import History, Run
from seedwise.orchestrator.planning.segment import Segment
from seedwise.orchestrator.records import Failed, Metrics
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.sweep.jobs import Jobs

STEPS = 3


class Replays:
    """A feed that trains its jobs and keeps the outcomes to itself."""

    def __init__(self, jobs: list[Job]) -> None:
        self._jobs = deque(jobs)
        self.steps: dict[str, list[Metrics]] = {job.stored_as: [] for job in jobs}
        self.tests: dict[str, Metrics] = {}
        self.failures: dict[str, str] = {}

    def next_job(self, room: Node = ANY_ROOM) -> Job | None:
        fits = self._jobs and room.holds(self._jobs[0].cpus, self._jobs[0].gpus)
        return self._jobs.popleft() if fits else None

    def report(self, job: Job, update: Update) -> None:
        if update.error or isinstance(update.record, Failed):
            reason = update.error or update.record
            self.failures[job.stored_as] = getattr(reason, "message", str(reason))
        elif update.record:
            self.steps[job.stored_as] += update.record.steps
            self.tests[job.stored_as] = update.record.test

    def lost(self, job: Job, reason: str, seconds: float, *, out_of_memory: bool = False) -> None:
        raise SweepError(f"a replay was interrupted: {reason}. Try again.")


def replay_of(job: Job) -> Job:
    return replace(job, replay=f"replay-{secrets.token_hex(3)}")


def first_difference(sweep: Sweep, history: History, jobs: Jobs, engine: Engine) -> str | None:
    """Replays one run of each arm, and says how the first differs, if any does."""
    old = {arm.key: (arm, run) for arm in sweep.spec.arms if (run := _sample(history, arm))}
    pairs = {}
    for key, (arm, run) in old.items():
        segment = Segment(arm, run.config, run.seed, 0, min(STEPS, len(run.steps)))
        job = replace(jobs.of(segment, history), reading=None)
        pairs[key] = replay_of(job), replay_of(job)
    engine.run(first := Replays([job for job, _ in pairs.values()]))
    scored = {sweep.spec.metric, sweep.spec.test_metric}
    for key, (job, twin) in pairs.items():
        run, steps = old[key][1], first.steps[job.stored_as]
        if failure := first.failures.get(job.stored_as):
            return f"{key}, seed {run.seed}, now fails: {failure}"
        if len(steps) != job.stop:
            return f"{key}, seed {run.seed}, now ends after {len(steps)} steps"
        changed = differing(run.steps, steps)
        if changed and not changed.keys() & scored:
            # What differs between two replays too, such as a duration, proves nothing.
            engine.run(second := Replays([twin]))
            noisy = differing(steps, second.steps[twin.stored_as])
            changed = {name: step for name, step in changed.items() if name not in noisy}
        for name, step in sorted(changed.items(), key=lambda item: item[0] not in scored):
            values = f"{run.steps[step][name]!r} and is now {steps[step][name]!r}"
            return f"{key}, seed {run.seed}, step {step + 1}: {name} was {values}"
    return None


def _sample(history: History, arm: Arm) -> Run | None:
    """The arm's latest run, which is its winner's if it has got that far."""
    configs = history.proposed.get(arm.key, ())
    configs = [c for c in configs if c == arm.config_id(history.params[c])]
    runs = [run for c in configs for run in history.runs_of.get(c, {}).values() if run.steps]
    return max(runs, key=lambda run: run.updated, default=None)


def differing(old: list[Metrics], new: list[Metrics]) -> dict[str, int]:
    """By metric, the first step at which it differs."""
    found: dict[str, int] = {}
    for step, (before, after) in enumerate(zip(old, new, strict=False)):
        for name in before.keys() & after.keys():
            both_nan = math.isnan(before[name]) and math.isnan(after[name])
            if not both_nan and not math.isclose(before[name], after[name], rel_tol=1e-9):
                found.setdefault(name, step)
    return found
