"""Gaze as a place in the scene's frame, 0..1 from the top left, and as the object there."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags, Floats
from dualtake.core.drive import Series
from dualtake.intake.units import check_missing_code
from dualtake.io.schema import Gaze
from dualtake.io.streams import Stream
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.rules import equals, passes

# Directions are worked in (right, up, forward).
_AXES = {
    **{"right": (1, 0, 0), "up": (0, 1, 0), "forward": (0, 0, 1)},
    **{"left": (-1, 0, 0), "down": (0, -1, 0), "back": (0, 0, -1)},
}


def _by_direction(gaze: Gaze) -> bool:
    """A device may offer both. Its own position stands until the user states a frame."""
    return bool(gaze.direction and (gaze.fov or gaze.projection == "360" or not gaze.x))


def _position_columns(gaze: Gaze) -> tuple[Sequence[str], Sequence[str]]:
    if gaze.areas and not (gaze.x or gaze.size):
        return (), ()
    return gaze.x or ["gaze_x"], gaze.y or ["gaze_y"]


def gaze_columns(gaze: Gaze) -> list[str]:
    if gaze.direction and _by_direction(gaze):
        columns = [*gaze.direction, *(gaze.head_angles or gaze.head_quaternion or ())]
    else:
        x, y = _position_columns(gaze)
        columns = [*x, *y, *filter(None, [gaze.segment])]
    return [*columns, *gaze.valid, *(column for area in gaze.areas.values() for column in area)]


def add_gaze(stream: Stream, sheet: Sheet, table: Table, time: Floats, gaze: Gaze) -> None:
    seen = passes(sheet, table, gaze.valid)
    stream.wraps = gaze.projection == "360"
    place = None
    if _by_direction(gaze):
        place = _project(stream, _direction(sheet, table, gaze), gaze)
    elif _position_columns(gaze)[0]:
        place = _position(stream, sheet, table, gaze, seen)
    if place:
        x, y = place
        seen &= np.isfinite(x) & np.isfinite(y)
        stream.channels["gaze_x"] = Series(time, np.where(seen, x, np.nan))
        stream.channels["gaze_y"] = Series(time, np.where(seen, y, np.nan))
    if gaze.areas:
        stream.channels["gaze_object"] = _areas(sheet, table, time, gaze, seen)


def named_objects(table: Table, column: str, time: Floats) -> Series:
    runs, lengths = table.runs([column])
    names = runs.present(column)
    classes = names.drop_nulls().unique().sort()
    codes = names.cast(pl.Enum(classes)).to_physical().cast(pl.Float64)
    return Series(time, np.repeat(codes.to_numpy(), lengths), tuple(classes))


def _position(
    stream: Stream, sheet: Sheet, table: Table, gaze: Gaze, seen: Flags
) -> tuple[Floats, Floats]:
    means = []
    for channel, names in zip(("gaze_x", "gaze_y"), _position_columns(gaze), strict=True):
        eyes = np.array([table.numbers(sheet.need(name)) for name in names])
        if gaze.missing is None and not gaze.valid:
            check_missing_code(stream, channel, eyes[0][seen])
        eyes[np.isin(eyes, gaze.missing or ())] = np.nan
        means.append(np.nansum(eyes, axis=0) / np.count_nonzero(~np.isnan(eyes), axis=0))
    width, height = gaze.size or (1.0, 1.0)
    x, y = means[0] / width, means[1] / height
    if gaze.origin == "centre":
        x, y = 0.5 + x, 0.5 - y
    elif gaze.origin == "bottom-left":
        y = 1 - y
    if gaze.segment:
        column, boxes = sheet.need(gaze.segment), np.full((4, len(table)), np.nan)
        for name, box in gaze.segments.items():
            boxes[:, equals(table, column, [name])] = np.array(box)[:, None]
        unknown = seen & np.isnan(boxes[0]) & table.present(column).is_not_null().to_numpy()
        table.refuse(column, unknown, "is no known segment", "Add it to `gaze.segments`.")
        x, y = boxes[0] + x * boxes[2], boxes[1] + y * boxes[3]
    # Pixels of an unknown frame must stay large, to be noticed.
    return (np.where(np.abs(x) < 2, x % 1, x) if stream.wraps else x), y


def _direction(sheet: Sheet, table: Table, gaze: Gaze) -> Floats:
    def read(names: Sequence[str] | None) -> Floats:
        return np.array([table.numbers(sheet.need(name)) for name in names or ()])

    direction = read(gaze.direction)
    direction /= np.linalg.norm(direction, axis=0)
    if gaze.head_quaternion:
        turn = read(gaze.head_quaternion)
        turn /= np.linalg.norm(turn, axis=0)
        twice = 2 * np.cross(turn[:3], direction, axis=0)
        direction += turn[3] * twice + np.cross(turn[:3], twice, axis=0)
    right, up, forward = np.array([_AXES[axis] for axis in gaze.axes]).T @ direction
    if gaze.head_angles:
        signs = [[1 if turn in ("right", "up") else -1] for turn in gaze.head_turns]
        yaw, pitch, roll = read(gaze.head_angles) * signs
        up, right = _turn(up, right, roll)
        forward, up = _turn(forward, up, pitch)
        forward, right = _turn(forward, right, yaw)
    forward, right = _turn(forward, right, -gaze.heading)
    return np.array([right, up, forward])


def _turn(first: Floats, second: Floats, degrees: Floats | float) -> tuple[Floats, Floats]:
    """Rotate so that the first axis moves towards the second."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return first * cos - second * sin, first * sin + second * cos


def _project(stream: Stream, direction: Floats, gaze: Gaze) -> tuple[Floats, Floats]:
    right, up, forward = direction
    if gaze.projection == "flat" and gaze.fov:
        width, height = 2 * np.tan(np.radians(gaze.fov) / 2)
        ahead = np.where(forward > 0, forward, np.nan)
        return 0.5 + right / ahead / width, 0.5 - up / ahead / height
    if gaze.projection == "flat":
        for channel in ("gaze_x", "gaze_y"):
            stream.fault(
                channel,
                "gaze is a direction, and the size and projection of the frame are unknown",
                "Give its source `gaze.fov = [width, height]` in degrees, or "
                '`gaze.projection = "360"`, in study.toml.',
            )
    # Straight ahead is the middle of the frame, which puts the seam behind the person.
    width, height = np.radians(gaze.fov or (360, 180))
    elevation = np.arctan2(up, np.hypot(right, forward))
    return 0.5 + np.arctan2(right, forward) / width, 0.5 - elevation / height


def _areas(sheet: Sheet, table: Table, time: Floats, gaze: Gaze, seen: Flags) -> Series:
    """1 is a hit and 0 a miss; anything else is an area not on show. The first hit counts."""
    names = tuple(dict.fromkeys([*gaze.areas, "other"]))
    codes, shown = np.full(len(table), np.nan), np.zeros(len(table), dtype=bool)
    for code, columns in enumerate(gaze.areas.values()):
        for column in columns:
            hit = table.numbers(sheet.need(column))
            codes[np.isnan(codes) & (hit == 1)] = code
            shown |= hit == 0
    codes[np.isnan(codes) & shown] = names.index("other")
    return Series(time, np.where(seen, codes, np.nan), names)
