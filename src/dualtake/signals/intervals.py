"""A device's beat intervals, without those that are no single beat's."""

from typing import Any

import numpy as np

from dualtake.core.arrays import Array, Floats
from dualtake.core.channels import CHANNELS
from dualtake.signals.beat_candidates import ranked
from dualtake.support.kernels import kernel

_SHORTEST, _LONGEST = CHANNELS["ibi"].low, CHANNELS["ibi"].high
_MISSED = 1.7  # usual intervals, from which one spans a beat that the device missed
_RECENT = 5  # intervals
_STALE = 30.0  # s without an interval, after which the usual one is unknown
_ONE_PACKET = 0.001  # s
_LARGEST_PACKET = 8  # intervals
_MOST_EQUAL = 3  # beats in a row that a held value may stand for

_STATE = np.dtype(
    [
        *[(name, "f8") for name in ("value", "since", "row_time", "beat_time")],
        *[(name, "i8") for name in ("rows", "is_held", "beats")],
        ("recent", "f8", (_RECENT,)),
    ]
)


class IntervalCleaner:
    """Keep one row for each beat, and make NaN of an interval that spans a missed beat.

    >>> time, ibi = np.arange(0, 2, 0.25), np.repeat([0.8, 0.75, 0.79], [3, 3, 2])
    >>> IntervalCleaner().push(time, ibi)
    (array([0.  , 0.75, 1.5 ]), array([0.8 , 0.75, 0.79]))
    """

    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)

    def push(self, time: Floats, interval: Floats) -> tuple[Floats, Floats]:
        return _clean(self._state, time, interval)


@kernel
def _clean(state: Array, time: Floats, interval: Floats) -> tuple[Floats, Floats]:
    s = state[0]
    kept = np.empty((2, len(time) + _MOST_EQUAL * (len(time) // 2 + 1)))
    count = 0
    for i in range(len(time)):
        now, value, held = time[i], interval[i], s.value
        if np.isnan(value):
            continue
        equal = 0 if value == held else _equal_beats(s, now, value)
        if _is_repeat(s, now, value):
            continue
        for k in range(equal + 1):
            kept[0, count], kept[1, count] = now, _single(s, now, held if k < equal else value)
            count += 1
    return kept[0, :count].copy(), kept[1, :count].copy()


@kernel
def _is_repeat(s: Any, now: float, value: float) -> bool:
    """A table of faster channels may hold the last interval on every row."""
    step, s.row_time = now - s.row_time, now
    if value != s.value:
        s.is_held = s.is_held and s.rows > 1
        s.value, s.since, s.rows = value, now, 1
        return False
    s.rows += 1
    too_many = s.rows > _LARGEST_PACKET and now - s.since < 2 * value
    s.is_held = s.is_held or too_many or _ONE_PACKET < step < 0.7 * value
    return bool(s.is_held)


@kernel
def _equal_beats(s: Any, now: float, value: float) -> int:
    """How many further beats a held value stood for, which only the next value's time shows."""
    if not (s.is_held and s.rows > 1 and _SHORTEST <= s.value <= _LONGEST):
        return 0
    beats = (now - s.since - value) / s.value
    fits = 0.5 < beats < _MOST_EQUAL + 0.5
    return round(beats) if fits and abs(beats - round(beats)) * s.value <= now - s.row_time else 0


@kernel
def _single(s: Any, now: float, value: float) -> float:
    if not _SHORTEST <= value <= _LONGEST:
        return value
    if now - s.beat_time > _STALE:
        s.beats = 0
    seen = min(s.beats, _RECENT)
    missed = seen > 0 and value >= _MISSED * ranked(s.recent[:seen], seen // 2)
    # Long intervals are remembered too, so that a rate that has really halved is soon believed.
    s.recent[s.beats % _RECENT], s.beat_time = value, now
    s.beats += 1
    return np.nan if missed else value
