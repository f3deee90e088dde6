"""Where a sweep's journal, checkpoints and logs live: a folder or S3."""

from pathlib import Path

from seedwise.orchestrator.store.base import Store
from seedwise.orchestrator.store.folder import FolderStore


def open_store(root: str, sweep: str) -> Store:
    return FolderStore(Path(root), sweep)
