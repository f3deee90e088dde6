"""Peers' traces, kept because they take hours to compute. They hold regrets and no table data."""

import json
from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from .peers import PEERS, Trace
from .tables import Table

FOLDER = Path(__file__).with_name("cache")
Key = tuple[str, str, int, int]  # peer, table digest, workers, repeat


class PeerTraces:
    """One file per peer and package version; one line per table, worker count and repeat."""

    def __init__(self, folder: Path = FOLDER) -> None:
        self._folder = folder
        self._files: dict[str, Path] = {}
        self._traces: dict[Key, Trace] = {}
        for peer in PEERS:
            self._files[peer] = path = self._file(peer)
            for line in path.read_text().splitlines() if path.exists() else ():
                digest, workers, repeat, trace = json.loads(line)
                self._traces[peer, digest, workers, repeat] = trace

    def get(self, peer: str, table: Table, workers: int, repeats: Iterable[int]) -> list[Trace]:
        keys = (self.key(peer, table, workers, repeat) for repeat in repeats)
        return [self._traces[key] for key in keys if key in self._traces]

    def put(self, key: Key, trace: Trace) -> None:
        self._traces[key] = trace
        self._folder.mkdir(parents=True, exist_ok=True)
        with self._files[key[0]].open("a") as file:
            file.write(json.dumps([*key[1:], trace], separators=(",", ":")) + "\n")

    @staticmethod
    def key(peer: str, table: Table, workers: int, repeat: int) -> Key:
        nothing_to_halve = peer == "tpe-halving" and table.steps == 1
        return "tpe" if nothing_to_halve else peer, table.digest, workers, repeat

    def _file(self, peer: str) -> Path:
        """The installed version's file; without the package, the last one written."""
        package = PEERS[peer].package
        try:
            return self._folder / f"{peer}@{package}-{version(package)}.jsonl"
        except PackageNotFoundError:
            return max(self._folder.glob(f"{peer}@*.jsonl"), default=self._folder / "none")
