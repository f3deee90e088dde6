"""Turns the planner's segments into jobs that fit the machines."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

from seedwise.errors import UsageError
from seedwise.orchestrator.execution.job import Job, Node
from seedwise.orchestrator.history import History
from seedwise.orchestrator.planning.segment import Segment
from seedwise.orchestrator.provenance.targets import Target
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.spec.model import Arm, Rules
from seedwise.orchestrator.store.staging import RemoteData


class Jobs:
    def __init__(
        self,
        sweep: Sweep,
        targets: dict[str, Target],
        nodes: list[Node] | None,
        remote_data: Mapping[str, RemoteData],
        supplies: Callable[[Job], Job] | None,
    ) -> None:
        """Refuses resources that no node has, as Ray would leave such runs waiting for ever."""
        self._sweep, self._targets, self._nodes = sweep, targets, nodes
        self._remote_data, self._supplies = remote_data, supplies
        self._rules = Rules(**{key: getattr(sweep.spec, key) for key in Rules.model_fields})
        self._gpus = {arm.key: self._gpus_of(arm) for arm in sweep.spec.arms}

    def of(self, segment: Segment, history: History) -> Job:
        sweep, arm, target = self._sweep, segment.arm, self._targets[segment.arm.key]
        run = history.run(segment.config, segment.seed)
        resumes = run if run and segment.start else None
        return Job(
            config=segment.config,
            seed=segment.seed,
            checkpoint=resumes.checkpoint if resumes else None,
            stop=segment.stop,
            horizon=arm.steps,
            reading=None if segment.is_search else sweep.spec.reading(arm),
            rules=self._rules,
            trainable=target.trainable,
            params=sweep.stand_ins.real(history.params[segment.config]),
            function=None if self._supplies else target.function,  # they bring it, after its code
            code=target.files,
            folder=str(sweep.folder),
            store=sweep.store,
            secrets=frozenset(sweep.stand_ins.secrets),
            cpus=arm.resources.cpus,
            gpus=self.gpus(arm),
            remote_data=self._remote_data,
            supplies=self._supplies,
            seconds_used=resumes.seconds * segment.start / resumes.steps_trained if resumes else 0,
        )

    def gpus(self, arm: Arm) -> float:
        return self._gpus[arm.key]

    def alone(self, job: Job) -> Job:
        """The job with a whole GPU to itself, or else a whole machine."""
        if job.gpus:
            return replace(job, alone=True, gpus=math.ceil(job.gpus))
        return replace(job, alone=True, reserved_cpus=max(node.cpus for node in self._nodes or ()))

    @property
    def share_machines(self) -> bool:
        return self._nodes is not None

    def _gpus_of(self, arm: Arm) -> float:
        cpus, gpus = arm.resources.cpus, arm.resources.gpus
        if self._nodes is None:
            return gpus or 0
        fitting = [node for node in self._nodes if node.cpus >= cpus and node.gpus >= (gpus or 0)]
        if not any(node.cpus for node in self._nodes):
            raise UsageError(
                "this cluster has no worker. Start one; or, if an autoscaler will, say what it can "
                "add: on the head, SEEDWISE_WORKER_TYPES='[{cpus: 4, gpus: 1, max_workers: 8}]'."
            )
        if not fitting:
            key = "gpus" if any(node.cpus >= cpus for node in self._nodes) else "cpus"
            have = dict.fromkeys(f"{n.cpus:g} CPUs and {n.gpus:g} GPUs" for n in self._nodes)
            message = (
                f"a run asks for {cpus:g} CPUs and {gpus or 0:g} GPUs, but a machine has only "
                f"{', or '.join(have)}. Ask for less, as with --set resources.{key}="
                f"{max(getattr(node, key) for node in self._nodes):g}, or use a larger cluster."
            )
            place = (*self._sweep.origins[arm.key].own("resources"), key)
            raise self._sweep.document.error(place, message)
        if gpus is None:
            return float(self._targets[arm.key].can_use_gpu and any(n.gpus for n in fitting))
        return gpus
