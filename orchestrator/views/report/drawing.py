"""The look that all figures share, and their export."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from seedwise.orchestrator.views.palette import GREY
from seedwise.orchestrator.views.wording import printable

WIDTH = 9.6  # inches
MANY_POINTS = 400  # more than this are embedded as an image, to keep files small
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceef2",
    "legend.frameon": False,
    "savefig.dpi": 130,
    "svg.fonttype": "none",
    "svg.hashsalt": "seedwise",
    "pdf.fonttype": 42,
}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are drawn and saved inside this. The user's own settings do not reach them."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a browser has other fonts
        yield


def saved(figure: Figure, kind: str) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=kind, metadata={"Date" if kind == "svg" else "CreationDate": None})
    return data.getvalue()


def plain(text: str, limit: int = 44) -> str:
    """A user's text, shortened, that matplotlib will not read as mathematics."""
    text = printable(text)
    short = text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"
    return short.replace("$", r"\$")


def panels(
    count: int,
    columns: int,
    height: float,
    *,
    left: float = 0.8,
    right: float = 0.2,
    gap: float = 0.8,
    legend: dict[str, str] | None = None,
) -> tuple[Figure, list[Axes]]:
    """A grid with margins in inches. Automatic layout would draw each figure three times."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = (WIDTH - left - right - gap * (columns - 1)) / columns
    longest = max(map(len, map(plain, legend)), default=0) if legend else 0
    across = int(WIDTH / (0.8 + 0.075 * longest))
    top = 0.1 + 0.2 * math.ceil(len(legend) / across) if legend else 0
    total = top + rows * (height + 0.85)
    figure = Figure(figsize=(WIDTH, total))
    axes = []
    for index in range(count):
        row, column = divmod(index, columns)
        x, y = left + column * (width + gap), (rows - 1 - row) * (height + 0.85) + 0.55
        ax = figure.add_axes((x / WIDTH, y / total, width / WIDTH, height / total))
        ax.xaxis.set_major_locator(MaxNLocator(max(4, int(width * 1.6)), steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.append(ax)
    if legend:
        lines = [Line2D([], [], color=colour, linewidth=2.5) for colour in legend.values()]
        figure.legend(lines, list(map(plain, legend)), loc="upper center", ncols=across)
    return figure, axes


def use_log_scale(ax: Axes, which: str, low: float, high: float) -> None:
    ax.set(**{f"{which}scale": "log"})
    axis = getattr(ax, f"{which}axis")
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 100 else (1,), numticks=5))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def omitted(items: Sequence[object], limit: int, noun: str) -> str:
    """The end of a caption, for a figure that has room for only some of its subjects."""
    return f" The first {limit} of {len(items):,} {noun} are drawn." if len(items) > limit else ""
