"""What the orchestrator knows about a built-in trainable, without importing torch."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel

T = TypeVar("T")


class Track(Protocol):
    """Shows the progress of a loop, as `rich.progress.track` does."""

    def __call__(self, items: Sequence[T], description: str, /) -> Iterable[T]: ...


@dataclass(frozen=True, kw_only=True)
class Builtin:
    """A trainable class that ships with seedwise, and how to check and prepare its runs.

    The class is an ordinary trainable: it is built from the spec's parameters, as a dict, and a
    seed. The functions here take the validated `params` model. All of them run in the spec's
    folder, so relative paths need no care.
    """

    target: str  # "package.module:Class"
    params: type[BaseModel]  # forbids unknown names; a field typed Path is a data location
    metrics: tuple[str, ...]  # reported at each step
    test_metrics: tuple[str, ...]  # reported by test()
    steps: Callable[[Any], int]  # the length of a run when the spec names none
    inputs: Callable[[Any], list[Path]]  # the files and folders whose content decides the results
    # Reads the data, raising DataError, and fills the feature cache. It may import torch.
    prepare: Callable[[Any, Track], None]
    checkpoint_bytes: Callable[[Any], int]  # an estimate, for `seedwise check`
    # What a reader must know about results with these parameters, shown under the table.
    notes: Callable[[Any], list[str]] = lambda params: []
