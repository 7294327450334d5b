"""iMotions: one sensor's file or a respondent's export, with its table below the line #DATA."""

import csv
import re
from datetime import UTC, datetime
from typing import Any

from dualtake.io.devices.device import Declared, Device
from dualtake.io.devices.labels import declare_labels
from dualtake.io.devices.sheets import distinct, first_column, head_lines, open_below
from dualtake.io.files import File, reading
from dualtake.io.schema import Source
from dualtake.io.tables.cells import Sheet

_BLOCKS = re.compile(rb"(?ms)^\W{0,3}#(INFO|HEADER|METADATA)\b.*?^#DATA\b")
# A Shimmer's columns, the best first, with their units.
_SHIMMER = {
    "eda": [("GSR Conductance CAL", "uS"), ("GSR Resistance CAL", "kohm")],
    "ppg": [(".*PPG CAL", ""), (".*PPG RAW", "")],
    "ecg": [("ECG LL-RA CAL", ""), ("ECG .* CAL", "")],
    "hr": [("Heart Rate (ECG|PPG).*ALG", "bpm")],
    "ibi": [("IBI (ECG|PPG).*ALG", "ms")],
}
_STARTED = re.compile(r"#Recording time.*Time: \d+:\d+:\d+(\.\d+)?.*Unix time: (\d{9,10})\b")


def _open(file: File, source: Source) -> Declared:
    lines = head_lines(file, source)
    with reading(file, "an iMotions export"):
        top = next(i for i, line in enumerate(lines) if line.startswith("#DATA"))
        separator = max(",;\t", key=lines[top + 1].count)
        *block, _, names = (
            next(csv.reader([line], delimiter=separator)) for line in lines[: top + 2]
        )
    about = {row[0].lstrip("#").lower(): ["", *row[1:]] for row in block if row}
    units = about.get("short unit") or about.get("unit", [])
    sheet = open_below(file, source, top + 2, distinct(names), separator, units)
    time = sheet.need("Timestamp")
    signals = [column for column in sheet.columns[1:] if column != time]
    declared = declare_labels(sheet, {c: c for c in signals}, time=time, time_unit="ms")
    if shimmer := _shimmer(sheet):
        declared.source["channels"] = shimmer
    x, y = (
        [c for eye in ("Left", "Right") if (c := first_column(sheet, f"ET_Gaze{eye}{axis}"))]
        for axis in "xy"
    )
    if x and y:
        declared.source["gaze"] = {"x": x, "y": y, "missing": [-1]}
    if started := _STARTED.search("\n".join(lines[:top])):
        start = datetime.fromtimestamp(int(started[2]) + float(started[1] or 0), UTC)
        return declared._replace(start=start.isoformat())
    return declared


def _shimmer(sheet: Sheet) -> dict[str, dict[str, Any]]:
    channels: dict[str, dict[str, Any]] = {}
    for channel, signals in _SHIMMER.items():
        for pattern, unit in signals:
            if column := first_column(sheet, pattern):
                missing = [-1] if unit else []
                channels.setdefault(channel, {"column": column, "unit": unit, "missing": missing})
    return channels


DEVICE = Device(
    "imotions",
    lambda file: b"\n#DATA" in file.head[:200_000] and bool(_BLOCKS.search(file.head[:200_000])),
    open=_open,
    has_other_signals=True,
)
