"""The interface of a form."""

from abc import ABC, abstractmethod
from typing import Any


class Form(ABC):
    """One run of a trainable, under way. It is never told where its segment ends."""

    pausable = False  # whether `state` and `load` work
    has_test = False
    has_ended = False  # known without asking for a further step

    @abstractmethod
    def step(self) -> object:
        """What the next step reported. Raises StopIteration if there is none."""

    def state(self) -> Any:
        raise NotImplementedError

    def load(self, state: Any) -> None:
        raise NotImplementedError

    def test(self) -> object:
        raise NotImplementedError

    def close(self) -> None:  # noqa: B027
        """Called once, also after an error."""
