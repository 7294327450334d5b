"""Which of a table's first rows holds the names of its columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dualtake.intake.codes import FLAGS, LOST
from dualtake.intake.names import OUR_COLUMNS, SAMPLED, simplify_unit, split_unit
from dualtake.intake.units import UNITS
from dualtake.io.schema import Source
from dualtake.io.tables.times import TIME_UNITS

Row = Sequence[str]

_FEW_ROWS, MOST_ROWS = 100, 2000
_NUMERIC = re.compile(r"[-+−]?[.,]?\d")
_UNITS = {*TIME_UNITS, *(unit for units in UNITS.values() for unit in units), "rad", "n", "mv"}


class Rank(NamedTuple):
    """How much a row looks like a header. The first field that differs decides."""

    known_above_samples: bool
    known_names: int
    above_samples: bool
    names: int


class Header(NamedTuple):
    """The samples begin at row `body`, counted from 0."""

    rank: Rank
    columns: tuple[str, ...]
    units: tuple[str, ...]
    body: int


def rows_to_search(lines: Sequence[str]) -> int:
    """Few, unless the samples have not begun by then."""
    last = "".join(lines[_FEW_ROWS - 3 : _FEW_ROWS])
    return _FEW_ROWS if sum(map(str.isdigit, last)) > sum(map(str.isalpha, last)) else MOST_ROWS


def find_header(rows: Sequence[Row], source: Source) -> Header:
    """`rows` begin below those that the source's `skip` leaves out."""
    if source.header:
        width = min(len(source.header), max(map(len, rows), default=0))
        return Header(
            Rank(False, 0, False, width),
            source.header,
            (),
            source.skip + _title(rows, len(source.header)),
        )
    asked_for = [source.time or "", *(n for c in source.channels.values() for n in c.column)]
    known = OUR_COLUMNS | {split_unit(name)[0] for name in asked_for if name}
    best = Header(Rank(False, 0, False, 0), (), (), source.skip + 1)
    for index, row in enumerate(rows):
        if best.rank.known_above_samples and _NUMERIC.match(row[0] if row else ""):
            continue  # a shortcut past most samples
        columns, below = _trimmed(row), list(map(_trimmed, rows[index + 1 : index + 6]))
        units = (below.pop(0) + [""] * len(row))[: len(row)] if _has_units(columns, below) else []
        rank = _rank(columns, below, known)
        # A row of units is no header, however many names it has.
        if rank > best.rank and source.skip + index >= best.body - (not best.units):
            body = source.skip + index + 1 + bool(units)
            best = Header(rank, tuple(columns), tuple(units), body)
            if rank.known_above_samples and _has_time_and_channel(columns):
                break
    return best


def _trimmed(row: Row) -> list[str]:
    return [cell.strip(' \t"') for cell in row]


def _is_word(cell: str) -> bool:
    return not (_NUMERIC.match(cell) or cell.lower() in LOST or cell.lower() in FLAGS)


def _holds_samples(row: Row) -> bool:
    numbers = sum(bool(_NUMERIC.match(cell)) for cell in row)
    return bool(numbers and (_NUMERIC.match(row[0]) or numbers > sum(map(_is_word, row))))


def _title(rows: Sequence[Row], width: int) -> int:
    """How many rows of words stand above rows that begin with a number."""
    starts = [_trimmed(row[:1] or [""])[0] for row in rows]
    first = next((i for i, cell in enumerate(starts) if _NUMERIC.match(cell)), 0)
    labelled = any(len(row) == width and _holds_samples(_trimmed(row)) for row in rows[:first])
    if labelled or any(map(_is_word, starts[first : first + 3])):
        return 0
    words = [i for i in range(first) if _is_word(starts[i])]
    title = words[-1] + 1 if words else 0
    while 0 < title < first and not any(rows[title]):
        title += 1
    return title


def _has_time_and_channel(row: Row) -> bool:
    names = {split_unit(cell)[0] for cell in row}
    return "time" in names and not names.isdisjoint(SAMPLED)


def _rank(row: Row, below: Sequence[Row], known: frozenset[str]) -> Rank:
    names = [cell for cell in row if cell and not _NUMERIC.match(cell)]
    only_names = len(names) == sum(map(bool, row))
    count = sum(split_unit(name)[0] in known for name in names)
    # One known name beside a number is a note about the file, such as "Time, 10:32".
    count = count if count > 1 or only_names else 0
    next_rows = [cells for cells in below if any(cells)][:3]
    above = bool(only_names and names and next_rows and all(map(_holds_samples, next_rows)))
    # A lone word, such as #DATA, may stand between the header and wider rows.
    above = above and 2 * len(names) > sum(map(bool, next_rows[0]))
    return Rank(above and count > 0, count, above, len(names))


def _has_units(columns: Row, below: Sequence[Row]) -> bool:
    if not below or any(_NUMERIC.match(cell) and cell[:2] != "1/" for cell in below[0]):
        return False
    units = [simplify_unit(cell).strip("[]()") for cell in below[0]]
    if any(
        "time" in name.lower() and (unit in ("-", *TIME_UNITS) or "hh:mm" in unit)
        for name, unit in zip(columns, units, strict=False)
    ):
        return True
    samples = below[1] if len(below) > 1 else ()
    stated = [unit in _UNITS for unit, c in zip(units, samples, strict=False) if _NUMERIC.match(c)]
    return any(stated) and OUR_COLUMNS.isdisjoint(units) and len(columns) >= sum(map(bool, units))
