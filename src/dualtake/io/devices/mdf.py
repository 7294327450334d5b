"""ASAM MDF: groups of decoded signals, or raw CAN frames, which need their DBC."""

import io
import re
import struct
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from functools import partial
from typing import Any

import numpy as np

from dualtake.core.arrays import Array
from dualtake.intake.names import channel_of
from dualtake.io.devices import can
from dualtake.io.devices.can.dbc import load_dbc
from dualtake.io.devices.can.decoding import decode_frames
from dualtake.io.devices.can.frames import EXTENDED, Frames
from dualtake.io.devices.can.signals import is_lost_word
from dualtake.io.devices.device import Request
from dualtake.io.devices.libraries import complaints_of, library
from dualtake.io.devices.sheets import distinct
from dualtake.io.devices.tracks import KEYS, Contents, Signal, Track, container, lazy_sheet
from dualtake.io.files import File, reading
from dualtake.io.streams import Stream
from dualtake.io.tables.times import read_moment

_FRAME = "CAN_DataFrame"
_BUS_EVENT = re.compile(r"(CAN|LIN|FLX|ETH)_\w*(Frame|Error)$")
_PACKED = re.compile(rb"##DZ\0{4}.{24}(.{8})", re.DOTALL)  # up to the block's unpacked size
# The library evaluates a conversion's formula, so nothing but arithmetic may reach it.
_ARITHMETIC = re.compile(r"(?:[-+*/^(). \d]|[eE](?=[-+\d])|X|sqrt|abs|exp|log|sin|cos|tan)*+")
_LOCAL_TIME = 1  # flag


def _recognise(file: File) -> bool:
    named = file.name.lower().endswith((".mf4", ".mdf"))
    return named or file.head.startswith((b"MDF     ", b"UnFinMF "))


@contextmanager
def _open(file: File, request: Request) -> Iterator[Contents]:
    asammdf, data, source = library("asammdf", file), file.read(), request.source
    contents = Contents(Stream(str(file), clock="own"))
    file.limit(sum(struct.unpack("<Q", size)[0] for size in _PACKED.findall(data)))
    with ExitStack() as stack:
        damage = stack.enter_context(complaints_of("asammdf"))
        # The library prints the tracebacks of damage that it passes over.
        printed = stack.enter_context(redirect_stdout(io.StringIO()))
        with reading(file, "MDF"):
            mdf = stack.enter_context(_load(asammdf, data))
            file.limit(sum(8 * group.channel_group.cycles_nr for group in mdf.groups))
            contents.whole.zero = _start(file, mdf.header, request.zone)
            logs = _sort_groups(contents, mdf, request)
            frames = _frames(mdf, logs) if logs and source.dbc else None
        damage += re.findall(r"MdfException: (.*)", printed.getvalue())
        if damage:
            contents.whole.note(None, f"is damaged, so samples may be lost ({damage[0][:150]})")
        if frames and source.dbc:
            contents.decoded = decode_frames(
                contents.whole, frames, load_dbc(File(request.root / source.dbc)), source
            )
        elif logs:
            contents.hints = can.hints
            report = contents.whole.note if contents.tracks else contents.whole.fault
            report(None, "holds CAN frames, which need their DBC file", can.NEEDS_DBC)
        elif source.dbc or source.bus:
            fix = "Remove `dbc` and `bus` from its source, and map its signals by their names."
            contents.whole.fault(None, "holds no raw CAN frames", fix)
        yield contents


def _load(asammdf: Any, data: bytes) -> Any:
    try:
        return asammdf.MDF(io.BytesIO(data), process_bus_logging=False)
    except Exception as error:
        # Left half built, the library's reader would print a traceback when it is collected.
        for frame, _ in traceback.walk_tb(error.__traceback__):
            with suppress(Exception):
                frame.f_locals["self"].close()
        raise


def _start(file: File, header: Any, zone: str | None) -> tuple[float, str] | None:
    if header.start_time.year < 1990:
        return None
    if not hasattr(header, "time_flags"):  # before version 4
        return read_moment(file, header.start_time.replace(tzinfo=None), zone)
    if header.time_flags & _LOCAL_TIME:
        return read_moment(file, np.datetime64(header.abs_time // 1000, "us"), zone)
    return header.abs_time / 1e9, "unix"


def _sort_groups(contents: Contents, mdf: Any, request: Request) -> list[int]:
    """Make tracks of the groups of signals, and return the numbers of those of CAN frames."""
    logs = []
    for number, group in enumerate(mdf.groups):
        count, master = group.channel_group.cycles_nr, mdf.masters_db.get(number)
        names = {i: channel.name for i, channel in enumerate(group.channels) if i != master}
        if not (count and names):
            continue
        _check_formulas(channel.conversion for channel in group.channels)
        if _FRAME in names.values():
            logs.append(number)
        elif master is None or getattr(group.channels[master], "sync_type", 1) > 1:
            contents.whole.note(None, f"group {number + 1} has no times, and is not read")
        elif event := next(filter(_BUS_EVENT.match, names.values()), None):
            contents.whole.note(None, f"{count:,} records of {event} were skipped")
        else:
            contents.tracks.append(_track(contents.whole.place, mdf, number, names, request))
    return logs


def _check_formulas(conversions: Any) -> None:
    for conversion in conversions:
        if not _ARITHMETIC.fullmatch(formula := str(getattr(conversion, "formula", "") or "")):
            raise ValueError(f"the formula {formula[:40]!r} is more than arithmetic")
        _check_formulas((getattr(conversion, "referenced_blocks", None) or {}).values())


def _track(place: str, mdf: Any, number: int, names: dict[int, str], request: Request) -> Track:
    name = getattr(mdf.groups[number].channel_group, "acq_name", "") or str(number + 1)
    signals = [Signal("time", "s", partial(mdf.get_master, number))]
    found: dict[str, str] = {}
    for index, label in zip(names, distinct(list(names.values()), ["time"]), strict=True):
        unit = mdf.get_channel_unit(group=number, index=index)
        signals.append(Signal(label, unit, partial(_samples, mdf, number, index)))
        if channel := channel_of(label, request.channels):
            found.setdefault(channel, label)
    return Track(name, lazy_sheet(f"{place}, group {name!r}", signals), found)


def _samples(mdf: Any, group: int, index: int) -> Any:
    values, invalid = mdf.get(
        group=group, index=index, samples_only=True, ignore_invalidation_bits=True
    )
    if values.ndim > 1 or values.dtype.names:
        raise ValueError("it has several values in each sample")
    lost = np.zeros(len(values), dtype=bool) if invalid is None else np.asarray(invalid, bool)
    if values.dtype.kind in "fiub":
        return np.where(lost, np.nan, values.astype(np.float64))
    words, codes = np.unique(values.astype(bytes), return_inverse=True)
    texts = [word.decode("utf-8", "replace") for word in words]
    return np.where(lost, "", np.array(["" if is_lost_word(t) else t for t in texts])[codes])


def _frames(mdf: Any, groups: list[int]) -> Frames:
    def field(name: str) -> list[Array]:
        fields = (mdf.get(f"{_FRAME}.{name}", g, raw=True, samples_only=True) for g in groups)
        return [values for values, _ in fields]

    def joined(name: str) -> Array:
        return np.concatenate(field(name)).astype(np.int64)

    time = np.concatenate([mdf.get_master(group) for group in groups])
    blocks = [block.reshape(len(block), -1) for block in field("DataBytes")]
    width = max(block.shape[1] for block in blocks)
    data = np.concatenate([np.pad(b, ((0, 0), (0, width - b.shape[1]))) for b in blocks])
    ids, lengths = joined("ID"), joined("DataLength").clip(max=width)
    if f"{_FRAME}.IDE" in mdf.channels_db:
        ids |= EXTENDED * (joined("IDE") > 0)
    order = np.argsort(time, kind="stable")
    buses, codes = np.unique(joined("BusChannel"), return_inverse=True)
    return Frames(
        time[order],
        ids[order],
        codes[order],
        tuple(map(str, buses)),
        lambda rows, size: (data[order[rows], :size], lengths[order[rows]]),
    )


DEVICE = container(
    "mdf",
    _recognise,
    _open,
    keys=(*KEYS, "stream", "dbc", "bus"),
    suffixes=(".mf4", ".mdf"),
    vehicle=True,
)
