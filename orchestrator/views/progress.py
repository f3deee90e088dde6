"""Shows a running sweep on standard error: live in a terminal, and as plain lines elsewhere."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich import progress
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from seedwise.orchestrator.planning.planner import Planner
from seedwise.orchestrator.planning.segment import Segment, resume_step
from seedwise.orchestrator.records import Failed

T = TypeVar("T")
LIVE_SECONDS = 0.5
PLAIN_SECONDS = 10  # at first; the lines thin out as a sweep goes on
MOST_ROWS = 12
MOST_FAILURES_SHOWN = 10


class Progress:
    def __init__(self, *, quiet: bool = False, debug: bool = False) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False
        )
        # A breakpoint needs the terminal, so under --debug runs print there.
        self.shares_terminal = debug and bool(sys.stdin) and sys.stdin.isatty() and not quiet
        self._is_live = (self._console.is_terminal or self._console.is_jupyter) and not debug
        self._planner: Planner | None = None
        self._live: Live | None = None
        self._steps: dict[str, int] = {}
        self._failures = 0
        self._began = self._next_refresh = 0.0
        self._totals: dict[str, float] = {}  # by arm, the most work that was ever left
        self._first_done: tuple[float, float] | None = None  # the time, and the work done by then

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def track(self, items: Sequence[T], description: str, /) -> Iterable[T]:
        return progress.track(items, description, console=self._console)

    @contextmanager
    def showing(self, planner: Planner) -> Iterator[None]:
        self._planner, self._began = planner, time.monotonic()
        try:
            if self._is_live:
                self._live = Live(console=self._console, auto_refresh=False, transient=True)
                self._live.start()
            self.refresh()
            yield
        except KeyboardInterrupt:
            self.say("Stopping. The same command goes on from here.")
            raise
        finally:
            if self._live:
                self._live.stop()
            self._planner = self._live = None

    def step(self, run: str, step: int) -> None:
        self._steps[run] = step
        self.refresh()

    def failed(self, segment: Segment, failure: Failed, log: str) -> None:
        self._failures += 1
        if self._failures <= MOST_FAILURES_SHOWN:
            reason = failure.message.partition("\n")[0]
            self.say(f"{segment.arm.key}, seed {segment.seed}, failed: {reason} (log: {log})")

    def refresh(self) -> None:
        now = time.monotonic()
        if self._planner is None or now < self._next_refresh:
            return
        left = self._work_left(self._planner)
        for arm, work in left.items():
            self._totals[arm] = max(self._totals.get(arm, 0), work)
        summary = self._summary(self._planner, sum(left.values()))
        if self._live:
            self._live.update(Group(self._table(self._planner, left), Text(summary)), refresh=True)
        else:
            self.say(summary)
        pause = (
            LIVE_SECONDS if self._live else max(PLAIN_SECONDS, min((now - self._began) / 20, 300))
        )
        self._next_refresh = now + max(pause, 50 * (time.monotonic() - now))

    def _work_left(self, planner: Planner) -> dict[str, float]:
        left = planner.remaining()
        self._steps = {run: step for run, step in self._steps.items() if run in planner.running}
        for run, step in self._steps.items():
            segment, known = planner.running[run], planner.history.runs.get(run)
            counted = segment.start if segment.is_search else resume_step(known, segment.stop)
            if segment.arm.steps:
                left[segment.arm.key] -= max(step - counted, 0) / segment.arm.steps
        return {arm: max(work, 0) for arm, work in left.items()}

    def _summary(self, planner: Planner, left: float) -> str:
        total, now = sum(self._totals.values()), time.monotonic()
        done = total - left
        parts = [f"{done:.0f} of {total:.0f} runs' work done", f"{len(planner.running)} running"]
        if self._failures:
            parts.append(f"{self._failures} failed")
        parts.append(f"{duration(now - self._began)} so far")
        if done > 0:
            # The workers' start is no guide to their pace, once there is a better one.
            since, before = self._first_done = self._first_done or (now, done)
            is_settled = done >= 3 * before
            pace = (now - since) / (done - before) if is_settled else (now - self._began) / done
            parts.append(f"about {duration(left * pace)} left")
        return f"{planner.history.spec.name}: {', '.join(parts)}"

    def _table(self, planner: Planner, left: dict[str, float]) -> Table:
        table = Table.grid(padding=(0, 2))
        history = planner.history
        running = {segment.arm.key for segment in planner.running.values()}
        arms = list(history.spec.arms)
        if len(arms) > MOST_ROWS:
            arms = [arm for arm in arms if arm.key in running][:MOST_ROWS]
        for arm in arms:
            total = self._totals[arm.key] or 1
            if history.choice(arm) is None:
                phase = f"searching, {len(history.proposed.get(arm.key, ()))} configs so far"
            else:
                phase = "confirming" if left[arm.key] else "done"
            bar = ProgressBar(total=total, completed=total - left[arm.key], width=24)
            table.add_row(Text(arm.key), bar, Text(phase))
        return table


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
