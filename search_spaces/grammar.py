"""Reads the `params` of a spec into parameters: dimensions, groups, plain values and `when`."""

import difflib
import math
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from seedwise.errors import suggest
from seedwise.search_spaces.space import (
    Choice,
    Condition,
    Fixed,
    KeyPath,
    Parameter,
    Params,
    Range,
    canonical,
    label,
)

RANGES = ("uniform", "loguniform", "int", "logint")
KINDS = (*RANGES, "choice", "grid", "value")
MAX_DIMENSIONS = 200
# What other tools call our dimensions, without case, dashes and underscores.
_FOREIGN = {
    **dict.fromkeys(["values", "categorical", "options", "choices", "oneof"], "choice"),
    **dict.fromkeys(["float", "range", "interval", "quniform", "linear"], "uniform"),
    **dict.fromkeys(["log", "logfloat", "loguniformvalues", "qloguniform"], "loguniform"),
    **dict.fromkeys(["integer", "randint", "intuniform", "uniformint"], "int"),
    **dict.fromkeys(["lograndint", "intlog", "loginteger"], "logint"),
    "gridsearch": "grid",
}
_AS_VALUE = "To pass this mapping on as it is, wrap it: {value: ...}."


class SpaceError(Exception):
    """A fault at `path` below `params`. The spec loader adds the file and line."""

    def __init__(self, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.path = path


def is_group(node: Any) -> bool:
    return isinstance(node, dict) and bool(node) and not any(kind in node for kind in KINDS)


def merge(base: Params, over: Params) -> Params:
    """`over` laid on `base`: groups merge key by key, anything else is replaced whole."""
    merged = dict(base)
    for key, node in over.items():
        both = is_group(node) and is_group(base.get(key))
        merged[key] = merge(base[key], node) if both else node
    return merged


def parse(params: Params) -> list[Parameter]:
    """The parameters, each after those that it depends on."""
    found = [p for key, node in params.items() for p in _parse(node, (key,), key, None)]
    if sum(not isinstance(p.domain, Fixed) for p in found) > MAX_DIMENSIONS:
        raise SpaceError((), f"more than {MAX_DIMENSIONS} dimensions. Fix some to one value.")
    by_name: dict[str, Parameter] = {}
    for parameter in found:
        if by_name.setdefault(parameter.name, parameter) is not parameter:
            message = f"{parameter.name!r} is both a dotted name and a nested one. Keep one form."
            raise SpaceError(parameter.path, message)
    if not any(p.when for p in found):
        return found
    paths = {p.path for p in found}
    return _in_order([_with_paths(p, paths) for p in found])


def related(a: KeyPath, b: KeyPath) -> bool:
    """Whether one path lies within the other."""
    return a[: len(b)] == b[: len(a)]


def _parse(
    node: Any, path: KeyPath, name: str, inside: tuple[str, int] | None
) -> Iterator[Parameter]:
    if is_group(node):
        _refuse_near_miss(node, path)
        for key, child in node.items():
            yield from _parse(child, (*path, key), f"{name}.{key}", inside)
        return
    if not isinstance(node, dict) or not node:
        yield Parameter(name=name, path=path, domain=Fixed(value=node), inside=inside)
        return
    kind = next(key for key in node if key in KINDS)
    allowed = [kind, "when", *(["step"] if kind in RANGES else [])]
    for key in node:
        if key not in allowed:
            message = f"{kind!r} does not go with {key!r}. {suggest(key, allowed[1:])} {_AS_VALUE}"
            raise SpaceError((*path, key), message)
    nested: list[Parameter] = []
    domain: Fixed | Range | Choice
    if kind == "value":
        domain = Fixed(value=node[kind])
    elif kind in RANGES:
        domain = _range(kind, node[kind], node.get("step"), path)
    else:
        domain, nested = _choice(kind, node[kind], path, name)
    yield Parameter(name=name, path=path, domain=domain, when=_when(node, path), inside=inside)
    yield from nested


def _refuse_near_miss(group: Params, path: KeyPath) -> None:
    keys = [key for key in group if key not in ("step", "when", "q", "type", "distribution")]
    if {"min", "max"} <= set(keys) <= {"min", "max", "log"} or {"low", "high"} <= set(keys):
        message = "a range is written {uniform: [low, high]}, or with loguniform, int or logint."
        raise SpaceError(path, f"{message} {_AS_VALUE}")
    for key in keys:
        plain = re.sub(r"[-_ ]", "", key.lower())
        is_list = isinstance(group[key], list)
        meant = plain if plain in KINDS and is_list else None
        if len(keys) == 1 and not meant:
            cutoff = 0.65 if is_list else 0.85
            close = difflib.get_close_matches(plain, KINDS[:-1], n=1, cutoff=cutoff)
            meant = (_FOREIGN.get(plain) if is_list else None) or next(iter(close), None)
        if meant:
            message = f"{key!r} is not a dimension. Did you mean {meant!r}? {_AS_VALUE}"
            raise SpaceError((*path, key), message)
    if isinstance(group.get("when"), dict):
        message = "'when' belongs to one dimension or value, as in {value: 0.9, when: {...}}."
        raise SpaceError((*path, "when"), message)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _range(kind: str, bounds: Any, step: Any, path: KeyPath) -> Range:
    if not (isinstance(bounds, list) and len(bounds) == 2 and all(map(_is_number, bounds))):
        message = f"{kind} takes two finite numbers, as in [1, 10], but has {label(bounds)}."
        raise SpaceError(path, message)
    low, high = bounds
    whole, log = kind.endswith("int"), kind.startswith("log")
    if low > high:
        raise SpaceError(path, f"the range {bounds} is empty. Write [{high}, {low}].")
    if low == high:
        raise SpaceError(path, f"the range {bounds} is empty of choices. Write just {low}.")
    if log and low <= 0:
        message = f"{kind} needs bounds above 0, but has {low}."
        raise SpaceError(path, f"{message} Use a small positive bound, or {kind[3:]!r}.")
    if step is not None and not (_is_number(step) and 0 < step <= (high - low) * (1 + 1e-9)):
        message = f"step is {label(step)}. Use a number above 0 and at most {high - low:g}."
        raise SpaceError((*path, "step"), message)
    if whole and any(number != math.floor(number) for number in (low, high, step or 1)):
        message = f"{kind} takes whole numbers. For fractions use {kind[:-3] + 'uniform'!r}."
        raise SpaceError(path, message)
    return Range(low=low, high=high, log=log, whole=whole, step=step)


def _choice(kind: str, nodes: Any, path: KeyPath, name: str) -> tuple[Choice, list[Parameter]]:
    if not isinstance(nodes, list) or not nodes:
        message = f"{kind} takes a list that is not empty, as in [a, b], but has {label(nodes)}."
        raise SpaceError(path, message)
    options: list[Any] = []
    nested, seen = [], set()
    for index, node in enumerate(nodes):
        if canonical(node) in seen:
            raise SpaceError(path, f"{kind} lists {label(node)} twice. Remove one.")
        seen.add(canonical(node))
        parts = list(_parse(node, path, f"{name}[{index}]", (name, index)))
        if any(p.when or not isinstance(p.domain, Fixed) for p in parts):
            options.append({} if is_group(node) else None)  # its parts fill it in
            nested += parts
        else:
            options.append(_plain(node))
    return Choice(options=tuple(options), compared=kind == "grid"), nested


def _plain(node: Any) -> Any:
    if is_group(node):
        return {key: _plain(child) for key, child in node.items()}
    return node["value"] if isinstance(node, dict) and node else node


def _when(node: Params, path: KeyPath) -> tuple[Condition, ...]:
    if "when" not in node:
        return ()
    when = node["when"]
    if not isinstance(when, dict) or not when or [] in when.values():
        message = "'when' names a parameter and its value or values, as in {optimizer: [sgd]}."
        raise SpaceError((*path, "when"), message)
    return tuple(
        Condition(path=(key,), values=tuple(wanted) if isinstance(wanted, list) else (wanted,))
        for key, wanted in when.items()
    )


def _with_paths(parameter: Parameter, paths: set[KeyPath]) -> Parameter:
    """Resolves each name in `when`: in the nearest group that has it, else from the top."""

    def resolve(name: str) -> KeyPath:
        for depth in reversed(range(len(parameter.path))):
            for tail in ((name,), tuple(name.split("."))):
                if (path := (*parameter.path[:depth], *tail)) in paths:
                    return path
        return tuple(name.split("."))

    when = tuple(Condition(path=resolve(c.path[0]), values=c.values) for c in parameter.when)
    return parameter.model_copy(update={"when": when})


def _in_order(parameters: list[Parameter]) -> list[Parameter]:
    by_name = {p.name: p for p in parameters}
    by_root: dict[str, list[Parameter]] = {}
    for parameter in parameters:
        by_root.setdefault(parameter.path[0], []).append(parameter)
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(by_name, ()))
    for parameter in parameters:
        if parameter.inside:
            sorter.add(parameter.name, parameter.inside[0])
        for condition in parameter.when:
            others = by_root.get(condition.path[0], [])
            sorter.add(parameter.name, *(p.name for p in others if related(p.path, condition.path)))
    try:
        return [by_name[name] for name in sorter.static_order()]
    except CycleError as error:
        circle = error.args[1]
        message = f"'when' goes in a circle: {' -> '.join(circle)}. Remove one condition."
        raise SpaceError(by_name[circle[0]].path, message) from None


def written(parameter: Parameter) -> Params:
    """The dimension as a spec would write it. What nests in its options is left out."""
    domain = parameter.domain
    node: Params
    if isinstance(domain, Range):
        kind = ("log" if domain.log else "") + ("int" if domain.whole else "uniform")
        number = int if domain.whole else float
        node = {kind: [number(domain.low), number(domain.high)]}
        node |= {"step": number(domain.step)} if domain.step else {}
    elif isinstance(domain, Choice):
        node = {"choice": list(domain.options)}
    else:
        node = {"value": domain.value}
    when = {".".join(condition.path): list(condition.values) for condition in parameter.when}
    return node | ({"when": when} if when else {})
