"""What the page shows. The monitor's thread adds to it, and the server's thread reads it.

Neither waits for the other: copying a deque or a dict is one step for the interpreter.
"""

import math
from collections import defaultdict, deque
from typing import Any

import numpy as np

from dualtake.control.timeline import Control
from dualtake.control.windows import SILENCE
from dualtake.core.channels import CONDITIONS, describe
from dualtake.core.drive import Series
from dualtake.live.live_drive import Chunk
from dualtake.live.monitor import Monitor
from dualtake.live.prediction import Prediction
from dualtake.live.samples import NAMED
from dualtake.signals.stream import signals_from

SPAN = 120.0  # s shown
_CELL = 0.5  # s of a signal that are drawn as one range
_RATE_SPAN = 5.0  # s over which samples are counted
_OCCASIONAL = (*CONDITIONS, "takeover")


class _Trace:
    """A channel as cells of start time, lowest value, highest value and number of samples."""

    def __init__(self, channel: str) -> None:
        self.cells: deque[tuple[float, float, float, int]] = deque(maxlen=int(SPAN / _CELL))
        self.heard = -math.inf
        self.latest: float | str | None = None
        self._about = describe(channel)

    def add(self, series: Series) -> None:
        valid = (series.values >= self._about.low) & (series.values <= self._about.high)
        time, values = series.time[valid], series.values[valid]
        if not len(time):
            return
        self.heard = time.item(-1)
        self.latest = series.names[int(values[-1])] if series.names else values.item(-1)
        starts, firsts, counts = np.unique(time // _CELL, return_index=True, return_counts=True)
        ranges = (np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts))
        columns = (column.tolist() for column in (starts * _CELL, *ranges, counts))
        for start, low, high, count in zip(*columns, strict=True):
            if self.cells and self.cells[-1][0] == start:
                _, least, most, before = self.cells[-1]
                self.cells[-1] = (start, min(low, least), max(high, most), count + before)
            else:
                self.cells.append((start, low, high, count))


class PageState:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor, self._settings = monitor, monitor.predictor.plan.settings
        self._sensors = monitor.predictor.sensors
        self._begin(1)

    def add_samples(self, drive: int, chunk: Chunk) -> None:
        if drive != self._drive:
            self._begin(drive)
        for channel, series in chunk.items():
            self._traces.setdefault(channel, _Trace(channel)).add(series)
        self._control.push(chunk)
        self._takeovers = self._control.takeovers().time.tolist()

    def add_prediction(self, line: Prediction) -> None:
        if line.drive != self._drive:
            self._begin(line.drive)
        # After a pause, real windows take the place of those that were called stale.
        while self._lines and self._lines[-1].time >= line.time:
            self._lines.pop()
        self._lines.append(line)

    def snapshot(self) -> dict[str, Any]:
        monitor, lines = self._monitor, list(self._lines)
        now = max([monitor.clock - monitor.tolerance, *(line.time for line in lines[-1:])])
        return {
            "model": str(monitor.predictor),
            "mobility": monitor.mobility,
            "threshold": monitor.threshold,
            "horizon": self._settings.horizon,
            "stride": self._settings.stride,
            "span": SPAN,
            "cell": _CELL,
            "now": now if math.isfinite(now) else None,
            "lines": [line.to_dict() for line in lines],
            "takeovers": list(self._takeovers),
            "effects": monitor.explain(lines[-1]) if lines else {},
            "sensors": self._health(now),
        }

    def _begin(self, drive: int) -> None:
        self._drive, self._control = drive, Control(self._settings, -math.inf)
        self._lines: deque[Prediction] = deque(maxlen=math.ceil(SPAN / self._settings.stride))
        self._takeovers: list[float] = []
        self._traces: dict[str, _Trace] = {}

    def _health(self, now: float) -> list[dict[str, Any]]:
        """Every channel that came, then the model's sensors that never did."""
        faults: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for (kind, channel), count in dict(self._monitor.faults).items():
            faults[channel][kind] = count
        traces = dict(self._traces)
        given = signals_from(traces, self._settings)
        absent = [name for name in (*self._sensors, *faults) if name and name not in given]
        traces |= {name: _Trace(name) for name in absent if name not in traces}
        return [_sensor(name, trace, now, faults[name]) for name, trace in sorted(traces.items())]


def _sensor(channel: str, trace: _Trace, now: float, faults: dict[str, int]) -> dict[str, Any]:
    cells = list(trace.cells)
    until = (now // _CELL - 1) * _CELL  # the latest cells are still filling
    recent = sum(count for start, _, _, count in cells if until - _RATE_SPAN <= start < until)
    silent = now - trace.heard > SILENCE and channel not in _OCCASIONAL
    return {
        "channel": channel,
        "unit": describe(channel).unit,
        "health": "absent" if trace.latest is None else "silent" if silent else "ok",
        "latest": None if silent else trace.latest,
        "rate": recent / _RATE_SPAN,
        "faults": faults,
        "cells": [] if channel == NAMED else cells,
    }
