"""One channel's newest samples, kept for a moment so that they can be put in order."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Sequence
from operator import itemgetter, lt
from typing import Any

from dualtake.live.faults import Faults
from dualtake.live.reading.samples import SampleColumn
from dualtake.signals.heart import WAVEFORMS

_PACKETS = 64  # of a waveform, among which one is known again


class Inbox:
    """`add` samples in any order, then `release` them up to a moment."""

    def __init__(self, channel: str, faults: Faults, keep_repeats: bool) -> None:
        self.times: list[float] = []
        self.values: list[Any] = []
        self.released = 0  # since the latest window
        self._channel, self._faults, self._keep_repeats = channel, faults, keep_repeats
        self._last: tuple[float, Any] = (-math.inf, None)
        # A waveform's samples may share their packet's time, and then equal values are no repeats.
        self._in_packets = channel in WAVEFORMS and not keep_repeats
        self._packets: deque[int] = deque(maxlen=_PACKETS)

    def add(self, times: Sequence[float], values: Sequence[Any]) -> None:
        if self._in_packets and len(times) > 1:
            packet = hash((*times, *values))
            if packet in self._packets:
                self._count("repeated", len(times))
                return
            self._packets.append(packet)
        self.times += times
        self.values += values

    @property
    def newest(self) -> float:
        return max([self._last[0], *self.times])

    def release(self, until: float, predicted: float, oldest: float) -> SampleColumn | None:
        """Samples up to `predicted` have missed their window. None before `oldest` is used."""
        times = self.times
        if times and not (times[0] > self._last[0] and all(map(lt, times, times[1:]))):
            self._tidy()
        if self.times and self.times[0] < oldest:
            self._drop("stray", bisect_left(self.times, oldest))
        count = bisect_right(self.times, until)
        if not count:
            return None
        times, values = self.times[:count], self.values[:count]
        del self.times[:count], self.values[:count]
        self._last = times[-1], values[-1]
        self.released += count
        self._count("late", bisect_right(times, predicted))
        return self._channel, times, values

    def _tidy(self) -> None:
        samples = sorted(zip(self.times, self.values, strict=True), key=itemgetter(0))
        if self._in_packets and not self._keep_repeats:
            self._keep_repeats = len(set(samples)) > len(set(self.times))
        if not self._keep_repeats:
            distinct = dict.fromkeys(samples)
            distinct.pop(self._last, None)
            self._count("repeated", len(samples) - len(distinct))
            samples = list(distinct)
        self.times, self.values = [s[0] for s in samples], [s[1] for s in samples]
        self._drop("out_of_order", bisect_left(self.times, self._last[0]))

    def _drop(self, kind: str, count: int) -> None:
        del self.times[:count], self.values[:count]
        self._count(kind, count)

    def _count(self, kind: str, count: int) -> None:
        if count:
            self._faults[kind, self._channel] += count
