"""What follows from the distance to the vehicle ahead. NaN stands for no such vehicle."""

import numpy as np

from dualtake.core.arrays import Floats

RATE_SPAN = 0.5  # s over which the distance's change is taken
_FASTEST = 60.0  # m/s; a quicker change is another vehicle taking the lead
_CRAWL = 0.1  # m/s


def range_rate(distance: Floats, earlier: Floats, seconds: Floats | float = RATE_SPAN) -> Floats:
    """In m/s, negative while closing, from the distance now and so many `seconds` earlier."""
    rate = (distance - earlier) / seconds
    return np.where(np.abs(rate) < _FASTEST, rate, np.nan)


def headway(distance: Floats, speed: Floats) -> Floats:
    """Seconds until the vehicle is where the lead vehicle is now. Infinite at a standstill."""
    return _seconds_to_cover(distance, speed)


def time_to_collision(distance: Floats, rate: Floats) -> Floats:
    """Seconds until contact at the present speeds. Infinite unless the gap is closing.

    >>> time_to_collision(np.array([20.0, 20.0, np.nan]), np.array([-5.0, 1.0, np.nan]))
    array([ 4., inf, nan])
    """
    return _seconds_to_cover(distance, -rate)


def _seconds_to_cover(distance: Floats, speed: Floats) -> Floats:
    seconds = distance / np.maximum(speed, _CRAWL)
    return np.where((speed <= _CRAWL) & ~np.isnan(distance), np.inf, seconds)
