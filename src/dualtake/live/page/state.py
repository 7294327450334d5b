"""What the page shows. The monitor's thread adds to it, and the server's thread reads it.

Neither waits for the other: copying a deque or a dict is one step for the interpreter.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.live.account import Account, Windows
from dualtake.live.live_drive import Chunk
from dualtake.live.page.sensors import CELL, SPAN, Sensors
from dualtake.live.prediction import Prediction
from dualtake.live.session import Session

_POINTS = 600  # of a curve on the live page
_SAVED_POINTS = 7200
_LISTED = 1000  # alarms, and takeovers, on the live page


class Heading(NamedTuple):
    """`source` says where the samples come from."""

    name: str
    source: str
    is_replay: bool


class PageState:
    def __init__(self, session: Session, heading: Heading, *, served: bool) -> None:
        self.ended = False
        self._session, self._monitor = session, session.monitor
        self._heading, self._served = heading, served
        self._drive, self._sensors = 1, Sensors(self._monitor)
        self._start, self._end = math.inf, -math.inf
        self._line: Prediction | None = None

    def add(self, drive: int, chunks: Sequence[Chunk], lines: Sequence[Prediction]) -> None:
        if drive != self._drive:
            self._begin(drive)
        for chunk in chunks:
            self._sensors.add(chunk)
            self._start = min(self._start, *(series.time.item(0) for series in chunk.values()))
            self._end = max(self._end, *(series.time.item(-1) for series in chunk.values()))
        if lines:
            self._line = lines[-1]
        if lines and self._served and (control := self._session.log.label()):
            self._sensors.follow(control, self._end)

    def end_drive(self) -> None:
        """The page keeps showing the drive until the next one has samples."""

    def snapshot(self, *, saved: bool = False) -> dict[str, Any]:
        """Times are on the drive's clock, and numbers that are missing are NaN."""
        monitor, line = self._monitor, self._line
        settings = monitor.predictor.plan.settings
        outcomes = self._session.log.outcomes()
        now = max(self._end, *outcomes.windows.time[-1:].tolist(), -math.inf)
        listed = slice(None if saved else -_LISTED, None)
        return self._heading._asdict() | {
            "model": str(monitor.predictor),
            "mobility": monitor.mobility,
            "threshold": monitor.threshold,
            "horizon": settings.horizon,
            "budget": settings.false_alarms_per_hour,
            "drive": self._drive,
            "ended": self.ended,
            "span": SPAN,
            "cell": CELL,
            "start": self._start,
            "now": now,
            "line": line and line.to_dict(),
            "effects": monitor.explain(line) if line and not saved else {},
            "modalities": list(monitor.predictor.modalities),
            "distrusted": monitor.distrusted,
            "faults": {kind: n for (kind, name), n in dict(monitor.faults).items() if not name},
            "recent": _curve(outcomes.windows, now - SPAN, settings.stride, _POINTS),
            "whole": _curve(
                outcomes.windows, -math.inf, settings.stride, _SAVED_POINTS if saved else _POINTS
            ),
            "alarms": [alarm._asdict() for alarm in outcomes.alarms[listed]],
            "takeovers": [takeover._asdict() for takeover in outcomes.takeovers[listed]],
            "account": _figures(outcomes.account),
            "earlier": str(self._session.earlier),
            "sensors": self._sensors.rows(max(now, line.time) if line else now),
        }

    def _begin(self, drive: int) -> None:
        self._drive, self._sensors = drive, Sensors(self._monitor)
        self._start, self._end, self._line = math.inf, -math.inf, None


def _figures(account: Account) -> dict[str, Any]:
    counts = ("takeovers", "caught", "missed", "alarms", "hits", "false_alarms")
    names = (*counts, "false_alarms_per_hour", "median_lead_time")
    return {name: getattr(account, name) for name in names} | {"text": str(account)}


def _curve(windows: Windows, since: float, stride: float, most: int) -> dict[str, Any]:
    """A long stretch is drawn from the highest probability in each `step`."""
    first = windows.time.searchsorted(since)
    time = windows.time[first:]
    strides = max(math.ceil(np.ptp(time) / stride / most), 1) if len(time) else 1
    _, firsts = np.unique(np.round(time / stride) // strides, return_index=True)

    def highest(values: Floats) -> list[float]:
        return np.fmax.reduceat(values[first:], firsts).round(6).tolist() if len(time) else []

    return {
        "step": strides * stride,
        "time": highest(windows.time),
        "probability": highest(windows.probability),
        "threshold": highest(windows.threshold),
    }
