"""Parquet, whose packed columns may stand for any amount of data."""

import io
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_TABLE_ROWS
from dualtake.io.files import File, reading
from dualtake.io.tables.cells import Sheet, Table

# The numbers of the footer's fields, from the format's parquet.thrift.
_ROW_GROUPS, _COLUMNS, _ABOUT, _PATH, _VALUES, _UNPACKED = 4, 1, 3, 3, 5, 6
_TEXT = (pl.String, pl.Categorical, pl.Enum)
_NAME_BYTES = 64  # up to this a cell, text is bounded by the limit on rows


def open_parquet(file: File) -> Sheet:
    data = file.read()
    with reading(file, "Parquet"):
        scan = pl.scan_parquet(data)
        schema = scan.collect_schema()
    return Sheet(str(file), tuple(schema), partial(_read, file, data, scan, schema))


def _read(
    file: File, data: bytes, scan: pl.LazyFrame, schema: pl.Schema, columns: Sequence[str]
) -> Table:
    header = schema.names()
    with reading(file, "Parquet"):
        if not all(schema[c].is_numeric() or schema[c].is_temporal() for c in columns):
            file.limit(_unpacked_size(data, columns))
        # A column of one value packs into almost nothing, however long it is.
        most = min(file.most_unpacked // (8 * len(columns)), MAX_TABLE_ROWS)
        frame = scan.head(most + 1).select(pl.nth([header.index(c) for c in columns])).collect()
    if len(frame) > most:
        cause = f"has more than {most:,} rows, the most for a file of its size"
        raise InputError(file, cause, "Split it by drive.")
    # Rows share one copy of a repeated text, until that is tidied.
    texts = (cells.cast(pl.String) for cells in frame if cells.dtype in _TEXT)
    file.limit(sum(map(_excess, texts)))
    return Table(str(file), frame, np.arange(1, len(frame) + 1), None, "row")


def _excess(cells: pl.Series) -> int:
    return int((cells.str.len_bytes().cast(pl.Int64) - _NAME_BYTES).clip(0).sum())


def _unpacked_size(data: bytes, columns: Sequence[str]) -> int:
    """The bytes that the footer states for these columns. Polars does not tell them."""
    footer = _thrift(io.BytesIO(data[-8 - int.from_bytes(data[-8:-4], "little") :]))
    chunks = [chunk.get(_ABOUT) for group in footer[_ROW_GROUPS] for chunk in group[_COLUMNS]]
    return sum(
        max(chunk[_UNPACKED], 8 * chunk[_VALUES] * (len(chunk[_PATH]) > 1))
        for chunk in chunks
        if chunk and chunk[_PATH][0].decode() in columns
    )


def _thrift(stream: io.BytesIO, kind: int = 12) -> Any:
    """One value in Thrift's compact protocol. A structure (12) is a dict by field number."""
    if kind in (1, 2, 3, 7):  # a flag in a list, a byte or a double
        return stream.read(8 if kind == 7 else 1)[0]
    if kind in (4, 5, 6):
        number = _varint(stream)
        return (number >> 1) ^ -(number & 1)
    if kind == 8:
        return stream.read(_varint(stream))
    if kind in (9, 10):
        count, inner = divmod(stream.read(1)[0], 16)
        return [_thrift(stream, inner) for _ in range(_varint(stream) if count == 15 else count)]
    fields, number = {}, 0
    while mark := stream.read(1)[0]:
        step, inner = divmod(mark, 16)
        number = number + step if step else _thrift(stream, 4)
        fields[number] = inner == 1 if inner in (1, 2) else _thrift(stream, inner)
    return fields


def _varint(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number
