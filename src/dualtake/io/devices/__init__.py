"""Device exports, recognised by their content."""

import re
from collections.abc import Callable

from dualtake.io.devices import can_logs, e4, embraceplus, trackers, xdf
from dualtake.io.devices.shimmer import declare_shimmer
from dualtake.io.files import File
from dualtake.io.streams import Request, Stream
from dualtake.io.tables.cells import Sheet

Reader = Callable[[File, Request], list[Stream]]
Declaration = Callable[[Sheet, File | None], trackers.Declared | None]

# Formats of their own: how to tell one, and how to read it.
READERS: dict[str, tuple[Callable[[File], bool], Reader]] = {
    "xdf": (xdf.is_xdf, xdf.read_xdf),
    "embraceplus": (embraceplus.is_avro, embraceplus.read_embraceplus),
    "can": (can_logs.is_can_log, can_logs.read_can_log),
    "e4": (e4.is_e4, e4.read_e4),
}
# Tables: each gives the keys of study.toml that read it, or None for another's table.
DECLARATIONS: dict[str, Declaration] = {
    "shimmer": declare_shimmer,
    "tobii": trackers.declare_tobii,
    "glasses3": trackers.declare_glasses3,
    "pupil_core": trackers.declare_pupil_core,
    "pupil_cloud": trackers.declare_pupil_cloud,
    "varjo": trackers.declare_varjo,
}
_PUPIL = (
    r"(blinks|events|annotations|fixations|saccades|imu(_data)?|3d_eye_states|labels|template|worn"
    r"|export_info|pupil_positions|(world|eye\d)_timestamps|\w+_report|head_pose_tracker_\w+)\.csv"
)
_SURFACES = r"(surf(ace)?_\w.*|\w+_on_surface_.*|marker_detections)\.csv"
# A device's main file, how many folders higher it lies, and the names of those that go with it.
_COMPANIONS = (
    ("gaze.csv", 0, _PUPIL),
    ("gaze_positions.csv", 0, _PUPIL),
    ("gaze_positions.csv", 1, _SURFACES),
    ("info.player.json", 0, r"(user_)?info(\.old_style)?\.csv"),
    ("enrichment_info.txt", 0, r"sections\.csv"),
    ("gazedata.gz", 0, r"(imu|event)data\.gz"),
)


def is_companion(file: File) -> bool:
    """Whether a device writes this file beside its samples."""
    return any(
        re.fullmatch(names, file.name) and (main := file.beside(name, up)) and _is_export(main)
        for name, up, names in _COMPANIONS
    )


def _is_export(file: File) -> bool:
    return file.name != "gaze.csv" or b"gaze x [px]" in file.head[:1000].lower()
