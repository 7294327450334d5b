"""CAN logs (candump, ASC and BLF), decoded by a DBC. A channel's column is MESSAGE.SIGNAL."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from dualtake.core.errors import InputError, missing_extra, suggest
from dualtake.io.devices.device import Device, Hint
from dualtake.io.files import File, reading
from dualtake.io.schema import Source
from dualtake.io.streams import Request, Stream
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.columns import DEVICE_JITTER, read_stream
from dualtake.io.tables.times import from_local

_FORMATS = {
    "blf": rb"LOGG",
    "candump": rb"\s*\(\d+\.\d+\) \S+ [0-9A-Fa-f]+#",
    "asc": rb"(?i)(//.*\s+)*(date .*\s+)?base +(hex|dec)\b",
}
_EXAMPLE = 'Give its source `dbc = "car.dbc"` and `channels.vx = "MESSAGE.SIGNAL"` in study.toml.'


def _format(file: File) -> str | None:
    return next(
        (name for name, start in _FORMATS.items() if re.match(start, file.head[:999])), None
    )


def is_can_log(file: File) -> bool:
    return _format(file) is not None


def read_can_log(file: File, request: Request) -> list[Stream]:
    source, whole = request.source, Stream(str(file))
    if not source.dbc or not source.channels:
        whole.fault(None, "is a CAN log, which needs its DBC file and a map of signals", _EXAMPLE)
        return [whole]
    database = load_dbc(File(request.root / source.dbc))
    wanted = _wanted(database, source)
    frames = _gather(file, whole, database, {message.name for message in wanted}, source.bus)
    streams = [whole]
    for message, part in wanted.items():
        sheet = _decode(whole, message, frames[message.name])
        if sheet is None:
            whole.note(None, f"has no {message.name} frame, so no {', '.join(part.channels)}")
            continue
        stream = read_stream(sheet, part, jitter=DEVICE_JITTER)
        if _format(file) == "asc":
            stream.clock = "own"
        elif _format(file) == "blf" and stream.clock == "unix":
            first = np.array([sheet.read(["time"]).numbers("time")[0]])
            moved, stream.clock = from_local(first, source.timezone)
            stream.move(float(moved[0] - first[0]))
        streams.append(stream)
    if len(streams) == 1:
        fix = "Check that the DBC and `bus` are those of this vehicle."
        raise InputError(file, f"has no frame of the mapped signals that {source.dbc} decodes", fix)
    return streams


def load_dbc(file: File) -> Any:
    try:
        import cantools
        from cantools.database.errors import UnsupportedDatabaseFormatError
    except ImportError as error:
        raise missing_extra(str(file), "devices") from error
    # Names are ASCII, and Latin-1 reads any byte. A UTF-8 degree sign keeps a leading "Â".
    text = file.read().decode("latin-1").replace("Â°", "°").removeprefix("ï»¿")
    try:
        return cantools.database.load_string(text, "dbc", strict=False)
    except UnsupportedDatabaseFormatError as error:
        fix = "Correct that line or the one before it, which often lacks its closing `;`."
        raise InputError(file, f"is no valid DBC ({str(error)[:200]})", fix) from error


def _wanted(database: Any, source: Source) -> dict[Any, Source]:
    """For each message, a source with just the channels that it carries."""
    carriers = {f"{m.name}.{s.name}": m for m in database.messages for s in m.signals}

    def carrier(columns: list[str]) -> Any:
        for column in columns:
            if column not in carriers:
                raise InputError(source.dbc, f"has no signal {column!r}", _near(column, carriers))
        if len({carriers[column].name for column in columns}) > 1:
            cause = f"has {' and '.join(columns)} in different messages"
            raise InputError(source.dbc, cause, "Make each channel from signals of one message.")
        return carriers[columns[0]]

    parts: dict[Any, dict[str, Any]] = {}
    for name, spec in source.channels.items():
        message = carrier([*(spec.column or [name]), *spec.valid])
        parts.setdefault(message, {"channels": {}})["channels"][name] = spec
    if source.marker:
        parts.setdefault(carrier([source.marker]), {"channels": {}})["marker"] = source.marker
    common = {"time": "time", "time_unit": "s", "marker": None}
    return {message: source.model_copy(update=common | part) for message, part in parts.items()}


def _near(column: str, signals: dict[str, Any]) -> str:
    fix = suggest(column, [signal.lower() for signal in signals])
    near = [signal for signal in signals if repr(signal.lower()) in fix]
    return f"Did you mean {near[0]!r}?" if near else "Name it as MESSAGE.SIGNAL."


def _messages(file: File) -> Iterator[Any]:
    import can

    with reading(file, "a CAN log"):
        if _format(file) == "blf":
            yield from can.BLFReader(io.BytesIO(file.read()))
            return
        text = io.TextIOWrapper(io.BytesIO(file.read_lines()), encoding="latin-1")
        if re.search(rb"(?i)timestamps +relative", file.head[:999]):
            cause = "stamps each frame with the time since the one before"
            raise InputError(file, cause, "Export it with absolute timestamps.")
        yield from (can.ASCReader if _format(file) == "asc" else can.CanutilsLogReader)(text)


def _gather(
    file: File, whole: Stream, database: Any, names: set[str], bus: str | None
) -> dict[str, list[Any]]:
    known = {(m.frame_id, m.is_extended_frame): m.name for m in database.messages}
    frames: dict[str, list[Any]] = {name: [] for name in names}
    unknown: Counter[int] = Counter()
    for frame in _messages(file):
        if frame.is_error_frame or frame.is_remote_frame or bus not in (None, str(frame.channel)):
            continue
        name = known.get((frame.arbitration_id, frame.is_extended_id))
        if name is None:
            unknown[frame.arbitration_id] += 1
        elif name in frames:
            frames[name].append(frame)
    if unknown:
        most = ", ".join(f"0x{id_:X} × {count}" for id_, count in unknown.most_common(8))
        cause = f"{unknown.total()} frames with {len(unknown)} ids unknown to the DBC were skipped"
        whole.note(None, f"{cause} (most often {most})")
    for name, found in frames.items():
        if len(buses := sorted({str(frame.channel) for frame in found})) > 1:
            cause = f"has frames with the id of {name} on the buses {', '.join(buses)}"
            whole.fault(None, cause, "Give its source one of them as `bus` in study.toml.")
    return frames


def _decode(whole: Stream, message: Any, frames: list[Any]) -> Sheet | None:
    from cantools.database import DecodeError

    names = [signal.name for signal in message.signals]
    rows = []
    for frame in frames:
        try:
            signals = message.decode(bytes(frame.data), decode_choices=False)
        except DecodeError:
            continue
        rows.append([frame.timestamp, *(signals.get(name, np.nan) for name in names)])
    if len(rows) < len(frames):
        whole.note(None, f"{len(frames) - len(rows)} {message.name} frames do not fit the DBC")
    if not rows:
        return None
    columns = ["time", *(f"{message.name}.{name}" for name in names)]
    table = pl.DataFrame(dict(zip(columns, np.array(rows, dtype=np.float64).T, strict=True)))
    units = ("s", *(signal.unit or "" for signal in message.signals))
    return Sheet.of_frame(f"{whole.place}, {message.name}", table, units)


def _hints(file: File, paths: Sequence[str]) -> Iterator[Hint]:
    dbc = next((path for path in paths if path.lower().endswith(".dbc")), None)
    yield Hint("dbc", dbc, "CHECK", active=True) if dbc else Hint("dbc", "car.dbc", "TODO")
    yield Hint("channels.vx", "MESSAGE.SIGNAL", "TODO: a line for each channel")


DEVICE = Device(
    "can", is_can_log, read_can_log, suffixes=(".asc", ".blf"), hints=_hints, vehicle=True
)
