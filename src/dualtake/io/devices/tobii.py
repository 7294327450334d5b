"""Tobii Pro Lab: a table whose columns the user chooses, with or without units in their names."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.intake.names import simplify_unit
from dualtake.io.devices.device import Declared, Device
from dualtake.io.devices.sheets import first_column, with_columns
from dualtake.io.files import File
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.rules import equals

_PIXELS = r"( [\[(][A-Z]* ?px[\])])?"
_LONGEST_HOLD = 0.5  # s


def _declare(sheet: Sheet, file: File | None) -> Declared | None:
    time = first_column(sheet, r"Recording timestamp( \[.*\])?")
    if not time:
        return None
    source: dict[str, Any] = {"time": time}
    if sheet.find("Sensor"):
        source["rows"] = {"Sensor": "Eye Tracker"}
    elif sheet.find("Event"):
        source["rows"] = {"Event": ""}
    gaze = _position(sheet)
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
    if areas := _areas(sheet):
        gaze["areas"] = areas
    source |= {"gaze": gaze} if gaze else {}
    seconds = 1e-6 if simplify_unit(source.get("time_unit") or sheet.unit(time)) == "us" else 1e-3
    hits = _sample_hits(
        sheet, time, seconds, [column for area in areas.values() for column in area]
    )
    return Declared(source, own_clock=True, others=_skin(sheet), sheet=hits)


def _sample_hits(sheet: Sheet, time: str, seconds: float, areas: Sequence[str]) -> Sheet:
    """Pro Lab marks an area only during a fixation, and writes a miss where it lost the eyes.

    Between fixations, the last one's area stands for a moment. The next is not yet known.
    """
    movement = first_column(sheet, "Eye movement type")
    eyes = [c for side in ("left", "right") if (c := first_column(sheet, f"Validity {side}"))]

    def hits(column: str, table: Table) -> Floats:
        values, lost = table.numbers(column), np.zeros(len(table), dtype=bool)
        if movement:
            between = equals(table, movement, ["Saccade", "Unclassified"]) & (values == 0)
            fixed = equals(table, movement, ["Fixation"]) & ~np.isnan(values)
            last = np.maximum.accumulate(np.where(fixed, np.arange(len(table)), 0))
            now = table.numbers(time) * seconds
            recent = fixed[last] & (now >= now[last]) & (now - now[last] <= _LONGEST_HOLD)
            values = np.where(between, np.where(recent, values[last], np.nan), values)
            lost = equals(table, movement, ["EyesNotFound"])
        if eyes:
            lost |= np.all([equals(table, eye, ["Invalid"]) for eye in eyes], axis=0)
        return np.where(lost, np.nan, values)

    needs = [time, *eyes, *filter(None, [movement])]
    return with_columns(sheet, needs, {area: partial(hits, area) for area in areas})


def _areas(sheet: Sheet) -> dict[str, list[str]]:
    """Each area of interest, with its column for each stimulus."""
    areas: dict[str, list[str]] = {}
    for column in sheet.columns:
        if area := re.fullmatch(r"AOI hit \[(?:.* - )?(.+)\]", column, re.IGNORECASE):
            areas.setdefault(area[1], []).append(column)
    return areas


def _skin(sheet: Sheet) -> tuple[dict[str, Any], ...]:
    """Pro Lab can record a Shimmer beside the tracker. Without one, it exports an empty column."""
    column = first_column(sheet, r"Galvanic skin response \(GSR\).*")
    if not column or np.isnan(sheet.read([column]).numbers(column)).all():
        return ()
    skin = {"eda": {"column": column, "unit": "uS"}}
    return ({"rows": {column: {"min": 0}}, "channels": skin, "gaze": None, "marker": None},)


def _position(sheet: Sheet) -> dict[str, Any]:
    for unit, size in ((_PIXELS, {}), (r" [\[(]MCS ?norm[\])]", {"size": (1, 1)})):
        for eyes in ([""], ["left ", "right "]):
            x, y = (
                [c for eye in eyes if (c := first_column(sheet, f"Gaze point {eye}{axis}{unit}"))]
                for axis in "XY"
            )
            if x and y:
                return {"x": x, "y": y, "missing": [], **size}
    return {}


DEVICE = Device(
    "tobii",
    declare=_declare,
    areas=_areas,
    key_columns={"participant": "Participant name", "drive": "Recording name"},
)
