"""Where this person takes over more or less than expected: a correction at each corner of a grid.

The corners are learnt independently, and kept in a table of fixed size in which a new corner
takes the slot of an old one.
"""

import math

import numpy as np

from dualtake.core.arrays import Array
from dualtake.support.kernels import kernel

CELL = 20.0  # m
SLOTS = 2**12
CORNER = np.dtype([("key", "i8"), ("mean", "f8"), ("variance", "f8")])
_SIDE = 2**24  # cells from the origin in each direction


def no_places() -> Array:
    """A key of 0 is a free slot."""
    return np.zeros(SLOTS, CORNER)


@kernel
def slot_of(key: int) -> int:
    return (key // (2 * _SIDE) * 1237 + key) % SLOTS


@kernel
def _corner(x: float, y: float, which: int) -> tuple[int, float]:
    """The key and the weight of one of the four corners around a point."""
    column, row = math.floor(x / CELL) + which % 2, math.floor(y / CELL) + which // 2
    nearness = (1 - abs(x / CELL - column)) * (1 - abs(y / CELL - row))
    return (column + _SIDE) * 2 * _SIDE + row + _SIDE, math.sqrt(max(nearness, 0.0))


@kernel
def place_correction(places: Array, x: float, y: float, prior: float) -> tuple[float, float]:
    """Its mean and its variance."""
    mean = variance = 0.0
    if prior > 0 and abs(x) + abs(y) < (_SIDE - 2) * CELL:
        for which in range(4):
            key, weight = _corner(x, y, which)
            corner = places[slot_of(key)]
            mean += weight * corner["mean"] if corner["key"] == key else 0.0
            variance += weight**2 * (corner["variance"] if corner["key"] == key else prior)
    return mean, variance


@kernel
def learn_place(
    places: Array, x: float, y: float, prior: float, step: float, shrink: float
) -> None:
    """Take the Kalman filter's `step`, and `shrink` the variances."""
    for which in range(4):
        key, weight = _corner(x, y, which)
        corner = places[slot_of(key)]
        if corner["key"] != key:
            corner["key"], corner["mean"], corner["variance"] = key, 0.0, prior
        direction = weight * corner["variance"]
        corner["mean"] += direction * step
        corner["variance"] -= direction**2 * shrink
