"""Finding, opening and correcting the columns of a device's table."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import polars as pl

from dualtake.core.arrays import Array
from dualtake.io.files import File
from dualtake.io.schema import PLAIN, Source
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.delimited import open_delimited

_MOST_LINES = 2000


def first_column(sheet: Sheet, *patterns: str) -> str | None:
    found = (c for p in patterns for c in sheet.columns if re.fullmatch(p, c, re.IGNORECASE))
    return next(found, None)


def distinct(labels: Sequence[str], taken: Sequence[str] = ()) -> list[str]:
    """An empty or repeated label gives way to its position, counted from 1.

    >>> distinct(["ECG", "", "ECG", "time"], ["time"])
    ['ECG', '2', '3', '4']
    """
    names = dict.fromkeys(taken)
    for position, label in enumerate(labels, start=1):
        name = label if label and label not in names else str(position)
        while name in names:
            name += "'"
        names[name] = None
    return list(names)[len(taken) :]


def head_lines(file: File, source: Source = PLAIN) -> list[str]:
    """The first lines, for a block above the samples."""
    return file.first_text(source.encoding).split("\n", _MOST_LINES)[:_MOST_LINES]


def open_below(
    file: File,
    source: Source,
    lines: int,
    columns: Sequence[str],
    separator: str,
    units: Sequence[str] = (),
) -> Sheet:
    """The samples below so many lines, as a table with these columns."""
    keys = {"skip": lines, "header": tuple(columns), "separator": separator}
    sheet = open_delimited(file, source.model_copy(update=keys))
    return replace(sheet, units=(*units, *[""] * len(columns))[: len(columns)])


def with_columns(
    sheet: Sheet, needs: Sequence[str], changes: Mapping[str, Callable[[Table], Array]]
) -> Sheet:
    """Correct or add columns. Each is worked out from itself and the columns in `needs`."""

    def read(columns: Sequence[str]) -> Table:
        stored = [column for column in (*columns, *needs) if column in sheet.columns]
        table = sheet.read(list(dict.fromkeys(stored)))
        changed = [pl.Series(c, changes[c](table)).fill_nan(None) for c in columns if c in changes]
        return replace(table, frame=table.frame.with_columns(changed)).select(columns)

    added = [column for column in changes if column not in sheet.columns]
    units = (*sheet.units, *[""] * len(added)) if sheet.units else ()
    return replace(sheet, columns=(*sheet.columns, *added), read=read, units=units)
