"""Statistics of windows over irregular samples. Ends are sorted, and NaN is skipped."""

import math

import numpy as np

from dualtake.arrays import Flags, Floats, Ints, kernel
from dualtake.signals.buffer import BLOCK
from dualtake.windows import TOLERANCE

STATISTICS = ("mean", "std", "min", "max")
FEWEST_CHANGES = 3  # successive differences, below which RMSSD says nothing


@kernel
def bounds(time: Floats, ends: Floats, length: float) -> tuple[Ints, Ints]:
    """The index of the first sample of each window, and of the first one after it."""
    firsts, stops = np.empty(len(ends), np.int64), np.empty(len(ends), np.int64)
    for row in range(len(ends)):
        firsts[row] = _count_until(time, ends[row] + TOLERANCE - length)
        stops[row] = _count_until(time, ends[row] + TOLERANCE)
    return firsts, stops


@kernel
def _count_until(time: Floats, moment: float) -> int:
    # Numba's searchsorted takes a second to compile.
    low, high = 0, len(time)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if time[middle] <= moment else (low, middle)
    return low


def window_statistics(time: Floats, values: Floats, ends: Floats, length: float) -> Floats:
    """Mean, population standard deviation, minimum and maximum, one row a window.

    >>> window_statistics(np.arange(4.0), np.array([9, 1, np.nan, 3]), np.array([3.0]), 3)
    array([[2., 1., 1., 3.]])
    """
    return _statistics(time, values, ends, float(length))


@kernel
def _summarise(values: Floats, first: int, stop: int) -> tuple[float, float, float, float, float]:
    """Count, mean, sum of squared deviations, minimum and maximum."""
    count = total = squares = shift = 0.0
    low, high = np.inf, -np.inf
    for i in range(first, stop):
        value = values[i]
        if not np.isnan(value):
            if count == 0:
                shift = value
            count += 1
            total += value - shift
            squares += (value - shift) ** 2
            low, high = min(low, value), max(high, value)
    if count == 0:
        return 0.0, 0.0, 0.0, low, high
    return count, shift + total / count, squares - total * total / count, low, high


@kernel
def _statistics(time: Floats, values: Floats, ends: Floats, length: float) -> Floats:
    firsts, stops = bounds(time, ends, length)
    result = np.full((len(stops), 4), np.nan)
    blocks = np.empty((len(values) // BLOCK, 5))
    done = 0
    for row in range(len(stops)):
        first, stop = firsts[row], stops[row]
        first_block = (first + BLOCK - 1) // BLOCK
        stop_block = max(stop // BLOCK, first_block)
        for block in range(max(done, first_block), stop_block):
            n, mean, spread, least, most = _summarise(values, block * BLOCK, (block + 1) * BLOCK)
            blocks[block, 0], blocks[block, 1], blocks[block, 2] = n, mean, spread
            blocks[block, 3], blocks[block, 4] = least, most
            done = block + 1
        count, shift, squares, low, high = _summarise(values, first, min(first_block * BLOCK, stop))
        total = 0.0
        for block in range(first_block, stop_block + 1):
            if block < stop_block:
                n, mean, spread = blocks[block, 0], blocks[block, 1], blocks[block, 2]
                least, most = blocks[block, 3], blocks[block, 4]
            else:
                n, mean, spread, least, most = _summarise(values, block * BLOCK, stop)
            if count == 0:
                shift = mean
            count += n
            total += n * (mean - shift)
            squares += spread + n * (mean - shift) ** 2
            low, high = min(low, least), max(high, most)
        if count > 0:
            result[row, 0] = shift + total / count
            result[row, 1] = math.sqrt(max(squares - total * total / count, 0.0) / count)
            result[row, 2], result[row, 3] = low, high
    return result


@kernel
def any_valid(time: Floats, values: Floats, ends: Floats, length: float) -> Flags:
    firsts, stops = bounds(time, ends, length)
    result = np.zeros(len(stops), dtype=np.bool_)
    for row in range(len(stops)):
        for i in range(stops[row] - 1, firsts[row] - 1, -1):
            if not np.isnan(values[i]):
                result[row] = True
                break
    return result


@kernel
def shares_and_entropy(
    time: Floats, classes: Floats, ends: Floats, length: float, count: int
) -> Floats:
    """The share of valid samples on each class, then their Shannon entropy in bits."""
    firsts, stops = bounds(time, ends, length)
    result = np.full((len(stops), count + 1), np.nan)
    tally = np.zeros(count)
    removed = added = 0
    for row in range(len(stops)):
        if firsts[row] >= added:
            tally[:] = 0
            removed = added = firsts[row]
        for i in range(added, stops[row]):
            if classes[i] >= 0:
                tally[int(classes[i])] += 1
        for i in range(removed, firsts[row]):
            if classes[i] >= 0:
                tally[int(classes[i])] -= 1
        removed, added = firsts[row], stops[row]
        total = tally.sum()
        if total > 0:
            result[row, count] = 0
            for index in range(count):
                share = result[row, index] = tally[index] / total
                if share > 0:
                    result[row, count] -= share * math.log2(share)
    return result


@kernel
def rmssd(time: Floats, changes: Floats, ends: Floats, length: float) -> Floats:
    """In ms. A window's first change reaches back to a beat before it, so it is left out."""
    firsts, stops = bounds(time, ends, length)
    result = np.full(len(stops), np.nan)
    for row in range(len(stops)):
        count, mean, spread, _, _ = _summarise(changes, firsts[row] + 1, stops[row])
        if count >= FEWEST_CHANGES:
            result[row] = 1000 * math.sqrt(spread / count + mean * mean)
    return result


@kernel
def running_norms(values: Floats, stops: Ints, moments: Floats) -> Floats:
    """Mean and standard deviation of all samples up to each stop.

    `moments` carries the count, mean and sum of squared deviations between calls.
    """
    result = np.full((len(stops), 2), np.nan)
    count, mean, spread = moments[0], moments[1], moments[2]
    done = 0
    for row in range(len(stops)):
        for i in range(done, stops[row]):
            if not np.isnan(values[i]):
                count += 1
                deviation = values[i] - mean
                mean += deviation / count
                spread += deviation * (values[i] - mean)
        done = stops[row]
        if count > 0:
            result[row, 0], result[row, 1] = mean, math.sqrt(spread / count)
    moments[0], moments[1], moments[2] = count, mean, spread
    return result
