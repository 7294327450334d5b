"""Gaze as a place in the scene's frame, 0..1 from the top left, and as the area there.

Each sample is converted by itself, so a file and any chunks of a live stream give the same.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from dualtake.core.arrays import Flags, Floats
from dualtake.core.drive import Series
from dualtake.intake.gaze_directions import direction_in_scene, project
from dualtake.intake.maps import Gaze

UNKNOWN_FRAME = (
    "gaze is a direction, and the size and projection of the frame are unknown",
    "Give its source `gaze.fov = [width, height]` in degrees, or "
    '`gaze.projection = "360"`, in study.toml.',
)


def by_direction(gaze: Gaze) -> bool:
    """A device may offer both. Its own position stands until the user states a frame."""
    return bool(gaze.direction and (gaze.fov or gaze.projection == "360" or not gaze.x))


def lacks_frame(gaze: Gaze) -> bool:
    """If so, the place is only good for a look at the signal. `UNKNOWN_FRAME` says why."""
    return by_direction(gaze) and gaze.projection == "flat" and not gaze.fov


def idle_keys(gaze: "Gaze") -> list[str]:
    """The keys that are given and change nothing."""
    if gaze.direction and gaze.x:  # a device's two ways, of which the user's keys choose one
        return []
    position = ["x", "y", "size", "origin", "segment", "segments"]
    direction = ["axes", "head_angles", "head_quaternion", "heading", "fov"]
    idle = position if gaze.direction else direction
    idle += [] if gaze.head_angles and gaze.direction else ["head_turns"]
    idle += [] if gaze.head_quaternion and gaze.direction else ["head_axes"]
    return [f"gaze.{key}" for key in idle if key in gaze.model_fields_set]


def position_columns(gaze: Gaze) -> tuple[Sequence[str], Sequence[str]]:
    """The columns of x and of y, one for each eye. There are none without a position."""
    if by_direction(gaze) or (gaze.areas and not (gaze.x or gaze.size)):
        return (), ()
    return gaze.x or ["gaze_x"], gaze.y or ["gaze_y"]


def number_columns(gaze: Gaze) -> list[str]:
    """The columns that `gaze_channels` needs."""
    x, y = position_columns(gaze)
    pose = gaze.head_angles or gaze.head_quaternion or ()
    vectors = [*(gaze.direction or ()), *pose] if by_direction(gaze) else []
    return [*x, *y, *vectors, *(column for area in gaze.areas.values() for column in area)]


def gaze_channels(
    gaze: Gaze,
    time: Floats,
    columns: Mapping[str, Floats],
    valid: Flags | None = None,
    segments: Floats | None = None,
) -> dict[str, Series]:
    """Those of `gaze_x`, `gaze_y` and `gaze_object` that the keys describe.

    `valid` marks the samples that keep the rules of `gaze.valid`. `segments` is each sample's
    index in `gaze.segments`, or NaN.
    """
    seen = np.ones(len(time), dtype=bool) if valid is None else valid
    channels = {}
    if by_direction(gaze) or position_columns(gaze)[0]:
        with np.errstate(all="ignore"):
            if by_direction(gaze):
                x, y = project(gaze, direction_in_scene(gaze, columns))
            else:
                x, y = _position(gaze, columns, segments)
        seen = seen & np.isfinite(x) & np.isfinite(y)
        channels["gaze_x"] = Series(time, np.where(seen, x, np.nan))
        channels["gaze_y"] = Series(time, np.where(seen, y, np.nan))
    if gaze.areas:
        channels["gaze_object"] = _areas(gaze, time, columns, seen)
    return channels


def _position(
    gaze: Gaze, columns: Mapping[str, Floats], segments: Floats | None
) -> tuple[Floats, Floats]:
    means = []
    for names in position_columns(gaze):
        eyes = np.array([columns[name] for name in names], dtype=np.float64)
        eyes[np.isin(eyes, gaze.missing or ())] = np.nan
        means.append(np.nansum(eyes, axis=0) / np.count_nonzero(~np.isnan(eyes), axis=0))
    width, height = gaze.size or (1.0, 1.0)
    x, y = means[0] / width, means[1] / height
    if gaze.origin == "centre":
        x, y = 0.5 + x, 0.5 - y
    elif gaze.origin == "bottom-left":
        y = 1 - y
    if segments is not None:
        boxes = np.array([*gaze.segments.values(), [np.nan] * 4])
        left, top, width, height = boxes[np.nan_to_num(segments, nan=-1).astype(int)].T
        x, y = left + x * width, top + y * height
    # Pixels of an unknown frame must stay large, to be noticed.
    return (np.where(np.abs(x) < 2, x % 1, x) if gaze.projection == "360" else x), y


def _areas(gaze: Gaze, time: Floats, columns: Mapping[str, Floats], seen: Flags) -> Series:
    """1 is a hit and 0 a miss; anything else is an area not on show. The first hit counts."""
    names = tuple(dict.fromkeys([*gaze.areas, "other"]))
    codes, shown = np.full(len(time), np.nan), np.zeros(len(time), dtype=bool)
    for code, area in enumerate(gaze.areas.values()):
        for name in area:
            codes[np.isnan(codes) & (columns[name] == 1)] = code
            shown |= columns[name] == 0
    codes[np.isnan(codes) & shown] = names.index("other")
    return Series(time, np.where(seen, codes, np.nan), names)
