"""What a model has seen of each signal on a mobility, and the values that it will not trust."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import describe
from dualtake.extraction.support import MOTION

SPEED = "vx"
_FAR = 10.0  # times the largest in training. Only speed varies little enough to tell by less.
# Sizes that an ordinary ride may reach, however calm the training rides were.
_ORDINARY = {"vx": 4.0, "vy": 5.0, "yaw_rate": 1.5, "steering": 1.5, "lane_offset": 10.0}
_UNITS = {
    "vx": {"km/h": 3.6, "mph": 2.237},
    "vy": {"km/h": 3.6},
    "yaw_rate": {"deg/s": 57.3},
    "lane_offset": {"cm": 100.0},
}
_RARER = {"mph": 0.3}  # a rider's own pace blurs the factor, so the commoner unit is preferred
_NEVER = 1e30


class Limits(NamedTuple):
    """The `usual` peak of a drive, the `peak` past which it is wrong, and seconds to be `stuck`."""

    usual: float
    peak: float
    stuck: float


def learn_limits(signal: str, peaks: Floats, stuck: Floats, people: int) -> Limits:
    """From each training drive's peak and longest standstill. Few people leave more room."""
    usual, peak = np.quantile(peaks, [0.5, 0.995], method="higher").tolist()
    longest = float(np.quantile(stuck, 0.99, method="higher"))
    if signal == SPEED:
        peak, longest = peak * (1.5 + 1.2 / people), max(3 * longest, 20 + 40 / people)
    else:
        peak, longest = peak * _FAR, max(5 * longest, 120.0) if signal in MOTION else _NEVER
    return Limits(usual, max(peak, _ORDINARY.get(signal, 0.0)) or _NEVER, longest)


def too_large(signal: str, peak: float, limits: Limits, mobility: str) -> tuple[str, str]:
    """The cause and the fix."""
    cause = f"{signal} reaches {peak:.3g}, where the model's {mobility} drives reach "
    cause += f"about {limits.usual:.3g}"
    otherwise = " If the values are right, give the mobility a name that is new to the model."
    units: Mapping[str, float] = _UNITS.get(signal, {})
    if not (units and limits.usual):
        return cause, f"Give it in the same unit and scale as in training.{otherwise}"
    errors = {name: np.log(peak / limits.usual / factor) for name, factor in units.items()}
    unit = min(errors, key=lambda name: abs(errors[name]) + _RARER.get(name, 0.0))
    fix = f'If so, name the column `{signal} ({unit})`, or give it `unit = "{unit}"` in study.toml.'
    return f"{cause}, so it is likely {unit}, not {describe(signal).unit}", fix + otherwise


def stuck_too_long(signal: str, seconds: float, mobility: str) -> tuple[str, str]:
    cause = f"{signal} has been stuck at one value for {seconds:.0f} s, "
    cause += f"which it never was in the model's {mobility} drives"
    return cause, f'Check the sensor, or do without it: `ignore = ["{signal}"]` in study.toml.'
