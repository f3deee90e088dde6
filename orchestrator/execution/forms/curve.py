"""Joins a script's reports into steps."""

from seedwise.orchestrator.records import Metrics
from seedwise.orchestrator.spec.model import Rules


class Curve:
    """Each report of the metric is a step. Numbers that are reported apart join a step.

    Those that first came before the first step, such as a training loss, join the next one. The
    others, such as a test score, join the one before.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.steps: list[Metrics] = []
        self.has_ended = False
        self.has_news = False  # a step since the script last started
        self._leading: set[str] = set()
        self._waiting: Metrics = {}

    def begin(self) -> None:
        """The script starts."""
        self.has_news, self._leading, self._waiting = False, set(), {}

    def add(self, reports: list[Metrics]) -> None:
        for report in reports:
            if self._rules.metric in report:
                self._append(self._waiting | report)
                self.has_news, self._waiting = True, {}
                continue
            if not self.has_news:
                self._leading.update(report)
            for name, value in report.items():
                (self._waiting if name in self._leading else self.steps[-1])[name] = value

    def end(self) -> None:
        for name, value in self._waiting.items() if self.steps else ():
            if name not in self.steps[-1] or name == self._rules.test_metric:
                self.steps[-1][name] = value
        self.has_ended = True

    def _append(self, step: Metrics) -> None:
        self.steps.append(step)
