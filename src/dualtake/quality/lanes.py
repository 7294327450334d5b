"""A drive at a glance, at a size that does not grow with its length."""

from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Array, Floats
from dualtake.core.drive import Series
from dualtake.quality.channel import Stretches, usable

STEPS = 300


class Lane(NamedTuple):
    """For each of `STEPS` equal parts of a drive: whether each kind of stretch touches it.

    `trace` is the part's mean, from 0 for the lowest to 1 for the highest, or NaN.
    """

    marks: dict[str, Array]
    trace: Array


def step_of(time: Floats, span: tuple[float, float]) -> Array:
    share = (time - span[0]) / ((span[1] - span[0]) or 1)
    return np.clip(share * STEPS, 0, STEPS - 1).astype(np.int64)


def lane(name: str, series: Series, stretches: Stretches, span: tuple[float, float]) -> Lane:
    marks = {}
    for kind, rows in stretches._asdict().items():
        if len(rows):
            first, last = step_of(rows, span).T
            steps = np.arange(STEPS)
            marks[kind] = first.searchsorted(steps, "right") > last.searchsorted(steps)
    good = usable(name, series.values) & (name != "gaze_object")
    steps = step_of(series.time[good], span)
    with np.errstate(all="ignore"):
        means = np.bincount(steps, series.values[good], STEPS) / np.bincount(steps, minlength=STEPS)
        low, high = np.fmin.reduce(means), np.fmax.reduce(means)
        # Rounding in the means of a constant must not be stretched into a signal.
        trace = (means - low) / (high - low if high - low > 1e-9 * abs(high) else np.inf)
    return Lane(marks, trace.astype(np.float16))
