"""The losses of a choice among classes. Each file here is one, named as the `loss` parameter.

A file defines `loss(logits, target, params)`, which returns one value per row.
"""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

NAMES = tuple(module.name for module in iter_modules(__path__))


def find(name: str) -> Callable[..., Any]:
    return import_module(f"{__name__}.{name}").loss
