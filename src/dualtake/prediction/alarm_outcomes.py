"""What became of each alarm and each takeover. The report and the live monitor both count here."""

from typing import NamedTuple

import numpy as np

from dualtake.control.labels import LabelledWindows
from dualtake.core.arrays import Flags, Floats, Ints


class AlarmOutcomes(NamedTuple):
    """`hit` and `false` have an entry for each window. An alarm without a label is neither.

    `first_windows` has the first row before each takeover that an alarm could have caught.
    `first_hits` has the row of the first hit before each one that is caught, and `lead_times` the
    seconds from there to the takeover.
    """

    hit: Flags
    false: Flags
    first_windows: Ints
    first_hits: Ints
    lead_times: Floats


def alarm_outcomes(windows: LabelledWindows, takeover: Floats, alarms: Flags) -> AlarmOutcomes:
    """`takeover` is the time of the takeover that makes a window positive, and else NaN.

    >>> windows = LabelledWindows(np.zeros(4, int), np.arange(4.0), np.array([0.0, 1, 1, 1]))
    >>> takeover = np.array([np.nan, 3.5, 3.5, 3.5])
    >>> found = alarm_outcomes(windows, takeover, np.array([True, False, True, False]))
    >>> int(found.false.sum()), len(found.first_windows), found.lead_times
    (1, 1, array([1.5]))
    """

    def firsts(flags: Flags) -> Ints:
        rows = np.flatnonzero(flags)
        new = np.diff(takeover[rows], prepend=np.nan) != 0
        new |= np.diff(windows.drive[rows], prepend=-1) != 0
        return rows.compress(new)

    # With the paper's labels, a positive window can lie inside its takeover.
    ahead = takeover > windows.time
    hit = alarms & ahead
    first_hits = firsts(hit)
    lead_times = takeover[first_hits] - windows.time[first_hits]
    return AlarmOutcomes(hit, alarms & (windows.label == 0), firsts(ahead), first_hits, lead_times)
