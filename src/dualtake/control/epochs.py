"""Epochs: the stretches of a drive around some moments, such as its takeovers."""

import math

import numpy as np

from dualtake.control.timeline import Control
from dualtake.control.windows import TOLERANCE, count_until
from dualtake.core.arrays import Floats
from dualtake.core.settings import Settings
from dualtake.signals.synchronised import Synchronised


def cut_epochs(
    signals: Synchronised, moments: Floats, before: float, after: float
) -> tuple[Floats, dict[str, Floats]]:
    """The lags in seconds, and each signal with a row for each moment and a column for each lag.

    Lag 0 is the first step at or after the moment, so negative lags lie strictly before it.
    Values outside the drive, and those of a moment that is NaN, are NaN.

    >>> ramp = Synchronised(np.arange(5.0), {"vx": np.arange(5.0)}, rate=1)
    >>> cut_epochs(ramp, np.array([0.7]), before=2, after=1)
    (array([-2., -1.,  0.,  1.]), {'vx': array([[nan,  0.,  1.,  2.]])})
    """
    back, ahead = (math.floor((side + TOLERANCE) * signals.rate) for side in (before, after))
    steps, count = np.arange(-back, ahead + 1), len(signals.time)
    rows = signals.time.searchsorted(moments - TOLERANCE)[:, None] + steps
    rows[(rows < 0) | (rows > count) | np.isnan(moments)[:, None]] = count
    cut = {name: np.append(values, np.nan)[rows] for name, values in signals.values.items()}
    return np.round(steps / signals.rate, 6), cut


def matched_moments(
    control: Control, time: Floats, events: Floats, before: float, after: float, settings: Settings
) -> Floats:
    """For each event, a moment of `time` to compare it with, drawn with the study's seed.

    Its epoch lies within the drive, with the inputs recorded. Neither in it nor for a horizon
    after it does the person intervene or a request show. NaN where the drive has no such moment.
    """
    found, (asked, withdrawn) = control.interventions, control.requests().T
    starts, ends = time - before, time + after + settings.horizon
    quiet = (starts >= time[:1]) & (ends <= time[-1:])
    for begin, until in ((found.start, found.until), (asked, withdrawn)):
        quiet &= np.append(-np.inf, until)[count_until(begin, ends)] < starts
    unknown = time[~control.known(time)]
    quiet &= count_until(unknown, ends) == unknown.searchsorted(starts)
    if not quiet.any():
        return np.full(len(events), np.nan)
    # Seeded by the events too, or drives of one length would all be matched at the same moments.
    random = np.random.default_rng([settings.seed, *events.view(np.uint64).tolist()])
    return random.choice(time[quiet], len(events), replace=bool(quiet.sum() < len(events)))
