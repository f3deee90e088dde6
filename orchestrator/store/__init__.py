"""Where a sweep's journal, checkpoints and logs live: a folder or S3."""

from pathlib import Path

from seedwise.errors import UsageError
from seedwise.orchestrator.store.base import Store
from seedwise.orchestrator.store.folder import FolderStore


def open_store(root: str, sweep: str) -> Store:
    scheme, is_uri, _ = root.partition("://")
    if not is_uri:
        return FolderStore(Path(root), sweep)
    if scheme != "s3":
        raise UsageError(f"a store cannot be on {scheme}://. Name a folder or s3://bucket/prefix.")
    from seedwise.orchestrator.store.s3 import S3Store

    return S3Store(root, sweep)
