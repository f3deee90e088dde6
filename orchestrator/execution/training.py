"""Steps one run through its segment: resuming, checkpoints, the best step and the test."""

import math
import time
from contextlib import ExitStack
from typing import Any

from seedwise.orchestrator.execution import checkpoints
from seedwise.orchestrator.execution.forms.start import start_form
from seedwise.orchestrator.execution.job import Job, MisuseError, Update
from seedwise.orchestrator.execution.metrics import numbers, require
from seedwise.orchestrator.records import Checkpoint, Metrics, Trained

SLICE_SECONDS = 2.0  # between updates of the progress display
SAVE_SECONDS = 60.0  # between records of a long segment
SAVE_SHARE = 0.02  # of the time, at most, goes to those records' checkpoints


class NonFiniteError(Exception):
    pass


class Training:
    def __init__(self, job: Job, code: Any, stack: ExitStack) -> None:
        self._job, self._rules = job, job.rules
        self._saved_at = time.monotonic()
        self._save_cost = 0.0
        self._unsaved: list[Metrics] = []
        self._ended = self._saw_test_metric = False
        self._best: tuple[float, bytes] | None = None
        self._form = form = start_form(job, code, stack)
        keeps_best = job.reading and job.rules.score == "best" and form.has_test
        if keeps_best and not form.pausable:
            message = "test() at the best step needs state_dict and load_state_dict. Add them."
            raise MisuseError("score", message)
        self._best_by = f"{job.rules.goal} {job.rules.metric}" if keeps_best else None
        self.step = self._resume()

    @property
    def unsaved_seconds(self) -> float:
        return time.monotonic() - self._saved_at

    def advance(self) -> Update:
        """Trains for a moment, or to the segment's end."""
        began = time.monotonic()
        while not self._is_done():
            self._train_step()
            if self._is_done():
                break
            if self.unsaved_seconds >= max(SAVE_SECONDS, self._save_cost / SAVE_SHARE):
                return self._update(self._checkpoint(), partial=True)
            if time.monotonic() - began >= SLICE_SECONDS:
                return Update(step=self.step)
        checkpoint = self._checkpoint()
        return self._update(checkpoint, ended=self._ended, **self._test())

    def _is_done(self) -> bool:
        return self._ended or self.step == self._job.stop

    def _resume(self) -> int:
        checkpoint = self._job.checkpoint
        if checkpoint is None or not self._form.pausable:
            return 0
        paused = checkpoints.load(self._job.store, checkpoint)
        if paused is None:
            print(f"seedwise: {checkpoint.key} is missing or damaged; training from the start")
            return 0
        if self._best_by:
            if paused.best_by != self._best_by or not paused.best or paused.best_value is None:
                return 0  # an earlier step may be the best, and its state is gone
            self._best = paused.best_value, paused.best
        checkpoints.restore(self._form, paused.last)
        self._saw_test_metric = True
        return checkpoint.step

    def _train_step(self) -> None:
        name = self._rules.metric
        try:
            reported = self._form.step()
        except StopIteration:
            if self.step == 0:
                message = f"the trainable ended without reporting {name!r}. Report it at each step."
                raise MisuseError("metric", message) from None
            self._ended = True
            return
        metrics = numbers(reported, name)
        value = require(metrics, "metric", name, reported)
        if not math.isfinite(value):
            raise NonFiniteError(f"{name} is {value} at step {self.step + 1}")
        self.step += 1
        self._unsaved.append(metrics)
        self._ended = self._form.has_ended
        self._saw_test_metric |= self._rules.test_metric in metrics
        signed = value if self._rules.goal == "maximize" else -value
        if self._best_by and (self._best is None or signed > self._best[0]):
            self._best = signed, checkpoints.snapshot(self._form)

    def _checkpoint(self) -> Checkpoint | None:
        if not self._form.pausable or self._job.replay:
            return None
        began = time.monotonic()
        paused = checkpoints.Paused(checkpoints.snapshot(self._form), best_by=self._best_by)
        if self._best:
            paused.best_value, paused.best = self._best
            if paused.best == paused.last:
                paused.best = paused.last  # pickle then stores it once
        checkpoint = checkpoints.save(self._job.store, self._job.run, self.step, paused)
        self._save_cost = time.monotonic() - began
        return checkpoint

    def _test(self) -> dict[str, Any]:
        name, job = self._rules.test_metric, self._job
        test: Metrics = {}
        reported: object = self._unsaved[-1] if self._unsaved else {}
        if job.reading and self._form.has_test:
            if self._best:
                checkpoints.restore(self._form, self._best[1])
            reported = self._form.test()
            test = numbers(reported, name or "test")
        # A search run can show already that confirmation would lack its metric.
        is_final = job.reading or (self._is_full_length() and not self._form.has_test)
        if name and is_final and not (self._saw_test_metric and name not in test):
            seen = test or numbers(reported, name)
            if not math.isfinite(require(seen, "test_metric", name, reported)):
                raise NonFiniteError(f"{name} is {seen[name]}")
        return {"reading": job.reading, "test": test}

    def _is_full_length(self) -> bool:
        return self._ended or self.step == self._job.horizon

    def _update(self, checkpoint: Checkpoint | None, **fields: Any) -> Update:
        record = Trained(
            config=self._job.config,
            seed=self._job.seed,
            start=self.step - len(self._unsaved),
            steps=tuple(self._unsaved),
            seconds=round(self.unsaved_seconds, 4),
            checkpoint=checkpoint,
            **fields,
        )
        self._unsaved, self._saved_at = [], time.monotonic()
        return Update(step=self.step, record=record)
