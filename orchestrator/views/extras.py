"""Tables and figures that particular trainables add to the views.

A module listed here offers `tables(results) -> list[Table]` and `charts(results) -> list[Chart]`,
and gives empty lists for results that are not its own. Tables appear in every view, so it must
import matplotlib only inside `charts`.
"""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

from seedwise.orchestrator.results import Results
from seedwise.orchestrator.views.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MODULES: tuple[str, ...] = ("seedwise.orchestrator.views.lol",)


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str  # how to read it
    figure: "Figure"


def extra_tables(results: Results) -> list[Table]:
    return [table for name in MODULES for table in import_module(name).tables(results)]


def extra_charts(results: Results) -> list[Chart]:
    return [chart for name in MODULES for chart in import_module(name).charts(results)]
