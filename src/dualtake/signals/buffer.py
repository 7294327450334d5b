"""The recent past of one signal."""

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.drive import Series

# Window statistics add up samples in blocks. Dropping only whole blocks keeps their borders,
# and so the rounding, the same in batch and live.
BLOCK = 16

EMPTY = Series(np.empty(0), np.empty(0))


class Buffer:
    def __init__(self) -> None:
        self.time, self.values = EMPTY.time, EMPTY.values

    def extend(self, time: Floats, values: Floats) -> None:
        if not len(time):
            return
        if len(self.time) and time[0] < self.time[-1]:
            # A signal merged from several sensors can get a delayed one's samples late.
            time = np.maximum(time, self.time[-1])
        self.time = np.concatenate((self.time, time))
        self.values = np.concatenate((self.values, values))

    def forget_before(self, moment: float) -> None:
        """Drop old samples, but keep the last one before the moment, which may still hold."""
        if len(self.time) > BLOCK and self.time[BLOCK] < moment:
            drop = (int(self.time.searchsorted(moment)) - 1) // BLOCK * BLOCK
            self.time, self.values = self.time[drop:], self.values[drop:]
