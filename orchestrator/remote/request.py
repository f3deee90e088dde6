"""A submitted sweep, as it travels to the head: two files in the job's working directory.

Nothing goes on the job's command line, where a shell would parse it and Ray would show it.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from seedwise.errors import SpecError, UsageError
from seedwise.orchestrator.provenance.data import Data
from seedwise.orchestrator.provenance.targets import Target, resolve_targets
from seedwise.orchestrator.remote.shipment import Shipment, pack
from seedwise.orchestrator.spec.load import Sweep

COMMAND = "exec python -P -m seedwise run-submitted"
REQUEST, ARCHIVE = "request.json", "folder.tar"
# A job has one log for both of its streams. These lines enclose its standard output.
OUTPUT_BEGINS, OUTPUT_ENDS = "--- seedwise: results ---\n", "--- seedwise: end ---\n"


class Request(BaseModel, ser_json_inf_nan="constants"):
    spec: dict[str, Any]  # with `extends` and `--set` applied
    store: str
    is_store_here: bool  # a relative path, which means a folder of the submitting machine
    flags: dict[str, bool]  # of `seedwise run`
    shipment: Shipment


def write_request(
    to: Path,
    sweep: Sweep,
    data: Data,
    store: str | None,
    flags: dict[str, bool],
    say: Callable[[str], None],
) -> None:
    spec = sweep.document.root.plain() | {"name": sweep.spec.name}
    typed = store or spec.get("store", "")
    is_store_here = "://" not in typed and not typed.startswith(("/", "~"))
    targets: Iterable[Target] = ()
    with suppress(SpecError):  # the trainable may be installed only there; if not, the head says so
        targets = resolve_targets(sweep).values()
    shipment, archive = pack(sweep, targets, data.inputs(), say)
    request = Request(
        spec=spec,
        store=sweep.store.root if is_store_here else typed,
        is_store_here=is_store_here,
        flags=flags,
        shipment=shipment,
    )
    (to / REQUEST).write_text(request.model_dump_json(), encoding="utf-8")
    (to / ARCHIVE).write_bytes(archive)


def receive_request() -> Request:
    """On the head. Changes to the spec's folder, which is the submitter's own if it can be seen."""
    request = Request.model_validate_json(Path(REQUEST).read_bytes())
    try:
        here = request.shipment.unpack(Path(ARCHIVE).read_bytes)
    except UsageError as error:
        raise UsageError(f"the cluster's head cannot take part: {error}") from None
    folder = here(request.shipment.folder)
    if request.is_store_here and folder != request.shipment.folder:
        raise UsageError(
            f"the cluster does not see the store {request.store}, so the results would be lost. "
            "Use --store s3://bucket/prefix, or the absolute path of a folder that all nodes mount."
        )
    os.chdir(folder)
    return request
