"""The code of a trainable that is given as a Python object, as in a notebook."""

import functools
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from seedwise.orchestrator.provenance.code import Code, module_files, scan


def function_code(function: Any, folder: Path) -> tuple[str, Code]:
    """Text that changes with the function and what it refers to, and the user's files it uses."""
    modules: set[str] = set()
    home = getattr(getattr(function, "func", function), "__module__", None)
    text = "\n".join(_describe(function, home, modules, set()))
    files = [file for name in modules if name != home for file in module_files(name, [folder])]
    code = scan(files, [folder])
    code.packages |= {name.partition(".")[0] for name in modules}
    return text, code


def _describe(value: Any, home: str | None, modules: set[str], seen: set[int]) -> Iterator[str]:
    if isinstance(value, str | bytes | int | float | Path | None):
        yield repr(value)
        return
    if id(value) in seen:
        return
    seen.add(id(value))
    parts: list[Any] = []
    if isinstance(value, ModuleType):
        modules.add(value.__name__)
    elif isinstance(value, functools.partial):
        parts = [value.func, value.args, *sorted(value.keywords.items())]
    elif isinstance(value, tuple):
        parts = list(value)
    elif isinstance(value, frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names}"
        modules.update(name for name in value.co_names if name in sys.modules)
        parts = list(value.co_consts)
    elif getattr(value, "__module__", home) != home:
        modules.add(str(value.__module__))
        yield from _data(value)
    elif inspect.isfunction(value):
        used = [value.__globals__[n] for n in _names(value.__code__) if n in value.__globals__]
        enclosed = inspect.getclosurevars(value).nonlocals.values()
        parts = [value.__code__, *(value.__defaults__ or ()), *used, *enclosed]
    elif inspect.isclass(value):
        members = (m for name, m in vars(value).items() if name != "__firstlineno__")
        parts = [*value.__bases__, *(getattr(m, "__func__", m) for m in members)]
    elif inspect.ismethod(value) or type(value).__module__ == home:
        parts = [getattr(value, "__func__", type(value))]
    else:
        yield from _data(value)
    for part in parts:
        yield from _describe(part, home, modules, seen)


def _data(value: Any) -> Iterator[str]:
    """Arrays and tables count. Lists and dicts do not: runs often use them to keep notes."""
    if type(value).__module__.partition(".")[0] in ("numpy", "pandas") and hasattr(value, "shape"):
        import joblib

        yield joblib.hash(value)


def _names(code: CodeType) -> list[str]:
    inner = (n for const in code.co_consts if isinstance(const, CodeType) for n in _names(const))
    return [*code.co_names, *inner]
