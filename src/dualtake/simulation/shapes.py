"""The building blocks of a simulated signal, on an even grid that starts at 0."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.core.channels import GAZE_CLASSES


def grid(seconds: float, rate: float) -> Floats:
    return np.arange(int(seconds * rate) + 1) / rate


def moments(rng: Generator, seconds: float, shortest: float, mean: float) -> Floats:
    """Random times before `seconds`, at least `shortest` and on average `mean` apart."""
    gaps = shortest + rng.gamma(2, (mean - shortest) / 2, int(seconds / shortest) + 1)
    times = np.cumsum(gaps)
    return times[times < seconds]


def drift(rng: Generator, time: Floats, period: float) -> Floats:
    """Noise of about unit size that changes over `period` seconds."""
    knots = np.arange(0, time[-1] + 2 * period, period) - rng.uniform(0, period)
    return np.interp(time, knots, rng.normal(size=len(knots)))


def bumps(time: Floats, onsets: Floats, sizes: Floats, shape: Floats) -> Floats:
    """The sum of one scaled copy of `shape` from each onset."""
    places = np.searchsorted(time, onsets)[:, None] + np.arange(len(shape))
    total = np.bincount(places.ravel(), np.outer(sizes, shape).ravel(), minlength=len(time))
    return total[: len(time)].astype(np.float64)


def swell(seconds: float, rate: float) -> Floats:
    """A smooth rise from 0 to 1 and back."""
    return np.hanning(int(seconds * rate))


def response(rise: float, fall: float, rate: float) -> Floats:
    """A quick rise to 1 and a slow recovery, with time constants in seconds."""
    time = grid(8 * fall, rate)
    shape = np.exp(-time / fall) - np.exp(-time / rise)
    return np.asarray(shape / shape.max())


def during(time: Floats, starts: Floats, lengths: Floats) -> Flags:
    """Whether each time lies in one of the stretches."""
    begun = np.searchsorted(np.sort(starts), time, side="right")
    return begun > np.searchsorted(np.sort(starts + lengths), time, side="right")


def dropouts(rng: Generator, time: Floats, every: float, length: float) -> Flags:
    span = time.max(initial=0)
    starts = rng.uniform(0, span, rng.poisson(span / every))
    return during(time, starts, rng.exponential(length, len(starts)))


def happens(rng: Generator, log_odds: Floats) -> Flags:
    return rng.logistic(size=len(log_odds)) < log_odds


def classes(rng: Generator, weights: Mapping[str, float], count: int) -> Ints:
    """Indices into the gaze classes, drawn by weight."""
    shares = np.array([weights.get(name, 0.0) for name in GAZE_CLASSES])
    return rng.choice(len(shares), count, p=shares / shares.sum())
