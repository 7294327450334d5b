"""A column's numbers in the unit of their channel."""

from math import pi

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.intake.maps import AS_IT_IS, ChannelMap
from dualtake.intake.names import simplify_unit

_SPEEDS = {"m/s": 1.0, "mps": 1.0, "km/h": 1 / 3.6, "kph": 1 / 3.6, "kmh": 1 / 3.6, "mph": 0.44704}
_SPEEDS |= {"ft/s": 0.3048, "cm/s": 0.01}
_LENGTHS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "ft": 0.3048}
_DEGREES = {"deg": 1.0, "degn": 1.0, "dege": 1.0, "rad": 180 / pi}
_SHARES = {"0..1": 1.0, "0-1": 1.0, "%": 0.01}
# Siemens = factor / ohms, where the factor is negative.
UNITS = {
    "eda": {"us": 1.0, "ns": 1e-3, "ms": 1e3, "s": 1e6, "ohm": -1e6, "kohm": -1e3, "mohm": -1.0},
    "hr": {"bpm": 1.0, "beatsperminute": 1.0, "1/min": 1.0, "hz": 60.0},
    "ibi": {"s": 1.0, "ms": 1e-3},
    **dict.fromkeys(("vx", "vy", "lead_range_rate"), _SPEEDS),
    **dict.fromkeys(("lead_distance", "lane_offset", "x", "y"), _LENGTHS),
    **dict.fromkeys(("latitude", "longitude"), _DEGREES),
    **dict.fromkeys(("gaze_x", "gaze_y", "brake", "throttle"), _SHARES),
    "yaw_rate": {"rad/s": 1.0, "deg/s": pi / 180},
    "steering": {"-1..1": 1.0, "%": 0.01},
}
_NO_UNIT = ("", "-", "none", "nounits", "n/a", "normalized", "normalised")


def is_known(channel: str, unit: str) -> bool:
    """
    >>> is_known("gaze_x", "normalized"), is_known("gaze_x", "pixels")
    (True, False)
    """
    return channel not in UNITS or simplify_unit(unit) in (*_NO_UNIT, *UNITS[channel])


def is_stated(channel: str, spec: ChannelMap = AS_IT_IS, unit: str = "") -> bool:
    """Whether the map, or the source's own `unit`, says what the numbers are."""
    if spec.unit or spec.scale is not None or spec.full_lock:
        return True
    return simplify_unit(unit) in UNITS.get(channel, ())


def convert(channel: str, values: Floats, unit: str) -> Floats:
    """Values in a unit that is not known stay as they are."""
    factor = UNITS.get(channel, {}).get(simplify_unit(unit), 1.0)
    if factor < 0:
        return -factor / np.where(values > 0, values, np.nan)
    return values if factor == 1 else values * factor


def to_channel(channel: str, raw: Floats, spec: ChannelMap = AS_IT_IS, unit: str = "") -> Floats:
    """Apply a map to a column's numbers, sample by sample. `unit` is the one its source states.

    >>> to_channel("vx", np.array([36.0, 255]), ChannelMap(missing=255), "km/h")
    array([10., nan])
    """
    with np.errstate(all="ignore"):
        values = np.where(np.isin(raw, spec.missing), np.nan, raw) if spec.missing else raw
        if spec.full_lock:
            values = values / spec.full_lock
        else:
            values = convert(channel, values, unit if spec.unit is None else spec.unit)
        if spec.scale is not None or spec.add:
            values = values * (1.0 if spec.scale is None else spec.scale) + spec.add
    values = np.where(np.isinf(values), np.nan, values)
    values = values if spec.min is None else np.maximum(values, spec.min)
    return values if spec.max is None else np.minimum(values, spec.max)
