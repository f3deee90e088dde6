"""Assembles the text of a spec: a file or a dict, the files it extends, and `--set`."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from seedwise.errors import SpecError, suggest
from seedwise.orchestrator.spec.reader import MAX_DEPTH, Node, Place, read_file, read_text
from seedwise.orchestrator.spec.schema import SpecFile
from seedwise.search_spaces.grammar import is_group

Source = str | os.PathLike[str] | Mapping[str, Any]
Overrides = Iterable[str] | Mapping[str, Any]
MAX_EXTENDS = 16
PLACEHOLDERS = ("seed", "steps", "checkpoint_dir")


@dataclass
class Document:
    root: Node
    folder: Path  # where relative paths start, and runs work
    stem: str  # the sweep's name unless it states one
    callables: dict[str, Callable[..., Any]] = field(default_factory=dict)  # by target

    def error(self, place: Place, message: str) -> SpecError:
        key = ".".join(map(str, place))
        return SpecError(f"{self.root.nearest(place).where}: {key + ': ' if key else ''}{message}")

    def has(self, place: Place) -> bool:
        node: Node | None = self.root
        for key in place:
            node = node.children().get(key) if node else None
        return node is not None

    def node_of(self, value: Any, where: str, depth: int = 0) -> Node:
        """A Python value, as if it had been written in the file."""
        if depth > MAX_DEPTH:
            raise SpecError(f"{where}: nested deeper than {MAX_DEPTH} levels. Flatten it.")
        if callable(value) and where.endswith(".trainable"):
            return Node(self._register(value), where)
        value = value.tolist() if hasattr(value, "tolist") else value  # NumPy and torch
        if isinstance(value, Mapping):
            items = value.items()
            value = {str(k): self.node_of(v, f"{where}.{k}", depth + 1) for k, v in items}
        elif isinstance(value, list | tuple | range):
            value = [self.node_of(item, where, depth + 1) for item in value]
        elif isinstance(value, os.PathLike):
            value = os.fspath(value)
        elif not isinstance(value, str | int | float | None):
            kind = type(value).__name__
            message = (
                f"{where}: a {kind} cannot be stored. Pass a name that the trainable looks up."
            )
            raise SpecError(message)
        return Node(value, where)

    def _register(self, function: Callable[..., Any]) -> str:
        name = getattr(function, "__qualname__", type(function).__name__)
        same = [key for key, known in self.callables.items() if known is function]
        taken = sum(key.split("#")[0] == f"<{name}>" for key in self.callables)
        target = same[0] if same else f"<{name}>" + (f"#{taken + 1}" if taken else "")
        self.callables[target] = function
        return target


def ready_specs() -> dict[str, Path]:
    folder = Path(str(files("seedwise.search_spaces")))
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def read_document(source: Source, overrides: Overrides = ()) -> Document:
    if isinstance(source, Mapping):
        document = Document(Node({}, "spec"), Path.cwd(), "sweep")
        document.root = _extended(document.node_of(source, "spec"), Path.cwd(), 0)
    else:
        path = _find(os.fspath(source), Path())
        # A ready spec lives in the package, but the user's data does not.
        is_ready = path in ready_specs().values() and path != Path(source).absolute()
        folder = Path.cwd() if is_ready else Path(os.path.abspath(path)).parent  # noqa: PTH100
        document = Document(_extended(read_file(path), path.parent, 0), folder, path.stem)
    if isinstance(overrides, Mapping):
        for key, value in overrides.items():
            _set(document.root, key, document.node_of(value, f"set.{key}"))
    else:
        for text in overrides:
            key, equals, value = text.partition("=")
            if not equals or not key:
                raise SpecError(f"--set {text}: write key=value, as in --set params.lr=0.01.")
            _set(document.root, key, read_text(value, f"--set {key}", lines=False))
    _refuse_slips(document)
    return document


def _find(name: str, folder: Path) -> Path:
    path = folder / Path(name).expanduser()
    if path.is_file() or path.is_fifo() or name not in ready_specs():
        if not path.exists() and not path.suffix and len(path.parts) == 1:
            message = f"{name}: no such file, nor a ready spec. {suggest(name, ready_specs())}"
            raise SpecError(message)
        return path
    return ready_specs()[name]


def _extended(root: Node, folder: Path, depth: int) -> Node:
    if not isinstance(root.value, dict):
        message = f"{root.where}: a spec is a mapping, with lines such as 'metric: accuracy'."
        raise SpecError(message)
    if (parent := root.value.pop("extends", None)) is None:
        return root
    if not isinstance(parent.value, str):
        raise SpecError(f"{parent.where}: extends: name one spec file, or a ready spec.")
    if depth >= MAX_EXTENDS:
        message = f"a circle, or a chain of over {MAX_EXTENDS} files. Remove one 'extends'."
        raise SpecError(f"{parent.where}: extends: {message}")
    try:
        path = _find(parent.value, folder)
        path.stat()
    except (OSError, SpecError):
        message = f"{parent.where}: extends: there is no {parent.value}. Give its path from here."
        raise SpecError(message) from None
    base = _extended(read_file(path), path.parent, depth + 1)
    base.value.pop("name", None)  # or two specs would write to one sweep
    whole = {key: root.value[key] for key in ("seeds", "across", "output") if key in root.value}
    merged = _laid_over(base, root)
    merged.value |= whole
    return merged


def _laid_over(base: Node, over: Node) -> Node:
    merged = dict(base.value)
    for key, node in over.value.items():
        both = key in merged and is_group(node.value) and is_group(merged[key].value)
        merged[key] = _laid_over(merged[key], node) if both else node
    return Node(merged, over.where)


def _set(root: Node, key: str, value: Node) -> None:
    params = root.value.get("params", Node({}, "")).children()
    is_spec_key = key.split(".")[0] in SpecFile.model_fields
    if not is_spec_key and (key in params or key.split(".")[0] in params):
        key = f"params.{key}"
    node = root
    while key not in node.value and "." in key:
        # A key may have dots of its own, as Hydra's do.
        heads = [k for k in node.value if key.startswith(f"{k}.")] or [key.split(".")[0]]
        head = max(heads, key=len)
        old = node.value.get(head)
        # A copy, as an alias may share the mapping.
        mapping = dict(old.value) if old and isinstance(old.value, dict) else {}
        node.value[head] = Node(mapping, old.where if old else value.where)
        node, key = node.value[head], key[len(head) + 1 :]
    node.value[key] = value


def _refuse_slips(document: Document) -> None:
    """Valid YAML that almost surely means something other than what its author thinks."""
    for place, node in document.root.walk():
        key = place[-1] if place else ""
        if node.bare and node.value == "None" and place[0] in ("params", "variants", "across"):
            raise document.error(place, "write null for Python's None, or 'None' in quotes.")
        if node.value is None and isinstance(key, str) and ":" in key:
            raise document.error(place, "put a space after the colon.")
        if node.value is None and key in PLACEHOLDERS and len(place) > 2:
            siblings = document.root.nearest(place[:-1]).value
            if len(siblings) == 1 and (len(place) > 3 or place[0] != "variants"):
                raise document.error(place[:-1], f'put the placeholder in quotes: "{{{key}}}".')
        is_param = len(place) > 1 and place[0] in ("params", "variants") and isinstance(key, str)
        if is_param and node.bare and str(node.value).lower() in ("yes", "no", "on", "off"):
            message = f"{node.value} is text in YAML 1.2. Write true or false, or put it in quotes."
            warnings.warn(str(document.error(place, message)), stacklevel=1)
