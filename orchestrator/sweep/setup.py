"""The costly things that training needs. Each is made once, and only if there is work."""

import contextlib
from contextlib import ExitStack
from functools import cached_property

from seedwise.orchestrator.execution.job import Engine
from seedwise.orchestrator.provenance.targets import resolve_targets
from seedwise.orchestrator.spec.builtins import builtin_of
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.sweep.jobs import Jobs
from seedwise.orchestrator.views.progress import Progress


class Setup:
    def __init__(self, sweep: Sweep, progress: Progress, *, debug: bool) -> None:
        self.targets = resolve_targets(sweep)
        self._sweep, self._progress, self._debug = sweep, progress, debug
        self._machines = ExitStack()
        self._jobs: Jobs | None = None

    def jobs(self) -> Jobs:
        """The first call refuses damaged data, and resources that the engine cannot give."""
        if self._jobs is None:
            self._prepare_builtins()
            self._jobs = Jobs(self._sweep, self.targets, self.engine.nodes())
        return self._jobs

    @cached_property
    def engine(self) -> Engine:
        if self._debug:
            from seedwise.orchestrator.execution.inline import InlineEngine

            files = {file for target in self.targets.values() for file in target.files}
            code = {self._sweep.folder / file for file in files}
            return InlineEngine(code, capture=not self._progress.shares_terminal)
        from seedwise.orchestrator.execution.ray_session import local_ray

        session = self._machines.enter_context(local_ray())
        from seedwise.orchestrator.execution.tune_engine import TuneEngine

        return TuneEngine(session)

    def close(self) -> None:
        self._machines.close()

    def _prepare_builtins(self) -> None:
        """Reads their data now, and computes features once for all workers."""
        prepared = set()
        for arm in self._sweep.spec.arms:
            if builtin := builtin_of(arm):
                for params in self._sweep.builtin_params[arm.key]:
                    if (key := (builtin.target, params.model_dump_json())) not in prepared:
                        prepared.add(key)
                        with contextlib.chdir(self._sweep.folder):
                            builtin.prepare(params, self._progress.track)
