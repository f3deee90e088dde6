"""What the functions in a Hydra override mean: `choice`, `range`, `interval`, casts and tags."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from seedwise.search_spaces.importers import dimensions
from seedwise.search_spaces.importers.draft import Draft
from seedwise.search_spaces.importers.overrides import Call, read_override
from seedwise.search_spaces.space import KeyPath


@dataclass(frozen=True)
class _Sweep:
    kind: str  # choice, range (start, stop, step) or interval (start, end)
    values: list[Any]
    log: bool = False


def dimension(text: str, path: KeyPath, draft: Draft, *, is_grid: bool) -> Any:
    """Raises ValueError for an expression that cannot be carried over."""
    try:
        sweep = _evaluate(read_override(text))
    except (TypeError, OverflowError, RecursionError):
        raise ValueError("a function has arguments that it does not take") from None
    if not isinstance(sweep, _Sweep):
        return dimensions.constant(sweep)
    if sweep.log and sweep.kind != "interval":
        draft.note(path, f"the tag log is left out: it has no effect on a {sweep.kind}.")
    if sweep.kind == "choice":
        return dimensions.options(sweep.values, path, draft)
    whole = all(isinstance(value, int) for value in sweep.values)
    low, high, *step = sweep.values
    if sweep.kind == "interval":
        if is_grid:
            raise ValueError("a grid cannot take an interval")
        return dimensions.span(low, high, path, whole=whole, log=sweep.log)
    if is_grid or step[0] < 0:
        return dimensions.options(_listed(sweep), path, draft)
    # Unlike Python and Hydra itself, the Optuna sweeper includes the end.
    return dimensions.span(low, high, path, whole=whole, log=False, step=step[0])


def _evaluate(node: Any) -> Any:
    if not isinstance(node, Call):
        return node
    if node.name not in _FUNCTIONS:
        raise ValueError(f"{node.name}() cannot be carried over")
    keywords = {name: _evaluate(value) for name, value in node.keywords.items()}
    return _FUNCTIONS[node.name](*map(_evaluate, node.arguments), **keywords)


def _choice(*values: Any) -> _Sweep:
    if len(values) == 1 and isinstance(values[0], _Sweep):
        return values[0]
    if any(isinstance(value, _Sweep) for value in values):
        raise TypeError
    return _Sweep("choice", list(values))


def _range(start: Any = None, stop: Any = None, step: Any = 1) -> _Sweep:
    start, stop = (0, start) if stop is None else (start or 0, stop)
    return _Sweep("range", _numbers(start, stop, step))


def _interval(start: Any, end: Any) -> _Sweep:
    return _Sweep("interval", list(map(float, _numbers(start, end))))


def _numbers(*values: Any) -> list[Any]:
    for value in values:
        if type(value) not in (int, float) or not abs(value) < 1e300:
            raise ValueError(f"{value} is not a number")
    return list(values)


def _tag(*arguments: Any, sweep: Any = None) -> _Sweep:
    *tags, sweep = (*arguments, sweep) if sweep else arguments
    return (
        replace(sweep, log=sweep.log or "log" in tags)
        if isinstance(sweep, _Sweep)
        else _choice(*tags, sweep)
    )


def _cast(kind: Callable[[Any], Any]) -> Callable[..., Any]:
    def cast(*values: Any, value: Any = None) -> Any:
        value = _choice(*values) if len(values) > 1 else values[0] if values else value
        if isinstance(value, _Sweep):
            cast_values = cast(value.values)
            return replace(
                value, values=cast_values if value.kind == "choice" else _numbers(*cast_values)
            )
        if isinstance(value, dict):
            return {key: cast(item) for key, item in value.items()}
        return [cast(item) for item in value] if isinstance(value, list) else kind(value)

    return cast


def _ordered(*values: Any, sweep: Any = None, reverse: bool = False, **others: Any) -> Any:
    """The order of a sweep's values means nothing to a search, but a list's is its value."""
    if others or (len(values) == 1 and isinstance(values[0], list)):
        raise ValueError("a list that is sorted or shuffled must be written out")
    return sweep or _choice(*values)


def _shuffle(*values: Any, **keywords: Any) -> _Sweep:
    return _Sweep("choice", _listed(_ordered(*values, **keywords)))


def _listed(sweep: _Sweep) -> list[Any]:
    if sweep.kind == "choice":
        return sweep.values
    start, stop, step = sweep.values
    return dimensions.counted(start + 0 * stop, stop, step, ("hydra", "sweeper", "params"))


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _truth(value: Any) -> bool:
    return value.lower() == "true" if isinstance(value, str) else bool(value)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "choice": _choice,
    "range": _range,
    "interval": _interval,
    "tag": _tag,
    "sort": _ordered,
    "shuffle": _shuffle,
    "int": _cast(int),
    "float": _cast(float),
    "str": _cast(_text),
    "bool": _cast(_truth),
}
