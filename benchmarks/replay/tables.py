"""A table of recorded runs, posing as a search space and a trainable."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from seedwise.errors import UsageError
from seedwise.search_spaces.space import Choice, Condition, Parameter, Params, Range, Space

MAX_LEVELS = 16  # a numeric column with more distinct values is a continuous range


@dataclass(frozen=True)
class Table:
    name: str
    digest: str  # of the content and the direction
    space: Space  # all that a policy sees
    configs: pd.DataFrame  # in the space's own values
    curves: list[np.ndarray]  # by config: seeds x steps, larger is better

    @property
    def steps(self) -> int:
        return self.curves[0].shape[1]

    @cached_property
    def regrets(self) -> np.ndarray:
        means = np.array([curves[:, -1].mean() for curves in self.curves])
        return (means.max() - means) / (means.max() - np.median(means))

    def nearest(self, params: Params) -> int:
        """Ranges are scaled to length 1, and two different options are 1 apart."""
        values = tuple(params.get(p.name) for p in self.space.parameters)
        if values in self._rows:
            return self._rows[values]
        distance = np.zeros(len(self.configs))
        for parameter, value, column in zip(
            self.space.parameters, values, self._columns, strict=True
        ):
            if value is None:
                continue
            if isinstance(parameter.domain, Range):
                distance += np.nan_to_num((column - _unit(parameter.domain, value)) ** 2, nan=1)
            else:
                distance += column != value
        return int(distance.round(12).argmin())

    @cached_property
    def _rows(self) -> dict[tuple, int]:
        plain = self.configs.astype(object).where(self.configs.notna(), None)
        rows = plain[[p.name for p in self.space.parameters]].itertuples(index=False, name=None)
        return {row: index for index, row in enumerate(rows)}

    @cached_property
    def _columns(self) -> list[np.ndarray]:
        return [
            _unit(p.domain, self.configs[p.name].to_numpy(float))
            if isinstance(p.domain, Range)
            else self.configs[p.name].to_numpy(object)
            for p in self.space.parameters
        ]


class Draws:
    """One repeat's luck: each new pair of proposal and seed draws one recorded curve."""

    def __init__(self, table: Table, repeat: int) -> None:
        self._table, self._random = table, np.random.default_rng([repeat, 1])
        self._drawn: dict[tuple, np.ndarray] = {}

    def curve(self, params: Params, seed: int) -> np.ndarray:
        key = (*sorted(params.items()), seed)
        if key not in self._drawn:
            curves = self._table.curves[self._table.nearest(params)]
            self._drawn[key] = curves[self._random.integers(len(curves))]
        return self._drawn[key]


def table_name(path: Path) -> str:
    return path.name.removesuffix(".gz").removesuffix(".csv")


def read_table(path: Path, minimize: bool = False) -> Table:
    # "None" and "NA" are ordinary options; only an empty cell is inactive.
    rows = pd.read_csv(path, keep_default_na=False, na_values=[""])
    if not {"seed", "step", "value"} <= set(rows.columns[1:]):
        raise UsageError(f"{path}: the columns must be the parameters, then seed, step and value.")
    return make_table(table_name(path), rows, minimize)


def make_table(name: str, rows: pd.DataFrame, minimize: bool = False) -> Table:
    names = list(rows.columns[: rows.columns.get_loc("seed")])
    config = rows.groupby(names, dropna=False).ngroup().rename("config")
    runs = rows["value"].set_axis([config, rows["seed"], rows["step"]]).unstack()
    if runs.isna().any(axis=None):
        raise UsageError(f"{name}: every run needs a value at every step. Leave out short runs.")
    starts = np.flatnonzero(np.diff(runs.index.get_level_values(0))) + 1
    curves = np.split(runs.to_numpy(float) * (-1 if minimize else 1), starts)
    configs = rows[names].set_axis(config)[~config.duplicated().to_numpy()].sort_index()
    content = configs.to_csv().encode() + np.concatenate(curves).tobytes() + starts.tobytes()
    space, configs = _infer_space(configs)
    return Table(name, hashlib.sha256(content).hexdigest()[:12], space, configs, curves)


def _infer_space(configs: pd.DataFrame) -> tuple[Space, pd.DataFrame]:
    """A few numeric levels become their ranks, so that every policy knows their order."""
    domains: dict[str, Range | Choice] = {}
    configs = configs.copy()
    for name in configs:
        column = configs[name]
        levels = sorted(column.dropna().unique().tolist())
        if not pd.api.types.is_any_real_numeric_dtype(column):
            domains[name] = Choice(options=tuple(levels))
        elif len(levels) <= MAX_LEVELS:
            configs[name] = column.map({level: rank for rank, level in enumerate(levels)})
            domains[name] = Range(low=0, high=len(levels) - 1, whole=True)
        else:
            low, high, middle = levels[0], levels[-1], column.median()
            log = low > 0 and abs(np.log(middle / low) / np.log(high / low) - 0.5) < abs(
                (middle - low) / (high - low) - 0.5
            )
            whole = all(level == int(level) for level in levels)
            domains[name] = Range(low=low, high=high, log=bool(log), whole=whole)
    parameters = [
        Parameter(name=name, path=(name,), domain=domain, when=_condition(configs, name))
        for name, domain in domains.items()
        if configs[name].nunique() > 1
    ]
    return Space(parameters=tuple(sorted(parameters, key=lambda p: bool(p.when)))), configs


def _condition(configs: pd.DataFrame, name: str) -> tuple[Condition, ...]:
    """The values of another column that switch this one on, if one column decides that."""
    active = configs[name].notna()
    for other in [] if active.all() else configs:
        column = configs[other]
        if column.notna().all() and column.nunique() <= MAX_LEVELS:
            on = sorted(column[active].unique().tolist())
            if column.isin(on).equals(active):
                return (Condition(path=(other,), values=tuple(on)),)
    return ()


def _unit(domain: Range, value: np.ndarray | float) -> np.ndarray:
    scale = np.log if domain.log else np.asarray
    return (scale(value) - scale(domain.low)) / (scale(domain.high) - scale(domain.low))
