"""Trainables that own their loop: commands, and functions that take `{checkpoint_dir}`."""

import math
import time
from collections.abc import Callable
from typing import Any, Protocol

from seedwise.orchestrator.execution.forms.base import Form
from seedwise.orchestrator.execution.forms.curve import Curve
from seedwise.orchestrator.execution.forms.resuming import CannotResumeError, SavedCurve
from seedwise.orchestrator.execution.job import Job, MisuseError
from seedwise.orchestrator.execution.metrics import numbers, require
from seedwise.orchestrator.records import Metrics

# How long a command may go on in silence after the step at which it is to be stopped.
FINISH_SECONDS, FINISH_STEPS = 10.0, 3  # after a run's last step, the longer: it may save a model
EXIT_SECONDS = 2.0  # after the first step, which may be its only one
QUIET_SECONDS = 1.0  # at most, after its last write to `{checkpoint_dir}`


class Attempt(Protocol):
    """One start of the script."""

    has_ended: bool

    def read(self, seconds: float) -> list[Metrics]:
        """New reports, perhaps none. A command waits for them no longer than `seconds`."""

    def close(self) -> list[Metrics]:
        """Ends the script, and gives the reports that were not read."""

    def silence(self) -> str:
        """The message for a script that ended without a step."""


class Call:
    """A function as an `Attempt`. Unlike a command, it waits for us after each step."""

    def __init__(self, form: Form, metric: str) -> None:
        self._form, self._metric = form, metric
        self.has_ended = False

    def read(self, seconds: float) -> list[Metrics]:
        try:
            reported = self._form.step()
        except StopIteration:
            self.has_ended = True
            return []
        self.has_ended = self._form.has_ended
        require(metrics := numbers(reported, self._metric), "metric", self._metric, reported)
        return [metrics]

    def close(self) -> list[Metrics]:
        self._form.close()
        return []

    def silence(self) -> str:
        return f"the trainable ended without reporting {self._metric!r}. Report it at each step."


class ScriptForm(Form):
    """Hands on the curve's steps, and runs the script only while the curve lacks some."""

    def __init__(self, job: Job, curve: Curve, begin: Callable[[], Attempt]) -> None:
        self._job, self._curve, self._begin = job, curve, begin
        self._saved = curve if isinstance(curve, SavedCurve) else None
        self.pausable = bool(self._saved)
        self._attempt: Attempt | None = None
        self._error: Exception | None = None
        self._given = 0
        self._stepped_at = time.monotonic()
        self._deadline = self._stepped_at + 0.95 * (job.seconds_left or math.inf)
        self._longest = 0.0  # of the steps, in seconds
        self._stamp: object = None
        self._quiet_at = 0.0

    def step(self) -> object:
        number, curve = self._given + 1, self._curve
        while not (curve.has_ended or self._error) and (seconds := self._patience(number)) > 0:
            self._read(seconds)
        # What goes wrong after a later step than the segment's last is not this segment's fault.
        if self._error and len(curve.steps) < number + (number == self._job.stop):
            raise self._error
        if not curve.steps and self._attempt:
            raise MisuseError("metric", self._attempt.silence())
        if len(curve.steps) < number:
            raise StopIteration
        self._given = number
        self.has_ended = curve.has_ended and len(curve.steps) == number
        self.pausable = bool(self._saved and self._saved.is_counted)
        return curve.steps[number - 1]

    def state(self) -> Any:
        return self._given

    def load(self, state: Any) -> None:
        self._given = state

    def close(self) -> None:
        unread = self._attempt.close() if self._attempt else []
        if saved := self._saved:
            if saved.has_news and saved.is_certain:
                saved.add(unread)
            # The folder of a search run is of use only to continue it.
            if not self._job.reading and (
                saved.has_ended or not saved.is_counted or self._job.replay
            ):
                saved.discard()

    def _patience(self, number: int) -> float:
        """How long to wait for the script before step `number` is handed on."""
        job, steps = self._job, self._curve.steps
        if len(steps) < number or (self._saved and not self._saved.is_certain):
            return math.inf
        step, test = steps[number - 1], job.rules.test_metric
        if len(steps) > number or not job.trainable.command:
            return 0
        if not math.isfinite(step[job.rules.metric]):
            return 0
        # More lines may belong to this step, and only the next step or the end says that none do.
        if number != job.stop or (number == job.horizon and test and test not in step):
            return math.inf
        if self._attempt is None:
            return 0
        until = self._stepped_at
        if number == job.horizon:
            until += max(FINISH_SECONDS, FINISH_STEPS * self._longest)
        elif number == 1:
            until += EXIT_SECONDS
        now = time.monotonic()
        if self._saved and now >= self._quiet_at and self._stamp != (stamp := self._saved.stamp()):
            self._stamp, self._quiet_at = stamp, now + min(self._longest / 4, QUIET_SECONDS)
        return min(max(until, self._quiet_at), self._deadline) - now

    def _read(self, seconds: float) -> None:
        curve, saved = self._curve, self._saved
        if self._attempt is None:
            curve.begin()
            self._attempt, self._stepped_at = self._begin(), time.monotonic()
        known = len(curve.steps)
        try:
            curve.add(self._attempt.read(seconds))
            if self._attempt.has_ended:
                if saved and saved.is_resumed and not saved.has_news and known != self._job.horizon:
                    raise CannotResumeError("it resumed, but reported no step")
                curve.end()
        except Exception as error:
            self._recover(error)
        if len(curve.steps) != known:
            now = time.monotonic()
            self._longest, self._stepped_at = max(self._longest, now - self._stepped_at), now

    def _recover(self, error: Exception) -> None:
        saved, is_lost = self._saved, isinstance(error, CannotResumeError)
        # A script that was stopped as it saved finds half a checkpoint.
        if saved and self._attempt and (is_lost or (saved.is_resumed and not saved.has_news)):
            self._attempt.close()
            self._attempt = None
            saved.start_over(str(error) if is_lost else f"resuming failed with {error!r}")
            return
        self._error = error
        if saved and not saved.has_news:
            saved.take_back()
