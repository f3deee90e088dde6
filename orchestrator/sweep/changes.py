"""What to do about results that were made with other code or data."""

import contextlib
import json
import time
from typing import Literal

from seedwise.errors import UsageError
from seedwise.orchestrator.history import History
from seedwise.orchestrator.spec.load import Sweep
from seedwise.orchestrator.store.base import Store
from seedwise.orchestrator.sweep.setup import Setup
from seedwise.orchestrator.sweep.verify import first_difference
from seedwise.orchestrator.views.progress import Progress

OnChange = Literal["stop", "fresh", "keep", "verify"]


def refusal(changed: list[str]) -> UsageError:
    return UsageError(
        f"{listed(changed)} changed since this sweep's results were made. Run with one of:\n"
        "  --fresh   start anew, and keep the old results aside\n"
        "  --keep    let the old results count\n"
        "  --verify  replay the first steps of old runs, and keep the results if they are equal"
    )


def verify(changed: list[str], sweep: Sweep, history: History, setup: Setup) -> None:
    if found := first_difference(sweep, history, setup.jobs(), setup.engine):
        raise UsageError(
            f"the change to {listed(changed)} alters the results: {found}. "
            "Run with --fresh to start anew, or with --keep to let the old results count."
        )


def set_aside(store: Store, progress: Progress) -> str | None:
    """Returns the old sweep's id, so that MLflow can make room too."""
    if not (journal := store.read_journal()[0]):
        return None
    name = f"{store.sweep}.old-{time.strftime('%Y%m%d-%H%M%S')}"
    name += "+" * sum(other.startswith(name) for other in store.sweeps())
    with store.writing():
        store.set_aside(name)
    progress.say(f"The old results are now in {store.root}/{name}.")
    with contextlib.suppress(ValueError, LookupError, TypeError):  # the journal may be damaged
        return str(json.loads(journal.partition(b"\n")[0])["id"])
    return None


def listed(names: list[str]) -> str:
    shown = [f"the list of files in {name}" if name.endswith("/") else name for name in names[:5]]
    return ", ".join(shown) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
