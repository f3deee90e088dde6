"""Data at an s3:// address, copied once to each machine that trains on it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from seedwise.errors import DataError
from seedwise.orchestrator.spec.portable import map_text
from seedwise.orchestrator.store.bucket import Bucket, Listed, in_parallel, split
from seedwise.trainables.builtin import Track
from seedwise.trainables.dataset import generated
from seedwise.trainables.files import untracked

BATCH = 64  # objects between two moves of the progress bar


@dataclass(frozen=True)
class RemoteData:
    """An object, or all under a prefix, as it was when the sweep started."""

    uri: str
    digest: str  # of the names and the ETags, which the server derives from the content
    bucket: Bucket

    def local(self, track: Track = untracked) -> Path:
        name = PurePosixPath(split(self.uri)[1]).name or self.bucket.name
        return (
            generated(f"s3-{self.digest}-{name[:100]}", lambda to: self._copy(to / name, track))
            / name
        )

    def _copy(self, to: Path, track: Track) -> None:
        changed = DataError(
            f"{self.uri} changed while the sweep ran, and old results must not mix with new ones. "
            "Run again to choose what to do."
        )
        objects = _objects(self.bucket, self.uri)
        if _digest(objects) != self.digest:
            raise changed

        def copy(name: str) -> None:
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            if not self.bucket.download(objects[name].key, to / name, objects[name].etag):
                raise changed

        names = list(objects)
        try:
            for start in track(range(0, len(names), BATCH), f"Copying {self.uri}"):
                in_parallel(copy, names[start : start + BATCH])
        except OSError as error:
            raise DataError(
                f"cannot copy {self.uri} to {error.filename or to}: {error.strerror}. "
                "Make room, or set SEEDWISE_CACHE to a folder on another disk."
            ) from None


def find_remote(uri: str) -> RemoteData | None:
    """None if nothing is there. This lists the objects, and reads none."""
    bucket = Bucket(split(uri)[0])
    objects = _objects(bucket, uri)
    return RemoteData(uri, _digest(objects), bucket) if objects else None


def staged(value: Any, remote: Mapping[str, RemoteData], track: Track = untracked) -> Any:
    """Parameters or a command, with a path on this machine in place of each of these addresses."""

    def swap(text: str) -> str:
        uri = text.partition("=")[2] if text.startswith("-") else text
        return text.removesuffix(uri) + str(remote[uri].local(track)) if uri in remote else text

    return map_text(value, swap)


def _objects(bucket: Bucket, uri: str) -> dict[str, Listed]:
    """By path below the address. A single object has the empty path."""
    key = split(uri)[1]
    prefix = key and f"{key}/"
    # A key that ends in a slash is how some tools mark a folder.
    below = [entry for entry in bucket.objects(prefix) if not entry.key.endswith("/")]
    found = {entry.key.removeprefix(prefix): entry for entry in below}
    for name in found:
        if name.startswith("/") or ".." in name.split("/"):
            raise DataError(f"{uri} holds {name!r}, which cannot be a file in a folder. Rename it.")
    if not found and (alike := bucket.objects(key)) and alike[0].key == key:
        return {"": alike[0]}
    return found


def _digest(objects: dict[str, Listed]) -> str:
    versions = sorted((name, entry.size, entry.etag) for name, entry in objects.items())
    return hashlib.sha256(repr(versions).encode()).hexdigest()[:16]
