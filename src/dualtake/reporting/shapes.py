"""The shapes that figures share, in a style that survives print and colour blindness."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

# Okabe and Ito's palette. Each colour has its own dash and marker, so that none is needed.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)), (0, (7, 3)))
MARKERS = "os^DvP"
GREY, FAINT = "#6b7480", "#d5dae0"
WIDTH, FULL = 4.4, 9.0  # inches. Text in the narrower one reads on a phone, and abreast in print.
_LEGEND_LETTERS = 58  # that fit across a figure, where a key takes the room of 7


def series_style(index: int, *, marked: bool = False, joined: bool = True) -> dict[str, Any]:
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)] if joined else "none",
        "marker": MARKERS[index % len(MARKERS)] if marked or not joined else "none",
    }


def short(name: str, most: int = 26) -> str:
    """Long names tend to differ at their ends, so the middle goes.

    >>> short("participant number 17", 11)
    'parti…er 17'
    """
    half = (most - 1) // 2
    return name if len(name) <= most else f"{name[:half]}…{name[-half:]}"


def lines(axes: Axes, table: pl.DataFrame, x: str, y: str, *, marked: bool = False) -> None:
    """One for each `run`."""
    for index, rows in enumerate(table.partition_by("run")):
        axes.plot(rows[x], rows[y], label=rows["run"][0], **series_style(index, marked=marked))


def bounds(table: pl.DataFrame, name: str) -> Any:
    """The column `name`, and the low and the high end of its interval."""
    return np.array(table.select(name, f"{name}_low", f"{name}_high"), dtype=np.float64).T


def plot_intervals(
    axes: Axes, places: Any, table: pl.DataFrame, name: str, *, across: bool = False, **style: Any
) -> None:
    """The column `name` with its interval, at these places on the other axis."""
    value, low, high = bounds(table, name)
    reach = np.nan_to_num([value - low, high - value]).clip(0)
    if across:
        axes.errorbar(value, places, xerr=reach, elinewidth=1.1, **style)
    else:
        axes.errorbar(places, value, yerr=reach, elinewidth=1.1, **style)


def interval_rows(
    axes: Axes, table: pl.DataFrame, value: str, row: str, series: str, names: Sequence[str] = ()
) -> None:
    """A row for each name, and in it a point with its interval for each series."""
    names = names or table[row].unique(maintain_order=True).to_list()
    parts = table.partition_by(series)
    for index, rows in enumerate(parts):
        shift = 0.7 * (index + 0.5) / len(parts) - 0.35
        places = np.array([names.index(name) for name in rows[row]]) + shift
        style = series_style(index, joined=False)
        plot_intervals(axes, places, rows, value, across=True, label=rows[series][0], **style)
    axes.set_yticks(range(len(names)), [short(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="x")
    axes.tick_params(axis="y", length=0)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    if len(parts) > 1:
        for border in np.arange(len(names) - 1) + 0.5:
            axes.axhline(border, color=FAINT, linewidth=0.6)
        legend(axes)


def rows_height(count: int, each: float = 0.3) -> float:
    return 1.1 + each * count


def intervals_height(rows: int, series: int) -> float:
    return rows_height(rows, 0.16 + 0.08 * series)


def guide(axes: Axes, *, x: float | None = None, y: float | None = None, label: str = "") -> None:
    """A thin line at a reference value."""
    style: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 1, "label": label}
    if x is not None:
        axes.axvline(x, **style)
    if y is not None:
        axes.axhline(y, **style)


def percent() -> PercentFormatter:
    return PercentFormatter(1)


def legend(axes: Axes, of: Axes | None = None) -> None:
    """Above the axes, or with `of`, that panel's legend in the strip that `panels` keeps for it."""
    handles, labels = (of or axes).get_legend_handles_labels()
    if handles:
        labels = [short(label, 44) for label in labels]
        columns = max(1, _LEGEND_LETTERS // (7 + max(map(len, labels))))
        anchor = (1, 0 if of else 1)
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": anchor, "borderpad": 0}
        axes.legend(handles, labels, ncols=columns, **place)


def panels(axes: Axes, count: int, across: int = 1) -> tuple[Axes, list[Axes]]:
    """Divide the room of `axes` into a thin strip for a legend, and panels below it."""
    figure, box = axes.figure, axes.get_position()
    room = (
        axes.get_subplotspec()
        or (figure.add_gridspec(left=box.x0, right=box.x1, bottom=box.y0, top=box.y1)[0])
    )
    down = -(-count // across)
    gaps = {} if figure.get_constrained_layout() else {"hspace": 0.9, "wspace": 0.4}
    grid = room.subgridspec(1 + down, across, height_ratios=[0.001, *[1] * down], **gaps)
    strip = figure.add_subplot(grid[0, :])
    for hidden in (axes, strip):
        hidden.set_axis_off()
    return strip, [figure.add_subplot(grid[across + index]) for index in range(count)]
