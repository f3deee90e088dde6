"""A store in an S3 bucket, or on any server that speaks S3 and honours conditional writes."""

import hashlib
import os
import shutil
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import psutil

from seedwise.errors import StoreError
from seedwise.orchestrator.spec.portable import scrub
from seedwise.orchestrator.store.base import Append, Store, log_key, run_folder_key
from seedwise.orchestrator.store.bucket import OUTAGE_SECONDS, Bucket, in_parallel, split
from seedwise.orchestrator.store.s3_journal import FOLDER, HEAD, S3Journal
from seedwise.trainables.cache import cache_folder

SAVE_SECONDS = (
    60.0  # how often a run's log and folder are looked at, so that a lost node costs little
)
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
    def log(self, run: str, secrets: Iterable[str] = ()) -> Iterator[Path]:
        """A process that dies leaves its file, and the next attempt on that machine stores it."""
        name, folder = _digest(self.address(log_key(run))), cache_folder("logs")
        stored = longest = self.get(log_key(run)) or b""
        for left in folder.glob(f"{name}.*"):
            if not psutil.pid_exists(int(left.suffix[1:])):
                longest = max(longest, left.read_bytes(), key=len)
                left.unlink()
        (path := folder / f"{name}.{os.getpid()}").write_bytes(longest)

        def save(data: bytes) -> None:
            nonlocal stored
            if data != stored:
                text = scrub(data.decode(errors="surrogateescape"), secrets)
                self.put(log_key(run), text.encode(errors="surrogateescape"))
                stored = data

        def save_whole_lines() -> None:
            data = path.read_bytes()
            save(data[: data.rfind(b"\n") + 1])  # half a secret would not be masked

        try:
            save(longest)
            with _repeatedly(save_whole_lines):
                yield path
        finally:
            data = path.read_bytes()
            path.unlink()
            save(data)

    @contextmanager
    def run_folder(self, run: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="seedwise-") as scratch:
            key = f"{self._prefix}{run_folder_key(run)}.tar"
            folder = _RunFolder(self._bucket, key, Path(scratch))
            try:
                with _repeatedly(lambda: folder.save(if_at_rest=True)):
                    yield folder.path
            finally:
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
        return cache_folder(f"stores/{self._bucket.name}-{_digest(self.root)}")


class _RunFolder:
    """Stored as one archive, so that the store never holds half of a script's checkpoint."""

    def __init__(self, bucket: Bucket, key: str, scratch: Path) -> None:
        self._bucket, self._key, self._archive = bucket, key, scratch / "folder.tar"
        self.path = scratch / "folder"
        self.path.mkdir()
        if bucket.download(key, self._archive):
            with tarfile.open(self._archive) as archive:
                archive.extraction_filter = getattr(tarfile, "tar_filter", None)  # from 3.11.4
                archive.extractall(self.path)
            self._archive.unlink()
        self._saved = self._stamp()

    def save(self, *, if_at_rest: bool = False) -> None:
        if (stamp := self._stamp()) == self._saved:
            return
        newest = max((changed for _, changed in stamp.values()), default=0)
        if if_at_rest and time.time() - newest / 1e9 < QUIET_SECONDS:
            return
        shutil.make_archive(str(self._archive.with_suffix("")), "tar", self.path)
        if not if_at_rest or stamp == self._stamp():
            self._bucket.upload(self._archive, self._key)
            self._saved = stamp
        self._archive.unlink()

    def _stamp(self) -> dict[Path, tuple[int, int]]:
        stats = {path: os.lstat(path) for path in self.path.rglob("*")}
        return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in stats.items()}


@contextmanager
def _repeatedly(save: Callable[[], None]) -> Iterator[None]:
    def repeat() -> None:
        while not ended.wait(SAVE_SECONDS):
            with suppress(OSError, StoreError):  # the run is at work; the last save reports
                save()

    ended, saver = threading.Event(), threading.Thread(target=repeat, daemon=True)
    saver.start()
    try:
        yield
    finally:
        ended.set()
        saver.join()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
