"""Empatica E4: a file for each signal, with the start on line 1 and the rate on line 2."""

import re
from collections.abc import Collection

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.drive import Series
from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_DRIVE_SECONDS, MAX_SAMPLE_RATE
from dualtake.io.devices.device import Companion, Device, Request
from dualtake.io.files import EXCLUDE, File
from dualtake.io.schema import PLAIN
from dualtake.io.streams import Stream
from dualtake.io.tables.cells import Table
from dualtake.io.tables.delimited import open_delimited
from dualtake.io.tables.times import read_moment, read_times

_NAME = re.compile(r"(?:^|[\W_])(EDA|HR|BVP|IBI|ACC|TEMP|tags)(?:[\W_].*)?\.csv(?:\.gz)?$", re.I)
_START = r'^"?(\d{9,10}\b|\d{4}-\d\d-\d\d[ T]\d)'
_CHANNELS = {"EDA": "eda", "HR": "hr", "BVP": "ppg"}
_SPLIT = f"Split the file into one export for each recording, or {EXCLUDE}."
_PASTED = "holds two recordings pasted together, and the second begins here"
_FEWEST_BEATS = 0.05  # of the time with a heart rate


def _signal(file: File) -> str:
    found = _NAME.search(file.name)
    return found[1].upper() if found else ""


def is_e4(file: File) -> bool:
    if not _signal(file):
        return False
    if not file.head.strip():
        return file.name in ("IBI.csv", "tags.csv")
    return bool(re.match(_START, file.head[:40].decode("utf-8-sig", "replace")))


def read_e4(file: File, request: Request) -> list[Stream]:
    stream, signal = Stream(str(file), clock="unix"), _signal(file)
    if signal == "IBI":
        stream.channels["ibi"] = _intervals(stream, file)
        _note_few_beats(stream, file)
    elif signal in _CHANNELS:
        stream.channels[_CHANNELS[signal]] = _regular(stream, file, signal)
        stream.shown_only = signal == "HR" and _has_beats(file, request.source.ignore)
    elif signal == "TAGS" and request.source.marker and file.head.strip():
        stream.markers = read_times(_rows(file, "value"), "value", zone="UTC").seconds
    else:
        return []
    return [stream]


def _rows(file: File, *columns: str) -> Table:
    # With one column, a comma can only be a decimal mark.
    separator = ";" if len(columns) == 1 or b";" in file.head else ","
    source = PLAIN.model_copy(update={"header": columns, "separator": separator})
    table = open_delimited(file, source).read(columns)
    return table.keep(table.filled())


def _start(table: Table, column: str, row: int = 0) -> float:
    return read_moment(table.at(row), table.frame[column][row].replace(",", "."), "UTC")[0]


def _regular(stream: Stream, file: File, signal: str) -> Series:
    table = _rows(file, "value")
    start, body = _start(table, "value"), table.keep(np.arange(1, len(table)))
    # A pasted recording may bring its own two header lines.
    headers = body.frame["value"].str.contains(_START)
    body.refuse("value", headers, f"is a second start: the file {_PASTED}", _SPLIT)
    numbers = body.numbers("value")
    if not len(numbers) or not 0.01 <= numbers[0] <= MAX_SAMPLE_RATE:
        raise InputError(f"{file}, line 2", "is no sampling rate", "Export the session again.")
    rate, values = numbers[0], numbers[1:]
    if signal == "EDA" and len(values) and values[0] == 0:
        if (repeat := _repeat_of_start(values)) is not None:
            stream.place = body.at(repeat + 1)
            stream.fault("eda", _PASTED, _SPLIT)
        values[0] = np.nan  # written before the sensor has measured
    return Series(start + np.arange(len(values)) / rate, values)


def _repeat_of_start(values: Floats) -> int | None:
    opening = values[:8]
    if len(np.unique(opening)) < 7:
        return None
    zeros = np.flatnonzero(values == 0)[1:]
    return next((int(i) for i in zeros if np.array_equal(values[i : i + 8], opening)), None)


def _intervals(stream: Stream, file: File) -> Series:
    if not file.head.strip():
        return Series(np.empty(0), np.empty(0))
    table = _rows(file, "time", "interval")
    start = _start(table, "time")
    is_header = table.text("interval").str.to_uppercase().eq_missing("IBI").to_numpy().copy()
    is_header[0] = True
    beats = table.keep(~is_header)
    time = beats.numbers("time")
    beats.refuse("time", ~(np.abs(time) < 1e9), "is no time", "Export the session again.")
    second = [table.at(int(row)) for row in np.flatnonzero(is_header)[1:2]]
    second += [beats.at(int(row) + 1) for row in np.flatnonzero(np.diff(time) < 0)[:1]]
    if second:
        stream.place = second[0]
        stream.fault("ibi", _PASTED, _SPLIT)
        # So that `check` can still show it, a start that is years off yields to the session's.
        if eda := _other(file, "EDA"):
            session = _start(_rows(eda, "value"), "value")
            start = session if abs(start - session) > MAX_DRIVE_SECONDS else start
    order = np.argsort(time, kind="stable")
    return Series(start + time[order], beats.numbers("interval")[order])


def _other(file: File, signal: str) -> File | None:
    """Another signal's file of the same export, under the same prefix and suffix."""
    found = _NAME.search(file.name)
    assert found
    signal = signal.lower() if found[1].islower() else signal
    other = file.beside(file.name[: found.start(1)] + signal + file.name[found.end(1) :])
    return other if other and is_e4(other) else None


def _rows_in(file: File | None) -> int:
    return file.read().count(b"\n") - 1 if file else 0


def _has_beats(rates: File, ignored: Collection[str]) -> bool:
    """HR.csv is an average over 10 s that is made after the upload, so the beats go before it."""
    pulse = 0 if "ppg" in ignored else _rows_in(_other(rates, "BVP"))
    beats = 0 if "ibi" in ignored else _rows_in(_other(rates, "IBI"))
    return pulse > 1 or beats >= _FEWEST_BEATS * _rows_in(rates)


def _note_few_beats(stream: Stream, file: File) -> None:
    seconds = _rows_in(_other(file, "HR")) - 1
    if np.nansum(stream.channels["ibi"].values) < _FEWEST_BEATS * seconds:
        stream.note(
            "hr",
            "the wristband found almost no beats, so its heart rate is likely invented",
            'The sensor may have been covered or loose. If so, set `ignore = ["hr"]` for it.',
        )


DEVICE = Device(
    "e4",
    is_e4,
    read_e4,
    companions=(Companion(r"info\.txt", "EDA.csv"),),
    keys=("marker",),
    file_per_signal=True,
    channels=lambda file: ("eda", "ppg", "hr", "ibi"),
    wristband=True,
)
