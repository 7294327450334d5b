"""The table that `drives_file` names. Each row is an entry of [[drives]]."""

import re
from difflib import get_close_matches
from math import isnan
from typing import Any

from dualtake.core.drive import KEYS
from dualtake.core.errors import InputError
from dualtake.intake.names import simplify
from dualtake.io.files import File
from dualtake.io.schema import PLAIN, DriveEntry, validate
from dualtake.io.study.guesses import guess_columns
from dualtake.io.tables.cells import Table
from dualtake.io.tables.opening import open_table

_KEYS = tuple(DriveEntry.model_fields)
_NESTED = ("offsets", "conditions")
_MOMENTS = ("start", "end", "offsets")
_REMARKS = re.compile(r".*(remark|comment|(?<![a-z])note|notes$|description|observation).*")
_SENTENCE = 7  # words


def read_drives(file: File) -> list[DriveEntry]:
    """A column that is no key and holds no remarks is a condition."""
    sheet = open_table(file, PLAIN)
    names = [column for column in sheet.columns if column]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(file, f"has two columns {twice!r}", "Rename or delete one.")
    table = sheet.read(names)
    table = table.keep(table.filled())
    entries: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for column in names:
        key, name = _meaning(table, column)
        for entry, cell in zip(entries, _cells(table, column, key), strict=True):
            if cell is None or not key:
                continue
            if name:
                entry.setdefault(key, {})[name] = cell
            else:
                entry[key] = re.split(r" *[,;|] *", cell) if key == "ignore" else cell
    places = map(table.at, range(len(table)))
    return [
        validate(DriveEntry, e, at).written_at(at) for e, at in zip(entries, places, strict=True)
    ]


def _cells(table: Table, column: str, key: str) -> list[Any]:
    if key in KEYS:
        return table.text(column).to_list()
    if key == "conditions":  # "none" is a level like any other, as of a secondary task
        return table.text(column).replace(["NA", "#N/A", "NaN"], None).to_list()
    cells = table.present(column)
    if key == "order" or (key in _MOMENTS and not cells.str.contains(r":|\d[-/]").any()):
        return [None if isnan(number) else number for number in table.numbers(column).tolist()]
    return cells.to_list()


def _meaning(table: Table, column: str) -> tuple[str, str]:
    """The column's key, which is empty for remarks, and its name within that key."""
    start, _, name = column.partition(".")
    key = simplify(start)
    if key in _KEYS and bool(name) == (key in _NESTED):
        return key, name
    words = table.text(column).str.count_matches(r"\S+")
    if _REMARKS.fullmatch(column.lower()) or (words >= _SENTENCE).any():
        return "", ""
    present = {simplify(other) for other in table.frame.columns}
    absent = [known for known in _KEYS if known not in present and known != "conditions"]
    near = [known for known in guess_columns([column]) if known in absent]
    near += get_close_matches(key, [*absent, "conditions"] if name else absent, cutoff=0.8)
    if near or key.startswith("offset"):
        meant = near[0] if near else "offsets"
        meant += f".{name or 'SOURCE'}" if meant in _NESTED else ""
        raise InputError(
            f"{table.place}, {table.row_word} {table.lines[0] - 1 if len(table) else 1}",
            f"has the unknown column {column!r}",
            f"Did you mean {meant!r}? If it is a condition, name it 'conditions.{column}'.",
        )
    return "conditions", column
