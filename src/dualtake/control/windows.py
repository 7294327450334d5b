"""Where windows end. A window of some length that ends at t covers (t − length, t]."""

import math
from collections.abc import Iterator

import numpy as np

from dualtake.core.arrays import Floats, Ints
from dualtake.core.settings import Settings

# Times closer than this are equal: 3 × 0.1 is not 0.3, and Unix times step by 0.2 µs.
TOLERANCE = 5e-7
SILENCE = 3.0  # s without a valid sample, after which a sensor counts as failed
BATCH = 4096  # windows computed at once, which bounds the working memory


def first_step(start: float, settings: Settings) -> int:
    """The number of strides to the first window that fits after a drive's first sample."""
    return math.ceil((start + settings.window - TOLERANCE) / settings.stride)


def last_step(end: float, settings: Settings) -> int:
    return math.floor((end + TOLERANCE) / settings.stride)


def step_times(first: int, last: int, settings: Settings) -> Floats:
    return np.rint(np.arange(first, last + 1) * settings.stride * 1e6) / 1e6


def window_ends(start: float, end: float, settings: Settings) -> Floats:
    """Every window of a drive whose samples run from `start` to `end`.

    >>> window_ends(0.2, 13.5, Settings())
    array([11., 12., 13.])
    """
    return step_times(first_step(start, settings), last_step(end, settings), settings)


def count_until(time: Floats, ends: Floats) -> Ints:
    """How many of the sorted times are at or before each end."""
    return time.searchsorted(ends + TOLERANCE, side="right")


def batches(count: int) -> Iterator[slice]:
    return (slice(first, first + BATCH) for first in range(0, count, BATCH))
