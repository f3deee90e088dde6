"""Splits parameters at each `grid` into cells, and settles the conditions that a cell decides."""

import math
from collections.abc import Iterator, Sequence

from seedwise.errors import suggest
from seedwise.search_spaces.grammar import SpaceError, related
from seedwise.search_spaces.space import (
    MISSING,
    Choice,
    Condition,
    Fixed,
    KeyPath,
    Parameter,
    Params,
    Range,
    Space,
    label,
    look_up,
    placed,
)


def cells(parameters: Sequence[Parameter]) -> Iterator[tuple[str, Space]]:
    """Each cell's suffix for the variant's name, such as `[lr=0.001]`, and its space."""
    for labels, space in _cells(parameters, {}):
        yield f"[{','.join(labels)}]" if labels else "", space


def fewest_cells(parameters: Sequence[Parameter]) -> int:
    """A lower bound on the number of cells, from the grids that depend on nothing."""
    domains = (p.domain for p in parameters if not p.when and not p.inside)
    return math.prod(len(d.options) for d in domains if isinstance(d, Choice) and d.compared)


def _cells(
    parameters: Sequence[Parameter], taken: dict[str, int]
) -> Iterator[tuple[list[str], Space]]:
    kept: dict[str, Parameter] = {}
    labels: list[str] = []
    known: Params = {}
    undecided: list[KeyPath] = []  # the paths whose value the search decides
    for parameter in parameters:
        inside = parameter.inside
        if inside and (inside[0] not in kept or taken.get(inside[0], inside[1]) != inside[1]):
            continue
        if inside and inside[0] in taken:
            inside = None
        when = tuple(c for c in parameter.when if any(related(c.path, p) for p in undecided))
        if not all(c.holds(known) for c in parameter.when if c not in when):
            continue
        domain = parameter.domain
        if isinstance(domain, Choice) and domain.compared:
            if when or inside:
                message = "a grid cannot depend on a searched parameter. Make both `grid` or "
                raise SpaceError(parameter.path, message + "both `choice`.")
            if parameter.name not in taken:
                for index in range(len(domain.options)):
                    yield from _cells(parameters, taken | {parameter.name: index})
                return
            index = taken[parameter.name]
            is_nest = any(p.inside == (parameter.name, index) for p in parameters)
            shown = f"#{index + 1}" if is_nest else label(domain.options[index])
            labels.append(f"{'.'.join(parameter.path)}={shown}")
            domain = Fixed(value=domain.options[index])
        if isinstance(domain, Fixed) and not when and not inside:
            known = placed(known, parameter.path, domain.value)
        else:
            undecided.append(parameter.path)
        if (domain, when, inside) != (parameter.domain, parameter.when, parameter.inside):
            parameter = parameter.model_copy(
                update={"domain": domain, "when": when, "inside": inside}
            )
        kept[parameter.name] = parameter
    yield labels, Space(parameters=tuple(kept.values()))


def refuse_dead_conditions(parameters: Sequence[Parameter], everywhere: list[Parameter]) -> None:
    """A `when` that no variant or setting can ever meet is a typing mistake."""
    for parameter in parameters:
        for condition in parameter.when:
            name, at = ".".join(condition.path), (*parameter.path, "when")
            targets = [p for p in everywhere if related(p.path, condition.path)]
            if not targets:
                known = dict.fromkeys(".".join(p.path) for p in everywhere)
                raise SpaceError(at, f"there is no parameter {name!r}. {suggest(name, known)}")
            for value in condition.values:
                single = Condition(path=condition.path, values=(value,))
                if not any(_can_meet(target, single) for target in targets):
                    message = f"{name!r} is never {label(value)}. Use a value that it can take."
                    raise SpaceError(at, message)


def _can_meet(target: Parameter, condition: Condition) -> bool:
    domain, (wanted,) = target.domain, condition.values
    if isinstance(domain, Range):
        finite = domain.size < float("inf")
        return finite and isinstance(wanted, int | float) and domain.nearest(wanted) == wanted
    options = domain.options if isinstance(domain, Choice) else (domain.value,)
    found = (look_up(placed({}, target.path, option), condition.path) for option in options)
    return any(value is not MISSING and condition.accepts(value) for value in found)
