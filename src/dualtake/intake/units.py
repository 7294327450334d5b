"""Other units as ours, and the signs that a channel is not in the unit it claims."""

from math import pi

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import CHANNELS
from dualtake.core.drive import Series
from dualtake.intake.names import simplify_unit
from dualtake.io.streams import Stream

_SPEEDS = {"m/s": 1.0, "mps": 1.0, "km/h": 1 / 3.6, "kph": 1 / 3.6, "kmh": 1 / 3.6, "mph": 0.44704}
_SHARES = {"0..1": 1.0, "0-1": 1.0, "%": 0.01}
# Siemens = factor / ohms, where the factor is negative.
UNITS = {
    "eda": {"us": 1.0, "ns": 1e-3, "ms": 1e3, "s": 1e6, "ohm": -1e6, "kohm": -1e3, "mohm": -1.0},
    "hr": {"bpm": 1.0, "beatsperminute": 1.0, "1/min": 1.0, "hz": 60.0},
    "ibi": {"s": 1.0, "ms": 1e-3},
    "vx": _SPEEDS,
    "vy": _SPEEDS,
    "yaw_rate": {"rad/s": 1.0, "deg/s": pi / 180},
    "steering": {"-1..1": 1.0, "%": 0.01},
    "gaze_x": _SHARES,
    "gaze_y": _SHARES,
    "brake": _SHARES,
    "throttle": _SHARES,
}
_PIXELS = (
    "pixels, of a frame whose size is unknown",
    "Give its source `gaze.size = [width, height]` in study.toml.",
)
_FULL_LOCK = "an angle", "Give the channel its `full_lock`, in the same unit, in study.toml."
_UNIT = 'If so, give the channel `unit = "{}"` in study.toml.'
_PEDAL = "per cent or a pressure", 'Give the channel `unit = "%"` or a `scale` in study.toml.'
_CODED = "coded otherwise than as 0 and 1", "Give the channel `add` or `values` in study.toml."
# When more than a share of the values is larger than a limit: the likely unit, and the fix.
_SIGNS = {
    "eda": (150.0, 0.5, "kΩ, not µS", _UNIT.format("kohm")),
    "hr": (250.0, 0.5, "beat intervals in ms", "If so, map it as `ibi` in ms in study.toml."),
    "ibi": (20.0, 0.5, "ms, not s", _UNIT.format("ms")),
    "vx": (70.0, 0.05, "km/h, not m/s", _UNIT.format("km/h")),
    "yaw_rate": (10.0, 0.02, "deg/s, not rad/s", _UNIT.format("deg/s")),
    "steering": (1.5, 0.02, *_FULL_LOCK),
    "gaze_x": (4.0, 0.5, *_PIXELS),
    "gaze_y": (4.0, 0.5, *_PIXELS),
    "brake": (1.5, 0.01, *_PEDAL),
    "throttle": (1.5, 0.01, *_PEDAL),
    "aggressive": (1.0, 0.01, *_CODED),
    "proactive": (1.0, 0.01, *_CODED),
}
_CODES = (999.0, 9999.0, 99999.0, 65535.0, 32768.0)
_MISSING = "If so, give it `missing = -1` in study.toml; if not, `missing = []`."


def is_known(channel: str, unit: str) -> bool:
    return channel not in UNITS or simplify_unit(unit) in ("", "nounits", *UNITS[channel])


def convert(stream: Stream, channel: str, values: Floats, unit: str) -> Floats:
    if not is_known(channel, unit):
        fix = f"Give the channel a `scale`, or one of these as `unit`: {', '.join(UNITS[channel])}."
        fix = _SIGNS[channel][3] if channel in ("steering", "gaze_x", "gaze_y") else fix
        stream.fault(channel, f"{channel} is in {unit!r}, not {CHANNELS[channel].unit}", fix)
    factor = UNITS.get(channel, {}).get(simplify_unit(unit), 1.0)
    if factor < 0:
        return -factor / np.where(values > 0, values, np.nan)
    return values if factor == 1 else values * factor


def check_missing_code(stream: Stream, channel: str, values: Floats) -> None:
    """A real signal does not jump to exactly −1 from far away. Full steering lock can."""
    count = np.count_nonzero(values == -1)
    if count < 2 or channel not in CHANNELS or channel in ("steering", "ecg", "ppg"):
        return
    if np.count_nonzero((values > -1.5) & (values < -0.5)) == count:
        cause = f"{channel} is exactly −1 in {count} samples, which likely stands for missing"
        if CHANNELS[channel].low > -1:
            stream.note(channel, cause, "They are left out.")
        else:
            stream.fault(channel, cause, _MISSING)


def check_unit(stream: Stream, channel: str, series: Series, stated: bool) -> None:
    """Where the unit is `stated`, odd values are the sensor's doing and stop nothing."""
    if any(fault.channel == channel for fault in stream.faults):
        return
    report = stream.note if stated else stream.fault
    if channel in ("ppg", "ecg") and _is_a_rate(series):
        cause = f"{channel} looks like a heart rate in beats per minute, not a waveform"
        report(channel, cause, "If so, map it as `hr` in study.toml.")
    if channel not in _SIGNS:
        return
    limit, share, likely, fix = _SIGNS[channel]
    size = np.abs(series.values)
    large = size[size > limit]
    large = large[~np.isin(large, _CODES)] if len(large) else large
    if len(large) and len(large) > share * np.count_nonzero(~np.isnan(size)):
        cause = f"{channel} has values such as {np.median(large):.4g}, so it is likely {likely}"
        report(channel, cause, fix)


def _is_a_rate(series: Series) -> bool:
    """A pulse wave turns twice a beat. A rate in the same range turns far less often."""
    values = series.values[series.values > 0]
    if (
        len(values) < max(10, len(series.values) / 2)
        or not 25 <= values.min() < values.max() <= 250
    ):
        return False
    steps = np.diff(values)
    turns = np.count_nonzero(np.diff(np.sign(steps[steps != 0])))
    seconds = series.time[-1] - series.time[0]
    return bool(turns < seconds or len(values) < 8 * seconds)
