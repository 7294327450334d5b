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
_OWN = "(ego|veh|vehicle|car|driver)?"
# For each of our columns, the names that may stand for it, the likeliest first.
_COLUMNS = {
    "participant": [r"(participant|subject|subj|person|driver|rider)(id|no|nr|number)?|p+id"],
    "mobility": [r"mobility|vehicle(type)?"],
    "drive": [r"(drive|trial|run|trip)(id|no|nr|n|number)?"],
    "time": [r"t|(sim|simulation|elapsed|unix)?time(stamp)?s?", r".*time.*|elapsed.*|sec(ond)?s?"],
    "eda": [r"(gsr|eda|skinconductance).*"],
    "hr": [r"heartrate.*|bpm|pulse|hrbpm"],
    "ibi": [r"(rr|ibi)(interval)?(ms)?"],
    "vx": [
        rf"{_OWN}(long|longitudinal|forward)?(speed|velocity|vel)(kmh|kph|mph|mps|ms)?",
        r".*(speed|longvel|velocitylong).*",
    ],
    "yaw_rate": [rf"{_OWN}yaw(rate|speed|velocity)", r".*yawrate.*"],
    "steering": [r"swa|.*steer.*(angle|pos|input).*|steer(ing)?(wheel)?|wheelangle", r".*steer.*"],
    "brake": [r".*brake(pedal|pos|input|force|press).*|brake", r".*brak(e|ing).*"],
    "throttle": [r".*(throttle|accelerator|(gas|acc|accel)(pedal|pos)).*|gas.*"],
    "automation": [
        r".*(automat|autopilot|autonom|engaged).*",
        r"(is)?(auto|ad|ads|av)(flag|mode|state|status|on|active)?",
        r".*(auto|manual).*|.*mode",
    ],
    "request": [r"tor(flag|state|active|on)?|.*takeoverrequest.*|rti"],
    "lead_distance": [r".*(lead|front).*(dist|gap|range).*|.*dist.*(lead|front).*"],
    "lane_offset": [r".*lane(offset|dev|pos).*|lat(eral)?(offset|dev|pos).*"],
}
# Settings, lamps and other vehicles are named after the same things.
_NOT_THE_SIGNAL = re.compile(
    r"offset|bias|limit|target|gain|torque|light|lamp|lead|engine|wind|headway|collision|reaction"
    r"|max|delta|error|(steer|wheel).*(speed|rate|vel)|yaw.*speed"
)
_HEADING = re.compile(rf"{_OWN}(heading|yaw)(angle)?(deg|rad)?")


def name_candidates(columns: Sequence[str]) -> dict[str, list[str]]:
    """The columns whose names may stand for each of ours, the likeliest first."""
    candidates = {}
    for name, patterns in _COLUMNS.items():
        found = [c for p in patterns for c in columns if re.fullmatch(p, split_unit(c)[0])]
        if name not in ("lead_distance", "lane_offset", "yaw_rate"):
            found = [c for c in found if not _NOT_THE_SIGNAL.search(split_unit(c)[0])]
        if found:
            candidates[name] = list(dict.fromkeys(found))
    return candidates


def guess_columns(columns: Sequence[str]) -> dict[str, str]:
    """By their names alone.

    >>> guess_columns(["SimTime", "Speed (km/h)", "SpeedLimit", "Gear"])
    {'time': 'SimTime', 'vx': 'Speed (km/h)'}
    """
    return {name: found[0] for name, found in name_candidates(columns).items()}


def guess_world(columns: Sequence[str]) -> tuple[str, list[str], str | None] | None:
    """The key of `world` that some columns may serve, those columns, and that of a heading."""
    plain = {split_unit(column)[0]: column for column in columns}
    heading = next((column for name, column in plain.items() if _HEADING.fullmatch(name)), None)
    for key, stem in (("velocity", "vel(ocity)?"), ("position", "(pos|position|loc|location)?")):
        axes = [c for n, c in plain.items() if re.fullmatch(rf"{_OWN}({stem}[xyz]|[xyz]{stem})", n)]
        if len(axes) > 1:
            return key, axes, heading
    return None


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
