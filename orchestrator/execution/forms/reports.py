"""Finds named numbers in what a command prints or writes."""

import ast
import csv
import json
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from seedwise.orchestrator.execution.job import MisuseError
from seedwise.orchestrator.execution.metrics import numbers
from seedwise.orchestrator.records import Metrics
from seedwise.orchestrator.spec.output import NUMBER, compiled
from seedwise.orchestrator.spec.portable import map_text

MAX_LINE = 2**20  # bytes; a longer line is only logged
POLL_SECONDS = 0.05
Parser = Callable[[str], Metrics]
_NUMBER = re.compile(NUMBER)
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_OPENING = re.compile(r"\{\s*[\"']")
_JSON = json.JSONDecoder()


class Lines:
    """One stream, as a terminal would leave it: what a progress bar wrote over is no line."""

    def __init__(self, parse: Parser) -> None:
        self._parse = parse
        self._rest = b""

    def feed(self, data: bytes) -> list[Metrics]:
        *lines, rest = (self._rest + data).split(b"\n")
        self._rest = rest[rest.rfind(b"\r", 0, -1) + 1 :][-MAX_LINE - 1 :]
        shown = (line.rstrip(b"\r").rpartition(b"\r")[2] for line in lines)
        texts = (line.decode(errors="replace") for line in shown if len(line) <= MAX_LINE)
        plain = (_TERMINAL_CODE.sub("", text) if "\x1b" in text else text for text in texts)
        return list(filter(None, map(self._parse, plain)))


def object_parser(metric: str) -> Parser:
    """Reads the JSON object in a line, or the dict that Python's `print` made."""

    def parse(line: str) -> Metrics:
        if not (opening := _OPENING.search(line)):
            return {}
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            try:
                found = _JSON.raw_decode(line, opening.start())[0]
            except ValueError:
                text = line[opening.start() : line.rfind("}") + 1]
                found = _printed(ast.parse(text, mode="eval").body)
            return _numbers(found, metric)
        return {}

    return parse


def regex_parser(regex: str | dict[str, str]) -> Parser:
    groups: list[tuple[re.Pattern[str], dict[str, int]]]
    if isinstance(regex, str):
        groups = [(compiled(regex), dict(compiled(regex).groupindex))]
    else:
        groups = [(compiled(pattern), {name: 1}) for name, pattern in regex.items()]

    def parse(line: str) -> Metrics:
        found = {}
        for pattern, names in groups:
            if match := pattern.search(line):
                for name, group in names.items():
                    # The whole number that begins there: ([\d.]+) must not read 1e-05 as 1.
                    start = match.end(group) - len((match[group] or "").lstrip())
                    if match[group] and (number := _NUMBER.match(line, start)):
                        found[name] = float(number[0])
        return found

    return parse


class MetricsFile:
    """Follows a file that is appended to, or written anew with more rows."""

    def __init__(self, path: Path, metric: str) -> None:
        self.path, self._metric = path, metric
        self._kind = path.suffix.lower()
        self._seen: list[str] = []
        self._stamp: object = None
        self._next_look = 0.0
        self.news()  # rows from before the script resumed are known already

    def news(self, *, at_once: bool = False, is_final: bool = False) -> list[Metrics]:
        began = time.monotonic()
        # A JSON document that is written over at each step could change twice between two looks.
        if not is_final and (self._kind == ".json" or (began < self._next_look and not at_once)):
            return []
        try:
            status = self.path.stat()
            if (stamp := (status.st_mtime_ns, status.st_size)) == self._stamp and not is_final:
                return []
            text = self.path.read_text("utf-8-sig", "replace")
        except FileNotFoundError:
            return []
        self._stamp = stamp
        rows = list(filter(None, self._rows(text if is_final else text[: text.rfind("\n") + 1])))
        texts = [repr(sorted(row.items())) for row in rows]  # as text, NaN equals itself
        pairs = enumerate(zip(self._seen, texts, strict=False))
        same = next((i for i, (old, new) in pairs if old != new), min(len(self._seen), len(texts)))
        if same < len(texts):
            self._seen = texts
        self._next_look = began + max(POLL_SECONDS, 20 * (time.monotonic() - began))
        return rows[same:]

    def _rows(self, text: str) -> Iterator[Metrics]:
        if self._kind == ".jsonl":
            return map(object_parser(self._metric), text.splitlines())
        try:
            if self._kind == ".json":
                rows = found if isinstance(found := json.loads(text), list) else [found]
            else:
                dialect = "excel-tab" if self._kind == ".tsv" else "excel"
                lines = text.splitlines(keepends=True)
                rows = list(csv.DictReader(lines, dialect=dialect, skipinitialspace=True))
        except (ValueError, csv.Error) as error:
            cure = "For one object on each line, end its name in .jsonl." * (self._kind == ".json")
            raise MisuseError("output", f"{self.path} cannot be read: {error}. {cure}") from None
        return (_numbers(row, self._metric) for row in rows)


def _numbers(found: object, metric: str) -> Metrics:
    """Numbers in quotes count too: Hugging Face's Trainer prints them so, and CSV has no others."""
    return numbers(map_text(found, lambda t: float(t) if _NUMBER.fullmatch(t) else t), metric)


def _printed(node: ast.expr | None) -> Any:
    match node:
        case ast.Dict(keys=keys, values=values):
            return {str(_printed(k)): _printed(v) for k, v in zip(keys, values, strict=True)}
        case ast.Constant(value=value):
            return value
        case ast.Name(id="nan" | "inf" as word):
            return float(word)
        case ast.UnaryOp(op=ast.USub()) if isinstance(value := _printed(node.operand), int | float):
            return -value
        case ast.Call(args=[only]):  # np.float64(0.9) or tensor(0.9, device='cuda:0')
            return _printed(only)
    return None
