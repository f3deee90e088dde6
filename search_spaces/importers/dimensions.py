"""What both importers need: our dimensions from foreign bounds and lists, grids and seeds."""

import math
import re
from collections.abc import Iterator
from typing import Any

from seedwise.search_spaces.grammar import SpaceError, is_group, parse
from seedwise.search_spaces.importers.draft import Draft, ForeignError
from seedwise.search_spaces.space import Choice, KeyPath, Params, Range, canonical, label

MAX_CELLS = 2_000  # the most variants that a spec may have
MAX_LISTED = 10_000
MAX_SEEDS = 100
UNKNOWN: Params = {"choice": []}  # no spec that still holds this will load
SEED = re.compile(r"(?i)\+*(.*\.)?((random|global|rng|manual)[-_]?)?seed|(.*\.)?random[-_]state")


def constant(value: Any) -> Any:
    return {"value": value} if isinstance(value, dict) else value


def options(values: list[Any], path: KeyPath, draft: Draft) -> Any:
    draft.listed += len(values)
    if draft.listed > MAX_LISTED:
        raise ForeignError(path, f"more than {MAX_LISTED:,} values are listed in all. Use ranges.")
    distinct = list({canonical(value): constant(value) for value in values}.values())
    if not distinct:
        raise ForeignError(path, "there are no values. List at least one.")
    if len(distinct) < len(values):
        draft.note(path, "a value was listed twice, and is now listed once.")
    return {"choice": distinct} if len(distinct) > 1 else distinct[0]


def number(value: Any, path: KeyPath) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e300:
        raise ForeignError(path, f"should be a number without quotes, but is {canonical(value)}.")
    return value


def tidy(value: float) -> float:
    """Without the last digits that arithmetic leaves, as in 0.30000000000000004."""
    return value if isinstance(value, int) else float(f"{value:.12g}")


def span(
    low: float, high: float, path: KeyPath, *, whole: bool, log: bool, step: float | None = None
) -> Any:
    if low > high:
        raise ForeignError(path, f"the range from {low} to {high} is empty. Swap its ends.")
    if log and low <= 0:
        raise ForeignError(path, f"a logarithmic range cannot begin at {low}. Begin above 0.")
    if step is not None and step <= 0:
        raise ForeignError(path, f"the step is {step}. Use one above 0.")
    if whole and any(value % 1 for value in (low, high, step or 1)):
        raise ForeignError(path, "a range of integers has a fraction in it. Use whole numbers.")
    kind = int if whole else float
    if low == high or (step and step > (high - low) * (1 + 1e-9)):
        return kind(low)
    name = ("log" if log else "") + ("int" if whole else "uniform")
    stepped = {"step": kind(step)} if step and not (whole and step == 1) else {}
    return {name: [kind(low), kind(high)]} | stepped


def counted(start: float, stop: float, step: float, path: KeyPath) -> list[float]:
    """As Python's `range`, also for fractions."""
    if not step or not (count := (stop - start) / step) <= MAX_LISTED:
        raise ForeignError(path, f"there are more than {MAX_LISTED:,} values. Use a larger step.")
    return [tidy(start + index * step) for index in range(math.ceil(tidy(max(count, 0))))]


def group(params: Params, path: KeyPath, draft: Draft) -> Params:
    """A group under its key, or dotted names where a spec would read the group as a dimension."""
    try:
        if is_group(params) and parse({"": dict.fromkeys(params, 0)}):
            return {path[-1]: params}
    except SpaceError:
        pass
    draft.note(path, "its keys would be read as a dimension, so they became dotted names.")
    return {f"{path[-1]}.{key}": node for key, node in params.items()}


def take_seed(draft: Draft, flag: str | None) -> None:
    """Makes the seed parameter `seeds`. `flag` is how the command spells one, as in --name=."""
    found = [entry for entry in _leaves(draft.spec["params"], ()) if SEED.fullmatch(entry[0][-1])]
    if not found:
        cure = (
            f'"{flag.format("seed")}{{seed}}" to the command'
            if flag
            else 'seed: "{seed}" to params'
        )
        draft.note(("seeds",), f"no parameter is a seed. If the program takes one, add {cure}.")
        return
    found.sort(
        key=lambda entry: (entry[0] != ("seed",), not isinstance(entry[1][entry[0][-1]], dict))
    )
    path, holder = found[0]
    node = holder[path[-1]]
    if seeds := _seeds(node):
        draft.spec["seeds"] = seeds
        few = " A verdict needs about five: add some." * (len(seeds) < 5)
        draft.note(path, f"became `seeds`, on which each variant is confirmed.{few}")
    else:
        draft.note(path, f"was {label(node)}, and is now each run's own seed, 0 to 4 by default.")
    draft.missing.pop(("params", *path), None)
    if flag and len(path) == 1:
        del holder[path[-1]]
        draft.spec["command"].append(flag.format(path[0]) + "{seed}")
    else:
        holder[path[-1]] = "{seed}"


def _seeds(node: Any) -> list[int] | None:
    if not isinstance(node, dict) or node == UNKNOWN:
        return None
    domain = parse({"seed": node})[0].domain
    values = list(domain.options) if isinstance(domain, Choice) else []
    if isinstance(domain, Range) and domain.size <= MAX_SEEDS:
        values = [domain.nth(index) for index in range(int(domain.size))]
    return values if all(type(value) is int and 0 <= value < 2**32 for value in values) else None


def make_grid(draft: Draft) -> None:
    """Each cell is trained, as it was before."""
    nodes = [holder[path[-1]] for path, holder in _leaves(draft.spec["params"], ())]
    choices = [node for node in nodes if isinstance(node, dict) and node.get("choice")]
    cells = math.prod(len(node["choice"]) for node in choices)
    if cells > MAX_CELLS:
        draft.spec["budget"] = {"runs": MAX_CELLS}
        text = f"{cells:,} cells are too many to compare, so they are searched. Set `budget`."
        draft.note(("params",), text)
    elif choices:
        for node in choices:
            node["grid"] = node.pop("choice")
        text = f"each of the {cells} cells is compared with the first, on all seeds."
        draft.note(("params",), f"{text} To find only the best, write `choice` for `grid`.")


def name_metric(draft: Draft, metric: Any, how: str) -> None:
    draft.spec["metric"] = metric = metric if isinstance(metric, str) and metric else None
    if metric is None:
        draft.missing["metric",] = "the name under which the program prints its score"
    line = canonical({metric or "NAME": 0}).replace(":0}", ": value}")
    draft.note(("metric",), f"{how} is not read. Make the program print(json.dumps({line})).")


def name_program(draft: Draft, program: Any) -> str:
    if not program:
        draft.missing["command",] = "the program's path, from the spec's folder"
    return str(program or "YOUR_PROGRAM.py")


def set_goal(draft: Draft, goal: Any, path: KeyPath) -> None:
    meant = {"max": "maximize", "min": "minimize"}.get(str(goal or "min").lower()[:3])
    draft.spec["goal"] = meant
    if meant is None:
        draft.missing["goal",] = f"maximize or minimize; the file says {label(goal)}"
    elif goal is None:
        draft.note(path, "not stated, so it is minimize, as it was by default.")
    elif goal.lower() != meant:
        draft.note(path, f"{goal!r} is no goal, and was read as {meant}. Check it.")


def _leaves(params: Params, path: KeyPath) -> Iterator[tuple[KeyPath, Params]]:
    """Each parameter's path, and the mapping that holds it."""
    for key, node in params.items():
        yield from _leaves(node, (*path, key)) if is_group(node) else [((*path, key), params)]
