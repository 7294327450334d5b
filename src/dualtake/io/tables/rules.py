"""The rules of study.toml that pick rows: validity, filters, markers and text for numbers."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags, Floats
from dualtake.intake.codes import UNKNOWN_WORD, decode
from dualtake.intake.maps import Rule
from dualtake.io.tables.cells import Sheet, Table


def passes(sheet: Sheet, table: Table, rules: Mapping[str, Rule]) -> Flags:
    """The rows that keep every rule."""
    kept = np.ones(len(table), dtype=bool)
    for name, rule in rules.items():
        column = sheet.need(name)
        if rule.equals:
            kept &= equals(table, column, rule.equals)
        if rule.min is not None:
            kept &= table.numbers(column) >= rule.min
        if rule.max is not None:
            kept &= table.numbers(column) <= rule.max
    return kept


def equals(table: Table, column: str, choices: Sequence[str | float]) -> Flags:
    """Text is compared without regard to case."""
    found = np.zeros(len(table), dtype=bool)
    if numbers := [choice for choice in choices if not isinstance(choice, str)]:
        found |= np.isin(table.numbers(column), numbers)
    if words := [choice.lower() for choice in choices if isinstance(choice, str)]:
        found |= table.text(column).fill_null("").str.to_lowercase().is_in(words).to_numpy()
    if "" in choices:
        found |= table.present(column).is_null().to_numpy()
    return found


def look_up(table: Table, column: str, values: Mapping[str, float]) -> Floats:
    """Each cell's number in `values`, where "*" stands for any other text."""
    runs, lengths = table.runs([column])
    words, index = np.unique(runs.text(column).fill_null("").to_numpy(), return_inverse=True)
    numbers, unknown = decode(words, values)
    runs.refuse(column, unknown[index], *UNKNOWN_WORD)
    return np.repeat(numbers[index], lengths)


def marks(table: Table, column: str) -> Flags:
    """The rows at which a column takes a new value that is neither empty nor zero."""
    text = table.present(column).str.to_lowercase()
    is_set = text.is_not_null() & ~text.is_in(["false", "off", "no"])
    is_set &= text.str.replace(",", ".").cast(pl.Float64, strict=False).ne_missing(0)
    return np.asarray((is_set & text.ne_missing(text.shift())).fill_null(False))
