"""Reading data files, with errors that name them, and noticing when they change."""

import hashlib
import json
import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from seedwise.errors import DataError
from seedwise.trainables.builtin import Track
from seedwise.trainables.cache import cache_folder

T = TypeVar("T")


def untracked(items: Sequence[T], description: str, /) -> Iterable[T]:
    """A `Track` that shows nothing."""
    return items


def read_text(path: Path, cure: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}. {cure}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{path}, line {line}: this is not UTF-8 text. Save it as UTF-8.") from None


def read_json(path: Path, cure: str) -> Any:
    try:
        return json.loads(read_text(path, cure))
    except json.JSONDecodeError as error:
        raise DataError(
            f"{path}, line {error.lineno}, column {error.colno}: the JSON is damaged or cut short "
            f"({error.msg}). {cure}"
        ) from None


def stamp(paths: Iterable[Path]) -> str:
    """A digest that changes when any of the files does, made without reading them."""
    digest = hashlib.sha256()
    here = Path.cwd()
    for path in paths:
        try:
            status = path.stat()
            version = (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
        except OSError:
            version = None
        digest.update(repr((os.path.normpath(here / path), version)).encode())
    return digest.hexdigest()


def content_digest(paths: Sequence[Path], track: Track = untracked) -> str:
    """A digest of the files' content. It reads them only if they moved or changed since."""
    note = cache_folder("digests") / stamp(paths)
    if note.exists() and (known := note.read_text()):
        return known
    digest = hashlib.sha256()
    for path in track(paths, "Reading the data"):
        try:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        except OSError as error:
            raise DataError(f"{path}: {error.strerror}.") from None
    write_atomically(note, digest.hexdigest())
    return digest.hexdigest()


_remembered: dict[Hashable, Any] = {}
MOST_REMEMBERED = 6


def remember(key: Hashable, paths: Iterable[Path], load: Callable[[], T]) -> T:
    """What `load` returns, kept for this process's later runs for as long as `paths` stay as is."""
    key = (key, stamp(paths))
    _remembered[key] = _remembered.pop(key) if key in _remembered else load()
    if len(_remembered) > MOST_REMEMBERED:
        del _remembered[next(iter(_remembered))]
    return _remembered[key]


def write_atomically(path: Path, text: str) -> None:
    partial = path.with_name(f"{path.name}.{os.getpid()}.part")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
