"""One reader for every kind of table: delimited text, Parquet, workbooks, JSON, data frames."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import MAX_TABLE_ROWS
from dualtake.io.files import File, reading
from dualtake.io.schema import Source
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.delimited import SEARCHED_ROWS, find_header, open_delimited

FRAME = "the table"
_WIDEST_LIST = 64


def open_table(file: File, source: Source) -> Sheet:
    name = file.name.lower()
    if file.head.startswith(b"PAR1") or name.endswith(".parquet"):
        with reading(file, "Parquet"):
            scan = pl.scan_parquet(file.read())
            columns = tuple(scan.collect_schema())
        return Sheet(str(file), columns, partial(_read_parquet, file, scan, columns))
    if name.endswith((".xlsx", ".xlsm")):
        return _open_workbook(file, source)
    if re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', file.head):
        return _open_json(file)
    return open_delimited(file, source)


def open_frame(frame: Any) -> Sheet:
    """A Polars or pandas table."""
    with reading(FRAME, "a Polars or pandas table"):
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            frame = frame.reset_index(drop=not any(frame.index.names))
            frame = pl.DataFrame([_from_pandas(str(name), cells) for name, cells in frame.items()])
        return Sheet.of_frame(FRAME, frame.lazy().collect())


def _from_pandas(name: str, cells: Any) -> pl.Series:
    # Polars' own conversion needs pyarrow for text.
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "fiub":
        return pl.Series(name, cells.to_numpy())
    if cells.dtype.kind == "m":
        return pl.Series(name, cells.dt.total_seconds().to_numpy())
    text = cells.astype("string").to_numpy(dtype=object, na_value=None)
    return pl.Series(name, text.tolist(), dtype=pl.String)


def _read_parquet(
    file: File, scan: pl.LazyFrame, header: Sequence[str], columns: Sequence[str]
) -> Table:
    with reading(file, "Parquet"):
        # A column of one value packs into almost nothing, however long it is.
        most = min(file.most_unpacked // (8 * len(columns)), MAX_TABLE_ROWS)
        frame = scan.head(most + 1).select(pl.nth([header.index(c) for c in columns])).collect()
    if len(frame) > most:
        cause = f"has more than {most:,} rows, the most for a file of its size"
        raise InputError(file, cause, "Split it by drive.")
    return Table(str(file), frame, np.arange(1, len(frame) + 1), None, "row")


def _open_json(file: File) -> Sheet:
    is_array = file.head.removeprefix(BOM_UTF8).lstrip().startswith(b"[")
    data = (file.read() if is_array else file.read_lines()).removeprefix(BOM_UTF8).lstrip()
    with reading(file, "JSON"):
        frame = (pl.read_json if is_array else pl.read_ndjson)(data, infer_schema_length=None)
        flat = pl.DataFrame([part for cells in frame for part in _flatten(cells)])
    return Sheet.of_frame(str(file), flat)


def _flatten(cells: pl.Series) -> list[pl.Series]:
    """Nested values become columns such as `data.gaze2d.0`."""
    if cells.dtype == pl.Struct:
        parts = {field: cells.struct.field(field) for field in cells.struct.fields}
    elif cells.dtype == pl.List:
        width = min(int(cells.list.len().fill_null(0).to_numpy().max(initial=0)), _WIDEST_LIST)
        parts = {str(i): cells.list.get(i, null_on_oob=True) for i in range(width)}
    else:
        return [cells]
    return [
        flat for key, part in parts.items() for flat in _flatten(part.alias(f"{cells.name}.{key}"))
    ]


def _open_workbook(file: File, source: Source) -> Sheet:
    import fastexcel

    _limit_workbook(file)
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
        name: find_header(frame.head(SEARCHED_ROWS).fill_null("").rows(), source.header)
        for name, frame in frames.items()
        if len(frame)
    }
    names = [name for name, header in headers.items() if header.score[0] > 1] or list(headers)
    if len(names) != 1:
        raise InputError(
            file,
            f"has tables on the sheets {', '.join(map(repr, names))}" if names else "is empty",
            "Keep the samples on one sheet, or give its source a `sheet` in study.toml.",
        )
    header, frame = headers[names[0]], frames[names[0]]
    return Sheet(
        str(file),
        header.columns[: frame.width],
        partial(_read_sheet, str(file), frame[header.body :], header.columns, header.body),
        header.units,
    )


def _read_sheet(
    place: str, body: pl.DataFrame, header: Sequence[str], above: int, columns: Sequence[str]
) -> Table:
    frame = pl.DataFrame([body.to_series(header.index(name)).alias(name) for name in columns])
    return Table(place, frame, np.arange(len(body)) + above + 1, None, "row")


def _limit_workbook(file: File) -> None:
    """Sheets are read into a full grid, so one stray cell far out would fill the memory."""
    if file.member:
        raise InputError(file, "is a workbook inside an archive", "Unpack the archive.")
    for member in file.members():
        corner = re.search(rb'<dimension ref="(?:\w+:)?([A-Z]{1,3})(\d{1,7})"', member.head)
        if corner:
            width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
            if width * int(corner[2]) > MAX_TABLE_ROWS:
                raise InputError(
                    file,
                    f"has a sheet of more than {MAX_TABLE_ROWS:,} cells",
                    "Delete the stray cells far from the table, or save it as CSV.",
                )
