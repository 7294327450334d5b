"""When a person intervenes, and the labels that follow from it."""

from typing import NamedTuple

import numpy as np

from dualtake.arrays import Flags, Floats
from dualtake.drive import Drive
from dualtake.settings import Settings
from dualtake.windows import TOLERANCE, count_until

REST = 1.0  # s without input before a window is eligible, and between two takeovers


class Labels(NamedTuple):
    """One entry for each window.

    `label` is NaN unless the window is eligible and has a whole horizon with a known sample.
    `takeover` is the time of the first input in the horizon of a positive window, else NaN.
    """

    eligible: Flags
    label: Floats
    takeover: Floats


def is_intervening(channel: str, values: Floats, settings: Settings) -> Flags:
    if channel == "automation":
        return values == 0
    if channel == "takeover":
        return values > 0
    threshold = settings.brake_threshold if channel == "brake" else settings.throttle_threshold
    # A pedal stored as float32 that rests on the threshold must not pass it by rounding.
    return values > max(threshold, float(np.float32(threshold)))


def input_times(drive: Drive, settings: Settings) -> Floats:
    """The sorted times of all samples at which the person is intervening."""
    inputs = [(name, drive.channels[name]) for name in settings.inputs if name in drive.channels]
    return _merged([s.time[is_intervening(name, s.values, settings)] for name, s in inputs])


def takeover_times(drive: Drive, settings: Settings) -> Floats:
    """The times at which input starts after a rest."""
    times = input_times(drive, settings)
    return times[np.diff(times, prepend=-np.inf) > REST + TOLERANCE]


def label_windows(
    drive: Drive, ends: Floats, settings: Settings, *, any_input: bool = False
) -> Labels:
    """With `any_input`, as in the paper, a press already under way counts as well."""
    times = input_times(drive, settings)
    until_now = count_until(times, ends)
    eligible = any_input | (until_now == count_until(times, ends - REST))
    following = np.append(times, np.inf)[until_now]
    positive = following <= ends + settings.horizon + TOLERANCE
    whole = ends + settings.horizon <= drive.end + TOLERANCE
    labelled = eligible & whole & _horizon_known(drive, ends, settings)
    return Labels(
        eligible,
        np.where(labelled, positive, np.nan),
        np.where(labelled & positive, following, np.nan),
    )


def _horizon_known(drive: Drive, ends: Floats, settings: Settings) -> Flags:
    present = [name for name in settings.inputs if name in drive.channels]
    if "takeover" in present:
        return np.ones(len(ends), dtype=bool)
    inputs = [drive.channels[name] for name in present]
    known = _merged([series.time[~np.isnan(series.values)] for series in inputs])
    return count_until(known, ends + settings.horizon) > count_until(known, ends)


def _merged(parts: list[Floats]) -> Floats:
    return np.sort(np.concatenate([np.empty(0), *parts]))
