"""A vehicle's motion, as a simulator logs it."""

import re
from collections.abc import Mapping
from pathlib import PurePath

import numpy as np

from dualtake.core.arrays import Array, Floats
from dualtake.core.channels import CHANNELS, INPUTS, LEAD
from dualtake.core.drive import Series
from dualtake.intake.doubts import Doubt
from dualtake.intake.maps import World

VEHICLE = frozenset((*INPUTS, *LEAD, "vx", "vy", "yaw_rate", "steering", "lane_offset"))
_LOOK_BACK = 0.0999  # s over which a change is measured, as positions are rounded
_CREEPING, _BRISK = 0.5, 3.0  # m/s
_OTHER_SENSOR = re.compile(r"gaze|eye|pupil|fixation|acc|imu|gyro|head|mouse", re.IGNORECASE)


def is_position(channels: Mapping[str, Series], name: str) -> bool:
    """Whether `x` and `y` of the table `name` are a vehicle's track, not gaze or acceleration."""
    axes = [channels[axis] for axis in "xy" if axis in channels]
    if len(axes) < 2:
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


def body_motion(
    time: Floats, along_axes: Array, heading: Floats | None, world: World
) -> dict[str, Floats]:
    """`vx`, `vy` and `yaw_rate`, from the present and the past alone.

    `along_axes` is the velocity or position: the first axis is real, and the second imaginary.
    Without a `heading` in radians, the vehicle faces where it goes, and `vy` is unknown.

    >>> north = World(position=("east", "north"))
    >>> body_motion(np.arange(2.0), np.array([0, 5j]), np.radians([90, 90]), north)["vx"]
    array([nan,  5.])
    """
    before = time.searchsorted(time - _LOOK_BACK, "right") - 1
    seconds = np.where(before >= 0, time - time[before], np.nan)
    left = 1 if world.turns == "left" else -1
    with np.errstate(invalid="ignore"):
        velocity = (along_axes - along_axes[before]) / seconds if world.position else along_axes
        speed = np.abs(velocity)
        if heading is None:
            turned = np.angle(velocity * velocity[before].conj())
            turned[np.minimum(speed, speed[before]) < _CREEPING] = 0
            return {"vx": speed, "yaw_rate": left * turned / seconds}
        turned = np.angle(np.exp(1j * (heading - heading[before])))
        # A change of position is the velocity halfway through it.
        body = velocity * np.exp(-1j * (heading - turned / 2 if world.position else heading))
    return {"vx": body.real, "vy": left * body.imag, "yaw_rate": left * turned / seconds}


def _share_astray(vx: Floats, vy: Floats) -> float:
    """The share of brisk motion that goes backwards, or over 26° to the side."""
    brisk = np.hypot(vx, vy) > _BRISK
    return float(np.mean(2 * np.abs(vy[brisk]) > vx[brisk])) if brisk.sum() >= 20 else 0.0


def frame_doubts(channels: Mapping[str, Series]) -> list[Doubt]:
    """A velocity along the world's axes goes sideways and backwards as the road turns."""
    if "vx" not in channels:
        return []
    vx = channels["vx"].values
    vy = channels["vy"].values if "vy" in channels else np.zeros(len(vx))
    if len(vy) != len(vx) or (share := _share_astray(vx, vy)) < 0.3:
        return []
    cause = (
        f"the vehicle goes sideways or backwards for {share:.0%} of its motion, "
        "so its velocity is likely along the world's axes, not its own"
    )
    fix = (
        'If so, give its source `world.velocity = ["vx", "vy"]`, with your columns, and a '
        "`world.heading` if you have one, in study.toml. If not, give vx `scale = 1`, or −1."
    )
    return [Doubt("vx", cause, fix)]


def heading_doubts(vx: Floats, vy: Floats) -> list[Doubt]:
    if (share := _share_astray(vx, vy)) < 0.3:
        return []
    cause = f"the heading points away from where the vehicle goes, for {share:.0%} of its motion"
    fix = (
        "Check its unit, and list the columns of `world` so that a heading of 0 points along the "
        "first and one of 90° along the second. The heading's `scale` and `add` can turn it."
    )
    return [Doubt("vx", cause, fix)]
