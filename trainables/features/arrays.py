"""Large arrays in the cache: built once, in batches, and then read through memory maps.

One process builds while the others wait. A build that is killed goes on from its last batch.
"""

import json
import math
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from seedwise.errors import SeedwiseError
from seedwise.trainables.builtin import Track
from seedwise.trainables.cache import cache_folder
from seedwise.trainables.files import write_atomically

Arrays = dict[str, np.ndarray]
BATCH_SIZE = 16
# A cluster sets this, to fetch an entry's folder before the block and to publish it after.
sharing: Callable[[Path], AbstractContextManager[object]] = nullcontext


def cached_arrays(
    key: str,
    count: int,
    compute: Callable[[range], Arrays],
    track: Track,
    description: str,
    batch_size: int = BATCH_SIZE,
) -> Arrays:
    """Read-only arrays of `count` rows. `compute` gives some rows; `key` must cover its inputs."""
    folder = cache_folder(f"features/{key}")
    with FileLock(folder / "lock"), sharing(folder):
        layout, done = _progress(folder)
        if done < count:
            for start in track(range(done - done % batch_size, count, batch_size), description):
                layout = _append(folder, start, compute(range(count)[start : start + batch_size]))
    return {
        name: np.memmap(folder / name, dtype, "r", shape=(count, *shape))
        for name, (dtype, shape) in layout.items()
    }


def _progress(folder: Path) -> tuple[dict[str, Any], int]:
    """Each array's type and row shape, and the number of rows that all of them really hold."""
    try:
        record = json.loads((folder / "progress.json").read_text())
        held = [
            (folder / name).stat().st_size // (np.dtype(dtype).itemsize * math.prod(shape))
            for name, (dtype, shape) in record["layout"].items()
        ]
    except (FileNotFoundError, json.JSONDecodeError):
        return {}, 0
    return record["layout"], min(record["rows"], *held)


def _append(folder: Path, start: int, arrays: Arrays) -> dict[str, Any]:
    layout = {name: (array.dtype.name, array.shape[1:]) for name, array in arrays.items()}
    try:
        for name, array in arrays.items():
            with (folder / name).open("ab") as file:
                file.truncate(start * array[0].nbytes)
                file.write(array.tobytes())
                file.flush()
                os.fsync(file.fileno())
        record = {"layout": layout, "rows": start + len(array)}
        write_atomically(folder / "progress.json", json.dumps(record))
    except OSError as error:
        raise SeedwiseError(
            f"{folder}: cannot write features ({error.strerror}). Make room and run the command "
            "again to go on from here, or set SEEDWISE_CACHE to a folder on another disk."
        ) from None
    return layout
