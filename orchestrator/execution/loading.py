"""Imports a trainable by its name, as a script in the spec's folder would."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from seedwise.errors import UsageError
from seedwise.orchestrator.execution.job import Job, MisuseError
from seedwise.orchestrator.execution.seeding import seed_everything
from seedwise.orchestrator.provenance.code import import_path, source_digest
from seedwise.orchestrator.spec.portable import at_home

_loaded: dict[str, Any] = {}


def load_target(job: Job) -> Any:
    target = at_home(job.trainable.target or "")
    if target not in _loaded:
        refuse_changed_code(job)
        seed_everything(0)  # so that what a module draws as it loads is the same in every worker
        _loaded[target] = import_target(target)
    return _loaded[target]


def refuse_changed_code(job: Job) -> None:
    for file, digest in job.code.items():
        if source_digest(Path(file)) != digest:
            raise UsageError(
                f"{file} changed while the sweep ran, and old results must not mix with new ones. "
                "Run again to choose what to do."
            )


def import_target(target: str) -> Any:
    where, _, name = target.rpartition(":")
    # Python takes a cached module for fresh if its source has the same size and second.
    sys.dont_write_bytecode = True
    sys.argv = [where]  # for scripts that parse their arguments as they load
    if where.endswith(".py"):
        module = _import_file(Path(where).absolute())
    else:
        if not where.startswith("seedwise."):
            _put_first(Path.cwd())
        module = importlib.import_module(where)
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        message = f"{where} has no {name!r}. Name a function or a class in it."
        raise MisuseError("trainable", message) from None


@contextmanager
def forgetting(files: set[Path]) -> Iterator[None]:
    """For a process that outlives its sweep: the next may have other code by the same names."""
    saved = sys.path[:], sys.argv, sys.dont_write_bytecode
    before = dict(sys.modules)
    for name in _modules_of(files):
        del sys.modules[name]
    try:
        yield
    finally:
        for name in _modules_of(files):
            del sys.modules[name]
        sys.modules.update(before)
        sys.path[:], sys.argv, sys.dont_write_bytecode = saved
        _loaded.clear()


def _modules_of(files: set[Path]) -> list[str]:
    paths = set(map(str, files))
    return [
        name
        for name, module in list(sys.modules.items())
        if getattr(module, "__dict__", {}).get("__file__") in paths and name != "__main__"
    ]


def _import_file(path: Path) -> ModuleType:
    root, name = import_path(path)
    for folder in (Path.cwd(), root, path.parent):
        _put_first(folder)
    if "." in name:
        return importlib.import_module(name)
    if known := sys.modules.get(name):
        if getattr(known, "__file__", None) == str(path):
            return known
        name = f"seedwise_user_{name}"  # such as code.py, which must not replace Python's own
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _put_first(folder: Path) -> None:
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
    importlib.invalidate_caches()
