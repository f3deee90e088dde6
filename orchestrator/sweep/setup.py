"""The costly things that training needs. Each is made once, and only if there is work."""

import contextlib
import os
import sys
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING

from seedwise.orchestrator.execution.job import Engine
from seedwise.orchestrator.provenance.survey import Survey
from seedwise.orchestrator.provenance.targets import resolve_targets
from seedwise.orchestrator.spec.builtins import builtin_of
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.sweep.jobs import Jobs
from seedwise.orchestrator.sweep.own_database import create_own_databases
from seedwise.orchestrator.sweep.preparing import builtin_configs, prepare
from seedwise.orchestrator.views.progress import Progress

if TYPE_CHECKING:
    from seedwise.orchestrator.remote.cluster import Cluster


class Setup:
    def __init__(
        self, sweep: Sweep, progress: Progress, *, debug: bool, address: str | None = None
    ) -> None:
        self.targets = resolve_targets(sweep)
        self.survey = Survey(sweep, self.targets)
        self._sweep, self._progress, self._debug = sweep, progress, debug
        self._address = None if debug else _cluster_address(address)
        self._machines = ExitStack()
        self._jobs: Jobs | None = None

    def jobs(self) -> Jobs:
        """The first call refuses damaged data, and resources that the engine cannot give."""
        if self._jobs is not None:
            return self._jobs
        sweep, remote = self._sweep, self.survey.data.remote
        configs = builtin_configs(sweep)
        if self._address is None:
            with contextlib.chdir(sweep.folder):
                prepare(configs, remote, self._progress.track)
            if not self._debug:
                create_own_databases(self.targets.values(), sweep.folder)
        supplies = self._cluster.supplies if self._cluster else None
        jobs = Jobs(sweep, self.targets, self.engine.nodes(), remote, supplies)
        if self._cluster and configs:
            # Not here: a head often has neither a GPU nor room for the data.
            self._progress.say("Preparing the data and its features on a worker.")
            arm = max(filter(builtin_of, sweep.spec.arms), key=jobs.gpus)
            work = partial(prepare, configs, remote)
            self._cluster.on_a_worker(work, arm.resources.cpus, jobs.gpus(arm))
        self._jobs = jobs
        return jobs

    @cached_property
    def engine(self) -> Engine:
        if self._debug:
            from seedwise.orchestrator.execution.inline import InlineEngine

            files = {file for target in self.targets.values() for file in target.files}
            code = {self._sweep.folder / file for file in files}
            return InlineEngine(code, capture=not self._progress.shares_terminal)
        from seedwise.orchestrator.execution.ray_session import local_ray

        cluster = self._cluster
        session = cluster.session if cluster else self._machines.enter_context(local_ray())
        from seedwise.orchestrator.execution.tune_engine import TuneEngine

        return TuneEngine(session)

    def close(self) -> None:
        self._machines.close()

    @cached_property
    def _cluster(self) -> "Cluster | None":
        if self._address is None:
            return None
        from seedwise.orchestrator.execution.ray_session import joined_ray

        session = self._machines.enter_context(joined_ray(self._address))
        from seedwise.orchestrator.remote.cluster import readied

        data, say = self.survey.data, self._progress.say
        return self._machines.enter_context(readied(session, self._sweep, self.targets, data, say))


def _cluster_address(given: str | None) -> str | None:
    """None for a private Ray on this machine. A caller that has started Ray means that one."""
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        return "auto"
    address = given or os.environ.get("RAY_ADDRESS")  # Ray sets it for a submitted job
    return None if address in (None, "", "local") else address
