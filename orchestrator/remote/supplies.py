"""Makes a process on any node of a Ray cluster fit to train a sweep's jobs.

Files and credentials travel through Ray's object store, not in its `runtime_env`: that is fixed
when a job or a caller starts Ray, and leaves out whatever .gitignore names.
"""

import os
import pickle
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import ray
import ray.cloudpickle

from seedwise.errors import StoreError, UsageError
from seedwise.orchestrator.execution.job import Job
from seedwise.orchestrator.remote.features import SharedFeatures
from seedwise.orchestrator.remote.shipment import Shipment
from seedwise.orchestrator.store import open_store
from seedwise.orchestrator.store.base import Store

COMMON = ".cluster"  # beside the sweeps of a store: what their nodes share


@dataclass(frozen=True)
class _Manifest:
    shipment: Shipment
    environment: dict[str, str] = field(repr=False)
    functions: dict[str, bytes]  # by target; they can be unpickled once their code is here
    common: Store
    marker: str  # a key that is there while the sweep runs


@dataclass(frozen=True)
class Supplies:
    """Small enough to go with every job."""

    references: bytes

    def __call__(self, job: Job) -> Job:
        manifest, here = _settle(self.references, True)
        function = manifest.functions.get(job.trainable.target or "")
        return replace(
            job,
            folder=str(here(Path(job.folder))),
            code={str(here(Path(file))): digest for file, digest in job.code.items()},
            function=pickle.loads(function) if function else None,
        )

    def folder(self, *, is_patient: bool) -> Path:
        """The spec's folder on this node. Raises UsageError if the node cannot take part."""
        manifest, here = _settle(self.references, is_patient)
        return here(manifest.shipment.folder)


@contextmanager
def supplying(
    root: str,
    packed: tuple[Shipment, bytes],
    environment: dict[str, str],
    functions: dict[str, Callable[..., object]],
) -> Iterator[Supplies]:
    common, marker = open_store(root, COMMON), f"running/{secrets.token_hex(8)}"
    common.put(marker, b"")
    try:
        pickled = {name: ray.cloudpickle.dumps(function) for name, function in functions.items()}
        manifest = _Manifest(packed[0], environment, pickled, common, marker)
        # Only Ray's own pickler keeps a reference usable in another process.
        yield Supplies(ray.cloudpickle.dumps((ray.put(manifest), ray.put(packed[1]))))
    finally:
        with suppress(StoreError):
            open_store(root, COMMON).delete(marker)  # a new store does not wait out an outage


@cache
def _settle(references: bytes, is_patient: bool) -> tuple[_Manifest, Callable[[Path], Path]]:
    from seedwise.trainables.features import arrays

    manifest_reference, archive_reference = pickle.loads(references)
    manifest: _Manifest = ray.get(manifest_reference)
    os.environ.update(manifest.environment)
    common = manifest.common if is_patient else open_store(manifest.common.root, COMMON)
    try:
        _require_store(common, manifest.marker)
        here = manifest.shipment.unpack(lambda: ray.get(archive_reference))
    except (UsageError, StoreError) as error:
        kind = type(error) if is_patient else UsageError
        raise kind(f"the node {socket.gethostname()} cannot take part: {error}") from None
    arrays.sharing = SharedFeatures(manifest.common)
    return manifest, here


def _require_store(common: Store, marker: str) -> None:
    if common.get(marker) is None:
        raise UsageError(
            f"it does not see the store {common.root}, so its checkpoints would be lost. Use "
            "--store s3://bucket/prefix, or a folder that all nodes mount at the same path."
        )
    common.put(own := f"{marker}-{secrets.token_hex(4)}", b"")
    common.delete(own)
