"""A table and a column map in, channels out. Every tabular device comes through here."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import POSITION
from dualtake.core.drive import Series
from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_DRIVE_SECONDS
from dualtake.intake.doubts import missing_code_doubts, unit_doubts, value_doubts
from dualtake.intake.maps import AS_IT_IS, ChannelMap
from dualtake.intake.motion import frame_doubts
from dualtake.intake.names import OUR_COLUMNS, channel_of, split_unit
from dualtake.intake.units import UNITS, convert, is_stated, to_channel
from dualtake.io.files import EXCLUDE
from dualtake.io.schema import Source
from dualtake.io.streams import Stream, as_problem
from dualtake.io.study.guesses import guess_columns
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.gaze import add_gaze, gaze_columns, named_objects
from dualtake.io.tables.row_times import (
    check_rate,
    note_idle_keys,
    time_column,
    time_intervals,
    timed_rows,
)
from dualtake.io.tables.rules import look_up, marks, passes
from dualtake.io.tables.world import add_motion, world_columns

# Devices stamp packets as they arrive, so their times can step back a little.
DEVICE_JITTER = 0.5
TAKEOVER_STEP = 0.1


def column_map(sheet: Sheet, source: Source, channels: Sequence[str]) -> dict[str, ChannelMap]:
    """The source's own map, and then each column that is named after a channel."""
    mapped = {n: c for n, c in source.channels.items() if c.column or sheet.find(n)}
    gaze = gaze_columns(source.gaze) if source.gaze else []
    taken = {sheet.find(name) for name in (*gaze, *(n for c in mapped.values() for n in c.column))}
    taken.add(None)
    taken |= {sheet.find(name) for name in world_columns(source.world)} if source.world else set()
    wanted = tuple(n for n in channels if n not in mapped and n not in source.ignore)
    named = {n: AS_IT_IS for n in wanted if sheet.find(n) not in taken}
    for name, column in _synonyms(sheet.columns, tuple(channels)).items():
        if name in wanted and name not in named and column not in taken:
            named[name] = source.channels.get(name, AS_IT_IS).model_copy(
                update={"column": (column,)}
            )
    return {name: column for name, column in (named | mapped).items() if name not in source.ignore}


@lru_cache(maxsize=256)
def _synonyms(columns: tuple[str, ...], channels: tuple[str, ...]) -> dict[str, str]:
    """The channels that exactly one column names, in whatever words."""
    names = [channel_of(column, channels) for column in columns]
    return {
        n: column for n, column in zip(names, columns, strict=True) if n and names.count(n) == 1
    }


def read_stream(
    sheet: Sheet, source: Source, channels: Sequence[str] = (), jitter: float = 0.0
) -> Stream:
    stream = Stream(sheet.place)
    mapped = column_map(sheet, source, channels)
    names = [n for name, c in mapped.items() for n in (*(c.column or [name]), *c.valid)]
    names += gaze_columns(source.gaze) if source.gaze else []
    names += world_columns(source.world) if source.world else []
    names += [source.marker] if source.marker else []
    if not names:
        if not column_map(sheet, source.model_copy(update={"ignore": ()}), channels):
            shown = ", ".join(repr(column[:40]) for column in sheet.columns[:8])
            stream.fault(
                None,
                f"holds no channel that DualTake knows (its columns begin {shown})",
                f"Map its columns in study.toml, which `dualtake init` drafts, or {EXCLUDE}.",
            )
        return stream
    # A list of beat intervals needs no times. Its rows are counted until they are added up.
    intervals = list(mapped) == ["ibi"] and not (source.time or source.marker or source.gaze)
    intervals = intervals and "time" not in guess_columns(sheet.columns)
    timing = source.model_copy(update={"rate": source.rate or 1.0}) if intervals else source
    table, time = _rows(stream, sheet, timing, names, jitter)
    if not len(table):
        stream.fault(None, "has a header but no samples", f"Export it again, or {EXCLUDE}.")
    with np.errstate(all="ignore"):
        _add_channels(stream, sheet, table, time, source, mapped)
    if intervals:
        time_intervals(stream, table, source)
    if source.marker:
        stream.markers = time[marks(table, sheet.need(source.marker))]
    stated = timing.rate or source.time_unit or sheet.unit(time_column(sheet, source) or "")
    check_rate(stream, time, bool(stated))
    note_idle_keys(stream, sheet.idle_keys, "on a file of this format")
    if channels and not (source.channels or source.gaze or source.world):
        _note_unread(stream, sheet, [*table.frame.columns, *source.ignore])
    return stream


def _add_channels(
    stream: Stream,
    sheet: Sheet,
    table: Table,
    time: Floats,
    source: Source,
    mapped: Mapping[str, ChannelMap],
) -> None:
    if source.gaze:
        add_gaze(stream, sheet, table, time, source.gaze)
    for name, series in stream.channels.items():
        series.values[np.isinf(series.values)] = np.nan
        if name not in (*mapped, *(fault.channel for fault in stream.faults)):
            stream.report(value_doubts(name, series))
    for name, spec in mapped.items():
        if name not in source.channels and (name in POSITION or spec.column):
            stream.guessed.add(name)
        try:
            stream.channels[name] = _channel(stream, sheet, table, time, name, spec)
        except InputError as error:
            if name not in stream.guessed:
                raise
            stream.faults.append(as_problem(error)._replace(channel=name))
    if source.world:
        add_motion(stream, sheet, table, time, source.world, source.channels)
    elif not source.channels.get("vx", AS_IT_IS).scale:
        stream.report(frame_doubts(stream.channels))


def read_takeovers(sheet: Sheet, source: Source) -> Stream:
    """A row is a takeover. One with a duration gets a sample every 0.1 s through it."""
    stream = Stream(sheet.place)
    column = sheet.need(source.duration) if source.duration else sheet.find("duration")
    in_any_order = source.model_copy(update={"sort": True})
    table, time = _rows(stream, sheet, in_any_order, [column] if column else [], 0.0)
    if column:
        stream.report(unit_doubts("ibi", AS_IT_IS, sheet.unit(column)))
        lasting = np.nan_to_num(convert("ibi", table.numbers(column), sheet.unit(column)))
        wrong = (lasting < 0) | (np.cumsum(lasting) > MAX_DRIVE_SECONDS)
        table.refuse(column, wrong, "is no duration", "Give the seconds that the takeover lasted.")
        counts = np.floor(lasting / TAKEOVER_STEP + 1e-6).astype(np.int64) + 1
        steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        time = np.sort(np.repeat(time, counts) + steps * TAKEOVER_STEP)
    stream.channels["takeover"] = Series(time, np.ones(len(time)))
    return stream


def _rows(
    stream: Stream, sheet: Sheet, source: Source, names: Sequence[str], jitter: float
) -> tuple[Table, Floats]:
    clock = time_column(sheet, source)
    wanted = [clock] if clock else [column for column in sheet.columns if column]
    wanted += [sheet.need(name) for name in (*names, *source.date, *source.rows)]
    table = sheet.read(list(dict.fromkeys(wanted)))
    filled = table.filled()
    if not clock and (filled[1:] > filled[:-1]).any():
        raise InputError(
            table.at(int(filled.argmin())),
            "is empty, and without times that could be a lost sample or none",
            "Write NaN for a lost sample, or delete the row.",
        )
    kept = filled & passes(sheet, table, source.rows)
    return timed_rows(stream, sheet, table if kept.all() else table.keep(kept), source, jitter)


def _channel(
    stream: Stream, sheet: Sheet, table: Table, time: Floats, name: str, spec: ChannelMap
) -> Series:
    columns = [sheet.need(column) for column in spec.column or [name]]
    if name == "gaze_object":
        series = named_objects(table, columns[0], time)
    else:
        parts = [
            look_up(table, column, spec.values) if spec.values else table.numbers(column)
            for column in columns
        ]
        values = sum(parts[1:], parts[0])
        series = Series(time, values)
    if spec.valid:
        series.values[~passes(sheet, table, spec.valid)] = np.nan
    if name == "gaze_object":
        return series
    unit = sheet.unit(columns[0])
    if spec.unit and name not in (*UNITS, "ecg", "ppg"):
        note_idle_keys(stream, ["unit"], f"on {name}, which is read as it is")
    series = Series(time, to_channel(name, values, spec, unit))
    if spec.missing is None and not spec.values:
        stream.report(missing_code_doubts(name, values, series.values))
    stream.report(
        unit_doubts(name, spec, unit) or value_doubts(name, series, is_stated(name, spec, unit))
    )
    return series


def _note_unread(stream: Stream, sheet: Sheet, read: Collection[str]) -> None:
    unread = [
        c for c in sheet.columns if c not in read and split_unit(c)[0] not in ("", *OUR_COLUMNS)
    ]
    if unread:
        cause = f"these columns are not read: {', '.join(unread[:12])}"
        stream.note(None, cause, "To use one, map it or list it in `extra_channels` in study.toml.")
