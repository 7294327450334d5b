"""Eye trackers whose exports are tables, each as the keys of study.toml that would read it."""

import json
import re
from typing import Any, NamedTuple

import numpy as np

from dualtake.io.files import File, reading
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.times import read_moment

_NEON, _INVISIBLE = (1600, 1200), (1088, 1080)
_PIXELS = r"( [\[(][A-Z]* ?px[\])])?"


class Declared(NamedTuple):
    """`shift` moves the export's times to Unix time. An `own_clock` starts with the recording.

    `others` are the keys that differ for each further sensor with rows in the same table.
    """

    source: dict[str, Any]
    shift: float = 0.0
    own_clock: bool = False
    others: tuple[dict[str, Any], ...] = ()


def first_column(sheet: Sheet, *patterns: str) -> str | None:
    found = (c for p in patterns for c in sheet.columns if re.fullmatch(p, c, re.IGNORECASE))
    return next(found, None)


def declare_tobii(sheet: Sheet, file: File | None) -> Declared | None:
    """Tobii Pro Lab. The user chooses the columns, and whether their names show units."""
    time = first_column(sheet, r"Recording timestamp( \[.*\])?")
    if not time:
        return None
    source: dict[str, Any] = {"time": time}
    if sheet.find("Sensor"):
        source["rows"] = {"Sensor": "Eye Tracker"}
    elif sheet.find("Event"):
        source["rows"] = {"Event": ""}
    gaze = _tobii_position(sheet)
    # A screen's resolution, or for glasses the size of the scene video.
    sizes = [
        first_column(sheet, *(f"Recording {of} {side}{_PIXELS}" for of in ("resolution", "media")))
        for side in ("width", "height")
    ]
    table = sheet.read([time, *filter(None, sizes)])
    if not sheet.unit(time):
        # No tracker is slower than 10 Hz or faster than 2,000 Hz.
        steps = np.diff(table.numbers(time))
        source["time_unit"] = "us" if (steps > 200).sum() > (steps > 0).sum() / 2 else "ms"
    if gaze and "size" not in gaze:
        found = [np.unique(table.numbers(column)) for column in filter(None, sizes)]
        if len(size := [float(s[0]) for s in found if np.count_nonzero(s > 0) == 1]) == 2:
            gaze["size"] = size
    if areas := tobii_areas(sheet):
        gaze["areas"] = areas
    source |= {"gaze": gaze} if gaze else {}
    return Declared(source, own_clock=True, others=_tobii_skin(sheet))


def tobii_areas(sheet: Sheet) -> dict[str, list[str]]:
    """Each area of interest, with its column for each stimulus."""
    areas: dict[str, list[str]] = {}
    for column in sheet.columns:
        if area := re.fullmatch(r"AOI hit \[(?:.* - )?(.+)\]", column, re.IGNORECASE):
            areas.setdefault(area[1], []).append(column)
    return areas


def _tobii_skin(sheet: Sheet) -> tuple[dict[str, Any], ...]:
    """Pro Lab can record a Shimmer beside the tracker. Without one, it exports an empty column."""
    column = first_column(sheet, r"Galvanic skin response \(GSR\).*")
    if not column or np.isnan(sheet.read([column]).numbers(column)).all():
        return ()
    skin = {"eda": {"column": column, "unit": "uS"}}
    return ({"rows": {column: {"min": 0}}, "channels": skin, "gaze": None, "marker": None},)


def _tobii_position(sheet: Sheet) -> dict[str, Any]:
    for unit, size in ((_PIXELS, {}), (r" [\[(]MCS ?norm[\])]", {"size": (1, 1)})):
        for eyes in ([""], ["left ", "right "]):
            x, y = (
                [c for eye in eyes if (c := first_column(sheet, f"Gaze point {eye}{axis}{unit}"))]
                for axis in "XY"
            )
            if x and y:
                return {"x": x, "y": y, "missing": [], **size}
    return {}


def declare_glasses3(sheet: Sheet, file: File | None) -> Declared | None:
    if "data.gaze2d.1" not in sheet.columns:
        return None
    gaze = {"x": "data.gaze2d.0", "y": "data.gaze2d.1", "size": (1, 1), "missing": []}
    source = {"time": "timestamp", "time_unit": "s", "gaze": gaze}
    if info := file and file.beside("recording.g3"):
        with reading(info, "a Glasses 3 recording"):
            return Declared(source, read_moment(info, json.loads(info.read())["created"])[0])
    return Declared(source, own_clock=True)


def declare_pupil_core(sheet: Sheet, file: File | None) -> Declared | None:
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
            shift = start["start_time_system_s"] - start["start_time_synced_s"]
        return Declared(source, read_moment(info, shift)[0])
    return Declared(source)


def declare_pupil_cloud(sheet: Sheet, file: File | None) -> Declared | None:
    x, y = (first_column(sheet, rf"gaze {axis} \[px\]") for axis in "xy")
    if not (x and y and sheet.find("timestamp [ns]")):
        return None
    valid = {name: rule for name, rule in (("worn", 1), ("blink id", "")) if sheet.find(name)}
    gaze: dict[str, Any] = {"x": x, "y": y, "valid": valid, "missing": []}
    if camera := file and file.beside("scene_camera.json"):
        # The file gives no size, but the optical centre tells the two cameras apart.
        with reading(camera, "a camera's description"):
            centre = json.loads(camera.read())["camera_matrix"][0][2]
            gaze["size"] = min(_NEON, _INVISIBLE, key=lambda size: abs(size[0] / 2 - centre))
    return Declared({"time": "timestamp [ns]", "gaze": gaze})


def declare_varjo(sheet: Sheet, file: File | None) -> Declared | None:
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
