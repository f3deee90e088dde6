"""Reads the value of one Hydra override, such as `tag(log, interval(1e-5, 1e-2))`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_CALL = re.compile(r"\s*([A-Za-z_]\w*)\(")
_KEYWORD = re.compile(r"\s*([A-Za-z_]\w*)\s*=")
_KEY = re.compile(r"\s*([^\s:,{}][^:,{}]*?)\s*:")
_QUOTED = re.compile(r"""\s*(['"])((?:\\.|(?!\1)[^\\])*)\1""", re.DOTALL)
_UNQUOTED = re.compile(r"(?:\\.|\$\{[^}]*\}|[^,()\[\]{}='\"])+")
_DIGITS = r"\d(?:_?\d)*"
_WHOLE = r"(?:0|[1-9](?:_?\d)*)"
_INT = re.compile(rf"[-+]?{_WHOLE}")
_FLOAT = re.compile(rf"(?i)[-+]?((({_WHOLE})?\.{_DIGITS}|{_WHOLE}\.?)(e[-+]?{_DIGITS})?|inf|nan)")
_WORDS = {"null": None, "true": True, "false": False}


@dataclass(frozen=True)
class Call:
    name: str
    arguments: list[Any]
    keywords: dict[str, Any]


def read_override(text: str) -> Any:
    """A plain value or a `Call`; `a,b` is a call of `choice`. Raises ValueError."""
    reader = _Reader(text + ")")
    try:
        items = reader.items(")", reader.value) if text.strip() else [""]
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    if text.strip() and reader.position <= len(text):
        raise ValueError("a bracket closes that never opened")
    return items[0] if len(items) == 1 else Call("choice", items, {})


class _Reader:
    def __init__(self, text: str) -> None:
        self._text, self.position = text, 0

    def value(self) -> Any:
        if call := self._take(_CALL):
            pairs = self.items(")", self._argument)
            keywords = {name: value for name, value in pairs if name}
            return Call(call[1], [value for name, value in pairs if not name], keywords)
        if self._skip("["):
            return self.items("]", self.value)
        if self._skip("{"):
            return dict(self.items("}", self._pair))
        if quoted := self._take(_QUOTED):
            # Backslashes escape only where they lead up to a quote.
            return re.sub(rf"\\+(?={quoted[1]}|\Z)", lambda m: m[0][: len(m[0]) // 2], quoted[2])
        if (found := self._take(_UNQUOTED)) and (word := found[0].strip()):
            if _INT.fullmatch(word):
                return int(word)
            if _FLOAT.fullmatch(word):
                return float(word)
            return _WORDS.get(word.lower(), re.sub(r"\\([\\()\[\]{}:=, \t])", r"\1", word))
        raise self._fault("a value")

    def items(self, closing: str, item: Callable[[], Any]) -> list[Any]:
        found: list[Any] = []
        while not self._skip(closing):
            if found and not self._skip(","):
                raise self._fault("a comma or a closing bracket")
            found.append(item())
        return found

    def _argument(self) -> tuple[str | None, Any]:
        keyword = self._take(_KEYWORD)
        return keyword[1] if keyword else None, self.value()

    def _pair(self) -> tuple[str, Any]:
        if not (key := self._take(_KEY)):
            raise self._fault("a key")
        return key[1], self.value()

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self.position):
            self.position = found.end()
        return found

    def _skip(self, character: str) -> bool:
        return bool(self._take(re.compile(rf"\s*{re.escape(character)}")))

    def _fault(self, wanted: str) -> ValueError:
        return ValueError(f"{wanted} is missing at character {self.position + 1}")
