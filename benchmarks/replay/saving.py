"""From regrets to savings: the budget that a peer needed over the budget that we need."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from .peers import BUDGETS, PEERS, Trace

RUNS = np.arange(1, BUDGETS[-1] + 1)  # where a peer's trace is read
# The budgets that we are given, each a search of its own. They grow by about √2.
LADDER = (2, 3, 4, 6, 8, 11, 15, 21, 30, 42, 60, 85, 120)
AT_BUDGETS = [LADDER.index(budget) for budget in BUDGETS]
NEVER = 4 * LADDER[-1]  # what we are charged for a regret that we do not reach
RESAMPLES = 400
UNFINISHED = 1.0  # the regret of a peer that has no result yet: that of the median config


@dataclass(frozen=True)
class Cell:
    """One table with one number of workers. Each row of an array is a repeat."""

    table: str
    workers: int
    ours: np.ndarray  # regrets at LADDER
    peers: dict[str, np.ndarray]  # regrets at RUNS


def summary(cells: list[Cell]) -> dict:
    peers = {peer: saving(cells, peer) for peer in cells[0].peers}
    best = best_peer(cells)
    return {
        "saving": peers[best]["saving"],
        "interval": peers[best]["interval"],
        "best_peer": best,
        "repeats": len(cells[0].ours),
        "budgets": BUDGETS,
        "peers": peers,
        "peers_missing": [peer for peer in PEERS if peer not in peers],
        "by_workers": {
            workers: _overall([cell for cell in cells if cell.workers == workers], best)
            for workers in sorted({cell.workers for cell in cells})
        },
        "tables": {name: _table_summary(group) for name, group in by_table(cells).items()},
    }


def by_table(cells: list[Cell]) -> dict[str, list[Cell]]:
    return {cell.table: [other for other in cells if other.table == cell.table] for cell in cells}


def _table_summary(cells: list[Cell]) -> dict:
    regrets = {"seedwise": [cell.ours[:, AT_BUDGETS].mean(0) for cell in cells]}
    regrets |= {p: [at_budgets(cell.peers[p]).mean(0) for cell in cells] for p in cells[0].peers}
    best = best_peer(cells)
    return {
        "best_peer": best,
        "clearly_behind": is_behind(cells, best),
        "regret": {name: np.mean(each, axis=0).tolist() for name, each in regrets.items()},
        "saving": {peer: _overall(cells, peer) for peer in cells[0].peers},
    }


def regrets_of(traces: list[Trace]) -> np.ndarray:
    rows = []
    for trace in traces:
        runs, regrets = np.transpose([(0, UNFINISHED), *trace])
        rows.append(regrets[np.searchsorted(runs, RUNS, side="right") - 1])
    return np.array(rows)


def our_budget(regrets: np.ndarray, target: float) -> float:
    """Where our curve first reaches the target, interpolated in the logarithm of the budget."""
    reached = np.flatnonzero(regrets <= target)
    if not len(reached):
        return NEVER
    if (at := reached[0]) == 0:
        return LADDER[0]
    share = (regrets[at - 1] - target) / (regrets[at - 1] - regrets[at])
    return LADDER[at - 1] * (LADDER[at] / LADDER[at - 1]) ** share


def savings(ours: np.ndarray, peer: np.ndarray) -> list[float]:
    """For each of BUDGETS, from mean regrets. A peer that stalls pays only up to the stall."""
    targets = peer[np.array(BUDGETS) - 1] + 1e-5  # traces are rounded to five decimals
    return [RUNS[np.argmax(peer <= target)] / our_budget(ours, target) for target in targets]


def _overall(cells: list[Cell], peer: str, mean: Callable = lambda rows: rows.mean(0)) -> float:
    each = [savings(mean(cell.ours), mean(cell.peers[peer])) for cell in cells]
    return float(np.exp(np.log(each).mean()))


def saving(cells: list[Cell], peer: str) -> dict[str, object]:
    """The geometric mean over budgets and cells, with a 95% bootstrap interval over repeats."""
    random = np.random.default_rng(0)

    def resampled(rows: np.ndarray) -> np.ndarray:
        return rows[random.integers(len(rows), size=len(rows))].mean(0)

    draws = [_overall(cells, peer, resampled) for _ in range(RESAMPLES)]
    return {
        "saving": _overall(cells, peer),
        "interval": np.quantile(draws, [0.025, 0.975]).tolist(),
        "repeats": min(len(cell.peers[peer]) for cell in cells),
    }


def best_peer(cells: list[Cell]) -> str:
    """The one with the best mean rank by regret, over budgets and cells."""
    names = list(cells[0].peers)
    regrets = [[at_budgets(cell.peers[name]).mean(0) for name in names] for cell in cells]
    return names[rankdata(regrets, axis=1).mean(axis=(0, 2)).argmin()]


def is_behind(cells: list[Cell], peer: str) -> bool:
    """Whether our regret, averaged over budgets and cells, is above the peer's by two errors."""
    gap = variance = 0.0
    for cell in cells:
        ours, theirs = cell.ours[:, AT_BUDGETS].mean(1), at_budgets(cell.peers[peer]).mean(1)
        gap += ours.mean() - theirs.mean()
        variance += ours.var() / len(ours) + theirs.var() / len(theirs)
    return bool(gap > 2 * np.sqrt(variance) + 1e-5)


def at_budgets(regrets: np.ndarray) -> np.ndarray:
    return regrets[:, np.array(BUDGETS) - 1]
