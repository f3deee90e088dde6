"""One start of a command: its process group, its output, and the reports found in that."""

import json
import os
import selectors
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from seedwise.errors import suggest
from seedwise.orchestrator.execution.forms.arguments import Given, arguments, filled
from seedwise.orchestrator.execution.forms.guard import MARK, end, guard, signal_group
from seedwise.orchestrator.execution.forms.programs import PYTHON, search_path
from seedwise.orchestrator.execution.forms.reports import (
    POLL_SECONDS,
    Lines,
    MetricsFile,
    object_parser,
    regex_parser,
)
from seedwise.orchestrator.execution.job import Job, MisuseError
from seedwise.orchestrator.execution.process import LOG_TAIL_BYTES, tail
from seedwise.orchestrator.records import Metrics
from seedwise.orchestrator.spec.portable import scrub
from seedwise.search_spaces.space import Params

CHUNK = 2**20
LAST_WORDS_SECONDS = 1.0  # for the output of children that outlive the command


class Command:
    """An `Attempt`: see `script`."""

    def __init__(self, job: Job, params: Params, checkpoint_dir: Path | None) -> None:
        self.has_ended = False
        self._metric = job.rules.metric
        self._names: dict[str, None] = {}  # of the numbers seen, to explain a missing metric
        self._tail = b""
        self._exited_at: float | None = None
        self._failure: Exception | None = None
        self._file: MetricsFile | None = None
        self._reporting: int | None = None  # the stream that gives the steps
        with ExitStack() as stack:
            self._selector = stack.enter_context(selectors.DefaultSelector())
            words = self._prepare(job, params, checkpoint_dir, stack)
            print(f"$ {scrub(shlex.join(words), job.secrets)}", file=sys.stderr, flush=True)
            self._process = _started(words)
            regex = job.trainable.output.get("regex")
            parse = regex_parser(regex) if regex else object_parser(self._metric)
            for descriptor, pipe in enumerate((self._process.stdout, self._process.stderr), 1):
                assert pipe is not None
                stack.callback(pipe.close)
                lines = None if self._file else Lines(parse)
                self._selector.register(pipe, selectors.EVENT_READ, (descriptor, lines))
            stack.callback(self._end)
            self._stack = stack.pop_all()

    def read(self, seconds: float) -> list[Metrics]:
        if self._failure:
            raise self._failure
        seconds = min(seconds, POLL_SECONDS)
        found = self._output(seconds) + (self._file.news() if self._file else [])
        is_open = bool(self._selector.get_map())
        with suppress(subprocess.TimeoutExpired):
            status = self._process.wait(0 if is_open else seconds)
            self._exited_at = self._exited_at or time.monotonic()
            if not is_open or time.monotonic() - self._exited_at > LAST_WORDS_SECONDS:
                found += self._finish(status)
        self._names |= {name: None for row in found for name in row if len(self._names) < 30}
        return found

    def close(self) -> list[Metrics]:
        with self._stack:
            if self._process.returncode is not None:
                return []
            # Held still, it cannot save a further step between our last read and its end.
            signal_group(self._process.pid, signal.SIGSTOP)
            return self._output(0) + (self._file.news(at_once=True) if self._file else [])

    def silence(self) -> str:
        if self._names:
            cure = suggest(self._metric, self._names)
        elif self._file:
            cure = f"Make it write that as a key or a comma-separated column of {self._file.path}."
        else:
            line = json.dumps({self._metric: 0.9})
            cure = (
                f"Print a line such as {line}, or match its own lines with `output: {{regex: }}`."
            )
        return f"the command ended without reporting {self._metric!r}. {cure}"

    def _prepare(
        self, job: Job, params: Params, checkpoint_dir: Path | None, stack: ExitStack
    ) -> list[str]:
        @cache
        def scratch() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seedwise-")))

        def params_file() -> str:
            (path := scratch() / "params.json").write_text(json.dumps(params), "utf-8")
            return str(path)

        given: Given = {
            "seed": lambda: job.seed,
            "run": lambda: job.stored_as,
            "checkpoint_dir": lambda: str(checkpoint_dir),
            "params_json": lambda: json.dumps(params),
            "params_file": params_file,
            "metrics_file": lambda: str(self._file and self._file.path),
        }
        if name := job.trainable.output.get("file"):
            is_own = "{run}" in name or "{checkpoint_dir}" in name
            path = (Path.cwd() if is_own else scratch()) / filled(name, {}, given)
            path.parent.mkdir(parents=True, exist_ok=True)
            if "{checkpoint_dir}" not in name:
                path.unlink(missing_ok=True)  # from an earlier start of this very run
            self._file = MetricsFile(path, self._metric)
        return arguments(job.trainable.command or (), params, given)

    def _output(self, seconds: float) -> list[Metrics]:
        found = []
        for key, _ in self._selector.select(seconds) if self._selector.get_map() else ():
            if not (data := os.read(key.fd, CHUNK)):
                self._selector.unregister(key.fileobj)
            descriptor, lines = key.data
            with open(descriptor, "wb", closefd=False) as log:
                log.write(data)
            self._tail = (self._tail + data[-LOG_TAIL_BYTES:])[-LOG_TAIL_BYTES:]
            for row in lines.feed(data or b"\n") if lines else ():
                # A script that both prints and logs a line has made one step, not two.
                if self._metric in row:
                    self._reporting = self._reporting or descriptor
                if self._metric not in row or self._reporting == descriptor:
                    found.append(row)
        return found

    def _finish(self, status: int) -> list[Metrics]:
        if status == 0:
            self.has_ended = True
            return self._file.news(is_final=True) if self._file else []
        how = f"exited with status {status}"
        if status < 0:
            how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
        lines = tail(self._tail).strip().splitlines()
        self._failure = ChildProcessError(
            f"the command {how}" + "".join(f": {x}" for x in lines[-1:])
        )
        self._failure.add_note("\n".join(["The end of its output:", *lines[-30:]]))
        return self._file.news(at_once=True) if self._file else []

    def _end(self) -> None:
        if self._process.returncode is None or not self.has_ended:
            end({self._process.pid}, guard().mark)
        else:
            signal_group(self._process.pid, signal.SIGKILL)
        self._process.wait()
        guard().watch(-self._process.pid)


def _started(words: list[str]) -> subprocess.Popen[bytes]:
    environment = {"PYTHONHASHSEED": "0", **os.environ}
    environment |= {MARK: guard().mark, "PYTHONUNBUFFERED": "1", "PATH": search_path()}
    try:
        process = subprocess.Popen(
            [sys.executable if words[0] in PYTHON else words[0], *words[1:]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        cure = "A script needs a first line such as #!/bin/sh, with Unix line ends."
        raise MisuseError(
            "command", f"{words[0]} did not start: {error.strerror}. {cure}"
        ) from None
    guard().watch(process.pid)
    return process
