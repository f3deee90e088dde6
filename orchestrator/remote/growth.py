"""Finds out which nodes an autoscaler can add. Ray has no public way to ask."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError

from seedwise.errors import UsageError
from seedwise.orchestrator.execution.job import Node

VARIABLE = "SEEDWISE_WORKER_TYPES"


class _WorkerType(BaseModel, extra="forbid"):
    cpus: float
    gpus: float = 0
    max_workers: int


@dataclass(frozen=True)
class Growth:
    types: tuple[Node, ...] = ()
    most_nodes: int = 0  # with the head
    awaited: int = 0  # nodes that the launcher starts, of which nothing is known until they join


def growth_on_head(gcs_address: str) -> Growth:
    """From the variable, or else from the launcher file that this cluster's autoscaler reads."""
    if VARIABLE in os.environ:
        return _stated(os.environ[VARIABLE])
    port = gcs_address.rpartition(":")[2]
    for process in psutil.process_iter(["cmdline"]):
        options = dict(word.partition("=")[::2] for word in process.info["cmdline"] or ())
        file = options.get("--autoscaling-config")
        if file and options.get("--gcs-address", "").endswith(f":{port}"):
            with suppress(OSError, psutil.Error):
                return launcher_growth(
                    yaml.safe_load((Path(process.cwd()) / Path(file).expanduser()).read_bytes())
                )
    return Growth()


def launcher_growth(config: dict[str, Any]) -> Growth:
    """`ray up` has filled in the resources of cloud instances, but cannot for your own machines."""
    types, workers, awaited = [], 0, 0
    for kind in config.get("available_node_types", {}).values():
        is_head = kind is config["available_node_types"].get(config.get("head_node_type"))
        most = kind.get("max_workers", 0 if is_head else config.get("max_workers", 0))
        resources = kind.get("resources") or {}
        workers += most
        if most and "CPU" in resources:
            types.append(Node(resources["CPU"], resources.get("GPU", 0)))
        elif most:
            awaited += kind.get("min_workers", 0)
    workers = min(workers, config.get("max_workers", workers))
    # Machines of a fixed list come back by themselves: no pending trial is needed for that.
    return Growth(tuple(types), 1 + workers if workers > awaited else 0, awaited)


def _stated(text: str) -> Growth:
    try:
        kinds = TypeAdapter(list[_WorkerType]).validate_python(yaml.safe_load(text))
    except (ValidationError, yaml.YAMLError):
        message = f"{VARIABLE} cannot be {text!r}. Write [{{cpus: 4, gpus: 1, max_workers: 8}}]."
        raise UsageError(message) from None
    types = tuple(Node(kind.cpus, kind.gpus) for kind in kinds)
    return Growth(types, 1 + sum(kind.max_workers for kind in kinds))
