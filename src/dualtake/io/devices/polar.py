"""Polar Sensor Logger: a file for each signal, timed by the phone's local clock."""

from functools import partial
from typing import Any

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.io.devices.device import Declared, Device
from dualtake.io.devices.sheets import distinct, first_column, head_lines, open_below, with_columns
from dualtake.io.files import File
from dualtake.io.schema import Source
from dualtake.io.tables.cells import Table
from dualtake.io.tables.times import read_times

_PHONE = "Phone timestamp"
# A file gives the first of these that it has. Intervals come with a rate that repeats the HR file.
_SIGNALS: dict[str, tuple[str, dict[str, Any]]] = {
    "ibi": (r"(RR|PP).interval \[ms\]", {}),
    "ecg": (r"ecg \[.*\]", {}),
    "ppg": ("channel 0", {}),
    "hr": (r"HR \[bpm\]", {"missing": [0]}),
}
_LONGEST_BATCH = 15.0  # s


def _open(file: File, source: Source) -> Declared:
    names, *rows = head_lines(file, source)
    columns = distinct(names.rstrip(";").split(";"), ["time"])
    sheet = open_below(file, source, 1, columns, ";")
    channels: dict[str, Any] = {}
    for channel, (pattern, keys) in _SIGNALS.items():
        if not channels and (column := first_column(sheet, pattern)):
            # The sensor sets `blocker` while it moves too much for an interval to be right.
            valid = {"valid": {"blocker": 0}} if "blocker" in columns else {}
            channels[channel] = {"column": column, **keys, **valid}
    sensor = first_column(sheet, r"sensor timestamp \[ns\]")
    times = {"time": partial(_times, sensor)}
    sheet = with_columns(sheet, [_PHONE, *filter(None, [sensor])], times)
    declared = {"time": "time", "time_unit": "s", "channels": channels}
    first = next((line for line in rows if line.strip()), "").partition(";")[0]
    return Declared(declared, own_clock=True, sheet=sheet, start=first or None)


def _times(sensor: str | None, table: Table) -> Floats:
    """Seconds since the first row: by the sensor's even clock, if the file has it."""
    filled, time = table.filled(), np.full(len(table), np.nan)
    rows = table.keep(filled)
    if sensor:
        seconds = rows.numbers(sensor) / 1e9
    else:
        # The app dates each batch of beats back from its arrival, so two batches may overlap.
        seconds = read_times(rows, _PHONE, zone="UTC").seconds
        latest = np.maximum.accumulate(seconds)
        seconds = np.where(latest - seconds <= _LONGEST_BATCH, latest, seconds)
    time[filled] = seconds - seconds[:1]
    return time


DEVICE = Device(
    "polar",
    lambda file: f"{_PHONE};".encode() in file.head[:20],
    open=_open,
    has_other_signals=True,
    file_per_signal=True,
)
