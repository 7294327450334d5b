"""What a model consults without learning from it: where the vehicle is, and its sensors' health."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from dualtake.core.arrays import Array, Floats, Ints
from dualtake.extraction.grid import RATE
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.support.kernels import kernel

POSE = ("position_x", "position_y", "heading", "ground_speed")
# A model fills these in from its map of where other people took over.
MAP_FEATURES = (
    "others_rate_here",
    "others_rate_nearby",
    "others_rate_ahead",
    "others_rate_behind",
    "speed_over_others_here",
    "speed_over_others_ahead",
    "others_slowing_ahead",
)
MOTION = ("vx", "vy", "yaw_rate", "steering", "lane_offset")
HELD_TICKS = 3 * RATE  # for which a size must last to count, so that a spike does not
_MOVED = 0.3  # m, below which a step has no direction

_HEALTH = np.dtype([("peak", "f8"), ("stuck", "f8")])


def support_groups(watched: Sequence[str], motion: Sequence[str]) -> Iterator[Group]:
    """`watched` signals get their peak. Those of `motion` also tell whether another is stuck."""
    columns = [FeatureColumn(name, "support", ("position",), 5.0) for name in POSE]
    columns += [FeatureColumn(name, "map", ("position",)) for name in MAP_FEATURES]
    yield Group(columns, lambda v: _pose(v.grid[POSE[0]], v.grid[POSE[1]], v.grid.at), POSE[:2])
    for name in watched:
        yield _health_group(name, [other for other in motion if other != name])


def _health_group(name: str, others: Sequence[str]) -> Group:
    def compute(view: View) -> Floats:
        grid, key = view.grid, f"{name} health"
        if key not in view.memory:
            rows = np.array([grid.row[other] for other in others], dtype=np.int64)
            view.memory[key] = grid.row[name], rows, np.zeros(1, _HEALTH)
        return _health(grid.values, grid.kept, grid.at, *view.memory[key])

    columns = [FeatureColumn(f"{name} {end}", "support", (name,), 3.0) for end in ("peak", "stuck")]
    return Group(columns, compute, [name, *others])


@kernel
def _pose(x: Floats, y: Floats, at: Ints) -> Floats:
    result = np.full((len(at), len(POSE) + len(MAP_FEATURES)), np.nan)
    for row in range(len(at)):
        now = at[row]
        result[row, 0], result[row, 1] = x[now], y[now]
        result[row, 3] = 2 * math.hypot(x[now] - x[now - RATE // 2], y[now] - y[now - RATE // 2])
        for back in (RATE // 2, 2 * RATE, 5 * RATE):
            east, north = x[now] - x[now - back], y[now] - y[now - back]
            if math.hypot(east, north) > _MOVED:
                result[row, 2] = math.atan2(north, east)
                break
    return result


@kernel
def _health(grid: Floats, kept: int, at: Ints, own: int, others: Ints, memory: Array) -> Floats:
    """The largest size that has lasted in this drive, and for how long the value has stood still.

    Standing still counts while the vehicle's other signals move, or else only at exactly 0.
    """
    result = np.empty((len(at), 2))
    health, values, done = memory[0], grid[own], kept
    for row in range(len(at)):
        for i in range(done, at[row] + 1):
            if abs(values[i]) > health["peak"]:
                held = abs(values[i])
                for back in range(1, HELD_TICKS):
                    held = (
                        min(held, abs(values[i - back]))
                        if values[i - back] == values[i - back]
                        else 0.0
                    )
                health["peak"] = max(health["peak"], held)
            moving, alone = False, True
            for other in others:
                moving |= abs(grid[other, i] - grid[other, i - RATE]) > 0
                alone &= np.isnan(grid[other, i])
            moving |= alone and values[i] == 0
            health["stuck"] = health["stuck"] + moving / RATE if values[i] == values[i - 1] else 0.0
        done = at[row] + 1
        result[row, 0], result[row, 1] = health["peak"], health["stuck"]
    return result
