"""Varjo headsets: gaze as a direction, timed in nanoseconds."""

from typing import Any

from dualtake.io.devices.device import Declared, Device
from dualtake.io.files import File
from dualtake.io.tables.cells import Sheet


def _declare(sheet: Sheet, file: File | None) -> Declared | None:
    if not (sheet.find("raw_timestamp") and sheet.find("gaze_forward_z")):
        return None
    gaze: dict[str, Any] = {
        "direction": [f"gaze_forward_{axis}" for axis in "xyz"],
        "valid": {"status": 2},
    }
    if sheet.find("gaze_projected_to_left_view_x"):
        # Varjo Base has projected gaze onto its own video, from −1 to 1.
        gaze |= {axis: f"gaze_projected_to_left_view_{axis}" for axis in "xy"}
        gaze |= {"size": (2, 2), "origin": "centre"}
    unix = sheet.find("relative_to_unix_epoch_timestamp")
    source = {"time": unix or "raw_timestamp", "time_unit": "ns", "gaze": gaze}
    return Declared(source, own_clock=not unix)


DEVICE = Device("varjo", declare=_declare)
