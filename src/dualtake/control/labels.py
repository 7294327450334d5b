"""What follows each window: its label, from the timeline of control."""

from typing import NamedTuple

import numpy as np

from dualtake.control.timeline import REST, Control
from dualtake.control.windows import TOLERANCE, count_until
from dualtake.core.arrays import Flags, Floats, Ints


class Labels(NamedTuple):
    """One entry for each window.

    `label` is NaN unless the window is eligible and its outcome is known. `takeover` is when the
    input that makes a window positive began, else NaN.
    """

    eligible: Flags
    label: Floats
    takeover: Floats


class LabelledWindows(NamedTuple):
    """Labelled windows of several drives, in order. `drive` numbers the drives."""

    drive: Ints
    time: Floats
    label: Floats

    def take(self, rows: Ints) -> "LabelledWindows":
        return LabelledWindows(self.drive[rows], self.time[rows], self.label[rows])


class WindowCounts(NamedTuple):
    """Every window is `labelled`, or dropped for one of the last three reasons."""

    takeovers: int = 0
    windows: int = 0
    labelled: int = 0
    positive: int = 0
    intervening: int = 0
    too_late: int = 0
    unknown: int = 0


def label_windows(
    control: Control, ends: Floats, until: float, horizon: float, *, any_input: bool = False
) -> Labels:
    """Label the windows of a drive that has been recorded up to `until`.

    With `any_input`, as in the paper, a press already under way counts as well.
    """
    found = control.interventions
    begun = count_until(found.start, ends)
    following = np.append(found.start, np.inf)[begun]
    unseen = np.append(found.is_first, False)[begun]
    eligible = control.eligible(ends)
    if any_input:
        onsets = np.append(found.start[(found.rest >= REST - TOLERANCE) | found.is_first], np.inf)
        under_way = np.append(-np.inf, found.last)[begun] > ends + TOLERANCE
        under_way |= np.append(-np.inf, found.until)[begun] == np.inf
        first = onsets[count_until(onsets, np.where(under_way, ends, following)) - 1]
        first = np.minimum(first, following)
        following = np.where(under_way | (following <= ends + horizon + TOLERANCE), first, np.inf)
        eligible = np.ones(len(ends), dtype=bool)
    closes = ends + horizon
    positive = following <= closes + TOLERANCE
    watched = np.full(len(ends), bool(control.inputs))
    for log in control.inputs.values():
        watched &= ~log.lost(closes, horizon) & (log.pulses | (log.first <= closes + TOLERANCE))
    labelled = eligible & (closes <= until + TOLERANCE) & np.where(positive, ~unseen, watched)
    return Labels(
        eligible,
        np.where(labelled, positive, np.nan),
        np.where(labelled & positive, following, np.nan),
    )


def count_windows(
    control: Control, ends: Floats, labels: Labels, until: float, horizon: float
) -> WindowCounts:
    unlabelled = labels.eligible & np.isnan(labels.label)
    too_late = unlabelled & (ends + horizon > until + TOLERANCE)
    return WindowCounts(
        takeovers=int(control.interventions.is_takeover.sum()),
        windows=len(ends),
        labelled=int(np.sum(~np.isnan(labels.label))),
        positive=int(np.sum(labels.label == 1)),
        intervening=int(np.sum(~labels.eligible)),
        too_late=int(too_late.sum()),
        unknown=int(np.sum(unlabelled & ~too_late)),
    )
