"""Signals on a common 10 Hz clock, on which most features and the raw series are built."""

import math
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Floats, Ints
from dualtake.signals import lead
from dualtake.signals.stream import SignalStream
from dualtake.support.kernels import kernel

RATE = 10
HOLD = 1.5  # s for which a sample stands; long enough for a 1 Hz sensor
ACCELERATION_TICKS = 3
OPEN_ROAD = 200.0  # m; a vehicle farther ahead, or none, counts as this far
LONGEST_HEADWAY, LONGEST_TIME_TO_COLLISION = 10.0, 30.0  # s
_EARTH_METRES = 111_195.0  # a degree


class Grid:
    """`values` has a row for each name and a column for each tick, the oldest first.

    The first `kept` columns are from before the latest `advance`, and `at` is the column of each
    window end. A name is a signal or one of `derived_rows`.
    """

    def __init__(
        self, names: Iterable[str], start: float, lookback: float, own: Collection[str] = ()
    ) -> None:
        self._derived = derived_rows(own)
        ordered = dict.fromkeys(self._with_sources(names))
        self.row = {name: index for index, name in enumerate(ordered)}
        self.kept = math.ceil(lookback * RATE) + 1
        self.values: Floats = np.full((len(self.row), self.kept), np.nan)
        self.at: Ints = np.empty(0, dtype=np.int64)
        self.ticks: Floats = np.empty(0)
        self.first_row: dict[str, float] = {}  # of each channel that has come, valid or not
        self._next_tick = math.ceil((start - TOLERANCE) * RATE)

    def __getitem__(self, name: str) -> Floats:
        values: Floats = self.values[self.row[name]]
        return values

    def new(self, name: str, ticks_ago: int = 0) -> Floats:
        return self.values[self.row[name], self.kept - ticks_ago : -ticks_ago or None]

    def advance(self, stream: SignalStream, ends: Floats) -> None:
        last_ticks = np.floor((ends + TOLERANCE) * RATE).astype(np.int64)
        self.ticks = np.arange(self._next_tick, last_ticks[-1] + 1) / RATE
        self.at = last_ticks + (self.kept - self._next_tick)
        self._next_tick += len(self.ticks)
        values = np.empty((len(self.row), self.kept + len(self.ticks)))
        values[:, : self.kept], values[:, self.kept :] = self.values[:, -self.kept :], np.nan
        self.values, heard = values, self.first_row
        for name, row in self.row.items():
            if derived := self._derived.get(name):
                if not heard.keys().isdisjoint(derived.sources):
                    heard.setdefault(name, np.inf)
                    values[row, self.kept :] = derived.compute(self)
            elif len((recent := stream.recent[name]).time):
                heard.setdefault(name, recent.time[0])
                values[row, self.kept :] = latest(recent.time, recent.values, self.ticks, HOLD)

    def _with_sources(self, names: Iterable[str]) -> Iterable[str]:
        for name in names:
            if name in self._derived:
                yield from self._with_sources(self._derived[name].sources)
            yield name


class Derived(NamedTuple):
    """A row that is computed from the rows in `sources`, and exists where `signals` do."""

    signals: tuple[str, ...]
    sources: tuple[str, ...]
    compute: Callable[[Grid], Floats]


def _magnitude(name: str) -> Derived:
    return Derived((name,), (name,), lambda grid: np.abs(grid.new(name)))


def _acceleration(grid: Grid) -> Floats:
    return (grid.new("vx") - grid.new("vx", ACCELERATION_TICKS)) * (RATE / ACCELERATION_TICKS)


def _or_no_vehicle(grid: Grid, values: Floats, none: float) -> Floats:
    """An empty cell means an open road, but only from a sensor that has spoken at all."""
    since = min(grid.first_row.get(name, np.inf) for name in _LEAD)
    return np.where(np.isnan(values) & (grid.ticks >= since - TOLERANCE), none, values)


def _gap(grid: Grid) -> Floats:
    return _or_no_vehicle(grid, np.minimum(grid.new("lead_distance"), OPEN_ROAD), OPEN_ROAD)


def _closing_speed(grid: Grid) -> Floats:
    earlier = grid.new("lead_distance", round(lead.RATE_SPAN * RATE))
    given, derived = (
        grid.new("lead_range_rate"),
        lead.range_rate(grid.new("lead_distance"), earlier),
    )
    return _or_no_vehicle(grid, -np.where(np.isnan(given), derived, given), 0.0)


def _headway(grid: Grid) -> Floats:
    seconds = np.minimum(lead.headway(grid.new("lead_distance"), grid.new("vx")), LONGEST_HEADWAY)
    return _or_no_vehicle(grid, seconds, LONGEST_HEADWAY)


def _time_to_collision(grid: Grid) -> Floats:
    seconds = lead.time_to_collision(grid.new("lead_distance"), -grid.new("closing_speed"))
    longest = LONGEST_TIME_TO_COLLISION
    return _or_no_vehicle(grid, np.minimum(seconds, longest), longest)


def _east(grid: Grid) -> Floats:
    along = grid.new("longitude") * np.cos(np.radians(grid.new("latitude"))) * _EARTH_METRES
    return np.where(np.isnan(grid.new("x")), along, grid.new("x"))


def _north(grid: Grid) -> Floats:
    return np.where(np.isnan(grid.new("y")), grid.new("latitude") * _EARTH_METRES, grid.new("y"))


_LEAD = ("lead_distance", "lead_range_rate")
_DERIVED = {
    "abs_steering": _magnitude("steering"),
    "abs_yaw_rate": _magnitude("yaw_rate"),
    "acceleration": Derived(("vx",), ("vx",), _acceleration),
    "abs_lane_offset": _magnitude("lane_offset"),
    "lead_gap": Derived(("lead",), _LEAD, _gap),
    "closing_speed": Derived(("lead",), _LEAD, _closing_speed),
    "headway": Derived(("lead", "vx"), (*_LEAD, "vx"), _headway),
    "time_to_collision": Derived(("lead",), ("closing_speed",), _time_to_collision),
    "position_x": Derived(("position",), ("x", "latitude", "longitude"), _east),
    "position_y": Derived(("position",), ("y", "latitude"), _north),
}


def derived_rows(own: Collection[str]) -> dict[str, Derived]:
    """A channel of the user's `own`, such as a logged headway, takes the place of ours."""
    return {name: row for name, row in _DERIVED.items() if name not in own}


@kernel
def latest(time: Floats, values: Floats, moments: Floats, hold: float) -> Floats:
    """The last valid sample at or before each sorted moment, if at most `hold` seconds old."""
    result = np.full(len(moments), np.nan)
    i = valid = -1
    if len(moments):
        # Live, only the newest few samples matter.
        i = len(time) - 1
        while i >= 0 and time[i] >= moments[0] - hold - 2 * TOLERANCE:
            i -= 1
    for row in range(len(moments)):
        while i + 1 < len(time) and time[i + 1] <= moments[row] + TOLERANCE:
            i += 1
            # In a table shared with faster channels, a slow one's cells are mostly empty.
            valid = valid if np.isnan(values[i]) else i
        if valid >= 0 and moments[row] - time[valid] <= hold + TOLERANCE:
            result[row] = values[valid]
    return result
