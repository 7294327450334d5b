"""The person's own past in this drive: when, how often and at which speeds they took over.

Until their first takeover, every feature here is a constant or missing, so that none of them
counts the time since the drive began.
"""

import math

import numpy as np

from dualtake.control.timeline import REST
from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Floats, Ints
from dualtake.extraction.grid import RATE
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.profile import SPEED_BIN, SPEED_BINS, Habits
from dualtake.support.kernels import kernel

MEMORIES = (10, 30, 120)  # s, time constants of the fading rates
SIMILAR_SPEED = 1.0  # m/s, standard deviation of the kernel over speeds
_PRIOR_SECONDS = 2.0  # keeps the rate at a barely visited speed finite
_FADES = np.exp(-1 / (np.array(MEMORIES) * RATE))

_TIMING = (
    "since_input",
    "since_takeover",
    "last_takeover_duration",
    "last_takeover_gap",
    "takeover_count",
    "takeover_rate",
    "input_share",
    *(f"{name}_{memory}s" for memory in MEMORIES for name in ("takeover_rate", "input_share")),
)
# What is remembered of each takeover, by grid row, and the signal behind it.
SITUATIONS = {"vx": "vx", "acceleration": "vx", "abs_steering": "steering"}
_COMPARISONS = (
    "at_last_takeover",
    "at_last_release",
    "at_takeovers",
    "over_last_takeover",
    "over_last_release",
    "over_takeovers",
    "over_lowest_takeover",
    "over_highest_takeover",
    "change_in_last_takeover",
)
_TIMING_WIDTH, _COMPARISON_WIDTH = len(_TIMING), len(_COMPARISONS)
RESTING, ONSET, PRESSING, RECOVERING = range(4)


class History:
    """Groups that share one reading of the person's input. `timing` must be computed first."""

    def __init__(self) -> None:
        self._phases: Ints = np.empty(0, dtype=np.int64)
        self._last_input = np.array([-np.inf])
        self._timing = np.concatenate((np.full(3, np.nan), np.zeros(3 + 3 * len(MEMORIES))))
        self._by_speed = np.zeros((2, SPEED_BINS))

    def habits(self) -> Habits:
        takeovers, busy, ticks = self._timing[3:6].tolist()
        return Habits.from_array(np.append([(ticks - busy) / RATE, takeovers], self._by_speed))

    def timing(self) -> Group:
        def compute(view: View) -> Floats:
            grid = view.grid
            self._phases = _phases(grid.ticks, grid.last_input, self._last_input)
            stops = grid.at + (1 - grid.kept)
            return _timing(grid.ticks, grid.last_input, self._phases, stops, _FADES, self._timing)

        return Group([FeatureColumn(name, "extended", ("input",)) for name in _TIMING], compute)

    def situation(self, name: str) -> Group:
        state = np.array([np.nan, np.nan, np.nan, np.nan, 0.0, 0.0])

        def compute(view: View) -> Floats:
            grid = view.grid
            values = grid.values[grid.row[name]]
            return _situation(values, grid.kept, self._phases, grid.at, state)

        signals = ("input", SITUATIONS[name])
        return Group(
            [FeatureColumn(f"{name}_{c}", "extended", signals) for c in _COMPARISONS], compute
        )

    def similar_speeds(self) -> Group:
        def compute(view: View) -> Floats:
            grid = view.grid
            speed = grid.values[grid.row["vx"]]
            return takeovers_at_speed(speed, grid.kept, self._phases, grid.at, self._by_speed)

        names = ("takeover_count_at_speed", "takeover_rate_at_speed")
        return Group([FeatureColumn(name, "extended", ("input", "vx")) for name in names], compute)


@kernel
def _phases(ticks: Floats, last_input: Floats, before: Floats) -> Ints:
    phases = np.full(len(ticks), RESTING)
    for i in range(len(ticks)):
        if last_input[i] > before[0]:
            phases[i] = ONSET if last_input[i] - before[0] > REST + TOLERANCE else PRESSING
            before[0] = last_input[i]
        elif ticks[i] - before[0] < REST - TOLERANCE:
            phases[i] = RECOVERING
    return phases


@kernel
def _timing(
    ticks: Floats, last_input: Floats, phases: Ints, stops: Ints, fades: Floats, state: Floats
) -> Floats:
    result = np.empty((len(stops), _TIMING_WIDTH))
    since_input, since_onset, gap = state[0], state[1], state[2]
    takeovers, busy, seen = state[3], state[4], state[5]
    faded = state[6:]
    done = 0
    for row in range(len(stops)):
        for i in range(done, stops[row]):
            onset, active = phases[i] == ONSET, phases[i] != RESTING
            since_input = ticks[i] - last_input[i]
            since_onset += 1 / RATE
            if onset:
                gap, since_onset = since_onset, since_input
            takeovers, busy, seen = takeovers + onset, busy + active, seen + 1
            for k in range(len(fades)):
                faded[3 * k] = faded[3 * k] * fades[k] + onset
                faded[3 * k + 1] = faded[3 * k + 1] * fades[k] + active
                faded[3 * k + 2] = faded[3 * k + 2] * fades[k] + 1
        done = stops[row]
        result[row, 0], result[row, 1] = since_input, since_onset
        result[row, 2], result[row, 3] = round(since_onset - since_input, 3), gap
        result[row, 4], result[row, 5] = takeovers, 60 * RATE * takeovers / seen
        result[row, 6] = busy / seen
        for k in range(len(fades)):
            result[row, 7 + 2 * k] = 60 * RATE * faded[3 * k] / faded[3 * k + 2]
            result[row, 8 + 2 * k] = faded[3 * k + 1] / faded[3 * k + 2]
    state[0], state[1], state[2] = since_input, since_onset, gap
    state[3], state[4], state[5] = takeovers, busy, seen
    return result


@kernel
def _situation(values: Floats, kept: int, phases: Ints, at: Ints, state: Floats) -> Floats:
    result = np.empty((len(at), _COMPARISON_WIDTH))
    onset, release, low, high = state[0], state[1], state[2], state[3]
    total, count = state[4], state[5]
    done = kept
    for row in range(len(at)):
        for i in range(done, at[row] + 1):
            value, phase = values[i], phases[i - kept]
            if phase == ONSET and not np.isnan(value):
                low, high = (min(low, value), max(high, value)) if count else (value, value)
                onset, total, count = value, total + value, count + 1
            if phase in (ONSET, PRESSING):
                release = value
        done = at[row] + 1
        now, mean = values[at[row]], total / count
        result[row, 0], result[row, 1], result[row, 2] = onset, release, mean
        result[row, 3], result[row, 4], result[row, 5] = now - onset, now - release, now - mean
        result[row, 6], result[row, 7] = now - low, now - high
        result[row, 8] = release - onset
    state[0], state[1], state[2], state[3] = onset, release, low, high
    state[4], state[5] = total, count
    return result


@kernel
def _speed_bin(speed: float) -> int:
    return min(max(int(speed / SPEED_BIN), 0), SPEED_BINS - 1)


@kernel
def takeovers_at_speed(speed: Floats, kept: int, phases: Ints, at: Ints, totals: Floats) -> Floats:
    """Takeovers near the current speed, and their rate a minute. New ticks add to `totals`."""
    result = np.full((len(at), 2), np.nan)
    reach = int(3 * SIMILAR_SPEED / SPEED_BIN)
    done = kept
    for row in range(len(at)):
        for i in range(done, min(at[row] + 1, kept + len(phases))):
            if not np.isnan(speed[i]):
                totals[0, _speed_bin(speed[i])] += (phases[i - kept] == RESTING) / RATE
                totals[1, _speed_bin(speed[i])] += phases[i - kept] == ONSET
        done = at[row] + 1
        now = speed[at[row]]
        if np.isnan(now):
            continue
        seconds = takeovers = 0.0
        for k in range(
            max(_speed_bin(now) - reach, 0), min(_speed_bin(now) + reach + 1, SPEED_BINS)
        ):
            weight = math.exp(-0.5 * ((now - (k + 0.5) * SPEED_BIN) / SIMILAR_SPEED) ** 2)
            seconds += weight * totals[0, k]
            takeovers += weight * totals[1, k]
        result[row, 0], result[row, 1] = takeovers, 60 * takeovers / (seconds + _PRIOR_SECONDS)
    return result
