"""PLUX OpenSignals text (biosignalsplux, BITalino): converter counts below a line of JSON."""

import json
from collections.abc import Callable
from functools import partial

import numpy as np

from dualtake.core.arrays import Array, Floats
from dualtake.io.devices.device import Declared, Device
from dualtake.io.devices.labels import declare_labels
from dualtake.io.devices.sheets import distinct, head_lines, open_below, with_columns
from dualtake.io.files import File, reading
from dualtake.io.schema import Source
from dualtake.io.tables.cells import Table

# µS at the converter's top: 3 V / 0.12 on a biosignalsplux, and 3.3 V / 0.132 on a BITalino.
_EDA_RANGE = 25.0
_SENSORS = {"EDA": "EDA", "EDABITREV": "EDA", "ECGBIT": "ECG", "ECGBITREV": "ECG", "BVPBIT": "BVP"}


def _open(file: File, source: Source) -> Declared:
    """Several devices stand side by side. Each one's last columns are its sensors."""
    lines = head_lines(file, source)
    names: list[str] = []
    sensors: dict[int, tuple[str, float]] = {}
    with reading(file, "OpenSignals text"):
        devices = sorted(json.loads(lines[1][1:]).values(), key=lambda d: d.get("position", 0))
        for device in devices:
            names += map(str, device["column"])
            for back in range(1, len(device["sensor"]) + 1):
                step = _EDA_RANGE / 2 ** min(int(device["resolution"][-back]), 64)
                sensor = str(device["sensor"][-back])
                scale = 1.0 if device.get("convertedValues") else step
                sensors[len(names) - back] = _SENSORS.get(sensor, sensor), scale
        first = devices[0]
        rate, wrap = (
            float(first["sampling rate"]),
            16 if "bitalino" in first.get("device", "") else 2**16,
        )
        start = "{:0>4}-{:0>2}-{:0>2} {:0>2}:{:0>2}:{:06.3f}".format(
            *first["date"].split("-"),
            *first["time"].split(":")[:2],
            float(first["time"].split(":")[2]),
        )
        body = next(i for i, line in enumerate(lines) if not line.startswith("#"))
        columns = distinct(names, ["time"])
        labels = {columns[at]: sensors[at][0] for at in sorted(sensors)}
    changes: dict[str, Callable[[Table], Array]] = {"time": partial(_times, columns[0], rate, wrap)}
    units = [""] * len(columns)
    for at, (sensor, scale) in sensors.items():
        if sensor == "EDA":
            changes[columns[at]], units[at] = partial(_scaled, columns[at], scale), "uS"
    sheet = with_columns(open_below(file, source, body, columns, "\t", units), columns[:1], changes)
    return declare_labels(sheet, labels, time="time", time_unit="s")._replace(start=start)


def _scaled(column: str, scale: float, table: Table) -> Floats:
    return table.numbers(column) * scale


def _times(counter: str, rate: float, wrap: int, table: Table) -> Floats:
    """The counter of samples shows where some were lost. It starts again at `wrap`."""
    counts = table.numbers(counter)
    known = ~np.isnan(counts)
    steps = np.diff(counts[known], prepend=counts[known][:1] - 1)
    counts[known] = np.cumsum(np.where(steps > 0, steps, (steps - 1) % wrap + 1)) - 1
    return counts / rate


DEVICE = Device(
    "opensignals", lambda file: b"# OpenSignals Text File Format" in file.head[:40], open=_open
)
