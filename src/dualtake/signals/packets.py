"""Beats from a waveform whose samples may be stamped as their packet arrived.

Such a sensor samples evenly, so its samples are timed by counting them. The stamps only give the
sampling period, and show where packets were lost.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Floats, Ints
from dualtake.signals.beat_candidates import Kind
from dualtake.signals.beats import BeatDetector, Beats
from dualtake.support.kernels import kernel

_JUDGED = 2.0  # s of stamps in which packets are looked for at a time
_CROWDED = 0.25  # of the mean step, under which two samples came in one packet
_FINEST = 0.004  # s between packets, under which their stamps are good enough
_SLOWEST = 6.0  # s between packets, over which the silence is a gap
_SPAN = 0.5  # s, the shortest run of samples that is timed as one
_REMEMBERED = 120  # spans
_FEWEST = 4  # spans that give a first period
_LEAST_LOSS = 0.006  # s
_TOGETHER = 1e-4  # s between an empty row and the packet that it belongs to


class WaveformBeats:
    """A `BeatDetector` that spaces packets evenly first, and leaves other samples as they are.

    How the samples are chunked changes nothing, and no beat is confirmed before its packet came.

    >>> time = np.arange(3000) / 100
    >>> ecg, stamps = np.exp(-((time % 0.8 - 0.4) / 0.02) ** 2), np.repeat(time[49::50], 50)
    >>> round(60 / float(np.nanmean(WaveformBeats("ecg").push(stamps, ecg).interval)))
    75
    """

    def __init__(self, kind: Kind) -> None:
        self._kind, self._detector = kind, BeatDetector(kind)
        self._stamps, self._values = np.empty(0), np.empty(0)
        self._clock: _SampleClock | None = None

    @property
    def in_packets(self) -> bool:
        return self._clock is not None

    def push(self, time: Floats, values: Floats) -> Beats:
        seen = len(self._stamps)
        stamps = np.concatenate((self._stamps, time))
        values = np.concatenate((self._values, values))
        parts, earliest = [], -np.inf
        if not self._clock:
            first, stop, packet = _find_packets(stamps, values)
            parts.append(self._detector.push(stamps[seen:stop], values[seen:stop]))
            if not packet:
                self._stamps, self._values = stamps[first:], values[first:]
                return parts[0]
            earliest, self._detector = stamps[stop], BeatDetector(self._kind)
            self._clock = _SampleClock(stamps[first:stop], packet)
            stamps, values = stamps[first:], values[first:]
        used = 0
        for span in self._clock.spans(stamps, values):
            used = span.stop
            for even, samples in self._clock.release(span):
                beats = self._detector.push(even, samples)
                parts.append(
                    beats._replace(confirmed=np.full(len(beats.time), max(span.known, earliest)))
                )
        self._stamps, self._values = stamps[used:], values[used:]
        return Beats(*np.concatenate([np.empty((3, 0)), *parts], axis=1))


class _Span(NamedTuple):
    """The samples after one promptly stamped sample, up to the next one at the index `stop`."""

    values: Floats
    seconds: float
    stop: int
    known: float


class _SampleClock:
    def __init__(self, stamps: Floats, packet: float) -> None:
        self._period = (stamps[-1] - stamps[0] + packet) / len(stamps)
        self._packet, self._now, self._started = packet, float(stamps[0]), False
        self._history: deque[tuple[int, float]] = deque(maxlen=_REMEMBERED)
        self._waiting: list[_Span] = []

    def spans(self, stamps: Floats, values: Floats) -> Iterator[_Span]:
        """The first sample ended the last span. The least delayed of some later ones ends this."""
        start = 0
        while (first := int(stamps.searchsorted(stamps[start] + _SPAN))) < len(stamps):
            beyond = int(stamps.searchsorted(stamps[first] + _SPAN))
            if beyond == len(stamps):
                return
            rows = start + 1 + _own_rows(stamps[start + 1 : beyond], values[start + 1 : beyond])
            delay = stamps[rows] - self._period * np.arange(len(rows))
            delay[rows < first] = np.inf
            count = int(delay.argmin()) + 1 if len(rows) and rows[-1] >= first else 0
            stop = int(rows[count - 1]) if count else beyond - 1
            yield _Span(values[rows[:count]], stamps[stop] - stamps[start], stop, stamps[beyond])
            start = stop

    def release(self, span: _Span) -> Iterator[tuple[Floats, Floats]]:
        """Even times and their values. A span that lost samples is left out, as a gap."""
        if not self._started:  # it began in the middle of a packet
            self._started, self._now = True, self._now + span.seconds
            return
        self._waiting.append(span)
        if len(span.values):
            self._history.append((len(span.values), span.seconds))
        if len(self._history) < _FEWEST:
            return
        counts, seconds = np.array(self._history).T
        self._period, tolerance = _fit_period(counts, seconds, 0.6 * self._packet)
        for values, lasted, _, _ in self._waiting:
            if len(values) and abs(lasted - len(values) * self._period) <= tolerance:
                even = self._now + self._period * np.arange(1, len(values) + 1)
                self._now = even[-1]
                yield even, values
            else:
                self._now += lasted
        self._waiting.clear()


def _fit_period(counts: Floats, seconds: Floats, least_loss: float) -> tuple[float, float]:
    """The period, and the error past which a span lost samples. Losses only lengthen spans."""
    periods = np.sort(seconds / counts)
    last = len(periods) - 1
    period = periods[last // 4]
    spread = (periods[last * 2 // 5] - periods[last // 10]) * counts.mean()
    tolerance = max(least_loss, _LEAST_LOSS, 4 * spread)
    for _ in range(2):
        whole = np.abs(seconds - counts * period) <= tolerance
        period = seconds[whole].sum() / counts[whole].sum() if whole.any() else period
    return period, tolerance


def _own_rows(stamps: Floats, values: Floats) -> Ints:
    """An empty row is a lost sample if it lies in a packet, and otherwise another sensor's."""
    own = ~np.isnan(values)
    if not own.all():
        packet = np.cumsum(np.diff(stamps, prepend=stamps[0]) > _TOGETHER)
        own = np.bincount(packet, own)[packet] > 0
    return np.flatnonzero(own)


@kernel
def _find_packets(stamps: Floats, values: Floats) -> tuple[int, int, float]:
    """The first run of rows that shows packets, and the seconds between those.

    Where there is none, the rows that are still too few to judge, and 0.
    """
    first = 0
    recent = np.empty(len(stamps))
    count = pauses = 0
    for i in range(len(stamps)):
        if count and stamps[i] - recent[count - 1] > _SLOWEST:
            count = pauses = 0
        if np.isnan(values[i]):
            continue
        if not count:
            first = i
        elif stamps[i] - recent[count - 1] >= _FINEST:
            pauses += 1
        recent[count] = stamps[i]
        count += 1
        lasted = stamps[i] - recent[0]
        if lasted >= _JUDGED and (not 0 < pauses < 3 or lasted > 3 * _SLOWEST):
            packet = _packet_seconds(recent[:count])
            if packet > 0:
                return first, i, packet
            first, recent[0], count, pauses = i, stamps[i], 1, 0
    return (first if count else len(stamps)), len(stamps), 0.0


@kernel
def _packet_seconds(stamps: Floats) -> float:
    """Most samples of a packet are crowded. If its sender spread them back from its arrival,
    steps are steady, and crowded only where a packet overlaps the one before.
    """
    mean = (stamps[-1] - stamps[0]) / (len(stamps) - 1)
    crowded = steady = overlaps = run = pauses = 0
    paused = 0.0
    for i in range(1, len(stamps)):
        step = stamps[i] - stamps[i - 1]
        if step < _CROWDED * mean:
            crowded += 1
        else:
            pauses, paused = pauses + 1, paused + step
            steady += i > 1 and abs(step - (stamps[i - 1] - stamps[i - 2])) < 0.02 * mean
        overlaps += step > 0 and run >= 2 and run * mean >= _FINEST
        run = 0 if step > 0 else run + 1
    if crowded > 0.45 * len(stamps) and pauses >= 3 and paused >= _FINEST * pauses:
        return paused / pauses
    return mean if overlaps > 0 and steady > 0.5 * pauses else 0.0
