"""The Tune trainable: a reused process that carries out one job per trial."""

import base64
import gc
import os
import pickle
import sys
from typing import Any

import cloudpickle
import psutil
from ray import tune

from seedwise.orchestrator.execution.forms.guard import guard_children
from seedwise.orchestrator.execution.job import Job, Update
from seedwise.orchestrator.execution.worker import Worker
from seedwise.orchestrator.records import Failed

LEAK_BYTES = 2**30
GPU_LEAK_BYTES = 2**28


def trial_config(job: Job, environment: dict[str, str]) -> dict[str, Any]:
    # Opaque text, since Tune copies, flattens and gives meaning to the keys of a config.
    packed = base64.b64encode(cloudpickle.dumps((job, environment))).decode()
    return {"job": packed, "cpus": max(job.cpus, job.reserved_cpus), "gpus": job.gpus}


class RetiredError(Exception):
    """Tune replaces an actor only when its trial raises."""


class SegmentActor(tune.Trainable):
    _settled_bytes: int | None = None  # the process's memory after its first job

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory:
        return tune.PlacementGroupFactory([{"CPU": config["cpus"], "GPU": config["gpus"]}])

    def setup(self, config: dict[str, Any]) -> None:
        guard_children()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        # Nothing here may fail: Tune does not say when a reset does.
        self._packed = new_config["job"]
        self._worker: Worker | None = None
        self._is_retiring = False
        return True

    def step(self) -> dict[str, Any]:
        if self._is_retiring:
            raise RetiredError
        if self._worker is None:
            job, environment = pickle.loads(base64.b64decode(self._packed))
            os.environ.update(environment)
            if not job.gpus:
                os.environ["CUDA_VISIBLE_DEVICES"] = ""
            self._worker = Worker(job, owns_process=True)
        update = self._worker.advance()
        if update.is_last:
            self._worker = None
            self._is_retiring = self._is_spoilt(update)
        return {"update": pickle.dumps(update), "done": update.is_last and not self._is_retiring}

    def cleanup(self) -> None:
        if self._worker:
            self._worker.close()

    def _is_spoilt(self, update: Update) -> bool:
        """Whether what this run left in the process could harm the next."""
        failure = update.record if isinstance(update.record, Failed) else None
        if failure and failure.cause in ("memory", "timeout"):
            return True
        torch = sys.modules.get("torch")
        if torch and torch.cuda.is_initialized():
            if failure and failure.cause == "error":
                return True  # a CUDA error lasts for the life of the process
            gc.collect()
            torch.cuda.empty_cache()
            if torch.cuda.memory_allocated() > GPU_LEAK_BYTES:
                return True
        memory = psutil.Process().memory_info()
        private = memory.rss - getattr(memory, "shared", 0)
        self._settled_bytes = self._settled_bytes or private
        return private > self._settled_bytes + LEAK_BYTES
