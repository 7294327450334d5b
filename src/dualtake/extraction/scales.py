"""Each signal at several time scales, with its trend and in units of its own past."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dualtake.core.arrays import Floats, Ints
from dualtake.core.settings import Settings
from dualtake.extraction import paper
from dualtake.extraction.grid import DERIVED, RATE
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
_NO_SPREAD = 1e-6
# How this person rides. Signed turning is left out: its running mean is a heading on the route.
STYLE = ("vx", "acceleration", "abs_steering", "abs_yaw_rate")


def scale_groups(settings: Settings, rows: Sequence[str]) -> Iterator[Group]:
    """`rows` are the grid's signals with continuous values."""
    for name in rows:
        yield _multiscale(name)
    for length in EVENT_SCALES:
        suffix = f"_{length}s"
        if length > 1 and length != settings.window:
            yield paper.response_count(length, "extended", suffix)
        if length > 3 and length != settings.window:
            yield paper.variability(length, "extended", suffix)
        if length < 30 and length != settings.gaze_window:
            yield paper.region_entropy(length, "extended", suffix)
            yield paper.gaze_shares(settings.gaze_classes, length, "extended", suffix)


def _multiscale(name: str) -> Group:
    moments = np.zeros(3)
    # A person's own level of physiology says who they are, not what they will do.
    normalise = name in paper.PHYSIOLOGY

    def compute(view: View) -> Floats:
        grid = view.grid
        values = grid.values[grid.row[name]]
        norms = running_norms(values[grid.kept :], grid.at + (1 - grid.kept), moments)
        measures = _measures(values, grid.at, norms, _SPANS, normalise)
        return np.concatenate((measures, norms), axis=1) if name in STYLE else measures

    names = ["last", "z", *(f"{measure}_{scale}s" for scale in SCALES for measure in _MEASURES)]
    names += ["mean_so_far", "std_so_far"] if name in STYLE else []
    signals = (DERIVED.get(name, name),)
    return Group([FeatureColumn(f"{name}_{end}", "extended", signals) for end in names], compute)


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
