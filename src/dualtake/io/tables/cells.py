"""A table in memory, and its cells as numbers or text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.core.errors import InputError, suggest
from dualtake.intake.codes import FLAGS, LOST
from dualtake.intake.names import simplify, split_unit
from dualtake.io.files import reading

_BLANKS = ' \t\r\0\u00a0"'
# 1,234 and 1.234 are each one number in one country, and a thousand times that in another.
GROUPED = r"[-+]?[1-9]\d{0,2}(?:%s\d{3})+"


@dataclass(frozen=True)
class Table:
    """`lines` holds each row's number in the file. `decimal` is the mark, where it is known."""

    place: str
    frame: pl.DataFrame
    lines: Ints
    decimal: str | None = None
    row_word: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def keep(self, rows: Flags | Ints) -> "Table":
        index = np.arange(len(self))[rows]
        return replace(self, frame=self.frame[index], lines=self.lines[index])

    def select(self, columns: Sequence[str]) -> "Table":
        return replace(self, frame=pl.DataFrame([self.frame.get_column(c) for c in columns]))

    def runs(self, columns: Sequence[str]) -> tuple["Table", Ints]:
        """The first row of each run of equal cells, and the runs' lengths.

        Names repeat for many rows, and are far quicker to tidy once a run.
        """
        chosen = self.select(list(dict.fromkeys(columns)))
        with reading(self.place, "a table"):
            lengths = chosen.frame.to_struct().rle().struct.field("len").to_numpy().astype(np.int64)
        return chosen.keep(np.cumsum(lengths) - lengths), lengths

    def at(self, row: int) -> str:
        return f"{self.place}, {self.row_word} {self.lines[row]}"

    def refuse(self, column: str, wrong: Flags | pl.Series, cause: str, fix: str) -> None:
        """Raise for the first wrong cell, if there is one."""
        if wrong.any():
            row = int(np.argmax(wrong.fill_null(False) if isinstance(wrong, pl.Series) else wrong))
            cell = self.frame.get_column(column)[row]
            shown = "an empty cell" if cell is None else repr(str(cell)[:60])
            raise InputError(f"{self.at(row)}, column {column!r}", f"{shown} {cause}", fix)

    def text(self, column: str) -> pl.Series:
        """Trimmed text, null where the cell is empty."""
        cells = self.frame.get_column(column)
        if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
            raise InputError(
                f"{self.place}, column {column!r}",
                f"holds {cells.dtype.base_type()} values",
                "Store one number or name in each cell.",
            )
        if cells.dtype.is_float():
            return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return cells.cast(pl.String).str.strip_chars(_BLANKS).replace("", None)

    def first(self, column: str) -> str:
        """The text of the first row. One cell is far quicker in Python than in Polars."""
        cell = self.frame.get_column(column)[0] if len(self) else None
        return "" if cell is None else str(cell).strip(_BLANKS)

    def present(self, column: str) -> pl.Series:
        """As `text`, and null where the cell says that it has no value."""
        text = self.text(column)
        return text.set(text.str.to_lowercase().is_in(LOST).fill_null(False), None)

    def filled(self) -> Flags:
        """Which rows have anything in them."""
        filled = np.zeros(len(self), dtype=bool)
        if any(map(_all_numbers, self.frame)):
            return ~filled
        for cells in self.frame:
            if cells.null_count() == len(cells):
                continue
            cells = self.text(cells.name) if cells.dtype == pl.String else cells
            filled |= cells.is_not_null().to_numpy()
            if filled.all():
                break
        return filled

    def numbers(self, column: str) -> Floats:
        """A new array, with NaN for a missing or infinite value."""
        cells = self.frame.get_column(column)
        kind = cells.dtype
        if isinstance(kind, pl.Decimal | pl.Boolean):
            cells = cells.cast(pl.Float64)
        elif not kind.is_numeric():
            cells = self._parse(column)
        with np.errstate(invalid="ignore"):
            values = cells.to_numpy().astype(np.float64)
        values[np.isinf(values)] = np.nan
        return values

    def _parse(self, column: str) -> pl.Series:
        cells = self.frame.get_column(column)
        # Tidy numbers mean the same to the code below, which is far slower.
        if cells.dtype == pl.String:
            tidy = cells.str.replace_many([",", "."], [".", ","]) if self.decimal == "," else cells
            plain = tidy.cast(pl.Float64, strict=False)
            if plain.null_count() == cells.null_count():
                return plain
        text = self.present(column).str.normalize("NFKC").str.to_lowercase().replace(FLAGS)
        text = text.str.replace("−", "-").str.replace_all(r"(\d)[ '](\d{3})", "$1$2")
        numbers = self._with_points(column, text).cast(pl.Float64, strict=False)
        self.refuse(
            column,
            numbers.is_null() & text.is_not_null(),
            "is no number",
            "Correct it or delete the row. For words, give the channel `values` in study.toml.",
        )
        return numbers

    def _with_points(self, column: str, text: pl.Series) -> pl.Series:
        commas, points = (text.str.contains(mark, literal=True) for mark in ",.")
        by_commas = text.str.contains(rf"^{GROUPED % ','}(\.\d*)?$")
        by_points = text.str.contains(rf"^{GROUPED % '[.]'}(,\d*)?$")
        mark = self.decimal
        if (points & (commas | ~by_points) & ~(commas & by_points)).any():
            mark = "."
        elif (commas & ~by_commas).any():
            mark = ","
        elif mark is None:
            fix = 'Set `decimal = ","` or `decimal = "."` for this source in study.toml.'
            self.refuse(column, commas, "could be a whole number or a fraction", fix)
        if mark == ",":
            return text.zip_with(
                ~by_points, text.str.replace_all(".", "", literal=True)
            ).str.replace(",", ".")
        return text.zip_with(~by_commas, text.str.replace_all(",", ""))


def _all_numbers(cells: pl.Series) -> bool:
    if cells.dtype == pl.String and not cells.has_nulls():
        cells = cells.cast(pl.Float64, strict=False)
    return cells.dtype.is_numeric() and not cells.has_nulls()


@dataclass(frozen=True)
class Sheet:
    """A table's header. `read` fetches just the columns that it is given.

    `idle_keys` are those of its source that mean nothing for a file of its format.
    """

    place: str
    columns: tuple[str, ...]
    read: Callable[[Sequence[str]], Table]
    units: tuple[str, ...] = ()
    idle_keys: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, units: tuple[str, ...] = ()) -> "Sheet":
        return cls(table.place, tuple(table.frame.columns), partial(Table.select, table), units)

    @classmethod
    def of_frame(cls, place: str, frame: pl.DataFrame, units: tuple[str, ...] = ()) -> "Sheet":
        return cls.of(Table(place, frame, np.arange(1, len(frame) + 1), None, "row"), units)

    def without(self, columns: Sequence[str]) -> "Sheet":
        """The same table, in which those columns have lost their names."""
        return replace(self, columns=tuple("" if c in columns else c for c in self.columns))

    def find(self, name: str) -> str | None:
        """The column of that name, in whatever case, spacing and unit it is written."""
        found = _matching(self.columns, name)
        if len(found) > 1:
            raise InputError(
                self.place,
                f"the columns {found[0]!r} and {found[1]!r} both stand for {name!r}",
                "Rename one, or give the exact name in study.toml.",
            )
        return found[0] if found else None

    def need(self, name: str) -> str:
        if (column := self.find(name)) is None:
            choices = [c for c in self.columns[:200] if c]
            raise InputError(self.place, f"has no column {name!r}", suggest(name, choices))
        return column

    def unit(self, column: str) -> str:
        stated = self.units[self.columns.index(column)] if self.units else ""
        return stated.strip("-[]() ") or split_unit(column)[1]


@lru_cache(maxsize=1024)
def _matching(columns: tuple[str, ...], name: str) -> list[str]:
    wanted = simplify(name)
    found = [c for c in columns if c == name]
    found = found or [c for c in columns if wanted and simplify(c) == wanted]
    return found or [c for c in columns if wanted and split_unit(c)[0] == wanted]
