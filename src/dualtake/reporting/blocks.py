"""What a section is made of, and the columns that its tables share."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from dualtake.reporting.charts import Chart
from dualtake.reporting.pages import TextTable, cell
from dualtake.reporting.wording import Row, change, estimate, term


class Absent(NamedTuple):
    """Why a part is missing."""

    part: str
    reason: str


class Folded(NamedTuple):
    """A long table that opens on a click."""

    title: str
    table: TextTable


Block = str | TextTable | Folded | Chart | Absent


def table_of(rows: pl.DataFrame, names: int, columns: dict[str, Callable[[Row], str]]) -> TextTable:
    texts = [tuple(column(row) for column in columns.values()) for row in rows.to_dicts()]
    return TextTable(tuple(columns), texts, names)


def number(name: str, style: str = ",") -> Callable[[Row], str]:
    return lambda row: cell(row[name], style).replace("-", "−")


def text(name: str) -> Callable[[Row], str]:
    return lambda row: str(row[name])


def interval(name: str, style: str = ".3f") -> Callable[[Row], str]:
    return lambda row: estimate(row, name, style)


RUN = {"Model": text("model"), "Trained on": lambda row: term(row["regime"])}
SCORES = {"AUC": interval("auc"), "Average precision": interval("average_precision")}
CHANGES = {
    "Change in AUC": change,
    "Change in average precision": lambda row: change(row, "average_precision"),
}
