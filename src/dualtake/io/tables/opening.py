"""One reader for every kind of table: delimited text, Parquet, workbooks, JSON, data frames."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from dualtake.io.files import File, decode, reading
from dualtake.io.schema import Source
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.delimited import open_delimited
from dualtake.io.tables.parquet import open_parquet
from dualtake.io.tables.workbooks import open_workbook

FRAME = "the table"
_WIDEST_LIST = 64
_TEXT_KEYS = ("encoding", "separator", "decimal", "skip", "header")
_FORMAT_KEYS = (*_TEXT_KEYS, "sheet", "stream", "dbc", "bus")


def open_table(file: File, source: Source) -> Sheet:
    name = file.name.lower()
    if file.head.startswith(b"PAR1") or name.endswith(".parquet"):
        sheet, used = open_parquet(file), set()
    elif name.endswith((".xlsx", ".xlsm")):
        sheet, used = open_workbook(file, source), {"sheet", "decimal", "header", "skip"}
    elif not source.skip and re.match(r'\s*(\[\s*)?\{\s*"', file.first_text(source.encoding)):
        sheet, used = _open_json(file, source), {"encoding"}
    else:
        sheet, used = open_delimited(file, source), {*_TEXT_KEYS}
    idle = tuple(key for key in _FORMAT_KEYS if getattr(source, key) and key not in used)
    return replace(sheet, idle_keys=idle) if idle else sheet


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


def _open_json(file: File, source: Source) -> Sheet:
    is_array = file.first_text(source.encoding).lstrip().startswith("[")
    text = decode(file, file.read(), source.encoding) if is_array else file.text(source.encoding)
    data = text.lstrip().encode(errors="replace")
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
