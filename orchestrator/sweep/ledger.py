"""The driver's hand on the journal. Records are durable before anything acts on them."""

from seedwise.orchestrator.history import History
from seedwise.orchestrator.records import Dropped, Record, Trained, run_id
from seedwise.orchestrator.store.base import CHECKPOINTS, RUN_FOLDERS, Append, Store
from seedwise.orchestrator.store.journal import encode, stamped


class Ledger:
    def __init__(self, store: Store, append: Append, history: History) -> None:
        self._store, self._append, self._history = store, append, history
        self._waiting: list[Record] = []
        self._checkpoints = {r.id: r.checkpoint.key for r in history.runs.values() if r.checkpoint}
        self.is_sound = True  # false once a write may have been torn: nothing may follow it

    def add(self, record: Record) -> None:
        """For a record that the history has not seen."""
        self._history.add(record := stamped(record))
        self._waiting.append(record)

    def queue(self, *records: Record) -> None:
        """For records that the planner has put in the history."""
        self._waiting += (record if record.time else stamped(record) for record in records)

    def commit(self) -> None:
        """One write for all that waits. Then the checkpoints that it made needless go."""
        records, self._waiting = self._waiting, []
        if records:
            self.is_sound = False
            self._append(encode(records))
            self.is_sound = True
        for record in records:
            if isinstance(record, Trained) and record.checkpoint:
                self._delete(run := run_id(record.config, record.seed))
                self._checkpoints[run] = record.checkpoint.key
            elif isinstance(record, Dropped):
                for run in record.runs:
                    self._delete(run)
                    self._store.delete_run_folder(run)

    def delete_strays(self) -> None:
        """Checkpoints that no record names, as a killed sweep leaves. No job may be running."""
        for key in set(self._store.keys(CHECKPOINTS)) - set(self._checkpoints.values()):
            self._store.delete(key)

    def delete_outdated_folders(self, fingerprints: dict[str, str]) -> None:
        """Without results, changed files stop nothing. What the old ones saved must not resume."""
        history = self._history
        if history.starts and not history.has_results:
            old = history.starts[-1].fingerprints
            if any(old.get(name, new) != new for name, new in fingerprints.items()):
                for key in list(self._store.keys(RUN_FOLDERS)):
                    self._store.delete(key)

    def _delete(self, run: str) -> None:
        if key := self._checkpoints.pop(run, None):
            self._store.delete(key)
