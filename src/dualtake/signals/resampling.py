"""A whole drive's channel at moments of one's own choice, for tables and figures."""

import numpy as np

from dualtake.control.states import StateLog
from dualtake.control.windows import TOLERANCE, count_until
from dualtake.core.arrays import Floats
from dualtake.core.drive import Drive, Series
from dualtake.signals.buffer import EMPTY
from dualtake.signals.gaps import measured_range
from dualtake.signals.gaze_classes import class_indices

_JITTER = 1.5  # usual steps that a sample may last, before the next counts as lost


def valid_samples(drive: Drive, channel: str) -> Series:
    """The channel without its lost and implausible samples. Empty where the drive lacks it."""
    series = drive.channels.get(channel, EMPTY)
    low, high = measured_range(channel)
    valid = (series.values >= low) & (series.values <= high)
    return series._replace(time=series.time[valid], values=series.values[valid])


def on_road(gaze: Series) -> Floats:
    """1 for each sample of `gaze_object` that is on the road, and 0 for any other."""
    return class_indices(gaze, ("other", "road"))


def held_at(series: Series, moments: Floats, max_gap: float) -> Floats:
    """The latest sample at each moment, or NaN once the next is overdue.

    >>> held_at(Series(np.array([0.0, 1, 2]), np.array([5.0, 6, 7])), np.array([1.2, 9]), 0.5)
    array([ 6., nan])
    """
    latest = count_until(series.time, moments)
    age = moments - np.append(-np.inf, series.time)[latest]
    values = np.append(np.nan, series.values)[latest]
    return np.where(age <= _longest_step(series, max_gap), values, np.nan)


def interpolated_at(series: Series, moments: Floats, max_gap: float) -> Floats:
    """The line between neighbouring samples, or NaN in a gap. It looks ahead."""
    if not len(series.time):
        return np.full(len(moments), np.nan)
    before = np.append(-np.inf, series.time)[count_until(series.time, moments)]
    after = np.append(series.time, np.inf)[series.time.searchsorted(moments - TOLERANCE)]
    values = np.interp(moments, series.time, series.values)
    return np.where(after - before <= _longest_step(series, max_gap), values, np.nan)


def state_at(series: Series, moments: Floats, *, pulses: bool = False) -> Floats:
    """As `held_at`, for a channel that may be logged only when it changes.

    With `pulses`, a channel that is never 0 lists moments, and is 0 between them. An on/off
    channel that came on since the moment before is 1, so that no short pulse goes missing.
    """
    time, values = series[:2]
    log = StateLog(pulses=pulses)
    log.push(time, np.where(values > 0, 1.0, 0.0))
    result = np.append(np.nan, values)[count_until(time, moments)]
    result[log.lost(moments)] = np.nan
    if log.pulses and len(time):
        result[:] = 0.0
    if is_on_off(series):
        begun = moments.searchsorted(log.spans[:, 0] - TOLERANCE)
        result[begun[begun < len(moments)]] = 1.0
    return result


def is_on_off(series: Series) -> bool:
    return bool(np.isin(series.values, (0.0, 1.0)).all())


def _longest_step(series: Series, max_gap: float) -> float:
    steps = np.diff(np.unique(series.time))
    return max(max_gap, _JITTER * float(np.median(steps)) if len(steps) else 0.0) + TOLERANCE
