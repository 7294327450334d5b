"""Skin conductance responses, trough to peak, against an absolute threshold."""

import math

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.support.kernels import kernel

SMOOTHING = 0.2  # s, time constant of each of two low-pass stages; suits any sampling rate
SLOWEST_RISE = 3.0  # s to climb one threshold; anything slower is tonic drift
LONGEST_STEP = 2.5  # s between samples, past which the filter starts afresh


class ResponseDetector:
    """Find the moments at which a response is confirmed: when its rise has ended.

    >>> time = np.arange(0, 20, 0.25)
    >>> ResponseDetector(0.03).push(time, 5 + 0.2 * np.exp(-((time - 8) ** 2)))
    array([8.5])
    """

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._state = np.array([-np.inf, 0.0, 0.0, np.nan])

    def push(self, time: Floats, eda: Floats) -> Floats:
        return _confirmed_responses(time, eda, self._threshold, self._state)


@kernel
def _confirmed_responses(time: Floats, eda: Floats, threshold: float, state: Floats) -> Floats:
    previous, rough, smooth, trough = state[0], state[1], state[2], state[3]
    confirmed = np.empty(len(time))
    count = 0
    for i in range(len(time)):
        step = time[i] - previous
        if np.isnan(eda[i]) or step <= 0:
            continue
        previous = time[i]
        if step > LONGEST_STEP:
            rough, smooth, trough = eda[i], eda[i], np.nan
            continue
        gain = 1 - math.exp(-step / SMOOTHING)
        rough += gain * (eda[i] - rough)
        rise = gain * (rough - smooth)
        if rise > step * threshold / SLOWEST_RISE:
            if np.isnan(trough):
                trough = smooth
        else:
            if smooth + max(rise, 0.0) - trough >= threshold:
                confirmed[count] = time[i]
                count += 1
            trough = np.nan
        smooth += rise
    state[0], state[1], state[2], state[3] = previous, rough, smooth, trough
    return confirmed[:count].copy()
