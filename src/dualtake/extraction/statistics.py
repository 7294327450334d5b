"""Statistics of windows over irregular samples. Ends are sorted, and NaN is skipped."""

import math

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Array, Flags, Floats, Ints
from dualtake.signals.buffer import BLOCK
from dualtake.support.kernels import kernel

STATISTICS = ("mean", "std", "min", "max")
FEWEST_CHANGES = 3  # successive differences, below which RMSSD says nothing
_RUN = 8  # blocks

# Count, first value, sum and sum of squares of the differences from that, minimum and maximum.
Summary = tuple[float, float, float, float, float, float]
Moments = Array
_NOTHING = (0.0, 0.0, 0.0, 0.0, np.inf, -np.inf)


@kernel
def bounds(time: Floats, ends: Floats, length: float) -> tuple[Ints, Ints]:
    """The index of the first sample of each window, and of the first one after it."""
    return _counts_until(time, ends, length), _counts_until(time, ends, 0.0)


@kernel
def _counts_until(time: Floats, ends: Floats, earlier: float) -> Ints:
    """Each stride holds about as many samples as the last, so the search starts from that guess."""
    counts = np.empty(len(ends), np.int64)
    last = gained = 0
    for row in range(len(ends)):
        moment = ends[row] + TOLERANCE - earlier
        low = high = min(max(last + gained, 0), len(time))
        reach = 1
        while low > 0 and time[low - 1] > moment:
            low, reach = max(low - reach, 0), 2 * reach
        while high < len(time) and time[high] <= moment:
            high, reach = min(high + reach, len(time)), 2 * reach
        # Numba's searchsorted takes a second to compile.
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if time[middle] <= moment else (low, middle)
        counts[row], last, gained = low, low, low - last
    return counts


def window_statistics(time: Floats, values: Floats, ends: Floats, length: float) -> Floats:
    """Mean, population standard deviation, minimum and maximum, one row a window.

    >>> window_statistics(np.arange(4.0), np.array([9, 1, np.nan, 3]), np.array([3.0]), 3)
    array([[2., 1., 1., 3.]])
    """
    return _statistics(time, values, ends, float(length))


@kernel
def _summarise(values: Floats, first: int, length: int) -> Summary:
    count = shift = total = squares = 0.0
    low, high = np.inf, -np.inf
    for i in range(length):
        value = values[np.uint64(first + i)]  # spares Numba its test for a negative index
        if not np.isnan(value):
            shift = shift if count else value
            count += 1
            total += value - shift
            squares += (value - shift) ** 2
            low, high = min(low, value), max(high, value)
    return count, shift, total, squares, low, high


@kernel
def _joined(one: Summary, other: Summary) -> Summary:
    if one[0] == 0:
        return other
    count, shift, total, squares, low, high = other
    step = shift - one[1]
    return (
        one[0] + count,
        one[1],
        one[2] + (total + count * step),
        one[3] + (squares + step * (2 * total + count * step)),
        min(one[4], low),
        max(one[5], high),
    )


@kernel
def _kept(table: Floats, at: int) -> Summary:
    return table[at, 0], table[at, 1], table[at, 2], table[at, 3], table[at, 4], table[at, 5]


@kernel
def _keep(table: Floats, at: int, summary: Summary) -> None:
    table[at, 0], table[at, 1], table[at, 2], table[at, 3], table[at, 4], table[at, 5] = summary


@kernel
def _statistics(time: Floats, values: Floats, ends: Floats, length: float) -> Floats:
    """A window is its ragged ends, runs of blocks and single blocks; neighbours share the last two.

    The order of the sums depends on nothing outside the window, so batch equals live to the bit.
    """
    firsts, stops = bounds(time, ends, length)
    result = np.full((len(stops), 4), np.nan)
    blocks, runs = np.empty((len(values) // BLOCK, 6)), np.empty((len(values) // BLOCK, 6))
    has_run, done = np.zeros(len(runs), dtype=np.bool_), 0
    for row in range(len(stops)):
        first, stop = firsts[row], stops[row]
        block = (first + BLOCK - 1) // BLOCK
        stop_block = max(stop // BLOCK, block)
        for new in range(max(done, block), stop_block):
            _keep(blocks, new, _summarise(values, new * BLOCK, BLOCK))
            done = new + 1
        whole = _summarise(values, first, min(block * BLOCK, stop) - first)
        while block + _RUN <= stop_block:
            if not has_run[block]:
                run = _NOTHING
                for part in range(block, block + _RUN):
                    run = _joined(run, _kept(blocks, part))
                _keep(runs, block, run)
                has_run[block] = True
            whole = _joined(whole, _kept(runs, block))
            block += _RUN
        for part in range(block, stop_block):
            whole = _joined(whole, _kept(blocks, part))
        whole = _joined(whole, _summarise(values, stop_block * BLOCK, stop - stop_block * BLOCK))
        count, shift, total, squares, low, high = whole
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
        count, shift, total, squares, _, _ = _summarise(
            changes, firsts[row] + 1, stops[row] - firsts[row] - 1
        )
        if count >= FEWEST_CHANGES:
            result[row] = 1000 * math.sqrt(max((squares + 2 * shift * total) / count + shift**2, 0))
    return result


def no_moments() -> Moments:
    return np.zeros(1, [("count", "f8"), ("mean", "f8"), ("spread", "f8")])


@kernel
def running_norms(values: Floats, stops: Ints, moments: Moments) -> Floats:
    """Mean and standard deviation of all samples up to each stop.

    `moments` carries the count, mean and sum of squared deviations between calls.
    """
    result = np.full((len(stops), 2), np.nan)
    kept = moments[0]
    count, mean, spread = kept["count"], kept["mean"], kept["spread"]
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
    kept["count"], kept["mean"], kept["spread"] = count, mean, spread
    return result
