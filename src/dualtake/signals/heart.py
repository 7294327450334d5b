"""Heart rate and beat-to-beat changes, from whichever heart sensors a drive has."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import CHANNELS
from dualtake.core.drive import Series
from dualtake.signals.intervals import IntervalCleaner
from dualtake.signals.packets import WaveformBeats
from dualtake.support.kernels import kernel

WAVEFORMS: tuple[Literal["ecg", "ppg"], ...] = ("ecg", "ppg")
BEAT_SOURCES = ("ibi", *WAVEFORMS)
RATE_SOURCES = ("hr", *BEAT_SOURCES)
HANDOVER = 5.0  # s for which a sensor must be silent before the next best stands in
SKIPPED_BEAT = 1.5  # a beat this many intervals after the one before does not follow it

_SHORTEST, _LONGEST = CHANNELS["ibi"].low, CHANNELS["ibi"].high


class Heart:
    def __init__(self) -> None:
        self._detectors = {kind: WaveformBeats(kind) for kind in WAVEFORMS}
        self._intervals = IntervalCleaner()
        self._last_beats = {source: np.array([-np.inf, np.nan]) for source in BEAT_SOURCES}
        self._rates = _Preference(RATE_SOURCES)
        self._changes = _Preference(BEAT_SOURCES)

    def push(self, fresh: Mapping[str, Series]) -> dict[str, Series]:
        """`hr`, and `beat_change`: each interval less the one before, NaN unless successive."""
        rates = {"hr": fresh["hr"]} if "hr" in fresh else {}
        changes = {}
        for source, (known_at, beat_time, interval) in self._beats(fresh).items():
            real = (interval >= _SHORTEST) & (interval <= _LONGEST)
            time, interval = known_at[real], interval[real]
            rates[source] = Series(time, 60 / interval)
            change = _successive_changes(beat_time[real], interval, self._last_beats[source])
            changes[source] = Series(time, change)
        merged = {"hr": self._rates.merge(rates), "beat_change": self._changes.merge(changes)}
        return {name: series for name, series in merged.items() if series is not None}

    def _beats(self, fresh: Mapping[str, Series]) -> dict[str, tuple[Floats, Floats, Floats]]:
        beats: dict[str, tuple[Floats, Floats, Floats]] = {}
        if "ibi" in fresh:
            time, interval = self._intervals.push(fresh["ibi"].time, fresh["ibi"].values)
            beats["ibi"] = (time, _beat_times(time, interval), interval)
        for kind in WAVEFORMS:
            if kind in fresh:
                beats[kind] = self._detectors[kind].push(fresh[kind].time, fresh[kind].values)
        return beats


class _Preference:
    """Merge sources, keeping a sample only while every better source is silent."""

    def __init__(self, order: tuple[str, ...]) -> None:
        self._last_valid = dict.fromkeys(order, -np.inf)

    def merge(self, fresh: Mapping[str, Series]) -> Series | None:
        if not fresh:
            return None
        better: list[Floats] = []
        times, values = [], []
        for source, last in self._last_valid.items():
            if source in fresh:
                time, value = fresh[source][:2]
                valid = _valid_times(last, time, value)
                self._last_valid[source] = valid.item(-1)
                for other in better:
                    time, value = _while_silent(other, time, value)
                times.append(time)
                values.append(value)
                better.append(valid)
            elif last > -np.inf:
                better.append(np.array([last]))
        if len(times) == 1:
            return Series(times[0], values[0])
        time = np.concatenate(times)
        order = time.argsort(kind="stable")
        return Series(time[order], np.concatenate(values)[order])


@kernel
def _valid_times(last: float, time: Floats, values: Floats) -> Floats:
    valid = np.full(len(time) + 1, last)
    count = 1
    for i in range(len(time)):
        if not np.isnan(values[i]):
            valid[count] = time[i]
            count += 1
    return valid[:count]


@kernel
def _while_silent(other: Floats, time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The samples that come more than `HANDOVER` after the latest of the other's times."""
    kept_time, kept_values = np.empty(len(time)), np.empty(len(time))
    count = latest = 0
    for i in range(len(time)):
        while latest + 1 < len(other) and other[latest + 1] <= time[i]:
            latest += 1
        if time[i] - other[latest] > HANDOVER:
            kept_time[count], kept_values[count] = time[i], values[i]
            count += 1
    return kept_time[:count], kept_values[:count]


@kernel
def _beat_times(stamps: Floats, interval: Floats) -> Floats:
    """A device that sends several intervals under one stamp gives the time of the last."""
    time = stamps.copy()
    for i in range(len(time) - 2, -1, -1):
        if stamps[i] == stamps[i + 1] and interval[i + 1] > 0:
            time[i] = time[i + 1] - interval[i + 1]
    return time


@kernel
def _successive_changes(time: Floats, interval: Floats, last: Floats) -> Floats:
    change = np.full(len(time), np.nan)
    for i in range(len(time)):
        if time[i] - last[0] < SKIPPED_BEAT * interval[i]:
            change[i] = interval[i] - last[1]
        last[0], last[1] = time[i], interval[i]
    return change
