"""What `seedwise data` knows about a data set. Each family lists its own in `DATASETS`."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from seedwise.errors import UsageError, suggest
from seedwise.trainables.builtin import Track
from seedwise.trainables.cache import cache_folder
from seedwise.trainables.catalog import families


@dataclass(frozen=True, kw_only=True)
class Dataset:
    title: str  # with the credit that is due
    urls: tuple[str, ...]  # .zip and .tar files are unpacked where they land
    write_shapes: Callable[[Path], None]  # fills a folder with generated data in this format
    features: Callable[[Path, str, Track], None]  # fills the cache for a folder and a backbone


def find_dataset(name: str) -> Dataset:
    known = {n: d for family in families() for n, d in getattr(family, "DATASETS", {}).items()}
    if name not in known:
        raise UsageError(f"there is no data set {name!r}. {suggest(name, known)}")
    return known[name]


def generated(name: str, write: Callable[[Path], None]) -> Path:
    """A folder in the cache that `write` fills once. Give a new `name` when its output changes."""
    from filelock import FileLock

    folder = cache_folder("generated") / name
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            partial = Path(f"{folder}.part")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            write(partial)
            partial.rename(folder)
    return folder
