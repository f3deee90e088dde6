"""A search space as a unit cube, so that hundreds of configs can be drawn and compared at once.

A config is a row with one number from 0 to 1 per dimension, or NaN where that is inactive.
"""

import math
import re
import zlib
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from seedwise.search_spaces.grammar import related
from seedwise.search_spaces.space import Choice, Parameter, Params, Point, Space

STRATA = 6  # after the centre, the first proposals come in Latin hypercubes of this size
WAVES = np.arange(1, 6)  # the cosines that describe one dimension's own effect
AMPLITUDES = 0.5 / WAVES**0.7
# How much better than a random value the middle is expected to be, in sd of the scores: that of all
# ranges together, and besides, that of a learning rate, which fails at both ends.
CENTRE, RATE_CENTRE = 0.7, 0.3
RATE = re.compile(r"(?<![a-z])(lr|learning.?rate)(.?(init|\d+))?$")


class Features(NamedTuple):
    """What the model sees of some configs, one to a row."""

    places: np.ndarray  # their distances compare configs
    effects: np.ndarray  # of each dimension alone
    common: np.ndarray  # effects, added up over dimensions of one kind
    expected: np.ndarray  # the score before anything is known; 0 on average


class Axis:
    """One dimension. Each value owns its share of the unit interval, the two ends included."""

    def __init__(self, parameter: Parameter) -> None:
        self.name, domain = parameter.name, parameter.domain
        self._range = None
        if isinstance(domain, Choice):
            numbers = all(type(option) in (int, float) for option in domain.options)
            self.size: float = len(domain.options)
            self.is_ordered = numbers and self.size > 2
            self._options = list(range(len(domain.options)))
            if numbers:
                self._options.sort(key=domain.options.__getitem__)
            self._log, self._step, self._low, self._high = False, 1.0, 0.0, self.size - 1.0
        else:
            assert domain.kind == "range"
            self._range, self.size, self.is_ordered = domain, domain.size, domain.size > 2
            self._log = domain.log and self.is_ordered
            self._step = domain.step or float(domain.whole)
            self._low, self._high = domain.low, domain.nearest(domain.high)
        start, stop = self._low - self._step / 2, self._high + self._step / 2
        if self._log:
            start, stop = math.log(max(start, self._low / 2)), math.log(stop)
        self._start, self._span = start, stop - start
        self.is_even = self.size < math.inf and not self._log  # finite, with equal gaps
        # Such as the operations of several layers, or `dropout_1` and `dropout_2`.
        is_named = isinstance(domain, Choice) and all(type(o) is str for o in domain.options)
        self.kind = repr(domain) + ("" if is_named else re.sub(r"\d+", "", self.name))

    def opening(self, number: int, seed: int) -> float:
        """Each block of STRATA values covers every stratum, and each half of it every other one.

        In the first half, dimensions of one kind have the same value. That shows their common
        effect soonest, and is how people build networks. The second half tells them apart.
        """
        block, position = divmod(number - 1, STRATA)
        shared, own = (
            np.random.default_rng([seed, zlib.crc32(key.encode()), block + 1])
            for key in (f"kind {self.kind}", self.name)
        )
        if number == 0:
            return 0.5 + shared.uniform(-1e-9, 1e-9) if self.is_ordered else shared.random()
        half = STRATA // 2
        strata = 2 * shared.permutation(half) + shared.integers(2, size=half)
        first = strata + shared.random(half)
        second = own.permutation(strata ^ 1) + own.random(half)
        return float([*first, *second][position] / STRATA)

    def snap(self, unit: np.ndarray) -> np.ndarray:
        return self._unit(self._value(unit)) if self._step else unit

    def coordinate(self, unit: float) -> float:
        value = float(self._value(np.array(unit)))
        if self._range is None:
            return self._options[int(value)]
        if not self._step:
            # Six digits are enough, and can be read and typed.
            width = min(self._high - self._low, value if self._log else math.inf)
            value = round(value, 5 - math.floor(math.log10(width)))
        return self._range.nearest(value)

    def locate(self, coordinate: float) -> float:
        value = self._options.index(int(coordinate)) if self._range is None else coordinate
        return float(self._unit(np.array(float(value))))

    def _unit(self, value: np.ndarray) -> np.ndarray:
        return ((np.log(value) if self._log else value) - self._start) / self._span

    def _value(self, unit: np.ndarray) -> np.ndarray:
        value = self._start + unit * self._span
        value = np.exp(value) if self._log else value
        if self._step:
            value = self._low + np.rint((value - self._low) / self._step) * self._step
        return np.minimum(np.maximum(value, self._low), self._high)


class Cube:
    def __init__(self, space: Space) -> None:
        self.space, searched = space, space.searched
        self.axes = [Axis(parameter) for parameter in searched]
        self._index = {axis.name: index for index, axis in enumerate(self.axes)}
        watched = {c.path for p in space.parameters for c in p.when}
        parents = {p.inside[0] for p in searched if p.inside}
        self._switches = [
            index
            for index, p in enumerate(searched)
            if p.name in parents or any(related(p.path, path) for path in watched)
        ]
        self._active = lru_cache(4096)(self._find_active)
        self._sizes = np.array([float(axis.size) for axis in self.axes])
        self._is_ordered = np.array([axis.is_ordered for axis in self.axes])
        self._ordered = np.flatnonzero(self._is_ordered)
        # One column for each option of a dimension that has no order.
        self._counts = np.where(self._is_ordered, 0, self._sizes).astype(int)
        self._option_axes = np.repeat(np.arange(len(self.axes)), self._counts)
        self._options = np.concatenate([np.arange(count) for count in self._counts])
        # Which dimension each column of `places` and of `effects` belongs to.
        self.place_axes = np.concatenate([self._ordered, self._option_axes])
        self.effect_axes = np.concatenate([np.repeat(self._ordered, len(WAVES)), self._option_axes])
        self._kinds = self._find_kinds()
        is_rate = np.array([bool(RATE.search(str(p.path[-1]).lower())) for p in searched])
        centres = CENTRE / max(len(self.axes), 2) + RATE_CENTRE * is_rate
        self._centres = centres[self._ordered]

    def config(self, row: np.ndarray) -> tuple[Point, Params]:
        def pick(parameter: Parameter) -> float:
            index = self._index[parameter.name]
            return self.axes[index].coordinate(0.5 if np.isnan(row[index]) else row[index])

        return self.space.draw(pick)

    def row(self, point: Point) -> np.ndarray:
        return np.array([a.locate(point[a.name]) if a.name in point else np.nan for a in self.axes])

    def opening(self, number: int, seed: int) -> np.ndarray:
        """The centre, then an even spread. No dimension's values depend on the others."""
        return np.array([axis.opening(number, seed) for axis in self.axes])

    def draw(self, random: np.random.Generator, anywhere: int, parents: np.ndarray) -> np.ndarray:
        """Configs from anywhere, then one near each parent: a few dimensions changed."""
        count, width = parents.shape
        rows = random.random((anywhere + count, width))
        reach = 10 ** random.uniform(-1.7, -0.3, (count, 1))
        shift = np.maximum(reach, 1 / self._sizes) * random.standard_normal(parents.shape)
        moved = np.where(self._is_ordered, np.clip(parents + shift, 0, 1), rows[anywhere:])
        changes = random.random(parents.shape) < random.uniform(0, 0.6, (count, 1))
        changes[np.arange(count), random.integers(width, size=count)] = True
        near = np.where(changes, moved, parents)
        rows[anywhere:] = np.where(np.isnan(parents), rows[anywhere:], near)
        for index, axis in enumerate(self.axes):
            rows[:, index] = axis.snap(rows[:, index])
        if self._switches:
            active = [self._active(tuple(values)) for values in rows[:, self._switches].tolist()]
            rows[~np.array(active)] = np.nan
        return rows

    def features(self, rows: np.ndarray) -> Features:
        ordered = rows[:, self._ordered]
        options = (np.floor(rows * self._counts)[:, self._option_axes] == self._options) * 0.5
        waves = np.cos(np.pi * ordered[:, :, None] * WAVES) * AMPLITUDES
        inactive = np.isnan(ordered)
        waves[inactive] = 0
        offsets = np.where(inactive, 0, ordered - 0.5)
        effects = np.hstack([waves.reshape(len(rows), -1), options])
        expected = (~inactive - 12 * offsets**2) @ self._centres
        return Features(np.hstack([offsets, options]), effects, effects @ self._kinds, expected)

    def _find_kinds(self) -> np.ndarray:
        """A matrix that adds up the like effects of dimensions of one kind."""
        kinds = [axis.kind for axis in self.axes]
        parts = np.concatenate([np.tile(WAVES, len(self._ordered)), self._options])
        columns: dict[tuple[str, int], list[int]] = {}
        for effect, (axis, part) in enumerate(zip(self.effect_axes, parts, strict=True)):
            columns.setdefault((kinds[axis], part), []).append(effect)
        shared = [effects for effects in columns.values() if len(effects) > 1]
        matrix = np.zeros((len(parts), len(shared)))
        for column, effects in enumerate(shared):
            matrix[effects, column] = 1
        return matrix

    def _find_active(self, switches: tuple[float, ...]) -> np.ndarray:
        row = np.full(len(self.axes), 0.5)
        row[self._switches] = switches
        point, _ = self.config(row)
        return np.array([axis.name in point for axis in self.axes])


def keys(rows: np.ndarray) -> list[bytes]:
    """Equal for rows that are the same config."""
    whole = np.where(np.isnan(rows), -1, np.rint(rows * 1e9)).astype(np.int32)
    return whole.view(f"V{4 * whole.shape[1]}").ravel().tolist()
