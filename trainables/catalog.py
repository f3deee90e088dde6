"""Finds the built-ins: each family is a folder whose `catalog.py` has a `BUILTINS` dict."""

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from seedwise.trainables.builtin import Builtin


def families() -> list[ModuleType]:
    files = sorted(Path(__file__).parent.glob("*/catalog.py"))
    return [import_module(f"{__package__}.{file.parent.name}.catalog") for file in files]


@cache
def builtins() -> dict[str, Builtin]:
    return {name: entry for family in families() for name, entry in family.BUILTINS.items()}
