"""Hyperparameter sweeps that end with an honest answer: better, or a lucky seed?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seedwise.orchestrator.api import check, results, run, ui

__all__ = ["check", "results", "run", "ui"]


def __getattr__(name: str) -> Any:
    # On demand, so that the command starts quickly and the built-ins need only torch.
    if name in __all__:
        return getattr(import_module("seedwise.orchestrator.api"), name)
    raise AttributeError(f"module 'seedwise' has no attribute {name!r}")
