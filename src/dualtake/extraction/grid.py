"""Signals on a common 10 Hz clock, on which the extended features and raw series are built."""

import math
from collections.abc import Sequence

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Floats, Ints
from dualtake.signals.stream import SignalStream
from dualtake.support.kernels import kernel

RATE = 10
HOLD = 1.5  # s for which a sample stands; long enough for a 1 Hz sensor

# Rows computed from another, by name.
DERIVED = {"abs_steering": "steering", "abs_yaw_rate": "yaw_rate", "acceleration": "vx"}
ACCELERATION_TICKS = 3


class Grid:
    """`values` has a row for each name and a column for each tick, the oldest first.

    The first `kept` columns are from before the latest `advance`. `at` is the column of each
    window end, and `last_input` the time of the person's latest input at each new tick.
    """

    def __init__(self, signals: Sequence[str], start: float, lookback: float) -> None:
        derived = [name for name, source in DERIVED.items() if source in signals]
        self.row = {name: index for index, name in enumerate([*signals, *derived])}
        self.kept = math.ceil(lookback * RATE) + 1
        self.values: Floats = np.full((len(self.row), self.kept), np.nan)
        self.at: Ints = np.empty(0, dtype=np.int64)
        self.ticks: Floats = np.empty(0)
        self.last_input: Floats = np.empty(0)
        self._signals = signals
        self._next_tick = math.ceil((start - TOLERANCE) * RATE)

    def advance(self, stream: SignalStream, ends: Floats) -> None:
        last_ticks = np.floor((ends + TOLERANCE) * RATE).astype(np.int64)
        self.ticks = np.arange(self._next_tick, last_ticks[-1] + 1) / RATE
        self.at = last_ticks - self._next_tick + self.kept
        self._next_tick += len(self.ticks)
        values = np.empty((len(self.row), self.kept + len(self.ticks)))
        values[:, : self.kept] = self.values[:, -self.kept :]
        self.values = values
        for name in self._signals:
            recent = stream.recent[name]
            values[self.row[name], self.kept :] = latest(
                recent.time, recent.values, self.ticks, HOLD
            )
        for name, source in DERIVED.items():
            if name in self.row:
                values[self.row[name], self.kept :] = self._derive(name, values[self.row[source]])
        pressed = stream.recent["pressed"].time
        self.last_input = latest(pressed, pressed, self.ticks, np.inf)

    def _derive(self, name: str, source: Floats) -> Floats:
        if name != "acceleration":
            return np.abs(source[self.kept :])
        before = source[self.kept - ACCELERATION_TICKS : -ACCELERATION_TICKS]
        return (source[self.kept :] - before) * (RATE / ACCELERATION_TICKS)


@kernel
def latest(time: Floats, values: Floats, moments: Floats, hold: float) -> Floats:
    """The last valid sample at or before each sorted moment, if at most `hold` seconds old."""
    result = np.full(len(moments), np.nan)
    i = valid = -1
    for row in range(len(moments)):
        while i + 1 < len(time) and time[i + 1] <= moments[row] + TOLERANCE:
            i += 1
            # In a table shared with faster channels, a slow one's cells are mostly empty.
            valid = valid if np.isnan(values[i]) else i
        if valid >= 0 and moments[row] - time[valid] <= hold + TOLERANCE:
            result[row] = values[valid]
    return result
