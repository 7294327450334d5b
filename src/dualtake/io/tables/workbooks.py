"""Excel workbooks."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import MAX_TABLE_ROWS
from dualtake.io.files import File, reading
from dualtake.io.schema import Source
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.headers import MOST_ROWS, Header, find_header

_FREE_CELLS = 8_000_000  # a larger sheet must have something in a tenth of its cells
_CELL = r"<(?:\w+:)?c[\s>/]"


def open_workbook(file: File, source: Source) -> Sheet:
    import fastexcel

    _limit(file)
    with reading(file, "a workbook"):
        book = fastexcel.read_excel(file.read())
        if source.sheet and source.sheet not in book.sheet_names:
            fix = suggest(source.sheet, book.sheet_names)
            raise InputError(file, f"has no sheet {source.sheet!r}", fix)
        frames = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in ([source.sheet] if source.sheet else book.sheet_names)
        }
    headers = {
        name: find_header(frame.slice(source.skip, MOST_ROWS).fill_null("").rows(), source)
        for name, frame in frames.items()
        if len(frame)
    }
    names = [name for name, header in headers.items() if header.rank.known_names > 1] or list(
        headers
    )
    if len(names) != 1:
        raise InputError(
            file,
            f"has tables on the sheets {', '.join(map(repr, names))}" if names else "is empty",
            "Keep the samples on one sheet, or give its source a `sheet` in study.toml.",
        )
    header, frame = headers[names[0]], frames[names[0]]
    read = partial(_read, str(file), frame[header.body :], header, source.decimal)
    return Sheet(str(file), header.columns[: frame.width], read, header.units)


def _read(
    place: str, body: pl.DataFrame, header: Header, decimal: str | None, columns: Sequence[str]
) -> Table:
    frame = pl.DataFrame([body.to_series(header.columns.index(c)).alias(c) for c in columns])
    return Table(place, frame, np.arange(len(body)) + header.body + 1, decimal, "row")


def _limit(file: File) -> None:
    """Sheets are read into a full grid, with a copy of a shared text in each cell that shows it."""
    if file.member:
        raise InputError(file, "is a workbook inside an archive", "Unpack the archive.")
    parts = [part for part in file.members() if b"<" in part.head[:10]]
    shared = [_xml(part) for part in parts if "sharedstrings" in part.name.lower()]
    lengths = _split(shared[0], "si").str.len_bytes() if shared else pl.Series([0])
    cells = text = 0
    for xml in map(_xml, parts):
        if not xml.str.contains("sheetData", literal=True).item():
            continue
        cells += (size := _grid_size(xml))
        filled = xml.str.count_matches(_CELL).item()
        if cells > MAX_TABLE_ROWS or size > max(_FREE_CELLS, 10 * filled):
            raise InputError(
                file,
                f"has a sheet of more than {min(size - 1, MAX_TABLE_ROWS):,} cells",
                "Delete the stray cells far from the table, or save it as CSV.",
            )
        shown = _numbers(xml, r"""\bt=["']s["'][^>]*>\s*<[\w:]*v>\d+""")
        text += int(lengths.cast(pl.Int64).gather(shown.clip(0, len(lengths) - 1)).sum())
        file.limit(text)


def _xml(part: File) -> pl.Series:
    return pl.Series([part.read().decode(errors="replace")])


def _split(xml: pl.Series, tag: str) -> pl.Series:
    """The text up to the end of each such element."""
    pieces: pl.Series = xml.str.replace_all(rf"</(?:\w+:)?{tag}>", "\0").str.split("\0")[0]
    return pieces


def _numbers(xml: pl.Series, pattern: str) -> pl.Series:
    """The number with which each match ends."""
    found: pl.Series = xml.str.extract_all(pattern)[0]
    return found.str.extract(r"(\d{1,15})$").cast(pl.Int64)


def _grid_size(xml: pl.Series) -> int:
    """By the cells' own addresses, since a sheet need not state its size, or state it rightly."""
    rows = _split(xml, "row")
    height = _numbers(xml, r"""\sr=["'][A-Za-z]*\d+""").to_numpy().max(initial=len(rows))
    width = int(rows.str.count_matches(_CELL).to_numpy().max())
    for address in xml.str.extract_all(r"""\sr=["'][A-Za-z]{1,7}""")[0].unique():
        letters = address[4:].upper().encode()[::-1]
        width = max(width, sum((letter - 64) * 26**place for place, letter in enumerate(letters)))
    return width * int(height)
