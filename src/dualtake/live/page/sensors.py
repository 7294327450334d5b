"""Each channel's health, rate and recent values, for the page."""

import math
from collections import defaultdict, deque
from typing import Any

import numpy as np

from dualtake.control.timeline import Control
from dualtake.control.windows import SILENCE
from dualtake.core.channels import CONDITIONS, LEAD, describe
from dualtake.core.drive import Series
from dualtake.live.live_drive import Chunk
from dualtake.live.monitor import Monitor
from dualtake.live.reading.samples import NAMED
from dualtake.signals.stream import signals_from

SPAN = 120.0  # s shown
CELL = 0.5  # s of a signal that are drawn as one range
_RATE_SPAN = 5.0  # s over which samples are counted
_OCCASIONAL = (*CONDITIONS, *LEAD, "takeover", "request")


class _Trace:
    """A channel as cells of start time, lowest value, highest value and number of samples."""

    def __init__(self, channel: str) -> None:
        self.cells: deque[tuple[float, float, float, int]] = deque(maxlen=int(SPAN / CELL))
        self.heard = -math.inf
        self.samples = 0
        self.latest: float | str | None = None
        self._about = describe(channel)

    def add(self, series: Series) -> None:
        valid = (series.values >= self._about.low) & (series.values <= self._about.high)
        time, values = series.time[valid], series.values[valid]
        if not len(time):
            return
        self.heard, self.samples = time.item(-1), self.samples + len(time)
        self.latest = series.names[int(values[-1])] if series.names else values.item(-1)
        starts, firsts, counts = np.unique(time // CELL, return_index=True, return_counts=True)
        ranges = (np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts))
        columns = (column.tolist() for column in (starts * CELL, *ranges, counts))
        for start, low, high, count in zip(*columns, strict=True):
            if self.cells and self.cells[-1][0] == start:
                _, least, most, before = self.cells[-1]
                self.cells[-1] = (start, min(low, least), max(high, most), count + before)
            else:
                self.cells.append((start, low, high, count))


class Sensors:
    """Only the monitor's thread calls `add` and `follow`. Any thread may call `rows`."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._traces: dict[str, _Trace] = {}
        self._standing: set[str] = set()

    def add(self, chunk: Chunk) -> None:
        for channel, series in chunk.items():
            if channel not in self._traces:
                self._traces[channel] = _Trace(channel)
            self._traces[channel].add(series)

    def follow(self, control: Control, now: float) -> None:
        """An input that is sent only when it changes is not lost while it is silent."""
        lost = control.lost(np.array([now + SILENCE]))  # if it stayed silent
        self._standing = {name for name, flags in lost.items() if not flags[0]}

    def rows(self, now: float) -> list[dict[str, Any]]:
        """Every channel that came, and the model's sensors that never did."""
        monitor, traces = self._monitor, dict(self._traces)
        faults: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for (kind, channel), count in dict(monitor.faults).items():
            faults[channel][kind] = count
        given = signals_from(traces, monitor.predictor.plan.settings)
        absent = [n for n in (*monitor.predictor.sensors, *faults) if n and n not in given]
        traces |= {name: _Trace(name) for name in absent if name not in traces}
        unused = monitor.distrusted
        return [
            self._row(name, trace, now, name in unused) | {"faults": faults[name]}
            for name, trace in sorted(traces.items())
        ]

    def _row(self, channel: str, trace: _Trace, now: float, unused: bool) -> dict[str, Any]:
        cells = list(trace.cells)
        until = (now // CELL - 1) * CELL  # the latest cells are still filling
        recent = sum(count for start, _, _, count in cells if until - _RATE_SPAN <= start < until)
        may_rest = (
            channel in (*_OCCASIONAL, *self._standing) and now < self._monitor.clock + SILENCE
        )
        silent = now - trace.heard > SILENCE and not may_rest
        health = "absent" if trace.latest is None else "silent" if silent else "ok"
        return {
            "channel": channel,
            "unit": describe(channel).unit,
            "health": "not_used" if unused else health,
            "latest": None if silent or unused else trace.latest,
            "rate": recent / _RATE_SPAN,
            "samples": trace.samples,
            "cells": [] if channel == NAMED or unused else cells,
        }
