"""The process that follows a journal into MLflow. `follower` starts it."""

import pickle
import select
import sys
import time
from contextlib import suppress

from filelock import FileLock

from seedwise.orchestrator.history import History
from seedwise.orchestrator.records import Failed, Proposed, Trained
from seedwise.orchestrator.store.journal import Reader
from seedwise.orchestrator.views.mlflow.follower import Destination
from seedwise.orchestrator.views.mlflow.mirror import Mirror

POLL_SECONDS = 2.0
LAST_ATTEMPTS = 3


class Writer:
    def __init__(self, where: Destination) -> None:
        self._where, self._reader, self._history = where, Reader(where.store), History()
        self._mirror: Mirror | None = None
        self._was_live = False
        self._winners: set[str] = set()
        self._starts = 0

    def catch_up(self, *, is_live: bool) -> str:
        """Returns the experiment's id. After an error, the next call starts from MLflow's state."""
        records, history = self._reader.read(), self._history
        for record in records:
            history.add(record)
        winners = {choices[-1].config or "" for choices in history.choices.values()}
        changed = {r.config for r in records if isinstance(r, Trained | Failed | Proposed)}
        changed |= winners ^ self._winners
        if history.state == "finished":
            changed |= {run.config for run in history.runs.values() if run.is_under_way}
        is_cut_off = self._was_live and not is_live and history.state != "finished"
        needs_all = self._mirror is None or is_cut_off or len(history.starts) != self._starts
        mirror, self._mirror = self._mirror, None
        mirror = mirror or self._connect()
        if records or needs_all:
            mirror.sync(None if needs_all else changed, is_live=is_live)
        if history.state == "finished":
            mirror.attach_report(self._report)
        self._mirror, self._was_live, self._winners = mirror, is_live, winners
        self._starts = len(history.starts)
        return mirror.experiment_id

    def _report(self) -> str:
        from seedwise.orchestrator.views.report import report_of

        return report_of(self._history, self._where.store).html()

    def _connect(self) -> Mirror:
        # Two sweeps of one store would otherwise both create the database's tables.
        with FileLock(self._where.store.local_folder() / "mlflow.lock"):
            return Mirror(self._where.uri, self._where.artifacts, self._history)


def sole_writer(where: Destination) -> FileLock:
    """A killed sweep's writer may still be finishing when the next one starts."""
    return FileLock(where.store.local_folder() / f".{where.store.sweep}.mlflow.lock")


def main() -> None:
    where = pickle.load(sys.stdin.buffer)
    writer = Writer(where)
    with sole_writer(where):
        pause = 0.0
        while not select.select([sys.stdin], [], [], pause)[0]:
            pause = 5 * POLL_SECONDS
            with suppress(Exception):  # an outage; the last attempt reports it
                writer.catch_up(is_live=True)
                pause = POLL_SECONDS
        for attempt in range(1, LAST_ATTEMPTS + 1):
            began = time.monotonic()
            try:
                writer.catch_up(is_live=False)
                return
            except Exception:
                if attempt == LAST_ATTEMPTS or time.monotonic() - began > 10:
                    raise


if __name__ == "__main__":
    main()
