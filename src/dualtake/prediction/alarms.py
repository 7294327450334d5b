"""From probabilities to alarms, at a fixed threshold. `thresholds` has the one that moves."""

import numpy as np

from dualtake.control.labels import LabelledWindows
from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Flags, Floats, Ints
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
