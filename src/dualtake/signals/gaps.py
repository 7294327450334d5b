"""Lost and implausible samples."""

from math import ulp

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Floats
from dualtake.core.channels import describe
from dualtake.core.drive import Series
from dualtake.support.kernels import kernel

_LARGEST = 1e15  # so that squares stay within float32


def measured_range(channel: str) -> tuple[float, float]:
    """The lowest and highest measurement. Skin always conducts, so an exact 0 is a lost contact."""
    known = describe(channel)
    low = ulp(0.0) if channel == "eda" else known.low
    return max(low, -_LARGEST), min(known.high, _LARGEST)


class GapHolder:
    """Hold the last value for up to `max_gap` seconds; a longer gap is missing from then on.

    >>> GapHolder("hr", 0.5).push(np.array([0, 0.4, 0.8]), np.array([70, np.nan, 900]))
    array([70., 70., nan])
    """

    def __init__(self, channel: str, max_gap: float) -> None:
        self._limits = (*measured_range(channel), max_gap)
        self._last = np.array([-np.inf, np.nan])

    def push(self, time: Floats, values: Floats) -> Floats:
        return _hold(time, values, *self._limits, self._last)


@kernel
def _hold(
    time: Floats, values: Floats, low: float, high: float, max_gap: float, last: Floats
) -> Floats:
    held = np.empty(len(values))
    last_time, last_value = last[0], last[1]
    for i in range(len(values)):
        if low <= values[i] <= high:
            last_time, last_value = time[i], values[i]
        held[i] = last_value if time[i] - last_time <= max_gap + TOLERANCE else np.nan
    last[0], last[1] = last_time, last_value
    return held


def fill_from_nearest(series: Series, max_gap: float) -> Series:
    """The paper's filling of short gaps. It looks ahead, so only `as_published` uses it."""
    known = np.flatnonzero(~np.isnan(series.values))
    if not len(known):
        return series
    time = series.time
    position = known.searchsorted(np.arange(len(time)))
    before, after = known[np.maximum(position - 1, 0)], known[np.minimum(position, len(known) - 1)]
    nearest = np.where(abs(time - time[before]) < abs(time[after] - time), before, after)
    near = abs(time[nearest] - time) <= max_gap + TOLERANCE
    return series._replace(values=np.where(near, series.values[nearest], np.nan))
