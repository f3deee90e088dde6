"""A journal on S3, where nothing can be appended to or locked.

One object, the head, names the writer and holds the journal's last bytes. Each append replaces it
on condition that it is unchanged, so a writer that has been replaced can add nothing. Earlier
bytes lie in parts of one size, which never change. A reader polls with one request.
"""

import fcntl
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from seedwise.errors import StoreError, UsageError
from seedwise.orchestrator.store.base import Append
from seedwise.orchestrator.store.bucket import SCHEME, Bucket, Stored, in_parallel

FOLDER = "journal/"
HEAD = FOLDER + "head"
PART_BYTES = 2**16
BEAT_SECONDS = 4.0  # a writer with nothing to add rewrites the head this often
LEASE_SECONDS = 20.0  # and counts as dead after this long without


class _Head(BaseModel):
    """The head's first line. The journal's last bytes follow it."""

    id: str = Field(pattern=r"^\w+$")  # keeps a replaced writer's parts out of a fresh journal
    part_bytes: int = Field(gt=0)
    parts: int = Field(default=0, ge=0)
    writer: str | None = Field(default=None, pattern=r"^\w+$")
    writes: int = 0  # makes each version differ, and so its ETag

    def before(self, tail: bytes) -> bytes:
        return self.model_dump_json().encode() + b"\n" + tail

    def part_key(self, number: int) -> str:
        return f"{FOLDER}{self.id}/{number:08d}"


class S3Journal:
    def __init__(self, bucket: Bucket, prefix: str) -> None:
        self.bucket, self.prefix = bucket, prefix
        self.address = f"{SCHEME}{bucket.name}/{prefix}".rstrip("/")

    def read(self, position: int) -> tuple[bytes, int]:
        if (stored := self.bucket.get(self.prefix + HEAD)) is None:
            return b"", 0
        head, tail = self.parse(stored)

        def part(number: int) -> bytes:
            found = self.bucket.get(self.prefix + head.part_key(number))
            if found is None or len(found.data) != head.part_bytes:
                raise self._damaged(head.part_key(number))
            return found.data

        first = min(position // head.part_bytes, head.parts)
        data = b"".join([*in_parallel(part, range(first, head.parts)), tail])
        data = data[position - first * head.part_bytes :]
        return data, position + len(data)

    def parse(self, stored: Stored) -> tuple[_Head, bytes]:
        line, _, tail = stored.data.partition(b"\n")
        try:
            return _Head.model_validate_json(line), tail
        except ValidationError:
            raise self._damaged(HEAD) from None

    def has_writer(self, locks: Path) -> bool:
        stored = self.bucket.get(self.prefix + HEAD)
        return stored is not None and self._seems_held(stored, locks)

    def copy_head(self, prefix: str) -> None:
        if stored := self.bucket.get(self.prefix + HEAD):
            head, tail = self.parse(stored)
            head.writer = None
            self.bucket.put(prefix + HEAD, head.before(tail))

    @contextmanager
    def writing(self, locks: Path) -> Iterator[Append]:
        """`locks` is a local folder. On one machine, a lock there shows at once who is alive."""
        name = secrets.token_hex(8)
        self._require_conditional_writes(f"{self.prefix}{FOLDER}probe-{name}")
        with ExitStack() as stack:
            fcntl.flock(stack.enter_context((locks / name).open("wb")), fcntl.LOCK_EX)
            stack.callback((locks / name).unlink, missing_ok=True)
            writer = _Writer(self, name, self._wait_until_free(locks))
            stack.callback(writer.close)
            yield writer.append

    def running(self) -> UsageError:
        return UsageError(f"{self.address}: this sweep is already running. Wait for it or stop it.")

    def _wait_until_free(self, locks: Path) -> Stored | None:
        """A head that changes has a live writer. One that does not is free when its lease ends."""
        first = stored = self.bucket.get(self.prefix + HEAD)
        while first and stored and self._seems_held(stored, locks):
            if stored.etag != first.etag or self._is_locked(stored, locks):
                raise self.running()
            time.sleep(BEAT_SECONDS / 8)
            stored = self.bucket.get(self.prefix + HEAD)
        return stored

    def _seems_held(self, stored: Stored, locks: Path) -> bool:
        is_locked = self._is_locked(stored, locks)
        return stored.age < LEASE_SECONDS if is_locked is None else is_locked

    def _is_locked(self, stored: Stored, locks: Path) -> bool | None:
        """None if the writer is on another machine."""
        if (writer := self.parse(stored)[0].writer) is None:
            return False
        try:
            with (locks / writer).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return True if isinstance(error, BlockingIOError) else None
        return False

    def _require_conditional_writes(self, key: str) -> None:
        self.bucket.put(key, b"")
        ignores = any(self.bucket.replace(key, b"", etag) for etag in (None, f'"{"0" * 32}"'))
        self.bucket.delete(key)
        if ignores:
            raise UsageError(
                f"the server of {self.address} ignores conditional writes (If-Match and "
                "If-None-Match), so two sweeps could overwrite each other's results there. "
                "Upgrade the server, or choose another store."
            )

    def _damaged(self, key: str) -> StoreError:
        return StoreError(f"{self.address}/{key} is missing or damaged. Restore it from a backup.")


class _Writer:
    def __init__(self, journal: S3Journal, name: str, stored: Stored | None) -> None:
        self._journal, self._bucket, self._name = journal, journal.bucket, name
        fresh = _Head(id=name, part_bytes=PART_BYTES), b""
        self._head, self._tail = journal.parse(stored) if stored else fresh
        self._head.writer, self._etag = name, stored.etag if stored else None
        # Only `append` waits for an outage to end: the others must not hold up Ctrl-C.
        self._hasty = Bucket(self._bucket.name, patience=0)
        self._turn, self._closed = threading.Lock(), threading.Event()
        if not self._write(self._bucket):
            raise journal.running()
        self._is_sound = True
        threading.Thread(target=self._beat, daemon=True).start()

    def append(self, lines: bytes) -> None:
        with self._turn:
            if self._is_sound:
                self._seal_parts()
            self._tail, self._is_sound = self._tail + lines, False
            if not self._write(self._bucket):
                raise StoreError(
                    f"{self._journal.address}: another `seedwise run` has taken over this sweep, "
                    "as this one was out of touch. Nothing stored is lost: let that one finish."
                )
            self._is_sound = True

    def close(self) -> None:
        self._closed.set()
        with self._turn, suppress(StoreError):  # then the lease runs out
            self._head.writer = None
            self._write(self._hasty)

    def _seal_parts(self) -> None:
        """Only bytes that the head has held go into a part, so all writers agree on each part."""
        head = self._head
        while len(self._tail) >= head.part_bytes:
            key = self._journal.prefix + head.part_key(head.parts)
            self._bucket.put(key, self._tail[: head.part_bytes])
            self._tail, head.parts = self._tail[head.part_bytes :], head.parts + 1

    def _write(self, bucket: Bucket) -> bool:
        """False if the head is another writer's."""
        key = self._journal.prefix + HEAD
        self._head.writes += 1
        while not (etag := bucket.replace(key, self._head.before(self._tail), self._etag)):
            stored = bucket.get(key)
            if stored is None or self._journal.parse(stored)[0].writer != self._name:
                return False
            if stored.etag == self._etag:
                raise StoreError(f"the server of {self._journal.address} refuses a valid If-Match.")
            self._etag = stored.etag  # a write of ours landed, and its reply was lost
        self._etag = etag
        return True

    def _beat(self) -> None:
        while not self._closed.wait(BEAT_SECONDS):
            with self._turn, suppress(StoreError):
                if self._closed.is_set() or not self._write(self._hasty):
                    return
