"""Carries out one job in this process, and turns whatever goes wrong into an update.

Engines call `advance` until the update is the last. Between calls the process is theirs again.
"""

import contextlib
import errno
import sys
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

import seedwise
from seedwise.errors import SeedwiseError, StoreError
from seedwise.orchestrator.execution.arrival import arrived
from seedwise.orchestrator.execution.forms.start import load_code
from seedwise.orchestrator.execution.job import Job, Update
from seedwise.orchestrator.execution.process import RunTimeout, output_to, scrub_file, time_limit
from seedwise.orchestrator.execution.training import NonFiniteError, Training
from seedwise.orchestrator.records import Cause, Failed
from seedwise.orchestrator.spec.portable import scrub

TRACE_CHARACTERS = 8000


class Worker:
    def __init__(self, job: Job, *, capture: bool = True, owns_process: bool = False) -> None:
        self._job, self._capture, self._owns_process = job, capture, owns_process
        self._logging = ExitStack()
        self._running = ExitStack()
        self._log: Path | None = None
        self._training: Training | None = None
        self._began = time.monotonic()

    def advance(self) -> Update:
        try:
            if self._log is None:
                self._job = arrived(self._job)
            update = self._advance_logged()
            if update.is_last:
                self._close_log()
        except SeedwiseError as error:
            return Update(step=0, error=error)
        return update

    def close(self) -> None:
        """Ends a run that is still under way, with any processes that it started."""
        self._running.close()
        self._close_log()

    def _advance_logged(self) -> Update:
        job = self._job
        if self._log is None:
            self._log = self._logging.enter_context(job.store.log(job.stored_as, job.secrets))
        output = output_to(self._log) if self._capture else contextlib.nullcontext()
        with contextlib.chdir(job.folder), output:
            try:
                update = self._train()
                if update.is_last:
                    self._running.close()
            except (Exception, SystemExit, RunTimeout) as error:
                update = self._failure(error)
                with contextlib.suppress(Exception):  # the first error is the one to report
                    self._running.close()
        return update

    def _train(self) -> Update:
        job = self._job
        if self._training is None:
            code = load_code(job)
            self._began = time.monotonic()
        left = job.seconds_left and job.seconds_left - (time.monotonic() - self._began)
        with time_limit(left, may_exit=self._owns_process):
            self._training = self._training or Training(job, code, self._running)
            return self._training.advance()

    def _failure(self, error: BaseException) -> Update:
        job, training = self._job, self._training
        step = training.step if training else 0
        if isinstance(error, SeedwiseError):
            return Update(step=step, error=error)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return Update(step=step, error=StoreError(f"the disk is full ({error}). Make room."))
        cause, message = _explain(error, job)
        trace = scrub(_users_traceback(error, job.folder), job.secrets)[-TRACE_CHARACTERS:]
        with contextlib.suppress(OSError):
            print(trace, file=sys.stderr)
            if not self._capture and self._log:
                with self._log.open("a", encoding="utf-8") as file:
                    print(trace, file=file)
        seconds = training.unsaved_seconds if training else time.monotonic() - self._began
        record = Failed(
            config=job.config,
            seed=job.seed,
            cause=cause,
            message=scrub(message, job.secrets)[:500],
            trace=trace,
            step=step,
            seconds=round(seconds, 4),
        )
        return Update(step=step, record=record)

    def _close_log(self) -> None:
        if self._log and self._job.secrets:
            scrub_file(self._log, self._job.secrets)
        self._log = None
        self._logging.close()


def _explain(error: BaseException, job: Job) -> tuple[Cause, str]:
    if isinstance(error, RunTimeout):
        return "timeout", job.timeout_message
    if isinstance(error, NonFiniteError | FloatingPointError):
        return "non-finite", str(error)
    message = _printable(f"{type(error).__name__}: {error}")
    is_memory = isinstance(error, MemoryError) or any(
        sign in message for sign in ("OutOfMemory", "out of memory", "can't allocate memory")
    )
    return "memory" if is_memory else "error", message


def _users_traceback(error: BaseException, folder: str) -> str:
    """Without the frames that led to the trainable, and with paths from the spec's folder."""
    ours = str(Path(seedwise.__file__).parent / "orchestrator")
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return _printable("".join(report.format()).replace(f'File "{folder}/', 'File "'))


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
