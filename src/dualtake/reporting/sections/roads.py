"""What a model owes to knowing the road, and where people take over."""

from collections.abc import Iterator

import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from dualtake.reporting.blocks import CHANGES, SCORES, Absent, Block, Table, table_of
from dualtake.reporting.charts import Chart
from dualtake.reporting.shapes import FAINT, percent
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import change, estimate

_ROADS = {
    "reference": "A known road: with the map",
    "lost": "A new road: the map is of no use",
    "without": "A model that never had a map",
}
_HEAT = LinearSegmentedColormap.from_list("heat", [FAINT, "#E69F00", "#B33A00", "#3d0c00"])


def _with_and_without_map(subject: Subject) -> pl.DataFrame:
    if not len(varied := subject.rows("experiments", detail="place")):
        return varied
    rows = [subject.experiments("reference"), *(varied.filter(experiment=name) for name in _ROADS)]
    return pl.concat(rows)


def findings(subject: Subject) -> Iterator[str]:
    rows = {row["experiment"]: row for row in _with_and_without_map(subject).to_dicts()}
    if "lost" in rows:
        yield (
            f"With its map of where others took over, {subject.varied} scored an AUC of "
            f"{estimate(rows['reference'], 'auc')}. On a new road, where that map is of no use, "
            f"expect about {estimate(rows['lost'], 'auc')}."
        )
    for row in subject.rows("experiments", experiment="routes", detail="new").to_dicts():
        yield f"On routes left out, the AUC of {subject.varied} changed by {change(row)}."


def blocks(subject: Subject) -> Iterator[Block]:
    model = subject.facts.varied_model
    if len(rows := _with_and_without_map(subject)):
        caption = (
            f"The model keeps a map of where other {subject.unit}s took over. Taking it away "
            "stands for a new road, though other signals may still recognise this one. "
            f"Model: {model}."
        )
        road = {"Road": lambda row: _ROADS[row["experiment"]]}
        yield against_first(table_of(caption, rows, road, SCORES | CHANGES))
    elif "place" in subject.facts.modalities.get(subject.main["model"], ()):
        yield subject.absent("The score without the map", "ablation")
    if len(cells := subject.rows("hot_spots")):
        caption = (
            f"Hot spots: the share of positive windows in each square of {cells['size'][0]:g} m "
            f"that several {subject.unit}s passed. A takeover comes up to "
            f"{subject.facts.settings.horizon:g} s further along the road."
        )
        yield Chart("hot_spots", caption, cells, _hot_spots)
    else:
        yield Absent("Map of hot spots", "The results hold no positions that drives share.")
    if len(routes := subject.experiments("routes")):
        caption = (
            "The same fits, tested on routes in their training data and on routes left out. "
            f"Model: {model}."
        )
        route = {"Route": lambda row: row["detail"]}
        yield against_first(table_of(caption, routes, route, SCORES | CHANGES))
    else:
        yield subject.absent("Routes left out", "routes")


def against_first(table: Table) -> Table:
    """The first row is the reference, and has no change."""
    first, *others = table.rows
    kept = ("" if title in CHANGES else c for title, c in zip(table.header, first, strict=True))
    return table._replace(rows=[tuple(kept), *others])


def _hot_spots(axes: Axes, table: pl.DataFrame) -> None:
    corners = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]
    squares = (
        table.select("x", "y").to_numpy()[:, None]
        + table["size"].to_numpy()[:, None, None] * corners
    )
    cells = PolyCollection(list(squares), array=table["prevalence"].to_numpy(), cmap=_HEAT)
    cells.set(edgecolor="face", linewidth=0.3, clim=(0, None))
    axes.add_collection(cells)
    axes.autoscale()
    axes.set_aspect("equal", "datalim")
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.figure.colorbar(cells, ax=axes, location="top", label="Positive windows", format=percent())
