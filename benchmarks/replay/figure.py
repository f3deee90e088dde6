"""Regret against compute, one panel per table."""

import math
from pathlib import Path

import numpy as np

from .saving import LADDER, RUNS, Cell, by_table

TICKS = (4, 8, 15, 30, 60, 120)


def draw(cells: list[Cell], path: Path) -> None:
    from matplotlib.figure import Figure

    tables = by_table(cells)
    rows = math.ceil(len(tables) / 3)
    figure = Figure(figsize=(12, 3.3 * rows + 0.4), layout="constrained")
    for number, (name, group) in enumerate(tables.items(), 1):
        axes = figure.add_subplot(rows, min(len(tables), 3), number, title=name)
        for peer in group[0].peers:
            regrets = np.mean([cell.peers[peer].mean(0) for cell in group], axis=0)
            axes.plot(RUNS, regrets, label=peer, linewidth=1.1)
        ours = np.mean([cell.ours.mean(0) for cell in group], axis=0)
        axes.plot(LADDER, ours, "ko-", label="seedwise", linewidth=2, markersize=4)
        axes.set(xscale="log", xlim=(TICKS[0], TICKS[-1]), xlabel="budget, in full runs")
        axes.set(ylim=(0, min(2 * ours[LADDER.index(TICKS[0])] + 0.2, 1.2)), ylabel="mean regret")
        axes.set_xticks(TICKS, map(str, TICKS))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=7)
    figure.savefig(path, dpi=90)
