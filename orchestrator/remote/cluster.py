"""A running Ray cluster, checked and supplied before a sweep starts on it."""

import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from seedwise.errors import SeedwiseError, SweepError, UsageError
from seedwise.orchestrator.execution.process import limit_threads
from seedwise.orchestrator.execution.ray_session import Session, live_nodes
from seedwise.orchestrator.provenance.data import Data
from seedwise.orchestrator.provenance.targets import Target
from seedwise.orchestrator.remote.growth import Growth, growth_on_head
from seedwise.orchestrator.remote.settings import for_workers
from seedwise.orchestrator.remote.shipment import pack
from seedwise.orchestrator.remote.supplies import Supplies, supplying
from seedwise.orchestrator.spec.load import Sweep

T = TypeVar("T")
Say = Callable[[str], None]
JOIN_SECONDS = 90  # `ray up` returns before its workers have joined
PROBE_SECONDS = 120
ATTEMPTS = 3
HEAD = "node:__internal_head__"


@dataclass(frozen=True)
class Cluster:
    session: Session
    supplies: Supplies

    def on_a_worker(self, work: Callable[[], None], cpus: float, gpus: float) -> None:
        """Does the work in the spec's folder, on a node that has these resources or is added."""
        for _ in range(ATTEMPTS):
            # An actor, as Ray does not give up a task whose node has gone silent.
            errand: Any = ray.remote(_Errand).options(num_cpus=cpus, num_gpus=gpus).remote()
            try:
                _raised(ray.get(errand.do.remote(self.supplies, work)))
                return
            except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
                reason = str(error).partition("\n")[0]
            finally:
                ray.kill(errand)
        raise SweepError(f"preparing the data failed {ATTEMPTS} times: {reason} Run again.")


@contextmanager
def readied(
    session: Session, sweep: Sweep, targets: dict[str, Target], data: Data, say: Say
) -> Iterator[Cluster]:
    if "/runtime_resources/working_dir_files/" in sweep.store.root:
        raise UsageError(
            "the store lies in the job's working directory, which Ray deletes. Use --store "
            "s3://bucket/prefix, or the absolute path of a folder that all nodes mount."
        )
    growth = _growth()
    _wait_for(1 + growth.awaited, say)
    functions = {t.trainable.target or "": t.function for t in targets.values() if t.function}
    packed = pack(sweep, targets.values(), data.inputs(), say)
    with supplying(sweep.store.root, packed, for_workers(sweep, data), functions) as supplies:
        _probe(supplies)
        session = replace(session, node_types=growth.types, most_nodes=growth.most_nodes)
        yield Cluster(session, supplies)


def _growth() -> Growth:
    context = ray.get_runtime_context()
    [head] = [node["NodeID"] for node in live_nodes() if HEAD in node["Resources"]]
    if head == context.get_node_id():
        return growth_on_head(context.gcs_address)
    return _raised(ray.get(_on_node(head, growth_on_head, context.gcs_address)))


def _wait_for(count: int, say: Say) -> None:
    """What a run may ask for, and whether it gets a GPU, depends on the nodes that are there."""
    deadline = time.monotonic() + JOIN_SECONDS
    if len(live_nodes()) < count:
        say(f"Waiting up to {JOIN_SECONDS} s for all {count} nodes to join.")
    while (there := len(live_nodes())) < count:
        if time.monotonic() > deadline:
            say(f"Starting with {there} of {count} nodes.")
            return
        time.sleep(0.5)


def _probe(supplies: Supplies) -> None:
    """A node that dies or is slow is passed over: its first job makes the same checks."""
    workers = [node["NodeID"] for node in live_nodes() if node["Resources"].get("CPU")]
    waiting = [_on_node(node, lambda: supplies.folder(is_patient=False)) for node in workers]
    deadline = time.monotonic() + PROBE_SECONDS
    while waiting and (left := deadline - time.monotonic()) > 0:
        done, waiting = ray.wait(waiting, timeout=left)
        try:
            _raised(ray.get(done[0]) if done else None)
        except ray.exceptions.RayError as error:
            if "ModuleNotFoundError" in str(error):
                missing = str(error).strip().splitlines()[-1]
                message = f"a node cannot take part: {missing}. Install seedwise on every node."
                raise UsageError(message) from None


def _on_node(node: str, work: Callable[..., Any], *arguments: object) -> Any:
    # The process ends afterwards, as it now holds this sweep's settings.
    task = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(_caught)
    there = NodeAffinitySchedulingStrategy(node, soft=False)
    return task.options(scheduling_strategy=there).remote(work, *arguments)


class _Errand:
    def do(self, supplies: Supplies, work: Callable[[], None]) -> SeedwiseError | None:
        def in_folder() -> None:
            here = ray.get_runtime_context().get_node_id()
            # No run trains yet, so the whole node is free.
            limit_threads(next(n for n in live_nodes() if n["NodeID"] == here)["Resources"]["CPU"])
            with chdir(supplies.folder(is_patient=True)):
                work()

        return _caught(in_folder)


def _caught(work: Callable[..., T], *arguments: object) -> T | SeedwiseError:
    """Ray would wrap the error in a traceback."""
    try:
        return work(*arguments)
    except SeedwiseError as error:
        return error


def _raised(outcome: T | SeedwiseError) -> T:
    if isinstance(outcome, SeedwiseError):
        raise outcome
    return outcome
