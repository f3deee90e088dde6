"""The contract of a store, and the names of what it holds. One store object serves one sweep."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

CHECKPOINTS = "checkpoints/"
LOGS = "logs/"
RUN_FOLDERS = "runs/"
Append = Callable[[bytes], None]


def log_key(run: str) -> str:
    return f"{LOGS}{run}.log"


def run_folder_key(run: str) -> str:
    return f"{RUN_FOLDERS}{run}"


class Store(ABC):
    """Holds bytes and knows nothing of their meaning. It can be pickled and sent to workers."""

    root: str  # a folder or a URI, shared by many sweeps
    sweep: str

    def address(self, key: str = "") -> str:
        """Where a user finds this key."""
        return f"{self.root}/{self.sweep}/{key}".rstrip("/")

    @abstractmethod
    def read_journal(self, position: int = 0) -> tuple[bytes, int]:
        """The whole lines from `position` on, and the position after them. Needs no lock."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Append]:
        """Claims the journal, or raises UsageError while another writer lives.

        Gives a function that appends whole lines, and returns once they are durable.
        """

    @abstractmethod
    def has_writer(self) -> bool:
        """Whether the sweep is running now."""

    @abstractmethod
    def set_aside(self, name: str) -> None:
        """Renames the sweep and all that it holds."""

    @abstractmethod
    def put(self, key: str, data: bytes) -> None:
        """Durable on return. A reader sees all of the data or none."""

    @abstractmethod
    def get(self, key: str) -> bytes | None:
        """None if there is no such key."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """A missing key is no error."""

    @abstractmethod
    def keys(self, prefix: str) -> Iterator[str]:
        """The keys below a prefix that ends in a slash."""

    @abstractmethod
    def log(self, run: str, secrets: Iterable[str] = ()) -> AbstractContextManager[Path]:
        """A local file to append a run's output to. It is in the store after the block.

        A store that copies the file before then masks the `secrets` in the copy.
        """

    @abstractmethod
    def run_folder(self, run: str) -> AbstractContextManager[Path]:
        """A run's `{checkpoint_dir}`, with what it held before. It is stored after the block."""

    @abstractmethod
    def delete_run_folder(self, run: str) -> None:
        """A run without one is no error."""

    @abstractmethod
    def sweeps(self) -> list[str]:
        """The names of all sweeps under the same root."""

    @abstractmethod
    def local_folder(self) -> Path:
        """A folder on this machine that belongs to the root, for MLflow's database."""
