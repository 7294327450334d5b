"""Rows of text as people save them: any separator, a title above, a row of units below."""

import csv
import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from dualtake.core.arrays import Ints
from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_LINE_BYTES
from dualtake.intake.names import OUR_COLUMNS, SAMPLED, simplify_unit, split_unit
from dualtake.io.files import EXCLUDE, File, reading
from dualtake.io.schema import Source
from dualtake.io.tables.cells import GROUPED, Sheet, Table
from dualtake.io.tables.times import TIME_UNITS

SEARCHED_ROWS = 100
_NUMERIC = re.compile(r"[-+−]?[.,]?\d")


class Header(NamedTuple):
    """`score` counts our own column names, then any names. The data begin at row `body`."""

    score: tuple[int, int]
    columns: tuple[str, ...]
    units: tuple[str, ...]
    body: int


def find_header(rows: Sequence[Sequence[str]], given: Sequence[str] = ()) -> Header:
    """The first row that looks most like column names, unless the names are `given`."""
    if given:
        return Header((0, min(len(given), max(map(len, rows), default=0))), tuple(given), (), 0)
    scores = []
    for row in map(_trimmed, rows or [[]]):
        scores.append(_score(row))
        if scores[-1][0] > 1 and _has_time_and_channel(row):
            break
    index = scores.index(max(scores))
    columns, below, *_ = map(_trimmed, [*rows[index : index + 2], [], []])
    below += [""] * len(columns)
    units = below[: len(columns)] if _are_units(columns, below) else []
    return Header(scores[index], tuple(columns), tuple(units), index + 1 + bool(units))


def _trimmed(row: Sequence[str]) -> list[str]:
    return [cell.strip(' \t\r"') for cell in row]


def _has_time_and_channel(row: Sequence[str]) -> bool:
    names = {split_unit(cell)[0] for cell in row}
    return "time" in names and not names.isdisjoint(SAMPLED) and not any(map(_NUMERIC.match, row))


def _score(row: Sequence[str]) -> tuple[int, int]:
    names = [cell for cell in row if cell and not _NUMERIC.match(cell)]
    ours = sum(split_unit(name)[0] in OUR_COLUMNS for name in names)
    # One of our names beside a number is a note about the file, such as "Time, 10:32".
    return (ours if ours > 1 or len(names) == sum(map(bool, row)) else 0), len(names)


def _are_units(columns: Sequence[str], row: Sequence[str]) -> bool:
    under_time = [
        simplify_unit(cell).strip("[]()")
        for name, cell in zip(columns, row, strict=False)
        if "time" in name.lower()
    ]
    return not any(_NUMERIC.match(cell) and cell != "1/s" for cell in row) and any(
        unit in ("-", *TIME_UNITS) or "hh:mm" in unit for unit in under_time
    )


def open_delimited(file: File, source: Source) -> Sheet:
    whole = source.encoding or b"\n" not in file.head
    head = _utf8(file, source, file.read_lines() if whole else file.head)
    lines = head.split(b"\n", SEARCHED_ROWS)[:SEARCHED_ROWS]
    if len(head) > MAX_LINE_BYTES:
        lines = lines[:-1]  # the last one may be cut
    text = re.sub(r'\A"?sep=.*', "", _decode(file, b"\n".join(lines), "utf-8-sig"))
    if not text.strip():
        raise InputError(file, "is empty", f"Export it again, or {EXCLUDE}.")
    marks = source.separator or [mark for mark in "\t;|," if mark in text] or ", "
    with reading(file, "a table"):
        rows = {mark: [_cells(line, mark) for line in text.split("\n")] for mark in marks}
    headers = {mark: find_header(rows[mark], source.header) for mark in rows}
    separator = max(headers, key=lambda mark: _merit(mark, headers[mark]))
    header = headers[separator]
    decimal = source.decimal or _decimal_mark(rows[separator][header.body :], separator)
    read = partial(_read, file, source, separator, header, decimal)
    return Sheet(str(file), header.columns, read, header.units)


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _merit(separator: str, header: Header) -> tuple[int, int]:
    """A space is as likely to lie within a name, so it must yield two of our own."""
    return (-1, 0) if separator == " " and header.score[0] < 2 else header.score


def _decode(file: File, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        raise InputError(
            file,
            f"is not {encoding.removesuffix('-sig').upper()} text",
            'Save it as UTF-8, or give its source an `encoding` such as "cp1252" or "utf-16" '
            "in study.toml.",
        ) from error


def _utf8(file: File, source: Source, data: bytes) -> bytes:
    data = _decode(file, data, source.encoding).encode() if source.encoding else data
    return data if b"\n" in data else data.replace(b"\r", b"\n")


def _decimal_mark(rows: Sequence[Sequence[str]], separator: str) -> str | None:
    """The mark that the first rows prove, for columns such as 1,234 that prove none."""
    cells = "\n".join(map("\n".join, rows))
    fraction = rf"(?m)^ *(?!{GROUPED} *$)[-+]?\d*%s\d+([eE].*)? *$"
    proven = [m for m in ".," if m in cells and re.search(fraction % (f"[{m}]", f"[{m}]"), cells)]
    if not proven and separator == ";" and "." not in cells:
        return ","
    return proven[0] if len(proven) == 1 else None


def _count_by_line(data: bytes, *patterns: str) -> list[Ints]:
    lines = pl.Series([data.decode()]).str.split("\n")[0]
    return [lines.str.count_matches(pattern).to_numpy().astype(np.int64) for pattern in patterns]


def _check_complete(file: File, data: bytes, header: Header) -> None:
    """Spaces cannot show which cell of a short row is the empty one."""
    (cells,) = _count_by_line(data, r'"[^"]*"|\S+')
    if (short := (cells > 0) & (cells < len(header.columns))).any():
        raise InputError(
            f"{file}, line {short.argmax() + header.body}",
            f"has fewer cells than the header's {len(header.columns)}",
            "Write NaN for a lost sample and no space in a name, or separate cells by commas.",
        )


def _check_quotes(file: File, data: bytes, separator: str, header: Header) -> None:
    """A cell may hold a line break. One that holds a whole row has swallowed samples."""
    marks, gaps = _count_by_line(data, '"', pl.escape_regex(separator))
    still_open = np.cumsum(marks) % 2 == 1
    swallowed = still_open[:-1] & (gaps[:-1] + gaps[1:] >= 2 * (len(header.columns) - 1))
    if swallowed.any():
        place = f"{file}, line {swallowed.argmax() + header.body}"
        raise InputError(place, "opens a quotation that it does not close", "Delete the mark.")


def _read(
    file: File,
    source: Source,
    separator: str,
    header: Header,
    decimal: str | None,
    columns: Sequence[str],
) -> Table:
    data = _utf8(file, source, file.read_lines())
    if not data.isascii():
        _decode(file, data, "utf-8")
    if separator == " ":
        data = re.sub(rb"(?m)^ +| +(?=[ \r]|$)", b"", data)  # columns are padded to line up
    start = 3 if data.startswith(b"\xef\xbb\xbf") else 0
    for _ in range(header.body):
        start = data.find(b"\n", start) + 1 or len(data)
    # One more column than the header has shows rows whose cells have slipped to the right.
    width = len(header.columns)
    names = separator.join(map(str, range(width + 1))).encode()
    data = b"".join([names, b"\n", memoryview(data)[start:]])
    wanted = {str(header.columns.index(column)): column for column in columns}
    if separator == " ":
        _check_complete(file, data, header)
    # A quotation mark inside a cell, as in 5" screen, quotes nothing.
    quoted = b'"' in data and (b'\n"' in data or f'{separator}"'.encode() in data)
    if quoted:
        _check_quotes(file, data, separator, header)
    with reading(file, "a table"):
        frame = pl.read_csv(
            data,
            separator=separator,
            quote_char='"' if quoted else None,
            columns=[*wanted, str(width)],
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    table = Table(str(file), frame, np.arange(len(frame)) + header.body + 1, decimal)
    if (beyond := table.select([str(width)]).filled()).any():
        raise InputError(
            table.at(int(beyond.argmax())),
            f"has more cells than the header's {width}",
            "Name every column. With decimal commas, separate the cells by semicolons or tabs.",
        )
    frame = pl.DataFrame([frame.get_column(index).alias(name) for index, name in wanted.items()])
    return Table(table.place, frame, table.lines, decimal)
