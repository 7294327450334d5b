"""Tobii Pro Glasses 3: gzipped lines of JSON, in which a lost sample has no `gaze2d`."""

import json

from dualtake.io.devices.device import Companion, Declared, Device
from dualtake.io.files import File, reading
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.times import read_moment


def _declare(sheet: Sheet, file: File | None) -> Declared | None:
    if "data.gaze2d.1" not in sheet.columns:
        return None
    gaze = {"x": "data.gaze2d.0", "y": "data.gaze2d.1", "size": (1, 1), "missing": []}
    source = {"time": "timestamp", "time_unit": "s", "gaze": gaze}
    if info := file and file.beside("recording.g3"):
        with reading(info, "a Glasses 3 recording"):
            return Declared(source, read_moment(info, json.loads(info.read())["created"])[0])
    return Declared(source, own_clock=True)


DEVICE = Device(
    "glasses3", declare=_declare, companions=(Companion(r"(imu|event)data\.gz", "gazedata.gz"),)
)
