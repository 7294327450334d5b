"""Measurements of one channel of one drive."""

from typing import NamedTuple

import numpy as np

from dualtake.control.states import PATIENCE, StateLog
from dualtake.control.timeline import Control, above
from dualtake.core.arrays import Flags, Floats
from dualtake.core.channels import CHANNELS, CONDITIONS, INPUTS, LEAD, describe
from dualtake.core.drive import Series
from dualtake.core.settings import Settings
from dualtake.signals.heart import SKIPPED_BEAT, WAVEFORMS
from dualtake.signals.intervals import IntervalCleaner
from dualtake.signals.packets import WaveformBeats

MOTION = ("steering", "vx", "vy", "yaw_rate")

# Seconds that a working sensor never stays at one value, and never at its extreme.
_FLAT = {"ecg": 1.0, "ppg": 1.0, "eda": 30.0, "hr": 60.0, "gaze_x": 5.0, "gaze_y": 5.0}
_FLAT |= dict.fromkeys(MOTION, 30.0)  # or the vehicle stands still, or cruises
_SATURATED = {"ecg": 0.1, "ppg": 0.15, "eda": 5.0}
_CLOCK_JUMP = 10.0  # s, and also usual steps
_WARM_UP = 6.0  # s before a detector can give an interval
_NO_STRETCHES = np.empty((0, 2))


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
    flat: float | None
    saturated: float | None
    implausible: int
    clock_jumps: int
    heart_rate: float | None
    with_beats: float | None


class Stretches(NamedTuple):
    """Each is a list of rows (start, end). A `blank` has no value, whether or not it is a gap."""

    gap: Floats
    flat: Floats
    saturated: Floats
    implausible: Floats
    blank: Floats


def usable(name: str, values: Floats) -> Flags:
    limits, known = describe(name), np.isfinite(values)
    plausible = known & (values >= limits.low) & (values <= limits.high)
    # Pixels of a frame whose size is unknown are sound samples. The reader asks for the size.
    in_pixels = name in ("gaze_x", "gaze_y") and 2 * plausible.sum() < known.sum()
    return known if in_pixels else plausible


def measure(
    name: str, series: Series, span: tuple[float, float], settings: Settings, control: Control
) -> tuple[ChannelQuality, Stretches]:
    """`span` is the first and last moment of the whole drive."""
    good = usable(name, series.values)
    time, values = series.time[good], series.values[good]
    implausible = ~good & ~np.isnan(series.values)
    heart_rate, with_beats, in_packets = _beats(name, series, time)
    if log := _state_log(name, time, values, control):
        blank = _losses(log, time, span)
    elif name == "ibi":
        blank = _skipped_beats(time, values, span)
    else:
        blank = _gaps(time, span, settings.max_gap, in_packets)
    # These have samples only when there is something to report.
    sparse = name in (*CONDITIONS, *LEAD) or (log.pulses if log else name == "takeover")
    gaps = _NO_STRETCHES if sparse else blank
    stretches = Stretches(gaps, *_stuck(name, time, values), _runs(series.time, implausible), blank)
    duration = float(series.time[-1] - series.time[0]) if len(series.time) else 0.0
    regular = name in LEAD or not (sparse or name == "ibi")
    steps = np.diff(series.time)
    jumps = _jumps(steps)
    unbroken = duration - steps[jumps].sum()
    # Channels that share a table each fill only their own rows.
    spacing = _usual(np.diff(time))
    rate = (len(steps) - jumps.sum()) / unbroken if unbroken > 0 else None
    if in_packets:
        rate = len(time) / unbroken
    elif spacing > 1.5 * _usual(steps):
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
        None if sparse else covered * bool(len(time)),
        len(gaps),
        float(np.diff(gaps).max(initial=0)),
        _seconds(stretches.flat) if name in _FLAT else None,
        _seconds(stretches.saturated) if name in _SATURATED else None,
        int(implausible.sum()),
        int(jumps.sum()) if regular and len(gaps) else 0,
        heart_rate,
        with_beats,
    )
    return quality, stretches


def unbroken_parts(time: Floats) -> Floats:
    """A row (start, end) for each part between the jumps of a clock."""
    jumps = np.flatnonzero(_jumps(np.diff(time)))
    return np.column_stack([time[np.append(0, jumps + 1)], time[np.append(jumps, -1)]])


def _jumps(steps: Floats) -> Flags:
    return steps > _CLOCK_JUMP * max(1.0, _usual(steps))


def _usual(steps: Floats) -> float:
    return float(np.median(steps[steps > 0])) if steps.any() else 0.0


def _seconds(stretches: Floats) -> float:
    return float(np.diff(stretches).sum())


def _state_log(name: str, time: Floats, values: Floats, control: Control) -> StateLog | None:
    """For a channel whose samples stand until the next, so that it may be logged on change."""
    logs = control.inputs | {"request": control.request}
    on_off = name not in CHANNELS and np.isin(values, (0, 1)).all()
    if name in logs or not (len(time) and (on_off or name in (*INPUTS, *CONDITIONS))):
        return logs.get(name)
    log = StateLog(pulses=name == "takeover")
    log.push(time, above(values, 0.0, -np.inf, np.inf))
    return log


def _losses(log: StateLog, time: Floats, span: tuple[float, float]) -> Floats:
    """Before a state's first sample, and wherever the timeline of control holds it to be lost."""
    if log.pulses:
        return np.array([span])
    first = min(log.first, span[1])
    before = [(span[0], first)] if first - span[0] > PATIENCE else []
    after = [(time[-1], span[1])] if log.lost(np.array(span[1:]))[0] else []
    return np.array([*before, *log.gaps, *after]).reshape(-1, 2)


def _gaps(time: Floats, span: tuple[float, float], max_gap: float, in_packets: bool) -> Floats:
    steps = np.diff(time)
    usual = _usual(steps[steps > steps.mean()] if in_packets else steps)
    between = np.column_stack([np.append(span[0], time), np.append(time, span[1])])
    return between[np.diff(between).ravel() > max(max_gap, 2.5 * usual)]


def _skipped_beats(time: Floats, values: Floats, span: tuple[float, float]) -> Floats:
    """Each interval accounts for the time before its beat."""
    time, values = IntervalCleaner().push(time, values)
    time, values = time[~np.isnan(values)], values[~np.isnan(values)]
    between = np.column_stack([np.append(span[0], time), np.append(time - values, span[1])])
    longest = (SKIPPED_BEAT - 1) * np.append(values, 2 * values[-1:].sum())
    return between[np.diff(between).ravel() > longest]


def _runs(time: Floats, flags: Flags) -> Floats:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return np.column_stack([time[edges[:, 0]], time[edges[:, 1] - 1]])


def _stuck(name: str, time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The flat stretches, and the saturated ones."""
    if name not in _FLAT or not len(time):
        return _NO_STRETCHES, _NO_STRETCHES
    first = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    last = np.append(first[1:], len(time)) - 1
    seconds = np.where(last - first >= 3, time[last] - time[first], 0)
    extreme = np.isin(values[first], [values.min(), values.max()]) & (len(first) > 1)
    saturated = extreme & (seconds >= _SATURATED.get(name, np.inf))
    flat = ~saturated & (seconds >= _FLAT[name])
    runs = np.column_stack([time[first], time[last]])
    return runs[flat], runs[saturated]


def _beats(name: str, series: Series, time: Floats) -> tuple[float | None, float | None, bool]:
    """A waveform's median heart rate, the share of its time that has trusted beats, and whether
    its samples are stamped in packets. `time` is that of the valid samples.
    """
    for kind in WAVEFORMS:
        if name == kind:
            detector = WaveformBeats(kind)
            intervals = detector.push(series.time, series.values).interval
            intervals = intervals[~np.isnan(intervals)]
            if (recorded := np.diff(time).clip(max=1).sum() - _WARM_UP) <= 3:
                return None, None, detector.in_packets
            rate = float(60 / np.median(intervals)) if len(intervals) else None
            return rate, min(1.0, float(intervals.sum() / recorded)), detector.in_packets
    return None, None, False
