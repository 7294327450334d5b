"""The first half of beat detection: every peak of an ECG or PPG that could be a beat.

Samples are averaged onto an even grid, so that one set of filters suits any rate. The filters
take differences, which favours steep slopes over a wandering baseline.
"""

from typing import Any, Literal

import numpy as np

from dualtake.core.arrays import Array, Floats
from dualtake.support.kernels import kernel

Kind = Literal["ecg", "ppg"]

OUTLINE = 24  # points in the outline of a candidate
_RATE = 128  # of the grid, in Hz: high enough that mains hum folds into neither band
_RING = 256  # grid cells remembered
_BLOCKS = 5
_BLOCK = int(1.6 * _RATE)
_TICK = _RATE // 8
_PEAK_WIDTH = int(0.18 * _RATE)
_MOST_PER_SAMPLE = 8  # rows, across the longest gap that is bridged

# A height of 0 is no candidate: it only tells the time.
CANDIDATE = np.dtype(
    [
        ("known", "f8"),  # the time of the sample that revealed it
        ("time", "f8"),
        ("unbroken_since", "f8"),
        ("height", "f8"),
        ("sharpness", "f8"),  # the height, weighted toward quick changes
        ("tall", "f8"),  # the usual height of the tallest peak nearby
        ("floor", "f8"),  # the usual height between peaks
        ("outline", "f8", (OUTLINE,)),  # of unit length
    ]
)

_STATE = np.dtype(
    [
        *[(name, "f8") for name in ("delay", "longest_gap", "outline_step")],
        *[(name, "f8") for name in ("time", "value", "origin", "offset", "area", "level")],
        *[(name, "f8") for name in ("roughness", "power", "skew", "sign", "unbroken_since")],
        *[(name, "i8") for name in ("is_ecg", "reach", "cells", "total")],
        ("filters", "f8", (3, 5)),
        ("memory", "f8", (3, 2)),
        ("wave", "f8", (_RING,)),
        ("envelope", "f8", (_RING,)),
        ("block_tops", "f8", (_BLOCKS,)),
    ]
)


def _butterworth(cutoff: float, *, high: bool) -> list[float]:
    """A second-order section as b0, b1, b2, a1, a2."""
    k = np.tan(np.pi * cutoff / _RATE)
    top = [1, -2, 1] if high else [k * k, 2 * k * k, k * k]
    return [c / (1 + 2**0.5 * k + k * k) for c in (*top, 2 * (k * k - 1), 1 - 2**0.5 * k + k * k)]


def initial_state(kind: Kind) -> Array:
    """The ECG's envelope is the energy of its QRS band, and the PPG's is its upstroke."""
    state = np.zeros(1, _STATE)
    if kind == "ecg":
        low, high, smooth = 3.0, 20.0, 5.0
        fixed = {"delay": 0.06, "longest_gap": 0.13, "outline_step": 1.0, "reach": 23}
    else:
        low, high, smooth = 0.5, 6.0, 8.0
        fixed = {"delay": 0.05, "longest_gap": 0.25, "outline_step": 3.0, "reach": 36}
    for name, value in {**fixed, "is_ecg": kind == "ecg", "sign": 1}.items():
        state[name] = value
    state["time"] = -np.inf
    state["filters"] = [
        _butterworth(low, high=True),
        _butterworth(high, high=False),
        _butterworth(smooth, high=False),
    ]
    return state


@kernel
def find_candidates(state: Array, time: Floats, values: Floats, found: Array) -> tuple[int, int]:
    """Fill `found` until it is nearly full. Return the numbers of samples used and rows filled."""
    s = state[0]
    count = 0
    for i in range(len(time)):
        now, value = time[i], values[i]
        # Values whose squares would overflow count as lost, like NaN.
        if not (abs(value) < 1e100 and now >= s.time):
            continue
        if len(found) - count < _MOST_PER_SAMPLE:
            return i, count
        if now - s.time > s.longest_gap:
            _restart(s, now, value)
        value -= s.offset
        edge = s.origin + (s.cells + 1) / _RATE
        while s.time < edge <= now:
            at_edge = s.value + (value - s.value) * (edge - s.time) / (now - s.time)
            _filter(s, (s.area + (s.value + at_edge) / 2 * (edge - s.time)) * _RATE)
            s.time, s.value, s.area = edge, at_edge, 0.0
            peak = _is_peak(s)
            if peak or s.cells % _TICK == 0:
                _describe(s, found[count], now, peak)
                count += 1
            edge = s.origin + (s.cells + 1) / _RATE
        s.area += (s.value + value) / 2 * (now - s.time)
        s.time, s.value = now, value
    return len(time), count


@kernel
def _restart(s: Any, now: float, value: float) -> None:
    s.time = s.origin = s.unbroken_since = now
    s.offset = value
    s.value = s.area = s.level = s.roughness = 0.0
    s.cells = 0
    s.memory[:] = 0.0
    s.wave[:] = 0.0
    s.envelope[:] = 0.0


@kernel
def _section(s: Any, k: int, x: float) -> float:
    y: float = s.filters[k, 0] * x + s.memory[k, 0]
    s.memory[k, 0] = s.filters[k, 1] * x - s.filters[k, 3] * y + s.memory[k, 1]
    s.memory[k, 1] = s.filters[k, 2] * x - s.filters[k, 4] * y
    return y


@kernel
def _filter(s: Any, level: float) -> None:
    """Take one more grid cell into the wave, its envelope and the envelope's recent tops."""
    wave = _section(s, 1, _section(s, 0, level - s.level))
    s.roughness += (abs(level - s.level) - s.roughness) / 16
    s.level = level
    if s.is_ecg:
        envelope = np.sqrt(max(_section(s, 2, wave * wave), 0.0))
    else:
        wave = _section(s, 2, wave)
        envelope = max(_upright(s, wave), 0.0)
    s.wave[s.cells % _RING] = wave
    s.envelope[s.cells % _RING] = envelope
    block, within = divmod(s.total, _BLOCK)
    top = s.block_tops[block % _BLOCKS] if within else 0.0
    s.block_tops[block % _BLOCKS] = max(top, envelope)
    s.cells += 1
    s.total += 1


@kernel
def _upright(s: Any, slope: float) -> float:
    """A pulse rises faster than it falls, so the skew of its slope tells which way is up."""
    s.power += (slope * slope - s.power) / min(s.total + 1, _RATE)
    if s.power > 0:
        size = min(max(slope / np.sqrt(s.power), -3.0), 3.0)
        s.skew += (size**3 - s.skew) / min(s.total + 1, 30 * _RATE)
    if s.skew * s.sign < -0.1:
        s.sign = -s.sign
        s.unbroken_since = s.time
    return float(s.sign * slope)


@kernel
def _is_peak(s: Any) -> bool:
    """Whether the envelope `reach` cells ago is the highest nearby."""
    centre = s.cells - 1 - s.reach
    height = s.envelope[centre % _RING]
    # Rounding error, and what is left of mains hum, can have a perfect rhythm.
    if height <= 1e-10 * abs(s.level) + 2e-3 * s.roughness:
        return False
    for step in range(1, _PEAK_WIDTH + 1):
        if s.envelope[(centre - step) % _RING] >= height:
            return False
        if s.envelope[(centre + step) % _RING] > height:
            return False
    return True


@kernel
def _describe(s: Any, row: Any, now: float, peak: bool) -> None:
    centre = s.cells - 1 - s.reach
    row.known, row.unbroken_since, row.height = now, s.unbroken_since, 0.0
    row.time = s.origin + (centre + 0.5) / _RATE - s.delay
    if not peak:
        return
    before, after = s.envelope[(centre - 1) % _RING], s.envelope[(centre + 1) % _RING]
    row.height = s.envelope[centre % _RING]
    shift = 0.5 * (before - after) / (before - 2 * row.height + after)
    row.time += shift / _RATE
    blocks = min(_BLOCKS, (s.total - 1) // _BLOCK + 1)
    row.tall = ranked(s.block_tops[:blocks], blocks // 2)
    recent = s.envelope[: min(s.cells, _RING) : 11]
    row.floor = ranked(recent, len(recent) // 3)

    # The ECG's envelope trails its wave by the smoothing filter's delay.
    middle = centre + shift - (6 if s.is_ecg else 0)
    energy = 1e-300
    for k in range(OUTLINE):
        place = middle + (k - OUTLINE // 2) * s.outline_step
        cell = int(np.floor(place))
        left, right = s.wave[cell % _RING], s.wave[(cell + 1) % _RING]
        row.outline[k] = s.sign * (left + (right - left) * (place - cell))
        energy += row.outline[k] ** 2
    row.outline[:] /= np.sqrt(energy)
    change = 0.0
    for k in range(1, OUTLINE):
        change += (row.outline[k] - row.outline[k - 1]) ** 2
    row.sharpness = row.height * np.sqrt(change)


@kernel
def ranked(values: Floats, rank: int) -> float:
    """The value at `rank` in sorted order. For a handful of values, counting beats sorting."""
    best = -np.inf
    for value in values:
        below = 0
        for other in values:
            below += other < value
        if below <= rank:
            best = max(best, value)
    return best
