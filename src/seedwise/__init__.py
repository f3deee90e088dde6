"""Hyperparameter sweeps that end with an honest answer: better, or a lucky seed?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from seedwise.orchestrator.api import (
        ask,
        check,
        load_winner,
        log,
        repeat,
        report,
        results,
        run,
        runs,
        study,
        sweeps,
        ui,
    )
    from seedwise.orchestrator.compare import compare

__all__ = [
    "ask",
    "check",
    "compare",
    "load_winner",
    "log",
    "repeat",
    "report",
    "results",
    "run",
    "runs",
    "study",
    "sweeps",
    "ui",
]


def __getattr__(name: str) -> Any:
    # On demand, so that the command starts quickly and the built-ins need only torch.
    if name in __all__:
        home = "compare" if name == "compare" else "api"
        return getattr(import_module(f"seedwise.orchestrator.{home}"), name)
    raise AttributeError(f"module 'seedwise' has no attribute {name!r}")
