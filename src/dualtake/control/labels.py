"""What follows each window: its label, from the timeline of control."""

from typing import NamedTuple

import numpy as np

from dualtake.control.timeline import REST, Control, Interventions
from dualtake.control.windows import TOLERANCE, count_until
from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.support.kernels import kernel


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
    found, closes = control.interventions, ends + horizon
    watched = np.full(len(ends), bool(control.inputs))
    for log in control.inputs.values():
        watched &= log.watched(closes, horizon)
    eligible = np.ones(len(ends), dtype=bool) if any_input else control.eligible(ends)
    begun = count_until(found.start, ends)
    following = _any_input(found, begun, ends, closes) if any_input else None
    label, takeover = _label(
        found.start, found.is_first, begun, following, closes, float(until), eligible, watched
    )
    return Labels(eligible, label, takeover)


def _any_input(found: Interventions, begun: Ints, ends: Floats, closes: Floats) -> Floats:
    """When the input that is under way, or that comes within the horizon, first began."""
    following = np.append(found.start, np.inf)[begun]
    onsets = np.append(found.start[(found.rest >= REST - TOLERANCE) | found.is_first], np.inf)
    under_way = np.append(-np.inf, found.last)[begun] > ends + TOLERANCE
    under_way |= np.append(-np.inf, found.until)[begun] == np.inf
    first = np.minimum(
        onsets[count_until(onsets, np.where(under_way, ends, following)) - 1], following
    )
    return np.where(under_way | (following <= closes + TOLERANCE), first, np.inf)


@kernel
def _label(
    start: Floats,
    is_first: Flags,
    begun: Ints,
    following: Floats | None,
    closes: Floats,
    until: float,
    eligible: Flags,
    watched: Flags,
) -> tuple[Floats, Floats]:
    label, takeover = np.full(len(closes), np.nan), np.full(len(closes), np.nan)
    for row in range(len(closes)):
        is_last = begun[row] == len(start)
        onset = np.inf if is_last else start[begun[row]]
        if following is not None:
            onset = following[row]
        if eligible[row] and closes[row] <= until + TOLERANCE:
            if onset > closes[row] + TOLERANCE:
                label[row] = 0.0 if watched[row] else np.nan
            elif is_last or not is_first[begun[row]]:  # else its beginning was not seen
                label[row], takeover[row] = 1.0, onset
    return label, takeover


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
