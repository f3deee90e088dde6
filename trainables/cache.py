"""Where seedwise keeps what it can compute again, such as image features."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("SEEDWISE_CACHE") or user_cache_path("seedwise")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
