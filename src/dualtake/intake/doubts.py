"""The signs that a channel's samples are not what its name says."""

from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Flags, Floats
from dualtake.core.channels import CHANNELS, INPUTS, PEDALS
from dualtake.core.drive import Series
from dualtake.intake.maps import ChannelMap
from dualtake.intake.units import UNITS, is_known


class Doubt(NamedTuple):
    """One that `stops` would give a wrong result: the channel must not be used as it is."""

    channel: str
    cause: str
    fix: str
    stops: bool = True


class _Sign(NamedTuple):
    """More than a `share` of the values is larger than `limit`."""

    limit: float
    share: float
    likely: str
    fix: str


_PIXELS = (
    "pixels, of a frame whose size is unknown",
    "Give its source `gaze.size = [width, height]` in study.toml.",
)
_FULL_LOCK = "an angle", "Give the channel its `full_lock`, in the same unit, in study.toml."
_UNIT = 'If so, give the channel `unit = "{}"` in study.toml.'
_PEDAL = "per cent or a pressure", 'Give the channel `unit = "%"` or a `scale` in study.toml.'
_SIGNS = {
    "eda": _Sign(150.0, 0.5, "kΩ, not µS", _UNIT.format("kohm")),
    "hr": _Sign(250.0, 0.5, "beat intervals in ms", "If so, map it as `ibi` in ms in study.toml."),
    "ibi": _Sign(20.0, 0.5, "ms, not s", _UNIT.format("ms")),
    "vx": _Sign(70.0, 0.05, "km/h, not m/s", _UNIT.format("km/h")),
    "yaw_rate": _Sign(10.0, 0.02, "deg/s, not rad/s", _UNIT.format("deg/s")),
    "steering": _Sign(1.5, 0.02, *_FULL_LOCK),
    "gaze_x": _Sign(4.0, 0.5, *_PIXELS),
    "gaze_y": _Sign(4.0, 0.5, *_PIXELS),
    "brake": _Sign(1.5, 0.01, *_PEDAL),
    "throttle": _Sign(1.5, 0.01, *_PEDAL),
}
_ON_OFF = ("automation", "request", "aggressive", "proactive")
_PEDAL_PLAY = 0.15  # how far from 0 a pedal may rest
_NOISE_REACH = 6  # standard deviations
_CODES = (999.0, 9999.0, 99999.0, 65535.0, 32768.0)
_DOUBTFUL_CODES = (9.0, 99.0, 127.0, 128.0, 254.0, 255.0)  # these can also be real values
_MISSING = "If so, give it `missing = {:g}` in study.toml; if not, `missing = []`."


def usual_range(channel: str) -> tuple[float, float]:
    """Values within it raise no doubt by their size."""
    limit = 1.0 if channel in _ON_OFF else _SIGNS[channel].limit if channel in _SIGNS else np.inf
    return -_PEDAL_PLAY if channel in PEDALS else -limit, limit


def unit_doubts(channel: str, spec: ChannelMap, unit: str) -> list[Doubt]:
    """A unit that cannot be converted. `unit` is the source's own, which the map overrides."""
    unit = unit if spec.unit is None else spec.unit
    if spec.full_lock or (spec.scale is not None and not spec.unit) or is_known(channel, unit):
        return []
    fix = f"Give the channel a `scale`, or one of these as `unit`: {', '.join(UNITS[channel])}."
    fix = _SIGNS[channel].fix if channel in ("steering", "gaze_x", "gaze_y") else fix
    return [Doubt(channel, f"{channel} is in {unit!r}, not {CHANNELS[channel].unit}", fix)]


def missing_code_doubts(channel: str, raw: Floats, values: Floats) -> list[Doubt]:
    """Numbers that likely stand for a lost sample. `values` are the `raw` ones once converted."""
    return minus_one_doubts(channel, raw) or _code_doubts(channel, raw, values)


def _code_doubts(channel: str, raw: Floats, values: Floats) -> list[Doubt]:
    """A code outside the channel's range is missing anyway. One inside it would be believed."""
    if channel not in (*INPUTS, "vx", "eda"):
        return []
    _, _, low, high = CHANNELS[channel]
    believed = raw[_is_code(channel, raw) & (low <= values) & (values <= high)]
    if not len(believed):
        return []
    code = believed[0]
    cause = f"{channel} is exactly {code:g} in {np.count_nonzero(believed == code)} samples, "
    cause += "far from all others, which likely stands for missing"
    return [Doubt(channel, cause, _MISSING.format(code))]


def _is_code(channel: str, values: Floats) -> Flags:
    """Where a usual code for a lost sample lies far from a signal that varies without it."""
    size = np.abs(values)
    codes = [code for code in (*_CODES, *_DOUBTFUL_CODES) if code > 9 or channel in INPUTS]
    if np.fmax.reduce(size, initial=0) not in codes:
        return np.zeros(len(values), dtype=bool)
    candidate = np.isin(size, codes)
    others = values[~candidate & ~np.isnan(values)]
    varies = len(others) > 0 and np.ptp(others) > (_PEDAL_PLAY if channel in PEDALS else 0)
    return np.asarray(candidate & varies & (size > 2 * np.abs(others).max(initial=0)))


def _unless_missing(value: float, fix: str) -> str:
    if abs(value) not in _DOUBTFUL_CODES:
        return fix
    return f"If that stands for a lost sample, give it `missing = {value:g}`. Otherwise: {fix}"


def minus_one_doubts(channel: str, raw: Floats) -> list[Doubt]:
    """A real signal does not jump to exactly −1 from far away, unless it is rounded.

    Full steering lock can.
    """
    count = np.count_nonzero(raw == -1)
    if count < 2 or channel not in CHANNELS or channel in ("steering", "ecg", "ppg", "x", "y"):
        return []
    if np.count_nonzero((raw > -1.5) & (raw < -0.5)) > count or (raw == -2).any():
        return []
    cause = f"{channel} is exactly −1 in {count} samples, which likely stands for missing"
    if CHANNELS[channel].low > -1 and channel not in INPUTS:
        return [Doubt(channel, cause, "They are left out.", stops=False)]
    return [Doubt(channel, cause, _MISSING.format(-1))]


def value_doubts(channel: str, series: Series, stated: bool = False) -> list[Doubt]:
    """Converted samples that suggest another unit or coding.

    Where the unit is `stated`, odd values are the sensor's doing and stop nothing.

    >>> value_doubts("steering", Series(np.arange(3.0), np.array([10.0, 40, -90])))[0].cause
    'steering has values such as 40, so it is likely an angle'
    """
    values = series.values
    if channel in ("ppg", "ecg") and _is_a_rate(series):
        cause = f"{channel} looks like a heart rate in beats per minute, not a waveform"
        return [Doubt(channel, cause, "If so, map it as `hr` in study.toml.", not stated)]
    if channel in _ON_OFF:
        return on_off_doubts(channel, values)
    if channel not in _SIGNS:
        return []
    limit, share, likely, fix = _SIGNS[channel]
    values = values[~_is_code(channel, values)]
    # A pedal's negative values are judged by `pedal_doubts`.
    size = values if channel in PEDALS else np.abs(values)
    odd = _typical(size, size > limit, share)
    if odd is None and channel in PEDALS and np.count_nonzero(size > CHANNELS[channel].high) > 2:
        presses = size[size > _PEDAL_PLAY]  # in a long drive, they are few of all samples
        odd = _typical(presses, presses > CHANNELS[channel].high, 0.5)
    if odd is None:
        return []
    cause = f"{channel} has values such as {odd:.4g}, so it is likely {likely}"
    return [Doubt(channel, cause, _unless_missing(odd, fix), not stated)]


def on_off_doubts(channel: str, values: Floats) -> list[Doubt]:
    values = values[~_is_code(channel, values)]
    # Where 0 never occurs, another value is the second state, however rare it is.
    has_zero = (values == 0).any()
    odd = _typical(values, values > 1, 0.01 * has_zero)
    if odd is None and not has_zero and (values == 1).any():
        odd = _typical(values, values < 0, 0.0)
    if odd is None:
        return []
    cause = f"{channel} has values such as {odd:.4g}, so it is coded otherwise than as 0 and 1"
    example = f'{{ "{max(odd, 1):g}" = 1, "*" = 0 }}'
    fix = f"Give the channel `values` in study.toml, such as {example}."
    return [Doubt(channel, cause, _unless_missing(odd, fix))]


def _typical(values: Floats, odd: Flags, share: float) -> float | None:
    """The middle one of the `odd` values, if they are more than a share and no missing code."""
    found = values[odd]
    found = found[~np.isin(np.abs(found), _CODES)] if len(found) else found
    if len(found) and len(found) > share * np.count_nonzero(~np.isnan(values)):
        return float(np.sort(found)[len(found) // 2])
    return None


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


def pedal_doubts(pedal: str, series: Series, threshold: float | None) -> list[Doubt]:
    """A pedal that is negative when pressed, or whose noise at rest crosses its `threshold`.

    The threshold is None for a pedal that is no input, and so makes no takeovers.
    """
    values = series.values[(np.abs(series.values) < min(_CODES)) & ~_is_code(pedal, series.values)]
    if doubts := _sign_doubts(pedal, values):
        return [doubt._replace(stops=doubt.stops and threshold is not None) for doubt in doubts]
    if threshold is None or not (rest := _noisy_rest(values, threshold)):
        return []
    level, noise = rest
    cause = (
        f"{pedal} rests at {level:.2g} ± {noise:.1g}, "
        f"so its noise passes the threshold of {threshold:g} and would count as a press"
    )
    above = np.ceil(100 * (level + _NOISE_REACH * noise)) / 100
    return [Doubt(pedal, cause, f"Set `{pedal}_threshold = {above:g}` in study.toml.")]


def _sign_doubts(pedal: str, values: Floats) -> list[Doubt]:
    negative = values[values < -_PEDAL_PLAY]
    pressed = values.max(initial=0) > _PEDAL_PLAY
    # Beside real presses, a few are glitches, and −1 alone stands for missing.
    if len(negative) < (0.01 * len(values) if pressed else 0) or len(negative) < 2:
        return []
    if pressed and (negative == -1).all():
        return []
    typical = np.median(negative)
    cause = f"{pedal} has negative values such as {typical:.4g}, but a press must be positive"
    if np.median(values) < -0.9 and np.ptp(values):
        fix = "If it runs from −1 to 1, give the channel `scale = 0.5` and `add = 0.5`"
    elif pressed:
        fix = "If one axis holds both pedals, give each channel `min = 0`"
    else:
        fix = "If it is negative when pressed, give the channel `scale = -1`"
    # The far side of a shared axis is rest, as long as it lies within the channel's range.
    stops = not pressed or negative.min() < CHANNELS[pedal].low
    return [
        Doubt(pedal, cause, _unless_missing(float(typical), f"{fix} in study.toml."), bool(stops))
    ]


def _noisy_rest(values: Floats, threshold: float) -> tuple[float, float] | None:
    """A pedal's level at rest and the standard deviation there, if that passes the threshold."""
    resting = values < _PEDAL_PLAY
    rest = values[resting & (values > -_PEDAL_PLAY)]
    if len(rest) < max(20, len(values) / 3) or np.count_nonzero(rest) < len(rest) / 4:
        return None
    level, upper = np.quantile(rest, [0.5, 0.84])
    noise = upper - level
    # Noise differs from one sample to the next by as much as it spreads. A foot moves smoothly.
    if not 0 < noise < 3 * np.median(np.abs(np.diff(rest))):
        return None
    pressed = values > threshold
    starts = np.flatnonzero(np.diff(pressed, prepend=False) & pressed)
    peaks = np.maximum.reduceat(values, starts) if len(starts) else values[:0]
    never_released = level > threshold and not resting.all()
    if never_released or (peaks < min(level + (_NOISE_REACH - 1) * noise, _PEDAL_PLAY)).any():
        return float(level), float(noise)
    return None
