"""Pupil Labs: the exports of Pupil Player (Core) and of Pupil Cloud (Invisible and Neon)."""

import json
from typing import Any

import numpy as np

from dualtake.io.devices.device import Companion, Declared, Device
from dualtake.io.devices.sheets import first_column
from dualtake.io.files import File, reading
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.times import read_moment

_UNIX = 9e8  # s, from which a time is a date
_NEON, _INVISIBLE = (1600, 1200), (1088, 1080)
_BESIDE_GAZE = (
    r"(blinks|events|annotations|fixations|saccades|imu(_data)?|3d_eye_states|labels|template|worn"
    r"|export_info|pupil_positions|(world|scene|eye\d?)(_timestamps)?|\w+_report|head_pose_tracker_\w+)\.csv"
    r"|(scene_camera|calibration|info)\.json"
)
_SURFACES = r"(surf(ace)?_\w.*|\w+_on_surface_.*|marker_detections)\.csv"


def _declare_core(sheet: Sheet, file: File | None) -> Declared | None:
    time = first_column(sheet, "gaze_timestamp", "timestamp")
    # Positions of the pupil in the eye camera have the same columns, but no `base_data`.
    is_gaze = sheet.find("gaze_timestamp") or sheet.find("base_data")
    if not (time and is_gaze and sheet.find("norm_pos_x")):
        return None
    gaze = {"x": "norm_pos_x", "y": "norm_pos_y", "size": (1, 1), "origin": "bottom-left"}
    source = {"time": time, "gaze": gaze | {"valid": {"confidence": {"min": 0.6}}}}
    # Pupil Player exports into exports/000 inside the recording.
    if info := file and (file.beside("info.player.json") or file.beside("info.player.json", 2)):
        with reading(info, "a Pupil recording"):
            start = json.loads(info.read())
            # For Invisible and Neon, whose own clock is Unix time, Player counts from the start.
            first = sheet.read([time]).numbers(time)[:1]
            from_start = start["start_time_synced_s"] > _UNIX and (first < _UNIX).any()
            shift = start["start_time_system_s"] - (not from_start) * start["start_time_synced_s"]
        return Declared(source, read_moment(info, shift)[0])
    return Declared(source)


def _declare_cloud(sheet: Sheet, file: File | None) -> Declared | None:
    x, y = (first_column(sheet, rf"gaze {axis} \[px\]") for axis in "xy")
    if not (x and y and sheet.find("timestamp [ns]")):
        return None
    valid = {name: rule for name, rule in (("worn", 1), ("blink id", "")) if sheet.find(name)}
    gaze: dict[str, Any] = {"x": x, "y": y, "valid": valid, "missing": []}
    if camera := file and (file.beside("scene_camera.json") or file.beside("calibration.json")):
        # The file gives no size, but the optical centre tells the two cameras apart.
        with reading(camera, "a camera's description"):
            about = json.loads(camera.read())
            centre = np.ravel(about.get("camera_matrix") or about["scene_camera_matrix"])[2]
            gaze["size"] = min(_NEON, _INVISIBLE, key=lambda size: abs(size[0] / 2 - centre))
    return Declared({"time": "timestamp [ns]", "gaze": gaze})


CORE = Device(
    "pupil_core",
    declare=_declare_core,
    companions=(
        Companion(_BESIDE_GAZE, "gaze_positions.csv"),
        Companion(_SURFACES, "gaze_positions.csv", up=1),
        Companion(r"(user_)?info(\.old_style)?\.csv|info(\.\w+)?\.json", "info.player.json"),
    ),
)
CLOUD = Device(
    "pupil_cloud",
    declare=_declare_cloud,
    companions=(
        Companion(_BESIDE_GAZE, "gaze.csv", mark=b"gaze x [px]"),
        Companion(r"sections\.csv|enrichment_info\.txt", "enrichment_info.txt"),
    ),
)
