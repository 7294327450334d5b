"""Rows of text as people save them: any separator, line ending and usual encoding."""

import csv
import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from dualtake.core.arrays import Ints
from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_LINE_BYTES
from dualtake.io.files import EXCLUDE, File, reading
from dualtake.io.schema import Source
from dualtake.io.tables.cells import GROUPED, Sheet, Table
from dualtake.io.tables.headers import MOST_ROWS, Header, find_header, rows_to_search


def open_delimited(file: File, source: Source) -> Sheet:
    whole = source.skip and len(file.head) > MAX_LINE_BYTES
    text = file.text(source.encoding) if whole else file.first_text(source.encoding)
    lines = re.sub(r'\A"?sep=.*', "", text).split("\n", source.skip + MOST_ROWS)[source.skip :]
    if len(file.head) > MAX_LINE_BYTES:
        lines = lines[:-1] or file.text(source.encoding).split("\n", 1)[:1]  # it may be cut
    lines = lines[: rows_to_search(lines)]
    text = "\n".join(lines)
    if not text.strip():
        cause = (
            f"has nothing below the {source.skip} lines of `skip`" if source.skip else "is empty"
        )
        raise InputError(file, cause, f"Export it again, or {EXCLUDE}.")
    marks = source.separator or [mark for mark in "\t;|," if mark in text] or ", "
    if not source.separator and not any(mark in "".join(lines[-3:]) for mark in marks):
        marks = [*marks, " "]  # the others belong to a title
    with reading(file, "a table"):
        rows = {mark: [_cells(line, mark) for line in lines] for mark in marks}
    headers = {mark: find_header(rows[mark], source) for mark in rows}
    separator = max(headers, key=lambda mark: _merit(mark, headers[mark], rows[mark]))
    header = headers[separator]
    body = rows[separator][header.body - source.skip :][:100]
    decimal = source.decimal or _decimal_mark(body, separator)
    read = partial(_read, file, source, separator, header, decimal)
    return Sheet(str(file), header.columns, read, header.units)


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _merit(separator: str, header: Header, rows: Sequence[Sequence[str]]) -> tuple[int, ...]:
    """A space is as likely to lie within a name, so it must yield known ones, or one a cell."""
    rank = header.rank
    widths = {len(row) for row in rows[-5:-1] if row}
    if separator == " " and rank.known_names < 2 and widths != {len(header.columns)}:
        return (-1,)
    return rank.known_names, rank.above_samples and rank.names > 1, rank.names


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
    data = file.text(source.encoding).encode(errors="replace")
    if separator == " ":
        data = re.sub(rb"(?m)^ +| +(?= |$)", b"", data)  # columns are padded to line up
    start = 0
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
