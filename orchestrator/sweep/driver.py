"""Feeds the planner's segments to an engine, and decides what each outcome means."""

from collections import Counter, deque
from dataclasses import replace

from seedwise.errors import StoreError
from seedwise.orchestrator.execution.job import ANY_ROOM, Job, MisuseError, Node, Update
from seedwise.orchestrator.execution.process import tail
from seedwise.orchestrator.planning.planner import Planner
from seedwise.orchestrator.planning.segment import Segment, resume_step
from seedwise.orchestrator.provenance.data import Data
from seedwise.orchestrator.records import Cause, Failed, Outputs, Trained
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.model import Arm
from seedwise.orchestrator.spec.portable import scrub
from seedwise.orchestrator.store.base import log_key
from seedwise.orchestrator.store.journal import stamped
from seedwise.orchestrator.sweep.failures import stop_if_hopeless
from seedwise.orchestrator.sweep.jobs import Jobs
from seedwise.orchestrator.sweep.ledger import Ledger
from seedwise.orchestrator.views.progress import Progress

ATTEMPTS = 4  # at a segment whose process, node or store fails, without progress in between


class Driver:
    def __init__(
        self,
        sweep: Sweep,
        planner: Planner,
        ledger: Ledger,
        jobs: Jobs,
        data: Data,
        progress: Progress,
        patience: int,
    ) -> None:
        self._sweep, self._planner, self._ledger, self._jobs = sweep, planner, ledger, jobs
        self._history, self._data, self._progress = planner.history, data, progress
        self._again: deque[Segment] = deque(planner.running.values())
        self._attempts: Counter[str] = Counter()
        self._alone: set[str] = set()
        self._patience = patience
        trained = {run.config for run in self._history.runs.values() if run.steps}
        self._working = {
            arm for arm, configs in self._history.proposed.items() if trained & set(configs)
        }

    def next_job(self, room: Node = ANY_ROOM) -> Job | None:
        def fits(arm: Arm) -> bool:
            return room.holds(arm.resources.cpus, self._jobs.gpus(arm))

        if segment := next((segment for segment in self._again if fits(segment.arm)), None):
            self._again.remove(segment)
        elif room.cpus > 0:
            segment = self._planner.next(fits)
        self._ledger.queue(*self._planner.take_records())
        self._ledger.commit()
        self._progress.refresh()
        if segment is None:
            return None
        start = resume_step(self._history.run(segment.config, segment.seed), segment.stop)
        job = self._jobs.of(replace(segment, start=start), self._history)
        return self._jobs.alone(job) if job.run in self._alone else job

    def report(self, job: Job, update: Update) -> None:
        segment, record = self._planner.running[job.run], update.record
        if isinstance(update.error, StoreError) and self._retry(segment):
            return
        if isinstance(update.error, MisuseError):
            record = self._misuse(segment, update.error, update.step)
        elif update.error:
            raise update.error
        if isinstance(record, Failed):
            self._fail(job, record)
        elif record:
            self._accept(segment, record)
        if not update.is_last:
            self._progress.step(job.run, update.step)

    def lost(self, job: Job, reason: str, seconds: float, *, out_of_memory: bool = False) -> None:
        is_late = job.seconds_left is not None and seconds >= job.seconds_left
        if not is_late and not out_of_memory and self._retry(self._planner.running[job.run]):
            return
        cause: Cause
        if is_late:
            cause, message = "timeout", job.timeout_message
        elif out_of_memory:
            cause, message = "memory", "the machine ran out of memory"
        else:
            cause, message = "lost", f"its process or node died {ATTEMPTS} times"
        log = tail(self._sweep.store.get(log_key(job.run)) or b"")
        trace = scrub(f"{log}\n{reason[-2000:]}".strip(), job.secrets)
        failure = Failed(
            config=job.config,
            seed=job.seed,
            cause=cause,
            message=message,
            trace=trace,
            seconds=round(seconds, 4),
        )
        self._fail(job, failure)

    def _retry(self, segment: Segment) -> bool:
        self._attempts[segment.run] += 1
        if self._attempts[segment.run] >= ATTEMPTS:
            return False
        self._again.append(segment)
        self._progress.say(f"{segment.arm.key}, seed {segment.seed}: interrupted; trying again")
        return True

    def _misuse(self, segment: Segment, error: MisuseError, step: int) -> Failed:
        """A fault of the spec, unless it is this run's alone."""
        if error.key != "metric" or (segment.arm.key not in self._working and step == 0):
            place = self._sweep.origins[segment.arm.key].own(error.key)
            log = self._sweep.store.address(log_key(segment.run))
            raise self._sweep.document.error(place, f"{error.message} The run's log is {log}.")
        message = f"at step {step + 1}, {error.message}"
        return Failed(
            config=segment.config, seed=segment.seed, cause="error", message=message, step=step
        )

    def _accept(self, segment: Segment, record: Trained) -> None:
        if segment.arm.key not in self._working:
            self._working.add(segment.arm.key)
            if written := self._data.written():
                self._ledger.add(Outputs(names=tuple(written)))
                self._progress.say(f"Runs write to {written[0]}, so it is not watched as data.")
        if record.checkpoint or not record.partial:
            self._attempts.pop(segment.run, None)
        self._observe(record)
        if record.partial:
            self._ledger.commit()

    def _fail(self, job: Job, record: Failed) -> None:
        segment = self._planner.running[job.run]
        if record.cause == "memory" and not job.alone and self._jobs.share_machines:
            self._alone.add(job.run)
            self._again.append(segment)
            self._progress.say(f"{segment.arm.key}, seed {job.seed}: out of memory; trying alone")
            return
        self._observe(record)
        self._progress.failed(segment, record, self._sweep.store.address(log_key(job.run)))
        if not self._working or not segment.is_search:
            stop_if_hopeless(self._history, self._sweep.store, self._patience)

    def _observe(self, record: Trained | Failed) -> None:
        # It is committed with the next proposal: an engine asks for a job as soon as one ends.
        record = stamped(record)
        self._ledger.queue(record)
        self._planner.observe(record)
