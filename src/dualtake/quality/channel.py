"""The health of one channel of one drive."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Flags, Floats
from dualtake.core.channels import CONDITIONS, describe
from dualtake.core.drive import Series
from dualtake.core.settings import Settings
from dualtake.signals.beats import BeatDetector
from dualtake.signals.heart import SKIPPED_BEAT, WAVEFORMS

# These have samples only when something happens, so silence is no gap.
SPARSE = (*CONDITIONS, "takeover")

# Seconds that a working sensor never stays at one value, and never at its extreme.
_FLAT = {"ecg": 1.0, "ppg": 1.0, "eda": 30.0, "hr": 60.0, "gaze_x": 5.0, "gaze_y": 5.0}
_SATURATED = {"ecg": 0.1, "ppg": 0.15, "eda": 5.0}
_MOVING = (*_FLAT, "ibi", "steering", "vx", "yaw_rate")
_CLOCK_JUMP = 10.0  # s, and also usual steps
_WARM_UP = 6.0  # s before a detector can give an interval
_NO_CONTACT = 0.02  # µS
_NOTABLE = 0.01  # of a channel's time or samples


class ChannelQuality(NamedTuple):
    """Times are in seconds. None stands for a figure that does not apply."""

    channel: str
    samples: int
    valid: int
    start: float | None
    duration: float
    mean: float | None
    rate: float | None
    coverage: float | None
    gaps: int
    longest_gap: float
    flat: float
    saturated: float
    implausible: int
    clock_jumps: int
    heart_rate: float | None
    with_beats: float | None


class Stretches(NamedTuple):
    """Each is a list of rows (start, end)."""

    gap: Floats
    flat: Floats
    saturated: Floats
    implausible: Floats


def usable(name: str, values: Floats) -> Flags:
    limits, known = describe(name), np.isfinite(values)
    plausible = known & (values >= limits.low) & (values <= limits.high)
    # Pixels of a frame whose size is unknown are sound samples. The reader asks for the size.
    in_pixels = name in ("gaze_x", "gaze_y") and 2 * plausible.sum() < known.sum()
    return known if in_pixels else plausible


def measure(
    name: str, series: Series, span: tuple[float, float], settings: Settings
) -> tuple[ChannelQuality, Stretches]:
    """`span` is the first and last moment of the whole drive."""
    good = usable(name, series.values)
    time, values = series.time[good], series.values[good]
    implausible = ~good & ~np.isnan(series.values)
    gaps = np.empty((0, 2)) if name in SPARSE else _gaps(name, time, values, span, settings)
    stretches = Stretches(gaps, *_stuck(name, time, values), _runs(series.time, implausible))
    duration = float(series.time[-1] - series.time[0]) if len(series.time) else 0.0
    regular = name not in (*SPARSE, "ibi")
    steps = np.diff(series.time)
    jumps = steps > _CLOCK_JUMP * max(1.0, _usual(steps))
    unbroken = duration - steps[jumps].sum()
    # Channels that share a table each fill only their own rows.
    spacing = _usual(np.diff(time))
    rate = (len(steps) - jumps.sum()) / unbroken if unbroken > 0 else None
    if spacing > 1.5 * _usual(steps):
        rate = 1 / spacing
    covered = 1 - _seconds(gaps) / (span[1] - span[0]) if span[1] > span[0] else 1.0
    quality = ChannelQuality(
        name,
        len(series.time),
        len(time),
        float(series.time[0]) if len(series.time) else None,
        duration,
        float(np.sum(values / len(values))) if len(time) and name != "gaze_object" else None,
        float(rate) if regular and rate else None,
        None if name in SPARSE else covered * bool(len(time)),
        len(gaps),
        float(np.diff(gaps).max(initial=0)),
        _seconds(stretches.flat),
        _seconds(stretches.saturated),
        int(implausible.sum()),
        int(jumps.sum()) if regular else 0,
        *_beats(name, time, values),
    )
    return quality, stretches


def complaints(quality: ChannelQuality, series: Series) -> Iterator[tuple[str, str]]:
    """The cause and the fix of each problem."""
    name, limits = quality.channel, describe(quality.channel)
    sensor = "Check the sensor, or leave the channel out with `ignore` in study.toml."
    if quality.implausible > _NOTABLE * quality.samples:
        bounds = f"{limits.low:g} to {limits.high:g} ({limits.unit})"
        cause = f"{name} has {quality.implausible:,} values outside {bounds}"
        yield cause, "They count as missing. If they are real, check the unit."
    if not quality.valid:
        if name != "takeover":
            yield f"{name} has no usable sample", sensor
        return
    values = series.values[usable(name, series.values)]
    if name in _MOVING and quality.valid > 10 and values.min() == values.max():
        yield f"{name} is a flat line at {values[0]:.6g}", sensor
    elif quality.flat > _NOTABLE * quality.duration:
        yield f"{name} is flat for {quality.flat:,.1f} s", "Check for a frozen or loose sensor."
    if quality.saturated > _NOTABLE * quality.duration:
        cause = f"{name} is saturated, at its highest or lowest, for {quality.saturated:,.1f} s"
        yield cause, "Check the sensor's contact and range."
    if name == "eda" and np.median(values) < _NO_CONTACT:
        yield (
            f"eda is mostly under {_NO_CONTACT} µS, so the sensor likely had no skin contact",
            sensor,
        )
    if quality.with_beats is not None and quality.with_beats < 0.5:
        cause = f"{name} shows heartbeats for only {quality.with_beats:.0%} of its time"
        yield f"{cause}; the rest is noise or flat, and gives no heart rate", sensor
    if quality.clock_jumps:
        steps = np.diff(series.time)
        jump = f"{steps.max():,.1f} s at {series.time[steps.argmax()]:.1f} s"
        yield f"the clock of {name} jumps ahead by {jump}", "Check for a pause or a clock reset."
    if quality.coverage is not None and quality.coverage < (0.5 if name == "ibi" else 0.8):
        cause = f"{name} covers only {quality.coverage:.0%} of the drive"
        yield f"{cause} (longest gap {quality.longest_gap:,.1f} s)", "Features are missing there."


def _usual(steps: Floats) -> float:
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0


def _seconds(stretches: Floats) -> float:
    return float(np.diff(stretches).sum())


def _gaps(
    name: str, time: Floats, values: Floats, span: tuple[float, float], settings: Settings
) -> Floats:
    starts, ends = np.append(span[0], time), np.append(time, span[1])
    if name == "ibi":
        # Each interval accounts for the time before its beat.
        ends[:-1] -= values
        longest = (SKIPPED_BEAT - 1) * np.append(values, 2 * values[-1:].sum())
    else:
        longest = np.full(len(ends), max(settings.max_gap, 2.5 * _usual(np.diff(time))))
    wide = ends - starts > longest
    return np.column_stack([starts[wide], ends[wide]])


def _runs(time: Floats, flags: Flags) -> Floats:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return np.column_stack([time[edges[:, 0]], time[edges[:, 1] - 1]])


def _stuck(name: str, time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The flat stretches, and the saturated ones."""
    if name not in _FLAT or not len(time):
        return np.empty((0, 2)), np.empty((0, 2))
    first = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    last = np.append(first[1:], len(time)) - 1
    seconds = np.where(last - first >= 3, time[last] - time[first], 0)
    extreme = np.isin(values[first], [values.min(), values.max()]) & (len(first) > 1)
    saturated = extreme & (seconds >= _SATURATED.get(name, np.inf))
    flat = ~saturated & (seconds >= _FLAT[name])
    runs = np.column_stack([time[first], time[last]])
    return runs[flat], runs[saturated]


def _beats(name: str, time: Floats, values: Floats) -> tuple[float | None, float | None]:
    """A waveform's median heart rate, and the share of its time that has trusted beats."""
    for kind in WAVEFORMS:
        if name == kind and (recorded := np.diff(time).clip(max=1).sum() - _WARM_UP) > 3:
            intervals = BeatDetector(kind).push(time, values).interval
            intervals = intervals[~np.isnan(intervals)]
            rate = float(60 / np.median(intervals)) if len(intervals) else None
            return rate, min(1.0, float(intervals.sum() / recorded))
    return None, None
