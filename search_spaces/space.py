"""A search space: which parameters exist, when, and which values they can take.

Nothing here knows YAML or Optuna. `grammar` builds spaces; a planner draws from them.
"""

import copy
import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Params = dict[str, Any]
KeyPath = tuple[str, ...]
# One number per searched parameter that is active: its value, or the index of its option.
Point = dict[str, float]
MISSING = object()


class Frozen(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants"
    )


class Fixed(Frozen):
    kind: Literal["fixed"] = "fixed"
    value: Any


class Range(Frozen):
    """Numbers from `low` to `high`, both included."""

    kind: Literal["range"] = "range"
    low: float
    high: float
    log: bool = False
    whole: bool = False
    step: float | None = None

    @property
    def size(self) -> float:
        if self.step is None and not self.whole:
            return math.inf
        return int((_exact(self.high) - _exact(self.low)) / _exact(self.step or 1)) + 1

    def nth(self, index: int) -> float:
        # Decimal arithmetic gives the 0.3 that a user expects, not 0.30000000000000004.
        value = _exact(self.low) + index * _exact(self.step or 1)
        return int(value) if self.whole else float(value)

    def nearest(self, value: float) -> float:
        if self.size == math.inf:
            return min(max(float(value), self.low), self.high)
        index = round((value - self.low) / (self.step or 1))
        return self.nth(min(max(index, 0), int(self.size) - 1))


class Choice(Frozen):
    kind: Literal["choice"] = "choice"
    options: tuple[Any, ...]
    compared: bool = False  # a `grid`: each option becomes a variant


class Condition(Frozen):
    path: KeyPath
    values: tuple[Any, ...]

    def holds(self, params: Params) -> bool:
        return self.accepts(look_up(params, self.path))

    def accepts(self, found: Any) -> bool:
        # Unlike Python, a spec tells true from 1.
        return any(
            found == value and isinstance(found, bool) == isinstance(value, bool)
            for value in self.values
        )


class Parameter(Frozen):
    name: str  # unique in its space
    path: KeyPath  # where the value goes in the trainable's params
    domain: Annotated[Fixed | Range | Choice, Field(discriminator="kind")]
    when: tuple[Condition, ...] = ()
    inside: tuple[str, int] | None = None  # the choice, and its option, that this one nests in

    def is_active(self, point: Point, params: Params) -> bool:
        if self.inside and point.get(self.inside[0]) != self.inside[1]:
            return False
        return all(condition.holds(params) for condition in self.when)

    def value_at(self, coordinate: float) -> Any:
        if isinstance(self.domain, Choice):
            return self.domain.options[int(coordinate)]
        return coordinate


class Space(Frozen):
    """Parameters in an order in which each comes after those it depends on."""

    parameters: tuple[Parameter, ...]

    @property
    def searched(self) -> list[Parameter]:
        return [p for p in self.parameters if not isinstance(p.domain, Fixed)]

    def draw(self, pick: Callable[[Parameter], float]) -> tuple[Point, Params]:
        """The config made by asking `pick` for the coordinate of each active dimension."""
        return next(self._walk(lambda parameter: [pick(parameter)]))

    def example(self) -> Params:
        return self.draw(lambda parameter: extremes(parameter)[0])[1]

    def is_finite(self) -> bool:
        return all(p.domain.size < math.inf for p in self.searched if isinstance(p.domain, Range))

    def configs(self) -> Iterator[tuple[Point, Params]]:
        """Every config of a finite space, lazily."""

        def coordinates(parameter: Parameter) -> Iterable[float]:
            if isinstance(parameter.domain, Range):
                return map(parameter.domain.nth, range(int(parameter.domain.size)))
            return extremes(parameter)

        return self._walk(coordinates)

    def locate(self, params: Params) -> Point | None:
        """Where a config lies in this space, or None if it lies outside."""
        nesting = {p.inside for p in self.parameters}

        def coordinates(parameter: Parameter) -> list[float]:
            found, domain = look_up(params, parameter.path), parameter.domain
            if isinstance(domain, Choice):
                return [
                    index
                    for index, option in enumerate(domain.options)
                    if option == found or (parameter.name, index) in nesting
                ]
            assert isinstance(domain, Range)
            is_number = isinstance(found, int | float) and math.isfinite(found)
            return [domain.nearest(found)] if is_number else []

        wanted = canonical(params)
        matches = (point for point, made in self._walk(coordinates) if canonical(made) == wanted)
        return next(matches, None)

    def _walk(
        self,
        coordinates: Callable[[Parameter], Iterable[float]],
        start: int = 0,
        point: Point | None = None,
        params: Params | None = None,
    ) -> Iterator[tuple[Point, Params]]:
        point, params = point or {}, params or {}
        for index in range(start, len(self.parameters)):
            parameter = self.parameters[index]
            if not parameter.is_active(point, params):
                continue
            if isinstance(parameter.domain, Fixed):
                params = placed(params, parameter.path, parameter.domain.value)
                continue
            for coordinate in coordinates(parameter):
                chosen = placed(params, parameter.path, parameter.value_at(coordinate))
                further = point | {parameter.name: coordinate}
                yield from self._walk(coordinates, index + 1, further, chosen)
            return
        yield point, copy.deepcopy(params)


def extremes(parameter: Parameter) -> Sequence[float]:
    """The coordinates that bound a dimension: both ends of a range, or every option."""
    if isinstance(parameter.domain, Range):
        return [parameter.domain.nearest(e) for e in (parameter.domain.low, parameter.domain.high)]
    assert isinstance(parameter.domain, Choice)
    return range(len(parameter.domain.options))


def canonical(value: Any) -> str:
    """Text that is equal exactly when values are: 1, 1.0 and true all differ."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def label(value: Any) -> str:
    """A value as it appears in a name or a table."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def flatten(values: Params, separator: str = ".") -> Params:
    flat: Params = {}
    for key, value in values.items():
        if isinstance(value, dict) and value:
            flat |= {f"{key}{separator}{k}": v for k, v in flatten(value, separator).items()}
        else:
            flat[key] = value
    return flat


def look_up(params: Params, path: KeyPath) -> Any:
    found: Any = params
    for key in path:
        if not isinstance(found, dict) or key not in found:
            return MISSING
        found = found[key]
    return found


def placed(params: Params, path: KeyPath, value: Any) -> Params:
    """A copy of `params` with `value` at `path`."""
    key, *rest = path
    return params | {key: placed(params.get(key) or {}, tuple(rest), value) if rest else value}


def _exact(number: float) -> Decimal:
    return Decimal(repr(number))
