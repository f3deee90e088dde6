"""Records to lines of JSON and back."""

import json
import time
from collections.abc import Iterable
from functools import cache
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from seedwise.errors import StoreError
from seedwise.orchestrator.history import History
from seedwise.orchestrator.records import FORMAT, Record, Stamped
from seedwise.orchestrator.store.base import Store

R = TypeVar("R", bound=Stamped)


@cache
def _records() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def stamped(record: R) -> R:
    return record.model_copy(update={"time": round(time.time(), 3)})


def encode(records: Iterable[Record]) -> bytes:
    return b"".join(record.model_dump_json().encode() + b"\n" for record in records)


class Reader:
    """Reads a journal, and on each later call what was added since."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._position = 0
        self._lines = 0

    def read(self) -> list[Record]:
        data, self._position = self._store.read_journal(self._position)
        return [self._decode(line) for line in data.splitlines()]

    def _decode(self, line: bytes) -> Record:
        self._lines += 1
        try:
            if self._lines == 1 and (version := json.loads(line)["format"]) > FORMAT:
                message = f"{self._store.address()} is stored in format {version}, and this"
                raise StoreError(f"{message} seedwise reads up to {FORMAT}. Upgrade seedwise.")
            return _records().validate_json(line)
        except (ValidationError, ValueError, LookupError, TypeError):
            raise StoreError(
                f"line {self._lines} of the journal in {self._store.address()} is damaged. Restore "
                "it from a backup, or cut the journal before that line to train the rest again."
            ) from None


def read_history(store: Store) -> History:
    return History(Reader(store).read())
