"""Finds a trainable's source files by reading them. Nothing is imported, so this is quick."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from seedwise.errors import SpecError


@dataclass
class Code:
    files: set[Path] = field(default_factory=set)  # absolute
    packages: set[str] = field(default_factory=set)  # the other top-level names that they import


def source_digest(path: Path) -> str | None:
    """None for a missing file. A checkout with other line ends has the same code."""
    try:
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]
    except OSError:
        return None


def import_path(file: Path) -> tuple[Path, str]:
    """The folder that a file is imported from, and its module's name."""
    root = file.parent
    while (root / "__init__.py").exists() and root.name.isidentifier():
        root = root.parent
    return root, ".".join(file.relative_to(root).with_suffix("").parts)


def module_files(name: str, roots: Iterable[Path]) -> list[Path]:
    """The files that importing a module from one of these folders would run."""
    for root in roots:
        found, place = [], root
        for part in name.split("."):
            place /= part
            if (place / "__init__.py").is_file():
                found.append(place / "__init__.py")
            elif (file := place.with_name(f"{part}.py")).is_file():
                return [*found, file]
            elif not place.is_dir():
                break
        if found:
            return found
    return []


def installed_root(name: str) -> Path | None:
    """The folder on Python's path that holds a top-level module."""
    spec = next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations))).parent
    return Path(spec.origin).parent if spec and spec.origin else None


def parse(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), str(file))
    except (SyntaxError, ValueError) as error:
        line, message = getattr(error, "lineno", 1), getattr(error, "msg", error)
        raise SpecError(f"{file}:{line}: not valid Python: {message}. Correct it.") from None


def scan(start: Iterable[Path], roots: list[Path]) -> Code:
    """The files, and all that they import from `roots` or from the user's own installed code."""
    code, queue = Code(), list(start)
    while queue:
        if (file := queue.pop()) in code.files:
            continue
        code.files.add(file)
        try:
            imports = list(_imports(parse(file)))
        except SpecError:
            continue  # a module that may never be imported; if it is, Python will say
        for level, name in imports:
            if level:
                queue += module_files(name, file.parents[level - 1 : level])
            elif found := module_files(name, [*roots, *_editable(name.partition(".")[0])]):
                queue += found
            else:
                code.packages.add(name.partition(".")[0])
    return code


@cache
def _editable(name: str) -> list[Path]:
    """The root of a package that is installed from a working copy, or found on PYTHONPATH."""
    if name in sys.stdlib_module_names or name == "seedwise":
        return []
    root = installed_root(name)
    is_library = root is None or any(part.endswith("-packages") for part in root.parts)
    return (
        [] if root is None or is_library or root == Path(sysconfig.get_path("stdlib")) else [root]
    )


def _imports(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = f"{node.module}." if node.module else ""
            yield from ((node.level, module + alias.name) for alias in node.names)
