"""A vehicle's motion, as a simulator logs it."""

import re
from collections.abc import Mapping
from pathlib import PurePath

import numpy as np

from dualtake.core.channels import CHANNELS, INPUTS, LEAD
from dualtake.core.drive import Series

VEHICLE = frozenset((*INPUTS, *LEAD, "vx", "vy", "yaw_rate", "steering", "lane_offset"))
_OTHER_SENSOR = re.compile(r"gaze|eye|pupil|fixation|acc|imu|gyro|head|mouse", re.IGNORECASE)


def is_position(channels: Mapping[str, Series], name: str) -> bool:
    """Whether `x` and `y` of the table `name` are a vehicle's track, not gaze or acceleration."""
    axes = [channels[axis] for axis in "xy" if axis in channels]
    if len(axes) == 1:
        return len(channels) == 1 and PurePath(name).stem in channels  # a file for each channel
    points = np.column_stack([axis.values for axis in axes])
    known = ~np.isnan(points).any(axis=1)
    time, points = axes[0].time[known], points[known]
    if VEHICLE.isdisjoint(channels):
        if {CHANNELS[c].modality for c in channels if c in CHANNELS} - {"place", "request"}:
            return False
        if (
            _OTHER_SENSOR.search(PurePath(name).name)
            or not len(time)
            or np.ptp(points, 0).max() < 3
        ):
            return False
    moved = np.append(True, (np.diff(points, axis=0) != 0).any(axis=1))[: len(time)]
    steps, seconds = np.diff(points[moved], axis=0), np.diff(time[moved])
    if len(steps) < 10:
        return True
    lengths = np.hypot(*steps.T)
    turned_back = (steps[1:] * steps[:-1]).sum(axis=1) < 0
    too_fast = (lengths > CHANNELS["vx"].high * seconds) & (seconds > 0)
    jitter = np.minimum(lengths[1:], lengths[:-1])
    return bool(jitter[turned_back].sum() < 0.25 * jitter.sum() and too_fast.mean() < 0.1)
