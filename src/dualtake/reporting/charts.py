"""Drawing: a style that survives print and colour blindness, and the shapes that figures share."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette. Each colour has its own dash and marker, so that none is needed.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)), (0, (7, 3)))
MARKERS = "os^DvP"
GREY = "#6b7480"
HALF, FULL = 4.4, 9.0  # inches wide

_STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "axes.axisbelow": True,
    "grid.color": "#e3e6ea",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 3,
    "lines.markersize": 4.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "dualtake",
    "pdf.fonttype": 42,
}


class Chart(NamedTuple):
    """`draw` gets the figure and `numbers`, so that the saved numbers are all that was drawn."""

    name: str
    caption: str
    numbers: pl.DataFrame
    draw: Callable[[Figure, pl.DataFrame], None]
    width: float = HALF
    height: float = 4.0

    def images(self) -> dict[str, bytes]:
        """As SVG and PDF, by extension."""
        images = {}
        with mpl.rc_context(_STYLE), warnings.catch_warnings():
            # A browser draws the SVG's text, and has the fonts that Matplotlib lacks.
            warnings.filterwarnings("ignore", "Glyph|Matplotlib currently|constrained_layout")
            figure = Figure((self.width, self.height), layout="constrained")
            self.draw(figure, self.numbers)
            for kind, undated in (("svg", "Date"), ("pdf", "CreationDate")):
                figure.savefig(content := io.BytesIO(), format=kind, metadata={undated: None})
                figure.set_layout_engine("none")
                images[kind] = content.getvalue()
        return images


def series_style(index: int, *, marked: bool = False, joined: bool = True) -> dict[str, Any]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)] if joined else "none",
        "marker": MARKERS[index % len(MARKERS)] if marked or not joined else "none",
    }


def plot_intervals(
    axes: Axes, places: Any, table: pl.DataFrame, name: str, *, across: bool = False, **style: Any
) -> None:
    """The column `name` with its interval, at these places on the other axis."""
    value, low, high = (
        np.array(table[name + end], dtype=np.float64) for end in ("", "_low", "_high")
    )
    reach = np.nan_to_num([value - low, high - value]).clip(0)
    if across:
        axes.errorbar(value, places, xerr=reach, elinewidth=1.1, **style)
    else:
        axes.errorbar(places, value, yerr=reach, elinewidth=1.1, **style)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="x")
    axes.tick_params(axis="y", length=0)


def guide(axes: Axes, *, x: float | None = None, y: float | None = None, label: str = "") -> None:
    """A thin line at a reference value."""
    style: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 1, "label": label}
    if x is not None:
        axes.axvline(x, **style)
    if y is not None:
        axes.axhline(y, **style)


def rows_height(count: int, each: float = 0.3) -> float:
    return 1.1 + each * count
