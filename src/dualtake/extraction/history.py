"""The person's own past in this drive: when, how often and at which speeds they took over."""

import math
from collections.abc import Iterator

import numpy as np

from dualtake.control.timeline import REST
from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Array, Floats, Ints
from dualtake.extraction.grid import RATE, Grid
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.profile import SPEED_BIN, SPEED_BINS, Habits
from dualtake.extraction.spells import spell_counts
from dualtake.signals.stream import SignalStream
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

_TOTALS = np.dtype(
    [
        *(
            (name, "f8")
            for name in (
                "last_input",
                "since_input",
                "since_onset",
                "gap",
                "takeovers",
                "busy",
                "ticks",
            )
        ),
        *((name, "f8", len(MEMORIES)) for name in ("faded_onsets", "faded_busy", "faded_ticks")),
    ]
)
_SITUATION = np.dtype([(n, "f8") for n in ("onset", "release", "low", "high", "total", "count")])


class History:
    """The timeline of control on the grid's ticks, and the totals that follow from it.

    With `counts_start`, input that is under way at the first sample counts as a takeover, as it
    did when the models of format 1 were trained.
    """

    def __init__(self, *, counts_start: bool = False) -> None:
        self.phases: Ints = np.empty(0, dtype=np.int64)
        self.timing: Floats = np.empty((0, _TIMING_WIDTH))
        self.at_speed: Floats = np.empty((0, 2))
        self._counts_start = counts_start
        self._totals = np.zeros(1, _TOTALS)
        self._totals[["last_input", "since_input", "since_onset", "gap"]] = (-np.inf, *[np.nan] * 3)
        self._by_speed = np.zeros((2, SPEED_BINS))
        self._onsets_seen = np.zeros(1, dtype=np.int64)
        self._until = -np.inf

    def advance(self, stream: SignalStream, grid: Grid) -> None:
        found = stream.control.interventions
        onsets = found.is_takeover
        if self._counts_start and len(onsets):
            onsets = np.append(True, (found.rest >= REST - TOLERANCE)[1:])
        self.phases, last_input = _phases(
            grid.ticks,
            stream.recent["pressed"].time,
            found.start[onsets],
            stream.control.eligible(grid.ticks),
            self._totals,
            self._onsets_seen,
        )
        stops = grid.at + (1 - grid.kept)
        self.timing = _timing(grid.ticks, last_input, self.phases, stops, _FADES, self._totals)
        if "vx" in grid.row:
            speed = grid["vx"]
            self.at_speed = takeovers_at_speed(
                speed, grid.kept, self.phases, grid.at, self._by_speed
            )
        self._until = grid.ticks[-1] if len(grid.ticks) else self._until

    def habits(self, stream: SignalStream) -> Habits:
        totals = self._totals[0]
        resting = (totals["ticks"] - totals["busy"]) / RATE if stream.control.inputs else 0.0
        spells = spell_counts(stream.control.interventions, self._until)
        return Habits.from_array(np.hstack([resting, totals["takeovers"], *self._by_speed, spells]))


def history_groups() -> Iterator[Group]:
    columns = [FeatureColumn(name, "extended", ("input",)) for name in _TIMING]
    yield Group(columns, lambda view: view.history.timing)
    yield from map(_situation_group, SITUATIONS)
    columns = [
        FeatureColumn("takeover_count_at_speed", "extended", ("input", "vx")),
        FeatureColumn("takeover_rate_at_speed", "default", ("input", "vx")),
    ]
    yield Group(columns, lambda view: view.history.at_speed, ["vx"])


def _situation_group(name: str) -> Group:
    def compute(view: View) -> Floats:
        grid, key = view.grid, f"{name} situation"
        if key not in view.memory:
            view.memory[key] = np.array([(np.nan, np.nan, np.nan, np.nan, 0, 0)], _SITUATION)
        return _situation(grid[name], grid.kept, view.history.phases, grid.at, view.memory[key])

    signals = ("input", SITUATIONS[name])
    # What stays the same between takeovers lets trees recognise a person, and teaches them nothing.
    sets = {c: "default" if c.startswith("over_") else "extended" for c in _COMPARISONS}
    columns = [FeatureColumn(f"{name}_{c}", sets[c], signals) for c in _COMPARISONS]
    return Group(columns, compute, [name])


@kernel
def _phases(
    ticks: Floats, pressed: Floats, onsets: Floats, resting: Array, totals: Array, seen: Ints
) -> tuple[Ints, Floats]:
    """Each tick's phase, and the time of the latest sample with input."""
    phases, last_input = np.empty(len(ticks), np.int64), np.empty(len(ticks))
    kept, sample = totals[0], 0
    for i in range(len(ticks)):
        phases[i] = RESTING if resting[i] else RECOVERING
        while sample < len(pressed) and pressed[sample] <= ticks[i] + TOLERANCE:
            if pressed[sample] > kept["last_input"]:
                kept["last_input"], phases[i] = pressed[sample], PRESSING
            sample += 1
        while seen[0] < len(onsets) and onsets[seen[0]] <= ticks[i] + TOLERANCE:
            seen[0], phases[i] = seen[0] + 1, ONSET
        last_input[i] = kept["last_input"] if kept["last_input"] > -np.inf else np.nan
    return phases, last_input


@kernel
def _timing(
    ticks: Floats, last_input: Floats, phases: Ints, stops: Ints, fades: Floats, totals: Array
) -> Floats:
    result = np.empty((len(stops), _TIMING_WIDTH))
    kept, done = totals[0], 0
    since_input = kept["since_input"]
    for row in range(len(stops)):
        for i in range(done, stops[row]):
            onset, active = phases[i] == ONSET, phases[i] != RESTING
            since_input = kept["since_input"] = ticks[i] - last_input[i]
            kept["since_onset"] += 1 / RATE
            if onset:
                kept["gap"], kept["since_onset"] = kept["since_onset"], since_input
            kept["takeovers"] += onset
            kept["busy"] += active
            kept["ticks"] += 1
            for k in range(len(fades)):
                kept["faded_onsets"][k] = kept["faded_onsets"][k] * fades[k] + onset
                kept["faded_busy"][k] = kept["faded_busy"][k] * fades[k] + active
                kept["faded_ticks"][k] = kept["faded_ticks"][k] * fades[k] + 1
        done = stops[row]
        result[row, 0], result[row, 1] = since_input, kept["since_onset"]
        result[row, 2], result[row, 3] = round(kept["since_onset"] - since_input, 3), kept["gap"]
        result[row, 4] = kept["takeovers"]
        result[row, 5] = 60 * RATE * kept["takeovers"] / kept["ticks"]
        result[row, 6] = kept["busy"] / kept["ticks"]
        for k in range(len(fades)):
            result[row, 7 + 2 * k] = 60 * RATE * kept["faded_onsets"][k] / kept["faded_ticks"][k]
            result[row, 8 + 2 * k] = kept["faded_busy"][k] / kept["faded_ticks"][k]
    return result


@kernel
def _situation(values: Floats, kept: int, phases: Ints, at: Ints, memory: Array) -> Floats:
    result = np.empty((len(at), _COMPARISON_WIDTH))
    past = memory[0]
    onset, release, low, high = past["onset"], past["release"], past["low"], past["high"]
    total, count = past["total"], past["count"]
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
    past["onset"], past["release"], past["low"], past["high"] = onset, release, low, high
    past["total"], past["count"] = total, count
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
