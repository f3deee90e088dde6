"""Places the entries of `start`, which may name only some parameters, in a variant's space."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from seedwise.search_spaces.space import (
    MISSING,
    Choice,
    Fixed,
    KeyPath,
    Parameter,
    Params,
    Point,
    Range,
    Space,
    extremes,
    look_up,
)


def place(
    entry: Params, space: Space, otherwise: Callable[[Parameter], float] | None = None
) -> tuple[Point, Params]:
    """The config nearest to the entry. `otherwise` picks what the entry leaves open."""

    def pick(parameter: Parameter) -> float:
        wanted, domain = wanted_at(entry, parameter.path), parameter.domain
        if isinstance(domain, Range) and _is_number(wanted):
            return domain.nearest(wanted)
        if isinstance(domain, Choice):
            fits = [_fit(entry, space, parameter, i) for i in range(len(domain.options))]
            if max(fits) > min(fits):
                return fits.index(max(fits))
        return otherwise(parameter) if otherwise else extremes(parameter)[0]

    return space.draw(pick)


def misfits(entry: Params, params: Params) -> list[KeyPath]:
    """Where a config has another value than the entry. What it lacks does not count."""
    return [
        path
        for path, wanted in leaves(entry)
        if (found := found_at(params, path)) is not MISSING and not _same(wanted, found)
    ]


def leaves(values: Params, above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    for key, value in values.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*above, key))
        else:
            yield (*above, key), value


def found_at(params: Params, path: KeyPath) -> Any:
    """A dotted key of an entry may stand for a nested parameter."""
    found = look_up(params, path)
    return look_up(params, tuple(".".join(path).split("."))) if found is MISSING else found


def wanted_at(entry: Params, path: KeyPath) -> Any:
    found = look_up(entry, path)
    return entry.get(".".join(path), MISSING) if found is MISSING else found


def _fit(entry: Params, space: Space, choice: Parameter, index: int) -> float:
    """How well an option, with what is nested in it or depends on it, suits the entry."""
    option = choice.value_at(index)
    parts = [p for p in space.parameters if p.inside == (choice.name, index)]
    values = [(p.path, p.domain.value) for p in parts if isinstance(p.domain, Fixed)]
    if not parts:
        values = list(leaves(option, choice.path)) if isinstance(option, dict) else []
        values = values or [(choice.path, option)]
    named = [(wanted_at(entry, path), value) for path, value in values]
    agreed = [_same(wanted, value) for wanted, value in named if wanted is not MISSING]
    if not all(agreed):
        return -math.inf
    parts += [
        p
        for p in space.parameters
        if any(c.path == choice.path and c.accepts(option) for c in p.when)
    ]
    return 1000 * len(agreed) + sum(wanted_at(entry, p.path) is not MISSING for p in parts)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def _same(a: Any, b: Any) -> bool:
    return bool(a == b and isinstance(a, bool) == isinstance(b, bool))
