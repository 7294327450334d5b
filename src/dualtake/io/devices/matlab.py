"""MATLAB files up to version 7: vectors, columns of matrices, and the fields of structures."""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dualtake.core.arrays import Array
from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_SAMPLE_RATE
from dualtake.intake.names import channel_of, simplify
from dualtake.io.devices.device import Request
from dualtake.io.devices.libraries import complaints_of, limit_unpacking
from dualtake.io.devices.tracks import (
    KEYS,
    Contents,
    Signal,
    Track,
    container,
    lazy_sheet,
    regular_tracks,
)
from dualtake.io.files import File, reading
from dualtake.io.streams import Stream

_TIMES = ("time", "t", "timestamp", "timestamps")
_RATES = ("fs", "srate", "rate", "samplerate", "samplingrate", "samplingfrequency")
_HEADER, _COMPRESSED = 128, 15
_WIDEST = 1024  # columns of a matrix


@contextmanager
def _open(file: File, request: Request) -> Iterator[Contents]:
    from scipy.io import loadmat, whosmat

    data, whole = file.read(), Stream(str(file))
    if data.startswith(b"MATLAB 7.3"):
        fix = 'Save it again in MATLAB with save(name, "-v7").'
        raise InputError(file, "is a MATLAB 7.3 file, which DualTake does not read", fix)
    with reading(file, "a MATLAB file"), complaints_of("scipy.io.matlab"):
        limit_unpacking(file, _packed(data))
        sizes = (np.prod(shape, dtype=float) for _, shape, _ in whosmat(io.BytesIO(data)))
        file.limit(int(8 * sum(sizes)))
        variables = loadmat(io.BytesIO(data), simplify_cells=True)
        if {"data", "labels", "units", "isi"} <= variables.keys():
            whole.clock, tracks = "own", _acqknowledge(file, request, variables)
        else:
            leaves = dict(_leaves({k: v for k, v in variables.items() if not k.startswith("__")}))
            tracks = _tracks(whole, request, leaves)
    yield Contents(whole, tracks)


def _packed(data: bytes) -> Iterator[memoryview]:
    at, order = _HEADER, {b"IM": "<", b"MI": ">"}.get(data[_HEADER - 2 : _HEADER])
    while order and at + 8 <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind == _COMPRESSED:
            yield memoryview(data)[at + 8 : at + 8 + size]
        at += 8 + size


def _leaves(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Array]]:
    """Named like `car.speed`, or `data.2` for the second column of a matrix."""
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
            continue
        array = np.asarray(None if isinstance(value, list) else value)
        if array.ndim == 2 and min(array.shape) <= _WIDEST and array.dtype.kind in "fiub":
            columns = array if array.shape[0] < array.shape[1] else array.T
            yield from ((f"{prefix}{name}.{i}", column) for i, column in enumerate(columns, 1))
        else:
            yield prefix + name, array


def _last_word(name: str) -> str:
    return simplify(name.rpartition(".")[2])


def _tracks(whole: Stream, request: Request, leaves: dict[str, Array]) -> list[Track]:
    """Vectors of one length share their times."""
    numbers = {name: array for name, array in leaves.items() if array.dtype.kind in "fiub"}
    groups = defaultdict(list)
    for name, array in numbers.items():
        if array.ndim == 1 and len(array):
            groups[len(array)].append(Signal(name, "", partial(np.asarray, array, np.float64)))
    rates = {n: float(a) for n, a in numbers.items() if not a.ndim and _last_word(n) in _RATES}
    others = [n for n, a in leaves.items() if a.ndim > 1 or a.dtype.kind in "OV"]
    if others:
        fix = "Save signals as numeric vectors. For a table, use table2struct(t, ToScalar=true)."
        whole.note(None, f"these variables are not read: {', '.join(others[:12])}", fix)
    tracks = []
    for signals in groups.values():
        found: dict[str, str] = {}
        for name, _, _ in signals:
            parent, _, field = name.rpartition(".")
            label = parent.rpartition(".")[2] if re.fullmatch("(?i)data|values?", field) else field
            if channel := channel_of(label, request.channels):
                found.setdefault(channel, name)
        track = Track("", lazy_sheet(whole.place, signals), found)
        tracks.append(replace(track, clock=_clock(track, request, rates)))
    return tracks


def _clock(track: Track, request: Request, rates: dict[str, float]) -> dict[str, Any]:
    """The source's keys, or else a vector of times, or else the rate in the same structure."""
    source, names = request.source, track.sheet.columns
    if source.time or source.rate:
        return {"time": source.time}
    if time := next((name for name in names if _last_word(name) in _TIMES), None):
        return {"time": time}
    homes = {name.rpartition(".")[0] for name in names}
    near = {r for n, r in rates.items() if n.rpartition(".")[0] in homes} or {*rates.values()}
    return {"rate": near.pop()} if len(near) == 1 and 0 < max(near) <= MAX_SAMPLE_RATE else {}


def _acqknowledge(file: File, request: Request, variables: dict[str, Any]) -> list[Track]:
    """BIOPAC's export has a column of `data` for each label, sampled every `isi` ms."""
    labels, units = (
        [str(t).strip() for t in np.atleast_1d(variables[n])] for n in ("labels", "units")
    )
    columns = np.reshape(variables["data"], (-1, len(labels))).T
    signals = [
        (
            1000 / float(variables["isi"]),
            len(column),
            Signal(label, unit, partial(np.asarray, column)),
        )
        for label, unit, column in zip(labels, units, columns, strict=True)
    ]
    return regular_tracks(file, request, signals, lambda rate, count: np.arange(count) / rate)


DEVICE = container(
    "matlab",
    lambda file: file.name.lower().endswith(".mat"),
    _open,
    keys=(*KEYS, "time", "time_unit", "rate"),
    suffixes=(".mat",),
)
