"""Reduces whatever a trainable reports to named numbers."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from seedwise.errors import suggest
from seedwise.orchestrator.execution.job import MisuseError
from seedwise.orchestrator.records import Metrics

MAX_DEPTH = 8


def numbers(reported: object, name: str) -> Metrics:
    """A bare number is the metric `name`. Nested keys are joined, and other values left out."""
    if not isinstance(reported, Mapping):
        reported = {name: reported}
    # `val/loss` and `val.loss` both name {"val": {"loss": ...}}.
    return dict(_flat(reported, "", "." if "." in name and "/" not in name else "/", 0))


def require(metrics: Metrics, key: str, name: str, reported: object) -> float:
    """The metric `name`, which the spec's `key` asks for."""
    if name in metrics:
        return metrics[name]
    if not isinstance(reported, Mapping):
        found = f"a {type(reported).__name__}" if reported is not None else "None"
        message = f"the trainable gave {found}. Return or yield a number, or {{{name!r}: number}}."
    elif name in reported:
        message = f"{name!r} is a {type(reported[name]).__name__}. Report it as one number."
    else:
        cure = suggest(name, metrics) if metrics else "It reported no number at all."
        message = f"the trainable did not report {name!r}. {cure}"
    raise MisuseError(key, message)


def _flat(
    values: Mapping[Any, object], prefix: str, separator: str, depth: int
) -> Iterator[tuple[str, float]]:
    for key, value in values.items():
        if type(value) is float:
            yield f"{prefix}{key}", value
        elif isinstance(value, Mapping):
            if depth < MAX_DEPTH:
                yield from _flat(value, f"{prefix}{key}{separator}", separator, depth + 1)
        elif not isinstance(value, str | bytes):
            # item() fails, in many ways, for anything but one element.
            with suppress(TypeError, ValueError, RuntimeError, OverflowError):
                number = value.item() if hasattr(value, "item") else value
                yield f"{prefix}{key}", float(number)  # type: ignore[arg-type]
