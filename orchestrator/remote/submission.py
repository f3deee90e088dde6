"""Starts a sweep as a Ray job, follows it and stops it. The job outlives whoever follows it."""

import hashlib
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from seedwise.errors import UsageError
from seedwise.orchestrator.provenance.data import Data
from seedwise.orchestrator.remote.jobs_api import UnreachableError, connected
from seedwise.orchestrator.remote.request import COMMAND, OUTPUT_BEGINS, OUTPUT_ENDS, write_request
from seedwise.orchestrator.remote.settings import for_head
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.portable import redact

RECONNECT_SECONDS = 120
STOP_SECONDS = 30  # for the driver to write its last record; Ray's default is 3
STOPPED_STATUS = 130


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Submission(ExitStack):
    """One sweep on one cluster. It connects when first used, and disconnects after a `with`."""

    def __init__(self, cluster: str, sweep: Sweep) -> None:
        super().__init__()
        self._cluster, self._sweep = cluster, sweep
        self._tag = {"seedwise": hashlib.sha256(sweep.store.address().encode()).hexdigest()[:16]}
        self._connection: Any = None
        self._shown = 0

    def start(self, store: str | None, flags: dict[str, bool], variables: Iterable[str]) -> str:
        """Returns the job's id. `variables` names what to pass on from this environment."""
        if unset := [name.partition("=")[0] for name in variables if name not in os.environ]:
            raise UsageError(
                f"--env {unset[0]}: give only the name of a variable that is set here."
            )
        data = Data(self._sweep, for_elsewhere=True)
        environment = for_head(self._sweep, data) | {name: os.environ[name] for name in variables}
        environment["COLUMNS"] = str(shutil.get_terminal_size((100, 24)).columns)
        environment["RAY_JOB_STOP_WAIT_TIME_S"] = str(STOP_SECONDS)
        with tempfile.TemporaryDirectory() as folder:
            write_request(Path(folder), self._sweep, data, store, flags, say)
            if any(not job.status.is_terminal() for job in self._jobs()):
                message = f"{self._sweep.spec.name} is already running on this cluster."
                raise UsageError(f"{message} Follow it with --attach, or end it with --stop.")
            return self._client().submit_job(
                entrypoint=COMMAND,
                submission_id=f"seedwise-{secrets.token_hex(4)}",
                runtime_env={"working_dir": folder, "env_vars": environment},
                metadata=self._tag | {"sweep": self._sweep.spec.name},
            )

    def latest(self) -> str:
        if not (jobs := self._jobs()):
            raise UsageError(
                f"this cluster has no job for {self._sweep.store.address()}. Give the spec and "
                "--store as when you submitted it; or, if the head was replaced, submit it again."
            )
        return max(jobs, key=lambda job: job.start_time).submission_id

    def stop(self, job: str) -> None:
        self._client().stop_job(job)
        while not self._client().get_job_status(job).is_terminal():
            time.sleep(0.5)

    def follow(self, job: str) -> int:
        """Shows the job's output until it ends, and returns its exit status."""
        began = in_touch = time.monotonic()
        while True:
            try:
                info = self._client().get_job_info(job)
                log = self._client().get_job_logs(job)
            except (OSError, RuntimeError, UnreachableError):
                self.close()
                if time.monotonic() - in_touch > RECONNECT_SECONDS:
                    raise UnreachableError(
                        f"lost touch with {redact(self._cluster)}. If its head lives, the sweep "
                        "goes on: use --attach. If not, submit it again, and it resumes."
                    ) from None
            else:
                in_touch = time.monotonic()
                self._show(log, is_whole=info.status.is_terminal())
                if info.status.is_terminal():
                    return _exit_status(info)
            time.sleep(min(0.5 + (time.monotonic() - began) / 100, 5))

    def _show(self, log: str, *, is_whole: bool) -> None:
        opening, has_begun, log = log.partition(f"{COMMAND}\n")  # the opening is Ray's own
        log = opening if is_whole and not has_begun else log
        before, _, rest = log.partition(OUTPUT_BEGINS)
        output, _, after = rest.partition(OUTPUT_ENDS)
        messages = before + after if is_whole else before[: before.rfind("\n") + 1]
        print(messages[self._shown :], end="", file=sys.stderr, flush=True)
        self._shown = max(self._shown, len(messages))
        if is_whole:
            print(output, end="", flush=True)

    def _jobs(self) -> list[Any]:
        jobs = self._client().list_jobs()
        return [
            job
            for job in jobs
            if self._tag.items() <= (job.metadata or {}).items() and job.submission_id
        ]

    def _client(self) -> Any:
        if self._connection is None:
            self._connection = self.enter_context(connected(self._cluster))
            self.callback(setattr, self, "_connection", None)
        return self._connection


def _exit_status(info: Any) -> int:
    status = info.driver_exit_code
    if info.status == "STOPPED":
        say("The sweep was stopped. Submit it again, and it resumes.")
        return STOPPED_STATUS
    if info.status == "SUCCEEDED":
        return 0
    if status is None or status < 0:
        reason = redact(info.message or "").partition("\n")[0].partition(", last available")[0]
        say(f"error: the sweep's driver died ({reason}). Submit it again, and it resumes.")
        return 1
    return status
