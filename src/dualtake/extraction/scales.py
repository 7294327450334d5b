"""Each signal at several time scales, with its trend and in units of its own past."""

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from dualtake.core.arrays import Floats, Ints
from dualtake.core.channels import CONDITIONS, LEAD, POSITION
from dualtake.core.settings import Settings
from dualtake.extraction import paper
from dualtake.extraction.grid import RATE
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.statistics import running_norms
from dualtake.support.kernels import kernel

EVENT_SCALES = (1, 3, 10, 30)  # s, for counts and shares, which keep their raw samples this long
SCALES = (*EVENT_SCALES, 90)  # s, for signals on the grid
_SPANS = np.array(SCALES) * RATE
# `position` is the latest value between the minimum (0) and the maximum (1). `relative_std` is
# the standard deviation over that of the drive so far. Neither depends on the vehicle's scale.
_MEASURES = ("mean", "std", "min", "max", "change", "position", "relative_std")
_WIDTH = len(_MEASURES)
# The default model's choice among them. More add time, and no accuracy.
_SIGNED = ("steering", "yaw_rate", "vy", "lane_offset")  # their magnitude says more
_OF_SIGNED = {"last", "change_1s", "std_1s", "mean_3s", "std_3s", "mean_10s", "std_10s"}
_OF_MOST = _OF_SIGNED | {"change_3s", "position_3s", "min_10s", "max_10s", "position_10s"}
_OF_MOST |= {"mean_30s", "std_30s"}
_OF_SPEED = _OF_MOST | {"change_10s", "change_30s", "position_30s"}
_BRIEF_SPANS = _SPANS[: len(EVENT_SCALES)].copy()
_BRIEF_WIDTH = 2 + _WIDTH * len(_BRIEF_SPANS)
_NO_SPREAD = 1e-6
# How this person rides. Signed turning is left out: its running mean is a heading on the route.
STYLE = ("vx", "acceleration", "abs_steering", "abs_yaw_rate")


def scale_groups(
    settings: Settings, rows: Mapping[str, tuple[str, ...]], wants: Callable[[FeatureColumn], bool]
) -> Iterator[Group]:
    """`rows` are the grid's rows with continuous values, each with the signals behind it."""
    brief: dict[str, list[FeatureColumn]] = {}
    for name, signals in rows.items():
        group = _multiscale(name, signals)
        if any(wants(column) for column in group.columns if column.feature_set != "default"):
            yield group
        elif any(map(wants, group.columns)):
            brief[name] = group.columns[:_BRIEF_WIDTH]
    if brief:
        yield _brief(brief)
    for name in paper.PHYSIOLOGY:
        yield _against_recent_past(name)
    for length in EVENT_SCALES:
        suffix = f"_{length}s"
        if length > 1:
            yield paper.response_count(length, "default", suffix)
        if length > 3:
            yield paper.variability(length, "default", suffix)
        if length < 30:
            yield paper.region_entropy(length, "default", suffix)
            yield paper.gaze_shares(settings.gaze_classes, length, "default", suffix)
    for name in CONDITIONS:
        yield paper.condition(name, "default", "_last")


def _brief(columns: Mapping[str, list[FeatureColumn]]) -> Group:
    """The first columns of several rows in one call, which is all that the default model needs."""

    def compute(view: View) -> Floats:
        if "brief" not in view.memory:
            view.memory["brief"] = np.array([view.grid.row[name] for name in columns])
        return _brief_measures(view.grid.values, view.memory["brief"], view.grid.at, False)

    return Group([column for each in columns.values() for column in each], compute, list(columns))


def _multiscale(name: str, signals: tuple[str, ...]) -> Group:
    # A person's own level of physiology says who they are, not what they will do.
    normalise = name in paper.PHYSIOLOGY

    def compute(view: View) -> Floats:
        grid = view.grid
        values, moments = grid[name], paper.carried(view, f"{name} scales")
        norms = running_norms(values[grid.kept :], grid.at + (1 - grid.kept), moments)
        measures = _measures(values, grid.at, norms, _SPANS, normalise)
        return np.concatenate((measures, norms), axis=1) if name in STYLE else measures

    ends = {"last": 0, "z": 0} | {f"{m}_{scale}s": scale for scale in SCALES for m in _MEASURES}
    ends |= {"mean_so_far": 0, "std_so_far": 0} if name in STYLE else {}
    # A raw position would tell the place in a script, and the lead vehicle has rows of its own.
    chosen = _OF_SPEED if name == "vx" else _OF_SIGNED if name in _SIGNED else _OF_MOST
    chosen = set() if normalise or name in (*LEAD, *POSITION, "request") else chosen
    columns = [
        FeatureColumn(f"{name}_{end}", "default" if end in chosen else "extended", signals, seconds)
        for end, seconds in ends.items()
    ]
    return Group(columns, compute, [name])


def _against_recent_past(name: str) -> Group:
    """Physiology in standard deviations of its last 90 s, and of the person's rest."""
    wanted = [(m, s) for m in ("mean", "std", "change") for s in EVENT_SCALES[1:]]
    places = [2 + _WIDTH * SCALES.index(s) + _MEASURES.index(m) for m, s in wanted]
    longest = 2 + _WIDTH * (len(SCALES) - 1)
    is_level = np.array([True, *(measure == "mean" for measure, _ in wanted)])

    def compute(view: View) -> Floats:
        grid, resting = view.grid, view.past.norms.get(name)
        measures = _measures(grid[name], grid.at, np.zeros((len(grid.at), 2)), _SPANS, False)
        mean, std = measures[:, longest, None], measures[:, longest + 1, None]
        relative = (measures[:, [0, *places]] - is_level * mean) / (std + _NO_SPREAD)
        over_rest = (mean - resting.mean) / (resting.std + _NO_SPREAD) if resting else mean * np.nan
        return np.concatenate((relative, over_rest), axis=1)

    ends = ["recent_last", *(f"recent_{m}_{s}s" for m, s in wanted), "over_rest"]
    columns = [FeatureColumn(f"{name}_{end}", "default", (name,), SCALES[-1]) for end in ends]
    return Group(columns, compute, [name])


@kernel
def _brief_measures(grid: Floats, rows: Ints, at: Ints, normalise: bool) -> Floats:
    result, no_norms = np.empty((len(at), len(rows) * _BRIEF_WIDTH)), np.zeros((len(at), 2))
    spans = _BRIEF_SPANS.copy()
    for k in range(len(rows)):
        measures = _measures(grid[rows[k]], at, no_norms, spans, normalise)
        for row in range(len(at)):
            for column in range(_BRIEF_WIDTH):
                result[row, k * _BRIEF_WIDTH + column] = measures[row, column]
    return result


@kernel
def _measures(values: Floats, at: Ints, norms: Floats, spans: Ints, normalise: bool) -> Floats:
    result = np.full((len(at), 2 + _WIDTH * len(spans)), np.nan)
    for row in range(len(at)):
        mean_so_far, std_so_far = norms[row, 0], norms[row, 1] + _NO_SPREAD
        centre, unit = (mean_so_far, std_so_far) if normalise else (0.0, 1.0)
        now = values[at[row]]
        result[row, 0], result[row, 1] = (now - centre) / unit, (now - mean_so_far) / std_so_far
        count = total = squares = newest = oldest = 0.0
        low, high = np.inf, -np.inf
        back = 0
        # Each longer scale carries on from where the shorter one stopped.
        for scale in range(len(spans)):
            while back <= spans[scale]:
                value = values[at[row] - back]
                back += 1
                if not np.isnan(value):
                    if count == 0:
                        newest = value
                    count += 1
                    total += value - newest
                    squares += (value - newest) ** 2
                    low, high, oldest = min(low, value), max(high, value), value
            if count > 0:
                std = math.sqrt(max(squares - total * total / count, 0.0) / count)
                first = 2 + _WIDTH * scale
                result[row, first] = (newest + total / count - centre) / unit
                result[row, first + 1] = std / unit
                result[row, first + 2] = (low - centre) / unit
                result[row, first + 3] = (high - centre) / unit
                result[row, first + 4] = (newest - oldest) / unit
                result[row, first + 5] = (newest - low) / (high - low + _NO_SPREAD)
                result[row, first + 6] = std / std_so_far
    return result
