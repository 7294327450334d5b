"""What the names of a study's files and columns suggest, for a first study.toml."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from dualtake.intake.names import split_unit
from dualtake.io.patterns import match

_MOBILITY = re.compile(r"car|auto|truck|bus|e?-?(scooter|bike)|bicycle|micro\w*|wheelchair", re.I)
_NUMBERS = re.compile(r"(?<![eE])\d+(?:[-_.]\d+)*")  # but not the 4 of e4
FRAMES = re.compile(
    r"\w*(frame|tick)s?(no|nr|num|number|id|index|count|counter)?|(sample|step)s?(no|nr|number|index)?"
)
_COLUMNS = {
    "participant": r"(participant|subject|person|driver|rider)(id|no|nr)?|pid",
    "mobility": r"mobility|vehicle(type)?",
    "drive": r"(drive|trial|run|trip)(id|no|nr)?",
    "time": r"t|.*time.*|elapsed.*|seconds",
    "eda": r"(gsr|eda|skinconductance).*",
    "hr": r"heartrate.*|bpm|pulse|hrbpm",
    "ibi": r"(rr|ibi)(interval)?(ms)?",
    "vx": r"(ego|vehicle)?(speed|velocity)(kmh|kph|mph|mps|ms)?",
    "yaw_rate": r".*yawrate.*",
    "steering": r"steer.*",
    "brake": r"brake.*",
    "throttle": r"(throttle|gas|accelerator).*",
    "automation": r"(automation|autopilot|engaged).*",
}


def guess_columns(columns: Sequence[str]) -> dict[str, str]:
    """
    >>> guess_columns(["SimTime", "Speed (km/h)", "Gear"])
    {'time': 'SimTime', 'vx': 'Speed (km/h)'}
    """
    guesses = {}
    for name, pattern in _COLUMNS.items():
        found = [column for column in columns if re.fullmatch(pattern, split_unit(column)[0])]
        if found:
            guesses[name] = found[0]
    return guesses


def guess_direction(columns: Sequence[str]) -> list[str]:
    """The x, y and z columns of a gaze vector."""
    for column in columns:
        vector = [column[:-1] + axis for axis in ("XYZ" if column[-1:].isupper() else "xyz")]
        if re.fullmatch(r"gaze.*(dir|forward).*x", column, re.I) and set(vector) <= set(columns):
            return vector
    return []


def guess_layout(paths: Sequence[str], beside_others: bool) -> str | None:
    """The pattern of one kind of file that each drive has once, or None for a single drive.

    `beside_others` says that each lies in a folder with the other files of its drive.

    >>> guess_layout(["sim/P1_car_a.csv", "sim/P2_car_b.csv"], False)
    'sim/{participant}_{mobility}_{drive}'
    """
    rows = [re.sub(r"\.\w+(\.gz)?$", "", path).split("/") for path in paths]
    depth = Counter(map(len, rows)).most_common(1)[0][0]
    levels = [set(level) for level in zip(*(r for r in rows if len(r) == depth), strict=True)]
    prefix = ""
    while (
        len(levels) > 1 and len(rows) > 1 and _is_fixed(levels[0]) and not are_mobilities(levels[1])
    ):
        prefix += literal(levels.pop(0).pop()) + "/"
    levels = levels[:-1][:3] if beside_others or len(levels) > 3 else levels
    if not levels or (depth == 1 and len(rows) == 1):
        return None
    if len(levels) > 1:
        return prefix + "/".join(_fields(levels))
    words = [name.split("_") for name in levels[0]]
    if len(set(map(len, words))) > 1:
        return prefix + "{participant}"
    parts = [set(part) for part in zip(*words, strict=True)]
    fields = iter(_fields([part for part in parts if not _is_fixed(part)]))
    pattern = "_".join(literal(min(part)) if _is_fixed(part) else next(fields) for part in parts)
    return prefix + (pattern if "{participant}" in pattern else "{participant}")


def _fields(levels: Sequence[set[str]]) -> list[str]:
    mobility = next((i for i, level in enumerate(levels) if are_mobilities(level)), None)
    middle = ["{mobility}"] if mobility is None and len(levels) > 2 else []
    names = iter(["{participant}", *middle, "{drive}"])
    return ["{mobility}" if i == mobility else next(names, "*") for i in range(len(levels))]


def _is_fixed(names: set[str]) -> bool:
    return len(names) == 1 and not re.search(r"\d", min(names)) and not are_mobilities(names)


def are_mobilities(names: set[str]) -> bool:
    return all(_MOBILITY.fullmatch(name) for name in names)


def literal(path: str) -> str:
    """A pattern for just this path."""
    return re.sub(r"[{}*\\]", "?", path)


def generalise(path: str, layout: str | None, drives: Sequence[dict[str, str]]) -> str:
    """A pattern for this file's counterparts in other drives.

    >>> generalise("e4/P1_0930.zip", "sim/{participant}", [{"participant": "P1"}])
    'e4/{participant}_*.zip'
    """
    pattern = literal(path)
    if layout and match(layout, path) in drives:
        below = "/".join(pattern.split("/")[layout.count("/") + 1 :])
        return _NUMBERS.sub("*", below) or layout + PurePosixPath(path).suffix.lower()
    words = set(re.split(r"[\W_]+", path)) | set(re.split(r"[/_.]", path)) | set(path.split("/"))
    named = [{key: value for key, value in fields.items() if value in words} for fields in drives]
    fields = max((fields for fields in named if "participant" in fields), key=len, default={})
    for key, value in fields.items():
        pattern = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", f"{{{key}}}", pattern)
    return _NUMBERS.sub("*", pattern) if fields else pattern
