"""Ends all that a run started, also when the process that started it is killed.

Each such process has one guard: this module, run as a program. It waits for its standard input to
close, which the system does however that process ends.
"""

import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import psutil

# Inherited by what a run starts. It finds processes that left the group, as torchrun's do.
MARK = "SEEDWISE_PROCESS_MARK"
GRACE_SECONDS = 3.0


class Guard:
    def __init__(self) -> None:
        self.mark = secrets.token_hex(8)
        reading, self._writing = os.pipe()
        environment = {name: value for name, value in os.environ.items() if name != MARK}
        self._starter = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, self.mark],
            stdin=reading,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
        os.close(reading)
        self._starter.wait()
        os.register_at_fork(after_in_child=self._let_go)

    def watch(self, group: int) -> None:
        """A negative group is no longer watched."""
        with suppress(BrokenPipeError):  # a run is not failed for having lost its guard
            os.write(self._writing, b"%d\n" % group)

    def _let_go(self) -> None:
        if guard.cache_info().currsize and guard() is self:
            os.close(self._writing)
            guard.cache_clear()


@cache
def guard() -> Guard:
    return Guard()


def guard_children() -> None:
    """For a worker. Ray would not even notice its death while a forked child held its sockets."""
    os.environ[MARK] = guard().mark
    if os.getpgrp() == os.getpid():
        guard().watch(os.getpid())


def signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def end(groups: set[int], mark: str) -> None:
    """Asks the groups and all marked processes to end, and kills those that do not."""
    left = list(_members(groups, mark))
    try:
        _signal(left, signal.SIGTERM)
        _signal(left, signal.SIGCONT)
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(_is_alive, left)) and time.monotonic() < deadline:
            time.sleep(0.005)
    finally:
        for group in groups:
            signal_group(group, signal.SIGKILL)
        _signal(left, signal.SIGKILL)


def _members(groups: set[int], mark: str) -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if os.getpgid(pid) in groups or process.environ().get(MARK) == mark:
                yield process


def _signal(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _main() -> None:
    # Ray kills a worker's own children as the worker ends, so the guard must be a grandchild.
    if os.fork():
        os._exit(0)
    groups: set[int] = set()
    for group in map(int, sys.stdin):
        groups = groups | {group} if group > 0 else groups - {-group}
    end(groups, sys.argv[1])


if __name__ == "__main__":
    _main()
