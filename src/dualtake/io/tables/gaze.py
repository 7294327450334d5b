"""A table's columns of gaze, fetched for the geometry in `intake`."""

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags, Floats
from dualtake.core.drive import Series
from dualtake.intake import gaze as geometry
from dualtake.intake.doubts import minus_one_doubts
from dualtake.intake.maps import Gaze
from dualtake.io.streams import Stream
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.row_times import note_idle_keys
from dualtake.io.tables.rules import equals, passes


def gaze_columns(gaze: Gaze) -> list[str]:
    return [*geometry.number_columns(gaze), *filter(None, [_segment_column(gaze)]), *gaze.valid]


def add_gaze(stream: Stream, sheet: Sheet, table: Table, time: Floats, gaze: Gaze) -> None:
    valid = passes(sheet, table, gaze.valid)
    columns = {name: table.numbers(sheet.need(name)) for name in geometry.number_columns(gaze)}
    for channel, eyes in zip(("gaze_x", "gaze_y"), geometry.position_columns(gaze), strict=True):
        if geometry.lacks_frame(gaze):
            stream.fault(channel, *geometry.UNKNOWN_FRAME)
        elif eyes and gaze.missing is None and not gaze.valid:
            stream.report(minus_one_doubts(channel, columns[eyes[0]]))
    name = _segment_column(gaze)
    segments = _segments(table, sheet.need(name), gaze, valid) if name else None
    stream.channels |= geometry.gaze_channels(gaze, time, columns, valid, segments)
    note_idle_keys(stream, geometry.idle_keys(gaze), "beside the other keys of its gaze")
    stream.wraps = gaze.projection == "360"


def named_objects(table: Table, column: str, time: Floats) -> Series:
    runs, lengths = table.runs([column])
    names = runs.present(column)
    classes = names.drop_nulls().unique().sort()
    codes = names.cast(pl.Enum(classes)).to_physical().cast(pl.Float64)
    return Series(time, np.repeat(codes.to_numpy(), lengths), tuple(classes))


def _segment_column(gaze: Gaze) -> str | None:
    return gaze.segment if geometry.position_columns(gaze)[0] else None


def _segments(table: Table, column: str, gaze: Gaze, valid: Flags) -> Floats:
    segments = np.full(len(table), np.nan)
    for index, name in enumerate(gaze.segments):
        segments[equals(table, column, [name])] = index
    unknown = valid & np.isnan(segments) & table.present(column).is_not_null().to_numpy()
    table.refuse(column, unknown, "is no known segment", "Add it to `gaze.segments`.")
    return segments
