"""A store in a local or shared folder."""

import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from seedwise.errors import StoreError, UsageError
from seedwise.orchestrator.store.base import Append, Store, log_key, run_folder_key

JOURNAL = "journal.jsonl"
LOCK = "writer.lock"


class FolderStore(Store):
    def __init__(self, root: Path, sweep: str) -> None:
        self.root, self.sweep = str(root), sweep
        self._folder = root / sweep

    def read_journal(self, position: int = 0) -> tuple[bytes, int]:
        try:
            with (self._folder / JOURNAL).open("rb") as file:
                file.seek(position)
                data = file.read()
        except (FileNotFoundError, NotADirectoryError):
            return b"", 0
        # A last line without its end is being written, or was torn; nothing has acted on it.
        data = data[: data.rfind(b"\n") + 1]
        return data, position + len(data)

    @contextmanager
    def writing(self) -> Iterator[Append]:
        from filelock import FileLock, Timeout

        with ExitStack() as stack:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                # The system drops this lock when its process dies.
                stack.enter_context(FileLock(self._folder / LOCK, timeout=0.5))
                file = stack.enter_context((self._folder / JOURNAL).open("ab", buffering=0))
            except Timeout:
                message = f"{self._folder}: this sweep is already running. Wait for it or stop it."
                raise UsageError(message) from None
            except OSError as error:
                message = f"cannot write to {self._folder}: {error.strerror}. Choose another store."
                raise UsageError(message) from None
            file.truncate(self.read_journal()[1])
            _sync_folder(self._folder)

            def append(lines: bytes) -> None:
                with self._explained():
                    while lines:
                        lines = lines[file.write(lines) :]
                    os.fsync(file.fileno())

            yield append

    def has_writer(self) -> bool:
        try:
            with (self._folder / LOCK).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def set_aside(self, name: str) -> None:
        self._folder.rename(self._folder.with_name(name))

    def put(self, key: str, data: bytes) -> None:
        path = self._folder / key
        partial = path.with_name(f"{path.name}.{os.getpid()}.part")
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
            _sync_folder(path.parent)

    def get(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self._folder / key).read_bytes()
        return None

    def delete(self, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)

    def keys(self, prefix: str) -> Iterator[str]:
        for path in (self._folder / prefix).rglob("*"):
            if path.is_file():
                yield path.relative_to(self._folder).as_posix()

    @contextmanager
    def log(self, run: str, secrets: Iterable[str] = ()) -> Iterator[Path]:
        path = self._folder / log_key(run)
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        yield path

    @contextmanager
    def run_folder(self, run: str) -> Iterator[Path]:
        path = self._folder / run_folder_key(run)
        with self._explained():
            path.mkdir(parents=True, exist_ok=True)
        yield path

    def delete_run_folder(self, run: str) -> None:
        shutil.rmtree(self._folder / run_folder_key(run), ignore_errors=True)

    def sweeps(self) -> list[str]:
        return sorted(path.parent.name for path in Path(self.root).glob(f"*/{JOURNAL}"))

    def local_folder(self) -> Path:
        return Path(self.root)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            message = f"cannot write to {self._folder}: {error.strerror}."
            raise StoreError(f"{message} Nothing stored is lost: mend it and run again.") from None


def _sync_folder(folder: Path) -> None:
    """Makes a new name in the folder survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
