"""BIDS physiological recordings: a table with no header, described by a JSON file."""

import json
import re
from itertools import combinations
from typing import Any

from dualtake.core.errors import InputError
from dualtake.io.devices.device import Companion, Declared, Device
from dualtake.io.devices.labels import declare_labels
from dualtake.io.devices.sheets import distinct, open_below
from dualtake.io.files import File, reading
from dualtake.io.schema import Source

_NAME = re.compile(r"((?:[a-z]+-[^_]+_){1,8})physio\.tsv(\.gz)?", re.IGNORECASE)
_FOLDERS = 3  # from sub-01/ses-1/beh up to the data set


def _description(file: File) -> dict[str, Any]:
    """A JSON file applies if it lies here or above and its name has some of this one's parts.

    The nearer and more specific one overrides the other.
    """
    parts = file.name.split("_")[:-1]
    names = [c for size in range(len(parts) + 1) for c in combinations(parts, size)]
    about: dict[str, Any] = {}
    for up in range(_FOLDERS, -1, -1):
        for name in names:
            if sidecar := file.beside("_".join([*name, "physio.json"]), up):
                with reading(sidecar, "a BIDS description"):
                    about |= json.loads(sidecar.read())
    return about


def _open(file: File, source: Source) -> Declared:
    about = _description(file)
    if not {"Columns", "SamplingFrequency"} <= about.keys():
        cause = "has no _physio.json that gives its `Columns` and `SamplingFrequency`"
        fix = "Put that file beside it, or give its source a `header` and a `rate` in study.toml."
        raise InputError(file, cause, fix)
    with reading(file, "a BIDS recording"):
        columns = distinct(list(map(str, about["Columns"])))
        units = [str(about.get(column, {}).get("Units", "")) for column in columns]
        rate, start = float(about["SamplingFrequency"]), float(about.get("StartTime", 0))
    # The standard's `cardiac` is a pulse, unless its description names an ECG.
    is_ecg = re.search("ecg|ekg|electrocardio", str(about.get("cardiac")), re.IGNORECASE)
    labels = {c: ("ecg" if is_ecg else "ppg") if c == "cardiac" else c for c in columns}
    sheet = open_below(file, source, 0, columns, "\t", units)
    return declare_labels(sheet, labels, rate=rate)._replace(shift=start)


DEVICE = Device(
    "bids",
    lambda file: bool(_NAME.fullmatch(file.name)),
    open=_open,
    companions=(Companion(r"(\w+-[^_]+_)+physio\.json"),),
)
