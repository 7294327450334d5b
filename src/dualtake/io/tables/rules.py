"""The rules of study.toml that pick rows: validity, filters, markers and text for numbers."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags, Floats
from dualtake.io.schema import Rule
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
    numbers = np.full(len(table), np.nan)
    for text, number in values.items():
        numbers[equals(table, column, [text])] = number
    other = np.isnan(numbers) & table.present(column).is_not_null().to_numpy()
    if "*" not in values:
        fix = 'Add it to `values` in study.toml, or give "*" a value for all others.'
        table.refuse(column, other, "is not among the channel's `values`", fix)
    numbers[other] = values.get("*", np.nan)
    return numbers


def marks(table: Table, column: str) -> Flags:
    """The rows at which a column takes a new value that is neither empty nor zero."""
    text = table.present(column).str.to_lowercase()
    is_set = text.is_not_null() & ~text.is_in(["false", "off", "no"])
    is_set &= text.str.replace(",", ".").cast(pl.Float64, strict=False).ne_missing(0)
    return np.asarray((is_set & text.ne_missing(text.shift())).fill_null(False))
