"""The steps of a script that resumes by itself from `{checkpoint_dir}`.

When the script saves is its own affair: its folder may be ahead of the journal or behind it. So
every step is written beside that folder as it is reported, and after a new start the script's own
count (`epoch`, say) shows where it goes on. Whenever that is in doubt, the folder is emptied and
the run is trained again, which is slow but never wrong.
"""

import json
import math
import re
import shutil
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from seedwise.orchestrator.execution.forms.curve import Curve
from seedwise.orchestrator.records import Metrics
from seedwise.orchestrator.spec.model import Rules

_COUNTER = re.compile(r"(?i)(.*[/.])?(epoch|(global_)?step|iter(ation)?)")


class CannotResumeError(Exception):
    pass


class SavedCurve(Curve):
    def __init__(self, rules: Rules, run_folder: Path) -> None:
        super().__init__(rules)
        self.folder = checkpoint_dir(run_folder)
        self._file, self._aside = run_folder / "steps.jsonl", run_folder / "set-aside"
        self.is_resumed = False  # the script found something in its folder when it last started
        self._is_unplaced = False  # and no step is known, though it may have saved some
        self._counters: set[str] = set()  # names that rose at every step
        self._written = 0
        self._load()

    @property
    def is_counted(self) -> bool:
        return bool(self._counters) or not self.steps

    @property
    def is_certain(self) -> bool:
        """False while the one step so far may be a later one: only the end or a second tells."""
        return self.has_ended or not self._is_unplaced

    def begin(self) -> None:
        super().begin()
        if not self.is_counted:
            self.start_over("its reports have no `epoch` or `step` to show where it would resume")
        self.is_resumed = bool(self.steps) or any(self.folder.iterdir())
        self._is_unplaced = self.is_resumed and not self.steps

    def add(self, reports: list[Metrics]) -> None:
        super().add(reports)
        if reports and self.has_news:
            self._write()

    def end(self) -> None:
        super().end()
        if self.steps:
            self._write()

    def start_over(self, reason: str) -> None:
        """What was saved is kept aside until the new start has made a step."""
        print(f"seedwise: training from the start, as {reason}", file=sys.stderr)
        shutil.rmtree(self._aside, ignore_errors=True)
        self.folder.rename(self._aside)
        self.folder.mkdir()
        self.steps, self.has_ended, self.has_news = [], False, False

    def take_back(self) -> None:
        """The new start failed too, so the folder was not to blame."""
        if self._aside.exists():
            shutil.rmtree(self.folder)
            self._aside.rename(self.folder)

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def stamp(self) -> object:
        """Changes when the script writes."""
        with suppress(FileNotFoundError):
            return {
                p: (s.st_size, s.st_mtime_ns) for p in self.folder.rglob("*") if (s := p.lstat())
            }
        return object()

    def _append(self, step: Metrics) -> None:
        if self.has_news and self._is_unplaced:
            raise CannotResumeError("it may have saved a step that it never reported")
        if not self.has_news:
            del self.steps[self._place(step) :]
            self._written = len(self.steps)
            shutil.rmtree(self._aside, ignore_errors=True)
        self._count(step)

    def _count(self, step: Metrics) -> None:
        if self.steps:
            last = self.steps[-1]
            self._counters = {n for n in self._counters if step.get(n, -1) > last.get(n, math.inf)}
        else:
            self._counters = set(_counts(step))
        self.steps.append(step)

    def _place(self, step: Metrics) -> int:
        """How many of the known steps come before the first one that a new start reports."""
        if not self.steps:
            return 0
        counts, metric = _counts(step), self._rules.metric
        for index, known in enumerate(self.steps):
            if _counts(known) == counts:
                if index == 0 and known[metric] != step[metric]:
                    raise CannotResumeError("it counts from the start, but with another result")
                return index
        for name in self._counters:
            seen = [known[name] for known in self.steps]
            stride = min((b - a for a, b in pairwise(seen)), default=seen[0] or 1)
            if not 0 < step.get(name, -1) - seen[-1] <= 1.5 * stride:
                raise CannotResumeError(f"it did not report the step after {name} {seen[-1]:g}")
        return len(self.steps)

    def _write(self) -> None:
        """A line replaces all from its index on. The last step may have gained numbers."""
        lines = [[i, self.steps[i]] for i in range(max(self._written - 1, 0), len(self.steps))]
        with self._file.open("a", encoding="utf-8") as file:
            # Each begins a line of its own, also after a write that a kill cut short.
            file.writelines(f"\n{json.dumps(line)}" for line in lines + ["end"] * self.has_ended)
        self._written = len(self.steps)

    def _load(self) -> None:
        steps: list[Metrics] = []
        for line in self._file.read_bytes().splitlines() if self._file.exists() else ():
            with suppress(ValueError):
                self.has_ended = (found := json.loads(line)) == "end"
                if not self.has_ended and found[0] <= len(steps):
                    steps[found[0] :] = found[1:]
        test = self._rules.test_metric
        if not self.has_ended and len(steps) > 1 and test in steps[-2] and test not in steps[-1]:
            steps.pop()  # stopped between two lines of one step
        for step in steps:
            self._count(step)
        self._written = len(steps)
        if not all(math.isfinite(step.get(self._rules.metric, math.nan)) for step in steps):
            self.start_over(f"it had not always given a finite {self._rules.metric}")


def checkpoint_dir(run_folder: Path) -> Path:
    """A folder of its own, since scripts take any file in it for a checkpoint."""
    (folder := run_folder / "checkpoint").mkdir(exist_ok=True)
    return folder


def _counts(step: Metrics) -> Metrics:
    return {name: value for name, value in step.items() if _COUNTER.fullmatch(name)}
