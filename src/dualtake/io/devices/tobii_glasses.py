"""Tobii Pro Glasses 2 and 3: gzipped lines of JSON, one for each sample of each sensor."""

import json

from dualtake.io.devices.device import Companion, Declared, Device
from dualtake.io.files import File, reading
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.times import read_moment


def _declare_2(sheet: Sheet, file: File | None) -> Declared | None:
    """`gp` is the gaze's place, and `s` is 0 where it is valid."""
    if not {"ts", "s", "gp.1"} <= {*sheet.columns}:
        return None
    gaze = {"x": "gp.0", "y": "gp.1", "size": (1, 1), "valid": {"s": 0}}
    source = {"time": "ts", "time_unit": "us", "rows": {"gp.0": {"min": -1e9}}, "gaze": gaze}
    return Declared(source, own_clock=True)


def _declare_3(sheet: Sheet, file: File | None) -> Declared | None:
    if "data.gaze2d.1" not in sheet.columns:
        return None
    gaze = {"x": "data.gaze2d.0", "y": "data.gaze2d.1", "size": (1, 1), "missing": []}
    source = {"time": "timestamp", "time_unit": "s", "gaze": gaze}
    if info := file and file.beside("recording.g3"):
        with reading(info, "a Glasses 3 recording"):
            return Declared(source, read_moment(info, json.loads(info.read())["created"])[0])
    return Declared(source, own_clock=True)


GLASSES_2 = Device(
    "glasses2", declare=_declare_2, companions=(Companion(r"\w+\.tslv\.gz", "livedata.json.gz"),)
)
GLASSES_3 = Device(
    "glasses3",
    declare=_declare_3,
    companions=(Companion(r"(imu|event)data\.gz|recording\.g3", "gazedata.gz"),),
)
