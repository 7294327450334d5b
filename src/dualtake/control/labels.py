"""When a person intervenes, and the labels that follow from it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dualtake.control.windows import TOLERANCE, count_until
from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import Settings

REST = 1.0  # s without input before a window is eligible, and between two takeovers


class Inputs(NamedTuple):
    """Sorted times of the samples with input, and of all known samples of pedals or automation.

    Where takeovers come as `events`, silence means that there was none.
    """

    pressed: Floats
    known: Floats
    events: bool


class Labels(NamedTuple):
    """One entry for each window.

    `label` is NaN unless the window is eligible and has a whole horizon with a known sample.
    `takeover` is when the input that makes a window positive began, else NaN.
    """

    eligible: Flags
    label: Floats
    takeover: Floats


class Timeline(NamedTuple):
    """Labelled windows of several drives, in order. `drive` numbers the drives."""

    drive: Ints
    time: Floats
    label: Floats

    def take(self, rows: Ints) -> "Timeline":
        return Timeline(self.drive[rows], self.time[rows], self.label[rows])


class WindowCounts(NamedTuple):
    """Every window is `labelled`, or dropped for one of the last three reasons."""

    takeovers: int = 0
    windows: int = 0
    labelled: int = 0
    positive: int = 0
    intervening: int = 0
    too_late: int = 0
    unknown: int = 0


def is_intervening(channel: str, values: Floats, settings: Settings) -> Flags:
    if channel == "automation":
        return np.equal(values, 0)
    if channel == "takeover":
        return values > 0
    threshold = settings.brake_threshold if channel == "brake" else settings.throttle_threshold
    # A pedal stored as float32 that rests on the threshold must not pass it by rounding.
    return values > max(threshold, float(np.float32(threshold)))


def read_inputs(channels: Mapping[str, Series], settings: Settings) -> Inputs:
    series = {name: channels[name] for name in settings.inputs if name in channels}
    pressed = [s.time[is_intervening(name, s.values, settings)] for name, s in series.items()]
    known = [s.time[~np.isnan(s.values)] for name, s in series.items() if name != "takeover"]
    return Inputs(_merged(pressed), _merged(known), "takeover" in series)


def takeover_times(drive: Drive, settings: Settings) -> Floats:
    """The times at which input starts after a rest. Input at the first sample began earlier."""
    pressed, known, _ = read_inputs(drive.channels, settings)
    times = onsets(pressed)
    return times[times > known[0]] if len(known) else times


def onsets(pressed: Floats, before: float = -np.inf) -> Floats:
    """`before` is the time of the latest input ahead of these."""
    return pressed[np.diff(pressed, prepend=before) > REST + TOLERANCE]


def label_windows(
    drive: Drive, ends: Floats, settings: Settings, *, any_input: bool = False
) -> Labels:
    """With `any_input`, as in the paper, a press already under way counts as well."""
    inputs = read_inputs(drive.channels, settings)
    return label_inputs(inputs, ends, drive.end, settings.horizon, any_input=any_input)


def label_inputs(
    inputs: Inputs, ends: Floats, until: float, horizon: float, *, any_input: bool = False
) -> Labels:
    """Label the windows from inputs that have been recorded up to `until`."""
    pressed, known, events = inputs
    so_far = count_until(pressed, ends)
    eligible = any_input | (so_far == count_until(pressed, ends - REST))
    following = np.append(pressed, np.inf)[so_far]
    positive = following <= ends + horizon + TOLERANCE
    if any_input and len(pressed):
        starts = onsets(pressed)
        following = starts[starts.searchsorted(following, side="right") - 1]
    labelled = eligible & (ends + horizon <= until + TOLERANCE)
    if not events:
        labelled &= count_until(known, ends + horizon) > count_until(known, ends)
    return Labels(
        eligible,
        np.where(labelled, positive, np.nan),
        np.where(labelled & positive, following, np.nan),
    )


def count_windows(drive: Drive, ends: Floats, labels: Labels, settings: Settings) -> WindowCounts:
    unlabelled = labels.eligible & np.isnan(labels.label)
    too_late = unlabelled & (ends + settings.horizon > drive.end + TOLERANCE)
    return WindowCounts(
        takeovers=len(takeover_times(drive, settings)),
        windows=len(ends),
        labelled=int(np.sum(~np.isnan(labels.label))),
        positive=int(np.sum(labels.label == 1)),
        intervening=int(np.sum(~labels.eligible)),
        too_late=int(too_late.sum()),
        unknown=int(np.sum(unlabelled & ~too_late)),
    )


def _merged(parts: list[Floats]) -> Floats:
    return np.sort(np.concatenate([np.empty(0), *parts]), kind="stable")
