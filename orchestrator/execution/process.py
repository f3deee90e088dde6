"""The state of the process that a run borrows: its output, its threads and its time."""

import ctypes
import faulthandler
import math
import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path
from typing import TextIO

from seedwise.orchestrator.spec.portable import scrub

# A run that is stuck outside Python cannot be interrupted. Its process ends after this much more.
GRACE_SECONDS = 5
LOG_TAIL_BYTES = 4000


class RunTimeout(BaseException):
    """Not an Exception, so that a trainable's `except Exception` does not swallow it."""


@contextmanager
def output_to(log: Path) -> Iterator[None]:
    """Sends all output to the log, also that of C code and of child processes."""
    with ExitStack() as stack:
        _flush()
        file = stack.enter_context(log.open("ab"))
        for descriptor in (1, 2):
            saved = os.dup(descriptor)
            stack.callback(os.close, saved)
            stack.callback(os.dup2, saved, descriptor)
            os.dup2(file.fileno(), descriptor)
        stack.enter_context(redirect_stdout(_stream(1)))
        stack.enter_context(redirect_stderr(_stream(2)))
        stack.callback(_flush)
        yield


@cache
def _stream(descriptor: int) -> TextIO:
    # One for the life of the process: a logging handler keeps the stream that it first saw.
    return open(descriptor, "w", 1, "utf-8", "backslashreplace", closefd=False)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    ctypes.CDLL(None).fflush(None)


def tail(log: bytes) -> str:
    return log[-LOG_TAIL_BYTES:].decode(errors="replace")


def scrub_file(log: Path, secrets: Iterable[str]) -> None:
    """In whole lines, a megabyte at a time, as a log may be larger than memory."""
    clean = log.with_suffix(".clean")
    with log.open("rb") as source, clean.open("wb") as target:
        while lines := source.readlines(2**20):
            text = b"".join(lines).decode(errors="surrogateescape")
            target.write(scrub(text, secrets).encode(errors="surrogateescape"))
    clean.replace(log)


def limit_threads(cpus: float) -> None:
    """Results depend on the number of threads, so it follows the spec and not the machine."""
    threads = math.ceil(cpus)
    os.environ["OMP_NUM_THREADS"] = str(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


@contextmanager
def time_limit(seconds: float | None, *, may_exit: bool) -> Iterator[None]:
    """Raises RunTimeout in the block. Only a main thread can be interrupted."""

    def interrupt(*_: object) -> None:
        raise RunTimeout

    with ExitStack() as stack:
        if seconds is not None and threading.current_thread() is threading.main_thread():
            seconds = min(max(seconds, 1e-3), 1e8)
            if may_exit:
                faulthandler.dump_traceback_later(seconds + GRACE_SECONDS, exit=True, file=2)
                stack.callback(faulthandler.cancel_dump_traceback_later)
            stack.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, interrupt))
            stack.callback(signal.setitimer, signal.ITIMER_REAL, 0)
            signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
