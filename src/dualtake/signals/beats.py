"""Heartbeats from an ECG or a PPG, causally.

A candidate peak is a beat if the best reading of the next moments includes it. A reading gains
from peaks that are tall and shaped like recent beats, and pays for intervals unlike recent ones.
Intervals are given only while the beats look like a heart's.
"""

from typing import Any, NamedTuple

import numpy as np

from dualtake.core.arrays import Array, Floats
from dualtake.core.channels import CHANNELS
from dualtake.signals.beat_candidates import (
    CANDIDATE,
    OUTLINE,
    Kind,
    find_candidates,
    initial_state,
    ranked,
)
from dualtake.support.kernels import kernel

_SHORTEST, _LONGEST = CHANNELS["ibi"].low, CHANNELS["ibi"].high
_LOOK_AHEAD = 0.5  # s
_T_WAVE = 0.45  # s after a beat, within which a much blunter peak is its own T wave
_WAITING = 8  # more candidates than fit into the look-ahead
_BATCH = 512  # candidates held at a time
_RECENT = 9  # beats

_STATE = np.dtype(
    [
        *[(name, "f8") for name in ("last", "last_sharpness", "typical", "level", "clutter")],
        *[(name, "f8") for name in ("likeness", "contrast", "jitter")],  # running means
        *[(name, "i8") for name in ("is_ecg", "waiting", "beats", "spans", "last_sound")],
        ("heights", "f8", (_RECENT,)),
        ("intervals", "f8", (_RECENT,)),
        ("template", "f8", (OUTLINE,)),
        ("gains", "f8", (_WAITING,)),
    ]
)


class Beats(NamedTuple):
    """`confirmed` is the time of the sample at which each beat became known.

    `interval` is the time since the beat before, and NaN where it cannot be trusted.
    """

    confirmed: Floats
    time: Floats
    interval: Floats


class BeatDetector:
    """Finds beats at any rate, scale or polarity. How the samples are chunked changes nothing.

    >>> time = np.arange(0, 20, 0.004)
    >>> beats = BeatDetector("ecg").push(time, np.exp(-((time % 0.8 - 0.4) / 0.015) ** 2))
    >>> round(60 / float(np.nanmean(beats.interval)))
    75
    """

    def __init__(self, kind: Kind) -> None:
        self._filters = initial_state(kind)
        self._queue = np.zeros(_WAITING, CANDIDATE)
        self._state = np.zeros(1, _STATE)
        self._state["is_ecg"] = kind == "ecg"
        self._state["last"] = -np.inf
        self._state["intervals"] = self._state["typical"] = 0.8

    def push(self, time: Floats, values: Floats) -> Beats:
        found = np.empty(_BATCH, CANDIDATE)
        parts: list[Floats] = []
        done = 0
        while not parts or done < len(time):
            used, count = find_candidates(self._filters, time[done:], values[done:], found)
            parts.append(_choose(self._state, self._queue, found[:count]))
            done += used
        return Beats(*np.concatenate(parts, axis=1))


@kernel
def _choose(state: Array, queue: Array, candidates: Array) -> Floats:
    s = state[0]
    beats = np.empty((3, len(candidates) + _WAITING))
    count = 0
    for latest in candidates:
        if latest.height > 0:
            queue[s.waiting] = latest
            s.waiting += 1
        while s.waiting and (latest.time - queue[0].time >= _LOOK_AHEAD or s.waiting == _WAITING):
            if _first_is_beat(s, queue, latest):
                beats[0, count], beats[1, count] = latest.known, queue[0].time
                beats[2, count] = _accept(s, queue[0], latest.known)
                count += 1
            else:
                s.clutter = max(s.clutter, queue[0].height)
            s.waiting -= 1
            for k in range(s.waiting):
                queue[k] = queue[k + 1]
    return beats[:, :count].copy()


@kernel
def _first_is_beat(s: Any, queue: Array, latest: Any) -> bool:
    """Work back through the queue, finding the gain of the best reading from each candidate on."""
    tall = max(queue[0].tall, queue[s.waiting - 1].tall)
    level = min(max(s.level, (0.5 if s.is_ecg else 0.8) * tall), tall)
    for k in range(s.waiting - 1, -1, -1):
        onward = _best_onward(s, queue, queue[k].time, queue[k].sharpness, k + 1, latest.time)
        s.gains[k] = _evidence(s, queue[k], level) + onward
    taken = s.gains[0] - _step_cost(s, s.last, s.last_sharpness, queue[0])
    return bool(taken > _best_onward(s, queue, s.last, s.last_sharpness, 1, latest.time))


@kernel
def _best_onward(
    s: Any, queue: Array, beat: float, sharpness: float, first: int, now: float
) -> float:
    best = -_cost(s, max(now - beat, s.typical))
    for k in range(first, s.waiting):
        best = max(best, s.gains[k] - _step_cost(s, beat, sharpness, queue[k]))
    return best


@kernel
def _step_cost(s: Any, beat: float, sharpness: float, candidate: Any) -> float:
    interval = candidate.time - beat
    blunt = s.is_ecg and interval < _T_WAVE and candidate.sharpness < 0.45 * sharpness
    return np.inf if blunt or interval < _SHORTEST else _cost(s, interval)


@kernel
def _cost(s: Any, interval: float) -> float:
    """Bounded, so that clear beats always win over the rhythm that was expected."""
    surprise = np.log(interval / s.typical)
    return float(min(5 * surprise**2, 3.0 if surprise < 0 else 2.0) * min(s.beats / _RECENT, 1.0))


@kernel
def _evidence(s: Any, candidate: Any, level: float) -> float:
    threshold = max((0.35 if s.is_ecg else 0.45) * level, min(2 * candidate.floor, 0.6 * level))
    height = 4 * np.log(min(candidate.height, level) / threshold)
    return float(height + 4 * s.likeness**2 * (_likeness(s, candidate) ** 4 - 0.4))


@kernel
def _likeness(s: Any, candidate: Any) -> float:
    """The cosine between a candidate's outline and the template, from 0 to 1."""
    shared, energy = 0.0, 1e-300
    for k in range(OUTLINE):
        shared += s.template[k] * candidate.outline[k]
        energy += s.template[k] ** 2
    return float(max(shared / np.sqrt(energy), 0.0))


@kernel
def _accept(s: Any, beat: Any, now: float) -> float:
    """Learn from a beat, and return its interval if that can be trusted."""
    interval = beat.time - s.last
    unbroken = s.last >= beat.unbroken_since
    likeness = _likeness(s, beat)
    contrast = beat.height / max(beat.floor, beat.height / 8)
    ratio = interval / s.typical
    s.likeness += (likeness - s.likeness) / min(max(s.beats, 1), 8)
    s.contrast += (np.log(contrast) - s.contrast) / min(s.beats + 1, 8)
    if unbroken:
        if s.spans:
            change = _novelty(s.intervals, interval) + 0.3 * _novelty(s.heights, beat.height)
            s.jitter += (change - s.jitter) / min(s.spans, 16)
        s.spans += 1
        s.typical = _remember(s.intervals, interval, s.spans)
    s.beats += 1
    calm = s.clutter < 0.6 * min(beat.height, s.level)
    s.level = _remember(s.heights, beat.height, s.beats)
    s.clutter = 0.0
    s.template[:] += (beat.outline - s.template) / min(s.beats, 12)
    s.last, s.last_sharpness = beat.time, beat.sharpness

    if s.is_ecg:
        # An ectopic beat has an outline of its own, but stands alone where an artefact does not.
        sound = likeness > 0.8 * s.likeness or (calm and contrast > 4 and ratio > 0.55)
        plausible = 0.45 < ratio < 1.75
    else:
        sound = likeness > 0.8
        plausible = 0.7 < ratio < 1.4
    both_sound, s.last_sound = sound and s.last_sound, sound
    timely = unbroken and max(interval, now - beat.time) <= _LONGEST
    return float(interval) if both_sound and plausible and timely and _is_heart(s) else np.nan


@kernel
def _is_heart(s: Any) -> bool:
    """Noise has peaks too. The less regular the rhythm, the clearer the beats have to be."""
    if s.beats < 5:
        return False
    if not s.is_ecg:
        return bool(s.likeness > 0.86 and s.jitter < 0.14)
    contrast = np.exp(s.contrast)
    return bool(
        (s.jitter < 0.1 and contrast > 2.1 and s.likeness > 0.72)
        or (s.jitter < 0.16 and contrast > 3.5)
        or (s.jitter < 0.25 and contrast > 3.5 and s.likeness > 0.95)
    )


@kernel
def _novelty(history: Floats, value: float) -> float:
    """The log distance to the nearest of the last three, which a repeating pattern keeps small."""
    nearest = 0.5
    for earlier in history[:3]:
        nearest = min(nearest, abs(np.log(value / earlier)))
    return nearest


@kernel
def _remember(history: Floats, value: float, count: int) -> float:
    """Put the `count`th value at the front, and return the middle of the central third.

    Unlike the median, that holds still where short and long alternate.
    """
    for k in range(_RECENT - 1, 0, -1):
        history[k] = history[k - 1]
    history[0] = value
    seen = min(count, _RECENT)
    outer = seen // 3
    return (ranked(history[:seen], outer) + ranked(history[:seen], seen - 1 - outer)) / 2
