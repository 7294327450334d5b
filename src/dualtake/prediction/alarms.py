"""From probabilities to alarms, and the threshold that a false-alarm budget allows."""

import numpy as np

from dualtake.control.labels import LabelledWindows
from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.core.settings import Settings
from dualtake.support.kernels import kernel

CANDIDATES = 400


@kernel
def raise_alarms(
    drive: Ints, time: Floats, probability: Floats, threshold: float, horizon: float, last: float
) -> Flags:
    """An alarm where the threshold is passed, unless one came less than a horizon before.

    `last` is the time of the latest alarm before these windows, in the first drive.
    """
    alarms = np.zeros(len(time), dtype=np.bool_)
    for i in range(len(time)):
        if i and drive[i] != drive[i - 1]:
            last = -np.inf
        if probability[i] > threshold and time[i] - last >= horizon - TOLERANCE:
            alarms[i], last = True, time[i]
    return alarms


def alarms_at(
    timeline: LabelledWindows, probability: Floats, threshold: float, horizon: float
) -> Flags:
    return raise_alarms(timeline.drive, timeline.time, probability, threshold, horizon, -np.inf)


def false_alarms_per_hour(alarms: Flags, label: Floats, stride: float) -> float:
    """Per hour of eligible time, in which each window stands for one stride."""
    return float((alarms & (label == 0)).sum() * 3600 / (len(label) * stride))


def candidate_thresholds(probability: Floats, count: int = CANDIDATES) -> Floats:
    """Falling from the highest probability, and densest there."""
    passing = np.append(0, np.geomspace(1 / len(probability), 1, count))
    return np.unique(np.quantile(probability, 1 - passing, method="lower"))[::-1]


def budget_threshold(timeline: LabelledWindows, probability: Floats, settings: Settings) -> float:
    """The lowest threshold that keeps the budget, as do all above it."""
    best = 1.0
    for threshold in candidate_thresholds(probability).tolist():
        alarms = alarms_at(timeline, probability, threshold, settings.horizon)
        rate = false_alarms_per_hour(alarms, timeline.label, settings.stride)
        if rate > settings.false_alarms_per_hour:
            break
        best = threshold
    return best
