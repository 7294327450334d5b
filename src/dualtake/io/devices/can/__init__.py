"""CAN logs (candump, ASC and BLF), decoded by a DBC."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dualtake.io.devices.can import blf, text
from dualtake.io.devices.can.dbc import id_of, load_dbc
from dualtake.io.devices.can.decoding import decode_frames
from dualtake.io.devices.can.frames import Frames
from dualtake.io.devices.device import Device, Hint, Request
from dualtake.io.files import File, reading
from dualtake.io.streams import Stream
from dualtake.io.tables.times import from_local

_FORMATS = {"blf": rb"LOGG", "candump": text.CANDUMP, "asc": text.ASC}
NEEDS_DBC = 'Give its source `dbc = "car.dbc"` and `channels.vx = "MESSAGE.SIGNAL"` in study.toml.'


def _format(file: File) -> str | None:
    return next((n for n, start in _FORMATS.items() if re.match(start, file.head[:999])), None)


def _read(file: File, request: Request) -> list[Stream]:
    source, whole, kind = request.source, Stream(str(file)), _format(file)
    if not source.dbc or not (source.channels or source.marker):
        whole.fault(None, "is a CAN log, which needs its DBC file and a map of signals", NEEDS_DBC)
        return [whole]
    database = load_dbc(File(request.root / source.dbc))
    streams = decode_frames(whole, _frames(file, database), database, source)
    for stream in streams:
        if kind == "asc":
            stream.clock = "own"
        elif (
            kind == "blf"
            and stream.clock == "unix"
            and (source.timezone or not blf.is_in_utc(file))
        ):
            start = blf.start_of(file)
            moved, stream.clock = from_local(np.array([start]), request.zone)
            stream.move(float(moved[0] - start))
    return [whole, *streams]


def _frames(file: File, database: Any) -> Frames:
    with reading(file, "a CAN log"):
        if _format(file) == "asc":
            return text.read_asc(file, {m.name: id_of(m) for m in database.messages})
        return blf.read_blf(file) if _format(file) == "blf" else text.read_candump(file)


def hints(file: File, paths: Sequence[str]) -> Iterator[Hint]:
    dbc = next((path for path in paths if path.lower().endswith(".dbc")), None)
    yield Hint("dbc", dbc, "CHECK", active=True) if dbc else Hint("dbc", "car.dbc", "TODO")
    yield Hint("channels.vx", "MESSAGE.SIGNAL", "TODO: a line for each channel")


DEVICE = Device(
    "can",
    lambda file: _format(file) is not None,
    _read,
    keys=("dbc", "bus", "channels", "marker", "rows", "sort"),
    suffixes=(".asc", ".blf"),
    hints=hints,
    vehicle=True,
)
