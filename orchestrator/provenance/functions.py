"""The code of a trainable that is given as a Python object, as in a notebook."""

import dis
import functools
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from seedwise.orchestrator.provenance.code import Code, module_files, scan

_CHANGING_METHODS = {"append", "extend", "insert", "add", "update", "setdefault", "pop", "clear"}
_ARRAY_PACKAGES = ("numpy", "pandas", "scipy", "torch")


def function_code(function: Any, folder: Path) -> tuple[str, Code]:
    """Text that changes with the function and what it refers to, and the user's files it uses."""
    home = getattr(getattr(function, "func", function), "__module__", None)
    first = _Reading(home, set())
    text = "\n".join(first.describe(function))
    modules = first.modules
    if first.written:
        text = "\n".join(_Reading(home, first.written).describe(function))
    files = [file for name in modules if name != home for file in module_files(name, [folder])]
    code = scan(files, [folder])
    code.packages |= {name.partition(".")[0] for name in modules}
    return text, code


class _Reading:
    """Variables that the code itself writes to, such as a list of notes, are no input of it."""

    def __init__(self, home: str | None, ignored: set[str]) -> None:
        self._home, self._ignored = home, ignored
        self._seen: dict[int, Any] = {}  # holds each value, so that its id is not given out again
        self.modules: set[str] = set()
        self.written: set[str] = set()

    def describe(self, value: Any) -> Iterator[str]:
        if isinstance(value, str | bytes | int | float | range | Path | None):
            yield repr(value)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            for part in self._parts(value):
                yield from self.describe(part)

    def _parts(self, value: Any) -> list[Any]:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return []
        if isinstance(value, tuple | list):
            return [len(value), *value]
        if isinstance(value, dict):
            return list(value.items())
        if isinstance(value, set | frozenset):
            return sorted("".join(self.describe(item)) for item in value)
        if isinstance(value, functools.partial):
            return [value.func, value.args, *sorted(value.keywords.items())]
        if isinstance(value, property | functools.cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        if isinstance(value, CodeType):
            steps = dis.get_instructions(value)
            self.modules.update(step.argval for step in steps if step.opname == "IMPORT_NAME")
            self.written.update(_written(value))
            return [value.co_code, value.co_names, *value.co_consts]
        return self._object_parts(value)

    def _object_parts(self, value: Any) -> list[Any]:
        package = type(value).__module__.partition(".")[0]
        if package in _ARRAY_PACKAGES and hasattr(value, "shape"):
            import joblib

            is_tensor = package == "torch"  # whose pickle holds its address
            return [joblib.hash(value.detach().cpu().double().numpy() if is_tensor else value)]
        if isinstance(value, SimpleNamespace) or package == "argparse":
            return self._named(vars(value))
        if getattr(value, "__module__", self._home) != self._home:
            self.modules.add(str(value.__module__))
            return []
        if inspect.isclass(value):
            members = (m for name, m in vars(value).items() if not _is_bookkeeping(name))
            return [*value.__bases__, *(getattr(m, "__func__", m) for m in members)]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        wrapped = [value.__wrapped__] if hasattr(value, "__wrapped__") else []
        if inspect.isfunction(value):
            return self._function_parts(value) + wrapped
        if type(value).__module__ == self._home:
            return [type(value), *self._named(getattr(value, "__dict__", {}))]
        return wrapped

    def _function_parts(self, function: FunctionType) -> list[Any]:
        known = function.__globals__
        used = {name: known[name] for name in _names(function.__code__) if name in known}
        used |= inspect.getclosurevars(function).nonlocals
        defaults = [function.__defaults__, function.__kwdefaults__]
        return [function.__code__, *defaults, *self._named(used)]

    def _named(self, values: dict[str, Any]) -> list[Any]:
        return [value for name, value in values.items() if name not in self._ignored]


def _is_bookkeeping(name: str) -> bool:
    """Python or pickle adds these to a class, and they say nothing of what it does."""
    return name in ("__firstlineno__", "__slotnames__", "__annotations__", "__doc__")


def _written(code: CodeType) -> Iterator[str]:
    """The names in `notes.append(x)`, `self.counts[k] += 1` or `global n; n += 1`."""
    if code.co_name in ("__init__", "__post_init__"):
        return
    by_start: dict[object, list[dis.Instruction]] = {}
    for instruction in dis.get_instructions(code):
        place = instruction.positions
        by_start.setdefault(place and (place.lineno, place.col_offset), []).append(instruction)
    for together in by_start.values():
        named = [i for i in together if i.opname.endswith(("GLOBAL", "DEREF", "ATTR", "METHOD"))]
        changes = any(i.opname == "STORE_SUBSCR" for i in together) or any(
            i.opname.startswith("STORE") or i.argval in _CHANGING_METHODS for i in named
        )
        yield from (instruction.argval for instruction in named if changes)


def _names(code: CodeType) -> list[str]:
    inner = (n for const in code.co_consts if isinstance(const, CodeType) for n in _names(const))
    return [*code.co_names, *inner]
