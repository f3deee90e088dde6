"""The engine of `--debug`: one job after another, in this process."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from seedwise.orchestrator.execution.job import Feed
from seedwise.orchestrator.execution.loading import forgetting
from seedwise.orchestrator.execution.worker import Worker


class InlineEngine:
    def __init__(self, code: set[Path], *, capture: bool) -> None:
        """`code` is the user's source files. Without `capture`, runs use the terminal."""
        self._code, self._capture = code, capture

    def nodes(self) -> None:
        return None

    def run(self, feed: Feed) -> None:
        with forgetting(self._code), _threads_restored():
            while job := feed.next_job():
                with closing(Worker(job, capture=self._capture)) as worker:
                    while True:
                        feed.report(job, update := worker.advance())
                        if update.is_last:
                            break


@contextmanager
def _threads_restored() -> Iterator[None]:
    variable = os.environ.get("OMP_NUM_THREADS")
    torch = sys.modules.get("torch")
    threads = torch.get_num_threads() if torch else None
    try:
        yield
    finally:
        os.environ.pop("OMP_NUM_THREADS", None)
        os.environ.update({"OMP_NUM_THREADS": variable} if variable else {})
        if torch:
            torch.set_num_threads(threads)
