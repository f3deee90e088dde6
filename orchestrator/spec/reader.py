"""Reads YAML 1.2 into JSON values, with the line of every key, within fixed limits.

PyYAML only parses. Its own loaders follow YAML 1.1 (`1e-5` is text, `no` is false), let a
duplicate key win, and expand aliases without bound.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

import yaml

from seedwise.errors import SpecError

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 50_000  # counted after aliases are expanded
MAX_TEXT = 4 * MAX_BYTES  # likewise

Place = tuple[str | int, ...]
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INT = re.compile(r"[-+]?([0-9]{1,99}|[1-9][0-9]{0,2}(_[0-9]{3}){1,9})")
_BASED = re.compile(r"0x[0-9a-fA-F]{1,99}|0o[0-7]{1,99}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_SPECIAL = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_TAGS = {"str": str, "float": float, "int": int}


@dataclass
class Node:
    """A value and where it was written."""

    value: Any  # a scalar, a list of nodes, or a dict of nodes
    where: str
    bare: bool = False  # a scalar without quotes
    # The size of the expanded value. An alias shares its anchor's children.
    count: int = field(default=1, repr=False)
    text: int = field(default=0, repr=False)
    depth: int = field(default=0, repr=False)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def children(self) -> dict[Any, "Node"]:
        if isinstance(self.value, list):
            return dict(enumerate(self.value))
        return self.value if isinstance(self.value, dict) else {}

    def walk(self, place: Place = ()) -> Iterator[tuple[Place, "Node"]]:
        yield place, self
        for key, child in self.children().items():
            yield from child.walk((*place, key))

    def nearest(self, place: Place) -> "Node":
        """The node at `place`, or else the last one on the way there."""
        node = self
        for key in place:
            if key not in node.children():
                break
            node = node.children()[key]
        return node


def read_file(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SpecError(f"{path}: {error.strerror}. Give the path of a YAML file.") from None
    if len(data) > MAX_BYTES:
        message = f"{path}: larger than {MAX_BYTES:,} bytes. Keep data in files of its own."
        raise SpecError(message)
    return read_text(data, str(path))


def read_text(text: str | bytes, name: str, *, lines: bool = True) -> Node:
    reader = _Reader(text, name, lines)
    try:
        return reader.document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        assert mark is not None
        source = text.encode() if isinstance(text, str) else text
        above, line, *_ = *[b"", *source.splitlines()][mark.line :], b"", b""
        cure = "Check the indentation and brackets, and quote text that has : { [ # or * in it."
        if b"\t" in line:
            cure = "This line has a tab: indent with spaces."
        elif "\xa0".encode() in above + line:
            cure = "This line or the one above has a no-break space: type a plain one."
        elif line.startswith(b"```"):
            cure = "Remove the ``` lines."
        elif "nesting depth" in str(error.problem):  # the parser looks ahead of our own count
            cure = f"Use at most {MAX_DEPTH} levels."
        elif error.context_mark and error.context_mark.line != mark.line:
            cure += f" The block begins on line {error.context_mark.line + 1}."
        raise SpecError(f"{reader.at(mark)}: not valid YAML: {error.problem}. {cure}") from None
    except yaml.reader.ReaderError as error:
        message = f"{name}: byte {error.position} is not text ({error.reason}). Save it as UTF-8."
        raise SpecError(message) from None


def scalar(text: str) -> Any:
    if text in (text.lower(), text.upper(), text.title()) and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INT.fullmatch(text):
        return int(text)
    if _BASED.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text):
        return float(text)
    return float(text.replace(".", "")) if _SPECIAL.fullmatch(text) else text


class _Reader:
    def __init__(self, text: str | bytes, name: str, lines: bool) -> None:
        self._events = yaml.parse(text, Loader=yaml.CSafeLoader)
        self._name, self._lines = name, lines
        self._anchors: dict[str, Node] = {}

    def at(self, mark: Any) -> str:
        return f"{self._name}:{mark.line + 1}" if self._lines else self._name

    def document(self) -> Node:
        found = Node(None, self._name)
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if found.value is not None and node.value is not None:
                    self._fail(event, "a second YAML document begins here. Remove the '---'.")
                found = found if node.value is None else node
        return found

    def _node(self, event: yaml.Event, depth: int) -> Node:
        if depth > MAX_DEPTH:
            self._fail(event, f"nested deeper than {MAX_DEPTH} levels. Flatten it.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._fail(event, f"*{event.anchor} is not defined above. Add &{event.anchor}.")
            return self._anchors[event.anchor]
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        node = Node(None, self.at(event.start_mark))
        if isinstance(event, yaml.ScalarEvent):
            node.bare, node.text = not event.style and not event.tag, len(event.value)
            node.value = self._scalar(event, node.bare)
        elif event.tag:
            self._fail(event, f"the tag {event.tag} is not supported. Remove it.")
        elif isinstance(event, yaml.SequenceStartEvent):
            node.value = [self._child(node, item, depth) for item in self._items()]
        else:
            node.value = self._mapping(node, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: yaml.ScalarEvent, bare: bool) -> Any:
        if not event.tag:
            return scalar(event.value) if bare else event.value
        try:
            return _TAGS[event.tag.removeprefix("tag:yaml.org,2002:")](event.value)
        except (KeyError, ValueError):
            self._fail(event, f"the tag {event.tag} does not work here. Remove it.")

    def _items(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _child(self, parent: Node, event: yaml.Event, depth: int) -> Node:
        child = self._node(event, depth + 1)
        parent.count += child.count
        parent.text += child.text
        parent.depth = max(parent.depth, child.depth + 1)
        if parent.count > MAX_VALUES or parent.text > MAX_TEXT or parent.depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, {MAX_TEXT:,} characters or {MAX_DEPTH} levels"
            self._fail(event, f"more than {limits}, with aliases expanded. Use fewer.")
        return child

    def _mapping(self, parent: Node, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key in self._items():
            if not isinstance(key, yaml.ScalarEvent):
                self._fail(key, "a key must be a plain name. Put text with braces in quotes.")
            parent.text += len(key.value)
            child = self._child(parent, next(self._events), depth)
            if key.value == "<<" and not key.style:
                for source in child.value if isinstance(child.value, list) else [child]:
                    if not isinstance(source.value, dict):
                        self._fail(key, "<< takes the alias of a mapping, as in <<: *defaults.")
                    merged |= {k: v for k, v in source.value.items() if k not in merged}
            elif key.value in own:
                first = own[key.value].where
                self._fail(key, f"duplicate key {key.value!r}, first at {first}. Remove one.")
            else:
                own[key.value] = replace(child, where=self.at(key.start_mark))
        return merged | own

    def _fail(self, event: yaml.Event, message: str) -> NoReturn:
        raise SpecError(f"{self.at(event.start_mark)}: {message}")
