"""How messages with one set of keys become channels: as a table with those columns would."""

from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dualtake.core.arrays import Floats
from dualtake.core.errors import InputError
from dualtake.intake import gaze
from dualtake.intake.codes import decode
from dualtake.intake.doubts import Doubt
from dualtake.intake.maps import AS_IT_IS, ChannelMap, Gaze
from dualtake.intake.names import simplify_unit
from dualtake.intake.units import is_stated, to_channel
from dualtake.io.schema import Source
from dualtake.io.streams import Stream
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.columns import column_map, read_stream
from dualtake.io.tables.times import TIME_UNITS, read_moment
from dualtake.live.reading.samples import LATEST_TIME, NAMED, Samples, cells_of, read_samples
from dualtake.live.screen import MISSING_CODE_PROBE, Origin

_PLACE = "sample"
_CONTEXT = 0.5  # s of earlier rows that a row's channels may depend on
_MOST_CONTEXT = 600  # messages

Columns = Mapping[str, Sequence[Any]]


class _Conversion(NamedTuple):
    channel: str
    key: str
    spec: ChannelMap
    unit: str


class Layout:
    """`origins` has the channels that the messages give, and `doubts` those that cannot be used.

    `unread` are the keys that nothing needs.
    """

    def __init__(self, header: Sheet, source: Source, channels: Sequence[str]) -> None:
        self._header, self._source, self._channels = header, source, channels
        if not (time := header.find(source.time or "time")):
            raise InputError("time", "is missing", 'Give each sample a "time" in seconds.')
        self._time = time
        self._offset = 0.0
        if source.offset is not None:
            self._offset = read_moment("study.toml, key offset", source.offset, source.timezone)[0]
        self._needed, stream = self._read_header()
        self.unread = [key for key in header.columns if key not in self._needed]
        self.doubts = {
            fault.channel: Doubt(fault.channel, fault.cause, fault.fix)
            for fault in stream.faults
            if fault.channel
        }
        mapped = column_map(header, source, channels)
        conversions = [
            _Conversion(
                name, key := header.need((spec.column or [name])[0]), spec, header.unit(key)
            )
            for name, spec in mapped.items()
        ]
        self.origins = dict.fromkeys(stream.channels, Origin(stated=False, missing_code=None))
        self.origins |= _gaze_origins(source.gaze) if source.gaze else {}
        self.origins |= {each.channel: _origin(each) for each in conversions}
        if "vx" in self.origins:
            self.origins["vx"] = _with_axes(self.origins["vx"], source)
        self._time_unit = simplify_unit(source.time_unit or header.unit(time))
        is_plain = (
            self._needed == {time, *(each.key for each in conversions)}
            and mapped.keys() == stream.channels.keys()
            and not any(spec.valid or len(spec.column) > 1 for spec in mapped.values())
            and not (source.rows or source.rate or source.time_format)
            and self._time_unit in ("", "s", "ms", "us")
        )
        self._conversions = conversions if is_plain else None
        self._looks_back = bool(source.world)
        self._earlier: deque[tuple[Floats, Columns]] = deque(maxlen=_MOST_CONTEXT)

    def read(self, message: Mapping[str, Any]) -> Samples:
        converted = None
        if self._conversions is not None:
            # Plain numbers need no table, which takes twenty times as long.
            with suppress(ValueError, TypeError, OverflowError):
                converted = self._convert(message, self._conversions)
        return read_samples(converted or self._read_as_table(message))

    def _read_header(self) -> tuple[set[str], Stream]:
        """A table without rows shows which columns are read, and what comes of them."""
        needed = {self._time}
        frame = pl.DataFrame(schema=dict.fromkeys(self._header.columns, pl.Float64))
        empty = Sheet.of_frame(_PLACE, frame, self._header.units)

        def read(columns: Sequence[str]) -> Table:
            needed.update(columns)
            return empty.read(columns)

        return needed, read_stream(replace(empty, read=read), self._source, self._channels)

    def _convert(
        self, message: Mapping[str, Any], conversions: Sequence[_Conversion]
    ) -> dict[str, Any]:
        time = np.asarray(message[self._time], np.float64) / TIME_UNITS[self._time_unit or "s"]
        if (np.abs(time) >= LATEST_TIME).any():
            raise ValueError("only the table knows Unix time by its size")
        converted = {"time": (time + self._offset).tolist()}
        for channel, key, spec, unit in conversions:
            cells = message[key]
            if spec.values:
                numbers, unknown = decode(cells if time.ndim else [cells], spec.values)
                if unknown.any():
                    raise ValueError("the table names the word")
                cells = numbers if time.ndim else numbers[0]
            if channel != NAMED:
                cells = to_channel(channel, np.asarray(cells, np.float64), spec, unit).tolist()
            converted[channel] = cells
        return converted

    def _read_as_table(self, message: Mapping[str, Any]) -> dict[str, Any]:
        own = _columns({key: message[key] for key in self._needed}, self._time)
        parts = [*(columns for _, columns in self._earlier), own]
        frame = pl.DataFrame([_cells(key, [c for part in parts for c in part[key]]) for key in own])
        units = tuple(map(self._header.unit, own))
        try:
            stream = read_stream(Sheet.of_frame(_PLACE, frame, units), self._source, self._channels)
        except InputError as error:
            column = error.place.partition("column ")[2]
            raise InputError(column, error.cause, error.fix) from error
        for fault in stream.faults:
            if fault.channel in self.origins and fault.channel not in stream.channels:
                raise InputError(fault.channel, fault.cause, fault.fix)
        time = next((series.time for series in stream.channels.values()), np.empty(0))
        fresh = ~np.isin(time, np.concatenate([(), *(times for times, _ in self._earlier)]))
        if self._looks_back and fresh.any():
            self._remember(time[fresh], own)
        values = {name: cells_of(name, series, fresh) for name, series in stream.channels.items()}
        return {"time": time[fresh] + self._offset} | values

    def _remember(self, time: Floats, columns: Columns) -> None:
        """Keeps the last message before the context too, for a slow sender."""
        earlier = self._earlier
        earlier.append((time, columns))
        while len(earlier) > 1 and abs(earlier[1][0][-1] - time[-1]) > _CONTEXT:
            earlier.popleft()
        while len(earlier) > 1 and sum(len(t) for t, _ in earlier) > len(time) + _MOST_CONTEXT:
            earlier.popleft()


def _columns(message: Mapping[str, Any], time_key: str) -> Columns:
    if not _is_sequence(message[time_key]):
        return {key: [cell] for key, cell in message.items()}
    count = len(message[time_key])
    for key, cells in message.items():
        if not _is_sequence(cells) or len(cells) != count:
            raise InputError(key, f"is no list of {count} values", "Send one for each time.")
    return {key: np.asarray(cells, object).tolist() for key, cells in message.items()}


def _is_sequence(cells: Any) -> bool:
    return isinstance(cells, list | tuple) or getattr(cells, "ndim", 0) == 1


def _cells(key: str, cells: list[Any]) -> pl.Series:
    """Whole numbers are kept as such, since nanoseconds have more digits than a float."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds & {list, tuple, dict, np.ndarray}:
        raise InputError(key, "holds a list or an object", "Send one number or name for each time.")
    if kinds <= {float}:
        return pl.Series(key, cells, pl.Float64)
    if kinds == {int} and max(abs(cell or 0) for cell in cells) < 2**63:
        return pl.Series(key, cells, pl.Int64)
    return pl.Series(key, [None if cell is None else str(cell) for cell in cells], pl.String)


def _origin(conversion: _Conversion) -> Origin:
    channel, _, spec, unit = conversion
    zero, code = to_channel(channel, MISSING_CODE_PROBE, spec, unit).tolist()
    is_open = spec.missing is None and not spec.values
    return Origin(is_stated(channel, spec, unit), (zero, code) if is_open else None)


def _with_axes(vx: Origin, source: Source) -> Origin:
    if source.world:
        stated = vx.stated or bool(source.world.unit)
        return vx._replace(stated=stated, axes="heading" if source.world.heading else "stated")
    return vx._replace(axes="stated") if source.channels.get("vx", AS_IT_IS).scale else vx


def _gaze_origins(keys: Gaze) -> dict[str, Origin]:
    if keys.missing is not None or keys.valid or not gaze.position_columns(keys)[0]:
        return {}
    probe = dict.fromkeys(gaze.number_columns(keys), MISSING_CODE_PROBE)
    made = gaze.gaze_channels(keys, np.zeros(2), probe)
    return {
        name: Origin(False, (made[name].values[0], made[name].values[1]))
        for name in ("gaze_x", "gaze_y")
    }
