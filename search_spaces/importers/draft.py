"""A spec that was written for the user, with what they must know about it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from seedwise.search_spaces.grammar import is_group
from seedwise.search_spaces.space import KeyPath, Params

FILL_IN = "FILL IN"
_ORDER = ("name", "description", "trainable", "command", "metric", "goal", "test_metric", "steps")
_BARE = re.compile(r"(?!\.(\d|inf$|nan$))(?:[^\W\d]|[./]|--?[a-z]|\+\+?[a-z])[\w./@=+-]*", re.I)
_WORDS = ("true", "false", "null", "none", "yes", "no", "on", "off")


class ForeignError(Exception):
    """A fault at `path` in another tool's file. The caller adds the file and line."""

    def __init__(self, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.path = path


@dataclass
class Draft:
    spec: Params = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # what was changed, chosen or left out
    missing: dict[KeyPath, str] = field(default_factory=dict)  # what the user must fill in
    comments: dict[KeyPath, str] = field(default_factory=dict)
    listed: int = 0  # values in all its choices

    def note(self, path: KeyPath, text: str) -> None:
        self.notes.append(f"{'.'.join(path)}: {text}")

    def remarks(self) -> list[str]:
        missing = [f"fill in: {'.'.join(path)}: {text}" for path, text in self.missing.items()]
        return [*(f"note: {note}" for note in self.notes), *missing]

    def text(self) -> str:
        """YAML that versions 1.1 and 1.2 read alike."""
        last = ("params", "variants")
        rank = {key: i for i, key in enumerate((*_ORDER, "", *last))}
        keys = sorted(self.spec, key=lambda key: rank.get(key, rank[""]))
        return "".join(self._lines({key: self.spec[key] for key in keys}, ()))

    def _lines(self, mapping: Params, path: KeyPath) -> Iterator[str]:
        for key, value in mapping.items():
            here = (*path, key)
            comment = f"{FILL_IN}: {self.missing[here]}" if here in self.missing else None
            comment = comment or self.comments.get(here)
            ending = f"  # {' '.join(comment.split())}\n" if comment else "\n"
            start = f"{'  ' * len(path)}{_flow(key)}:"
            is_block = is_group(value) if path else key in ("params", "variants") and value
            if is_block:
                yield start + ending
                yield from self._lines(value, here)
            else:
                yield f"{start} {_flow(value)}{ending}"


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_flow(k)}: {_flow(v)}' for k, v in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, int):
        return str(value).lower()
    if not isinstance(value, str):
        return yaml.safe_dump([value], default_flow_style=True).strip()[1:-1]
    if _BARE.fullmatch(value) and value.lower() not in _WORDS:
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=math.inf).strip()
