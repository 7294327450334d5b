"""Vector's binary log: packed containers that hold a run of objects, some of them CAN frames.

The objects' fields are gathered as arrays, which is many times as fast as one object at a time.
"""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Array, Ints
from dualtake.io.devices.can.frames import NO_DATA, Frames
from dualtake.io.files import File, reading

_MARK = b"LOBJ"
_OBJECT = struct.Struct("<4sHHII")  # mark, size of the header, its version, size, type
_CONTAINER, _ZLIB = 10, 2
_ERRORS = (2, 73, 104)
_TEN_MICROSECONDS = 1  # the flag of an object's time, which is otherwise in ns
_LONGEST = 200  # bytes that are read of an object
_PYTHON_CAN = bytes([5, 0, 0, 0, 2, 6, 8, 1])  # the application and versions that it states


class _Layout(NamedTuple):
    """Where a kind of frame keeps each field, in bytes below its header."""

    bus_type: str
    length: int
    remote: int
    remote_bit: int
    data: int
    most: int


_CLASSIC = _Layout("<u2", 3, 2, 0x80, 8, 8)
_LAYOUTS = {
    1: _CLASSIC,
    86: _CLASSIC,
    100: _Layout("<u2", 14, 2, 0x80, 20, 64),
    101: _Layout("u1", 2, 12, 0x10, 40, 64),
}


def start_of(file: File) -> float:
    """The date in the header, as if it were UTC, or 0 if there is none."""
    with suppress(ValueError, struct.error):
        year, month, _, day, hour, minute, second, ms = struct.unpack_from("<8H", file.head, 40)
        return datetime(year, month, day, hour, minute, second, 1000 * ms, UTC).timestamp()
    return 0.0


def is_in_utc(file: File) -> bool:
    """Vector's tools write the local time, and python-can since 4.6 writes UTC."""
    return file.head[8:16] == _PYTHON_CAN


def read_blf(file: File) -> Frames:
    with reading(file, "a CAN log"):
        packed, size = file.read(), 0
        pieces = []
        for piece in _containers(file, packed):
            pieces.append(piece)
            file.limit(size := size + len(piece))
        data = np.frombuffer(b"".join([*pieces, bytes(_LONGEST)]), np.uint8)
        pieces.clear()
        starts, cut = _objects(data, size)
    kinds = _field(data, starts + 12, "<u4")
    errors = int(np.isin(kinds, _ERRORS).sum())
    starts, kinds = (array[np.isin(kinds, list(_LAYOUTS))] for array in (starts, kinds))
    body = starts + _field(data, starts + 4, "<u2").clip(max=64)
    bus, length, remote, at = np.zeros((4, len(starts)), dtype=np.int64)
    for kind, layout in _LAYOUTS.items():
        if len(rows := np.flatnonzero(kinds == kind)):
            bus[rows] = _field(data, body[rows], layout.bus_type)
            length[rows] = data[body[rows] + layout.length].clip(max=layout.most)
            remote[rows] = data[body[rows] + layout.remote] & layout.remote_bit
            at[rows] = body[rows] + layout.data
    length = np.minimum(length, starts + _field(data, starts + 8, "<u4") - at)
    starts, body, bus, length, at = (a[remote == 0] for a in (starts, body, bus, length, at))
    per_second = np.where(_field(data, starts + 16, "<u4") == _TEN_MICROSECONDS, 1e5, 1e9)
    buses = np.flatnonzero(np.bincount(bus))
    cut |= len(packed) < int.from_bytes(packed[16:24], "little")
    return Frames(
        _field(data, starts + 24, "<i8") / per_second + start_of(file),
        _field(data, body + 4, "<u4") & 0x9FFFFFFF,
        buses.searchsorted(bus),
        tuple(map(str, buses)),
        lambda rows, size: (data[at[rows, None] + np.arange(min(size, 64))], length[rows]),
        {NO_DATA: errors + int(np.count_nonzero(remote)), "ends that are cut short": int(cut)},
    )


def _containers(file: File, packed: bytes) -> Iterator[bytes]:
    at = struct.unpack_from("<I", packed, 4)[0]
    while at + 2 * _OBJECT.size <= len(packed):
        mark, _, _, size, kind = _OBJECT.unpack_from(packed, at)
        if mark != _MARK or size < _OBJECT.size:
            raise ValueError(f"it is damaged at byte {at:,}")
        content = packed[at + 2 * _OBJECT.size : at + size]
        if kind != _CONTAINER:
            yield packed[at : at + size]
        elif packed[at + _OBJECT.size] == _ZLIB:
            yield zlib.decompressobj().decompress(content, file.most_unpacked + 1)
        else:
            yield content
        at += size + size % 4


def _field(data: Array, at: Ints, dtype: str) -> Ints:
    """The number that starts at each of these bytes, aligned or not."""
    count = len(data) - np.dtype(dtype).itemsize + 1
    return np.asarray(np.ndarray(count, dtype, data, strides=(1,))[at], dtype=np.int64)


def _objects(data: Array, size: int) -> tuple[Ints, bool]:
    """Where each whole object starts, and whether the last one is cut short."""
    starts = np.flatnonzero(data[:size] == _MARK[0])
    starts = starts[_field(data, starts, "<u4") == int.from_bytes(_MARK, "little")]
    ends = starts + _field(data, starts + 8, "<u4").clip(min=_OBJECT.size)
    if (starts[1:] < ends[:-1]).any():  # the mark can also be a frame's data
        real, end = np.zeros(len(starts), dtype=bool), 0
        for index, (start, stop) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
            if start >= end:
                real[index], end = True, stop
        starts, ends = starts[real], ends[real]
    if (starts - np.append(0, ends[:-1]) >= 8).any():
        raise ValueError("it is damaged between two frames")
    return starts[ends <= size], bool((ends > size).any())
