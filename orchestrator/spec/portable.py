"""Keeps this machine's paths, and secrets, out of a sweep's identity and records.

An absolute path is stored as its last component (`…/daquar`) and a secret as `***`. The real
text stays in memory and is put back for each run. Fingerprints notice when one stand-in comes to
mean other data.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

ELSEWHERE = "…/"
_HIDDEN = "***"
_USER_INFO = re.compile(r"(?<=://)[^\s/@]*(:[^\s@]*)?(?=@)")
_SECRET_WORDS = r"(pass(word|wd)|secret|(api|access|secret)[-_]?key|signature|credentials?|sig)"
_IN_TEXT = re.compile(rf"(?i)(?<![a-z])({_SECRET_WORDS}|token)=([^&\s{{]+)")
# Plain `token` is not enough: `pad_token` is a parameter like any other.
_SECRET_NAME = re.compile(
    rf"(?i)(.*[-_.])?({_SECRET_WORDS}|(hf|hub|auth|api|access|session|wandb)[-_]token)|-*token"
)


def redact(text: str) -> str:
    """The text without the credentials of any URI or `password=` in it."""
    return _IN_TEXT.sub(rf"\1={_HIDDEN}", _USER_INFO.sub(_HIDDEN, text))


def map_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def texts(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string in a value, with the key that it stands under."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from texts(item, name if key == "value" else key)
    elif isinstance(value, list | tuple):
        for before, item in zip([None, *value], value, strict=False):
            is_flag = isinstance(before, str) and before.startswith("--")
            yield from texts(item, str(before) if is_flag else name)
    elif isinstance(value, str):
        yield name, value


class StandIns:
    def __init__(self, found: Iterable[tuple[str, str]]) -> None:
        self._portable: dict[str, str] = {}
        self._real: dict[str, str] = {}
        self.secrets: set[str] = set()
        paths: dict[str, tuple[str, ...]] = {}
        for name, text in dict.fromkeys(found):
            if _SECRET_NAME.fullmatch(name) and len(text) >= 8 and "{" not in text:
                self.secrets.add(text)
                self._add(text, _HIDDEN)
            elif redact(text) != text:
                self.secrets.update(m[1][1:] if m[1] else m[0] for m in _USER_INFO.finditer(text))
                self.secrets.update(m[0].partition("=")[2] for m in _IN_TEXT.finditer(text))
                self._add(text, redact(text))
            elif re.match(r"(/|~/)[^/\s]", text) and "{" not in text:
                paths[text] = PurePosixPath(text).parts
        by_name: dict[str, list[tuple[str, ...]]] = {}
        for parts in paths.values():
            by_name.setdefault(parts[-1], []).append(parts)
        for text, parts in paths.items():
            others = [other for other in by_name[parts[-1]] if other != parts]
            size = next(n for n in range(1, 999) if all(o[-n:] != parts[-n:] for o in others))
            self._add(text, ELSEWHERE + "/".join(parts[-size:]).lstrip("/"))

    def _add(self, text: str, stand_in: str) -> None:
        if text not in self._portable:
            while stand_in in self._real:
                stand_in += "'"
            self._portable[text], self._real[stand_in] = stand_in, text

    def portable(self, value: Any) -> Any:
        return map_text(value, lambda text: self._portable.get(text, text))

    def real(self, value: Any) -> Any:
        """As typed. `~` is left for the machine that trains to expand."""
        return map_text(value, lambda text: self._real.get(text, text))

    def local(self, value: Any) -> Any:
        return map_text(self.real(value), at_home)

    def name_of(self, path: str) -> str:
        """The portable name of a path at or below one that the spec names."""
        for stand_in, text in sorted(self._real.items(), key=lambda item: -len(item[1])):
            if PurePosixPath(path).is_relative_to(base := at_home(text)):
                return str(stand_in / PurePosixPath(path).relative_to(base))
        return ELSEWHERE + PurePosixPath(path).name if path.startswith("/") else path


def at_home(text: str) -> str:
    # Not Path.expanduser, which would also drop a trailing slash.
    return os.path.expanduser(text) if text.startswith("~/") else text  # noqa: PTH111


def scrub(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= 4:
            text = text.replace(secret, _HIDDEN)
    return redact(text)
