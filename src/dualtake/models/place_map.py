"""Where other people took over: coarse counts by cell and direction, and never their tracks."""

import math
from dataclasses import dataclass

import numpy as np

from dualtake.core.arrays import Floats, Ints
from dualtake.models.scorers import require
from dualtake.support.kernels import kernel

SECTORS = 8
CELL_SECONDS = 0.5  # of travel at the usual speed
SMALLEST_CELL, LARGEST_CELL = 4.0, 25.0  # m
LEAD_SECONDS = 2.0  # of travel to the points ahead and behind
_SIDE = 2**26  # cells from the origin in each direction
_PRIOR = 3.0  # windows' worth of the overall rate in each estimate
_FEWEST = 1.0  # windows nearby, below which a place is off the map
# The looks at the map are here, nearby, ahead and behind: their widths in cells, and their places.
_WIDTHS, _AHEAD = (0.7, 2.0, 1.2, 1.2), (0, 0, 1, -1)
_LOOKS = len(_WIDTHS)
_WINDOWS, _POSITIVES, _SPEEDS = range(3)


@dataclass(frozen=True)
class PlaceMap:
    """`totals` has, for each of the sorted `keys`, its windows, positives and sum of speeds.

    A pose is a row of x and y in metres, the heading in radians, and the speed in m/s.
    """

    cell: float
    keys: Ints
    totals: Floats

    def __post_init__(self) -> None:
        require(SMALLEST_CELL <= self.cell <= LARGEST_CELL and len(self.keys))
        require(self.totals.shape == (len(self.keys), 3) and (np.diff(self.keys) > 0).all())
        require(((self.totals >= 0) & (self.totals < 1e15)).all() and self.totals[:, 0].all())

    def features(self, pose: Floats, own: "PlaceMap | None" = None) -> Floats:
        """The columns of `MAP_FEATURES`, without the counts of the person's `own` map."""
        sums = _sums(self.keys, self.totals, self.cell, pose)
        if own is not None:
            sums -= _sums(own.keys, own.totals, self.cell, pose)
        overall = self.totals[:, _POSITIVES].sum() / self.totals[:, _WINDOWS].sum()
        return _features(sums, pose, overall)


def count_places(pose: Floats, labels: Floats, cell: float | None = None) -> PlaceMap | None:
    known = np.isfinite(pose).all(axis=1)
    if not known.any():
        return None
    pose, labels = pose[known], labels[known]
    cell = cell or float(np.clip(np.median(pose[:, 3]) * CELL_SECONDS, SMALLEST_CELL, LARGEST_CELL))
    keys, place = np.unique(_keys(pose, cell), return_inverse=True)
    amounts = (np.ones(len(labels)), labels, pose[:, 3])
    return PlaceMap(cell, keys, np.column_stack([np.bincount(place, each) for each in amounts]))


@kernel
def _key(column: float, row: float) -> int:
    across, up = min(max(column, -_SIDE), _SIDE - 1), min(max(row, -_SIDE), _SIDE - 1)
    return ((int(across) + _SIDE) * 2 * _SIDE + int(up) + _SIDE) * SECTORS


@kernel
def _keys(pose: Floats, cell: float) -> Ints:
    keys = np.empty(len(pose), dtype=np.int64)
    for i in range(len(pose)):
        sector = round(pose[i, 2] / (2 * math.pi) * SECTORS) % SECTORS
        keys[i] = _key(np.floor(pose[i, 0] / cell), np.floor(pose[i, 1] / cell)) + sector
    return keys


@kernel
def _sums(keys: Ints, totals: Floats, cell: float, pose: Floats) -> Floats:
    sums = np.zeros((len(pose), len(_WIDTHS), 3))
    alike, by_row = np.ones(SECTORS), np.empty(2 * math.ceil(2 * max(_WIDTHS)) + 1)
    for i in range(len(pose)):
        x, y, heading, speed = pose[i, 0] / cell, pose[i, 1] / cell, pose[i, 2], pose[i, 3]
        if not abs(x) + abs(y) < _SIDE - 1e4:
            continue
        for sector in range(SECTORS):
            turn = heading - sector * 2 * math.pi / SECTORS
            alike[sector] = 1.0 if np.isnan(turn) else math.exp(3 * (math.cos(turn) - 1))
        reach = min(speed * LEAD_SECONDS / cell, 1e3) if np.isfinite(heading + speed) else 0.0
        east = reach * math.cos(heading) if reach else 0.0
        north = reach * math.sin(heading) if reach else 0.0
        for look in range(len(_WIDTHS)):
            right, up = x + _AHEAD[look] * east, y + _AHEAD[look] * north
            _gather(keys, totals, right, up, _WIDTHS[look], alike, by_row, sums[i, look])
    return sums


@kernel
def _gather(
    keys: Ints,
    totals: Floats,
    x: float,
    y: float,
    width: float,
    alike: Floats,
    by_row: Floats,
    sums: Floats,
) -> None:
    """Add the cells around a point, by their distance and by how `alike` their direction is."""
    reach = math.ceil(2 * width)
    for up in range(2 * reach + 1):
        by_row[up] = math.exp(-0.5 * ((np.floor(y) + up - reach + 0.5 - y) / width) ** 2)
    low, windows, positives, speeds = 0, 0.0, 0.0, 0.0
    for across in range(-reach, reach + 1):
        column = np.floor(x) + across
        first, high = _key(column, np.floor(y) - reach), len(keys)
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if keys[middle] < first else (low, middle)
        by_column = math.exp(-0.5 * ((column + 0.5 - x) / width) ** 2)
        while low < len(keys) and keys[low] - first < (2 * reach + 1) * SECTORS:
            place = keys[low] - first
            weight = by_column * by_row[place // SECTORS] * alike[place % SECTORS]
            windows += weight * totals[low, _WINDOWS]
            positives += weight * totals[low, _POSITIVES]
            speeds += weight * totals[low, _SPEEDS]
            low += 1
    sums[_WINDOWS], sums[_POSITIVES], sums[_SPEEDS] = windows, positives, speeds


@kernel
def _features(sums: Floats, pose: Floats, overall: float) -> Floats:
    result = np.full((len(pose), _LOOKS + 3), np.nan)
    for i in range(len(pose)):
        if sums[i, 1, _WINDOWS] < _FEWEST:
            continue
        for look in range(_LOOKS):
            positives = max(sums[i, look, _POSITIVES], 0.0) + _PRIOR * overall
            result[i, look] = positives / (max(sums[i, look, _WINDOWS], 0.0) + _PRIOR)
        nearby = sums[i, 1, _SPEEDS] / sums[i, 1, _WINDOWS]
        here = (sums[i, 0, _SPEEDS] + nearby) / (sums[i, 0, _WINDOWS] + 1)
        ahead = (sums[i, 2, _SPEEDS] + nearby) / (sums[i, 2, _WINDOWS] + 1)
        result[i, _LOOKS], result[i, _LOOKS + 1] = pose[i, 3] - here, pose[i, 3] - ahead
        result[i, _LOOKS + 2] = here - ahead
    return result
