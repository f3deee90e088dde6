"""A store in an S3 bucket, or on any server that speaks S3 and honours conditional writes."""

import hashlib
import os
import shutil
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from seedwise.errors import StoreError
from seedwise.orchestrator.store.base import Append, Store, log_key, run_folder_key
from seedwise.orchestrator.store.bucket import OUTAGE_SECONDS, Bucket, in_parallel, split
from seedwise.orchestrator.store.s3_journal import FOLDER, HEAD, S3Journal
from seedwise.trainables.cache import cache_folder

SAVE_SECONDS = 60.0  # how often a run's folder is looked at, so that a lost node costs little
QUIET_SECONDS = 5.0  # a folder that changed within this time may hold half a checkpoint


class S3Store(Store):
    def __init__(self, root: str, sweep: str, *, patience: float = OUTAGE_SECONDS) -> None:
        """`patience` is the longest outage to wait for, in seconds."""
        self.root, self.sweep = root, sweep
        bucket, prefix = split(root)
        self._bucket, self._shared = Bucket(bucket, patience), prefix and f"{prefix}/"
        self._prefix = f"{self._shared}{sweep}/"
        self._journal = S3Journal(self._bucket, self._prefix)

    def read_journal(self, position: int = 0) -> tuple[bytes, int]:
        return self._journal.read(position)

    def writing(self) -> AbstractContextManager[Append]:
        return self._journal.writing(cache_folder("writers"))

    def has_writer(self) -> bool:
        return self._journal.has_writer(cache_folder("writers"))

    def set_aside(self, name: str) -> None:
        """S3 cannot rename. Whenever this is cut off, one of the two names holds the whole."""
        old, new = self._prefix, f"{self._shared}{name}/"
        found = [entry for entry in self._bucket.objects(old) if entry.key != old + HEAD]
        in_parallel(lambda e: self._bucket.copy(e, new + e.key.removeprefix(old)), found)
        self._journal.copy_head(new)
        parts = {entry.key for entry in found if entry.key.startswith(old + FOLDER)}
        for keys in ({entry.key for entry in found} - parts, {old + HEAD}, parts):
            in_parallel(self._bucket.delete, keys)

    def put(self, key: str, data: bytes) -> None:
        self._bucket.put(self._prefix + key, data)

    def get(self, key: str) -> bytes | None:
        stored = self._bucket.get(self._prefix + key)
        return stored.data if stored else None

    def delete(self, key: str) -> None:
        self._bucket.delete(self._prefix + key)

    def keys(self, prefix: str) -> Iterator[str]:
        for entry in self._bucket.objects(self._prefix + prefix):
            yield entry.key.removeprefix(self._prefix)

    @contextmanager
    def log(self, run: str) -> Iterator[Path]:
        with _scratch() as folder:
            path, before = folder / "run.log", self.get(log_key(run)) or b""
            path.write_bytes(before)
            try:
                yield path
            finally:
                if (after := path.read_bytes()) != before:
                    self.put(log_key(run), after)

    @contextmanager
    def run_folder(self, run: str) -> Iterator[Path]:
        with _scratch() as scratch:
            folder = _RunFolder(self._bucket, f"{self._prefix}{run_folder_key(run)}.tar", scratch)
            saver = threading.Thread(target=folder.save_at_times, daemon=True)
            saver.start()
            try:
                yield folder.path
            finally:
                folder.closed.set()
                saver.join()
                folder.save()

    def delete_run_folder(self, run: str) -> None:
        self.delete(f"{run_folder_key(run)}.tar")

    def sweeps(self) -> list[str]:
        names = sorted(self._bucket.folders(self._shared))
        heads = in_parallel(
            lambda name: self._bucket.objects(f"{self._shared}{name}/{HEAD}"), names
        )
        return [name for name, head in zip(names, heads, strict=True) if head]

    def local_folder(self) -> Path:
        digest = hashlib.sha256(self.root.encode()).hexdigest()[:12]
        return cache_folder(f"stores/{self._bucket.name}-{digest}")


class _RunFolder:
    """Stored as one archive, so that the store never holds half of a script's checkpoint."""

    def __init__(self, bucket: Bucket, key: str, scratch: Path) -> None:
        self._bucket, self._key, self._archive = bucket, key, scratch / "folder.tar"
        self.path, self.closed = scratch / "folder", threading.Event()
        self.path.mkdir()
        if bucket.download(key, self._archive):
            with tarfile.open(self._archive) as archive:
                archive.extraction_filter = getattr(tarfile, "tar_filter", None)  # from 3.11.4
                archive.extractall(self.path)
            self._archive.unlink()
        self._saved = self._stamp()

    def save(self, if_still: object = None) -> None:
        if (stamp := self._stamp()) != self._saved:
            shutil.make_archive(str(self._archive.with_suffix("")), "tar", self.path)
            if if_still is None or if_still == self._stamp():
                self._bucket.upload(self._archive, self._key)
                self._saved = stamp
            self._archive.unlink()

    def save_at_times(self) -> None:
        while not self.closed.wait(SAVE_SECONDS):
            with suppress(OSError, StoreError):  # the script is at work; the last save reports
                stamp = self._stamp()
                if not self.closed.wait(QUIET_SECONDS):
                    self.save(if_still=stamp)

    def _stamp(self) -> dict[Path, tuple[int, int]]:
        stats = {path: os.lstat(path) for path in self.path.rglob("*")}
        return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="seedwise-") as folder:
        yield Path(folder)
