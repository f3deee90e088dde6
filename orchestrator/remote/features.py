"""Shares the cache of image features between nodes, through the store."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from seedwise.orchestrator.store.base import Store

PROGRESS = "progress.json"  # an entry counts for as much as this file says
PIECE_BYTES = 64 * 2**20


class SharedFeatures:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._settled: set[Path] = set()

    @contextmanager
    def __call__(self, entry: Path) -> Iterator[None]:
        """Fills an entry of the cache before the block, or else publishes it after."""
        # Ready features are a mere copy of data that each node has.
        is_settled = entry in self._settled or entry.name.startswith("ready-") or self._fetch(entry)
        yield
        if not is_settled and (entry / PROGRESS).exists():
            self._publish(entry)
        self._settled.add(entry)

    def _fetch(self, entry: Path) -> bool:
        if (index := self._store.get(_key(entry, "index.json"))) is None:
            return False
        progress, pieces = json.loads(index)
        if (entry / PROGRESS).exists() and (entry / PROGRESS).read_text() == progress:
            return True
        (entry / PROGRESS).unlink(missing_ok=True)
        for name, count in pieces.items():
            with (entry / Path(name).name).open("wb") as file:
                for number in range(count):
                    if (piece := self._store.get(_key(entry, f"{name}.{number}"))) is None:
                        return False
                    file.write(piece)
        (entry / PROGRESS).write_text(progress)
        return True

    def _publish(self, entry: Path) -> None:
        progress = (entry / PROGRESS).read_text()
        pieces = dict.fromkeys(json.loads(progress)["layout"], 0)
        for name in pieces:
            with (entry / name).open("rb") as file:
                for piece in iter(partial(file.read, PIECE_BYTES), b""):
                    self._store.put(_key(entry, f"{name}.{pieces[name]}"), piece)
                    pieces[name] += 1
        self._store.put(_key(entry, "index.json"), json.dumps([progress, pieces]).encode())


def _key(entry: Path, name: str) -> str:
    return f"features/{entry.name}/{name}"
