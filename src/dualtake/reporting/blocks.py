"""What a section is made of, and the columns that its tables share."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import polars as pl

from dualtake.reporting.charts import Chart
from dualtake.reporting.wording import Row, change, estimate, figure_text

Columns = Mapping[str, Callable[[Row], str]]


class Table(NamedTuple):
    """The first `names` columns hold names, and the others figures."""

    caption: str
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    names: int = 1


class Absent(NamedTuple):
    """Why a part is missing. The page lists these at its end."""

    part: str
    reason: str


class Folded(NamedTuple):
    """Details that open on a click, and in print."""

    title: str
    blocks: "list[Block]"


Block = str | Table | Chart | Folded | Absent


def flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from block.blocks if isinstance(block, Folded) else (block,)


def table_of(caption: str, rows: pl.DataFrame, names: Columns, figures: Columns) -> Table:
    """A column of figures that has none is left out."""
    records = rows.to_dicts()
    cells = {
        title: [write(row) for row in records] for title, write in {**names, **figures}.items()
    }
    cells = {title: texts for title, texts in cells.items() if title in names or {*texts} != {"–"}}
    return Table(caption, tuple(cells), list(zip(*cells.values(), strict=True)), len(names))


def number(name: str, style: str = ",") -> Callable[[Row], str]:
    return lambda row: figure_text(row.get(name), style)


def text(name: str) -> Callable[[Row], str]:
    return lambda row: str(row[name])


def interval(name: str, style: str = ".3f") -> Callable[[Row], str]:
    return lambda row: estimate(row, name, style)


AUC = {"AUC": interval("auc")}
SCORES = AUC | {"Average precision": interval("average_precision")}
CHANGES = {
    "Change in AUC": change,
    "Change in average precision": lambda row: change(row, "average_precision"),
}
ALARMS = {
    "Takeovers caught": interval("caught", ".0%"),
    "False alarms an hour": interval("false_alarms_per_hour", ".0f"),
}
