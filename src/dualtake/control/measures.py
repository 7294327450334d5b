"""How quickly and how well a person took over. These measures look back on a whole drive."""

from typing import NamedTuple

import numpy as np

from dualtake.control.states import INSTANT, StateLog
from dualtake.control.timeline import REST, Control, control_of
from dualtake.control.windows import TOLERANCE, count_until
from dualtake.core.arrays import Floats
from dualtake.core.channels import INPUTS
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import Settings
from dualtake.signals.lead import RATE_SPAN, range_rate, time_to_collision
from dualtake.signals.resampling import held_at, interpolated_at, on_road, valid_samples

UNANSWERED = "unanswered"
QUALITY_SECONDS = 10.0
_STEPS = 10  # to each RATE_SPAN, over which accelerations are averaged


class Takeover(NamedTuple):
    """One takeover or unanswered request, as in docs/takeovers.md. NaN is an empty cell."""

    time: float
    kind: str
    requested: bool
    request_time: float
    takeover_time: float = np.nan
    automation_off_time: float = np.nan
    brake_time: float = np.nan
    throttle_time: float = np.nan
    steering_time: float = np.nan
    gaze_time: float = np.nan
    duration: float = np.nan
    min_time_to_collision: float = np.nan
    peak_deceleration: float = np.nan
    peak_lateral_acceleration: float = np.nan
    lane_offset_std: float = np.nan


MEASURES = {
    "takeover_time": ("takeover time", "s"),
    "automation_off_time": ("time to deactivation", "s"),
    "brake_time": ("time to brake", "s"),
    "throttle_time": ("time to throttle", "s"),
    "steering_time": ("time to steer", "s"),
    "gaze_time": ("time to gaze on the road", "s"),
    "duration": ("time in control", "s"),
    "min_time_to_collision": ("least time to collision", "s"),
    "peak_deceleration": ("peak deceleration", "m/s²"),
    "peak_lateral_acceleration": ("peak lateral acceleration", "m/s²"),
    "lane_offset_std": ("spread of the lane offset", "m"),
}


def measure_takeovers(
    drive: Drive, settings: Settings, after: float = QUALITY_SECONDS
) -> list[Takeover]:
    """In the order of time. Quality is measured over `after` seconds from each takeover.

    >>> clock = np.arange(30.0)
    >>> drive = Drive({"request": Series(clock, 1.0 * (clock == 10)),
    ...                "brake": Series(clock, 0.5 * (clock == 13))})
    >>> [(row.kind, row.takeover_time) for row in measure_takeovers(drive, Settings())]
    [('brake', 3.0)]
    """
    control = control_of(drive, settings)
    if not control.inputs:
        return []  # without inputs, nobody knows whether a request was answered
    responses, quality = _Responses(drive, settings), _Quality(drive, settings.max_gap)
    starts, ends = control.requests().T

    def respond(asked: float, taken: float) -> dict[str, float]:
        """Responses count while the request is open or quality is measured, up to the next."""
        until = np.nanmax(
            [ends[starts == asked][0], asked + settings.request_window, taken + after]
        )
        following = starts[starts > np.fmax(asked, taken) + TOLERANCE]
        return responses.between(asked, following.min(initial=until))

    rows = []
    for known, kind, asked, end in zip(*control.takeovers(), _ends(control), strict=True):
        time, kind = responses.first_input(known, kind, asked)
        measures = quality.between(time, time + after)
        if requested := not np.isnan(asked):
            measures |= respond(asked, time) | {"takeover_time": time - asked}
        if 2 * INSTANT < end - known < np.inf:
            measures["duration"] = end - time
        rows.append(_rounded(time, kind, requested, asked, measures))
    rows += [
        _rounded(np.nan, UNANSWERED, True, asked, respond(asked, np.nan))
        for asked in control.unanswered_requests()
    ]
    return sorted(rows, key=lambda row: row.request_time if row.kind == UNANSWERED else row.time)


def _rounded(
    time: float, kind: str, requested: bool, asked: float, measures: dict[str, float]
) -> Takeover:
    numbers = {name: round(float(value), 6) + 0.0 for name, value in measures.items()}
    return Takeover(round(float(time), 6), kind, requested, round(float(asked), 6), **numbers)


def _ends(control: Control) -> Floats:
    """When the person last intervened in each takeover, before their next rest."""
    found = control.interventions
    rests = np.append(np.flatnonzero(found.rest >= REST - TOLERANCE), len(found.rest))
    following = rests[rests.searchsorted(np.flatnonzero(found.is_takeover), "right")]
    return np.asarray(found.until[following - 1])


class _Responses:
    """A pedal has a response time also where it is not among the study's inputs."""

    def __init__(self, drive: Drive, settings: Settings) -> None:
        self._settings = settings
        self._control = control_of(drive, settings.model_copy(update={"inputs": INPUTS}))
        self._onsets = {name: self._control.spans(name)[:, 0] for name in INPUTS}
        # Live, a switch-off is known to be no flicker only later. In hindsight it has its own time.
        self._onsets["automation"] = self._onsets["automation"] - settings.automation_flicker
        self._steering = valid_samples(drive, "steering")
        self._steering_log = StateLog()
        self._steering_log.push(self._steering.time, np.zeros_like(self._steering.time))
        gaze = valid_samples(drive, "gaze_object")
        self._gaze = Series(gaze.time, on_road(gaze))

    def first_input(self, known: float, kind: str, asked: float) -> tuple[float, str]:
        """The takeover that the timeline knows of at `known`, without the wait for flicker."""
        off = self._onsets["automation"]
        earliest = known - self._settings.automation_flicker - TOLERANCE
        waited = off[(off >= earliest) & (off < known - TOLERANCE)]
        if len(waited) and "automation" in self._settings.inputs:
            return np.fmax(waited[0], asked), "automation"
        return known, kind

    def between(self, asked: float, until: float) -> dict[str, float]:
        moments = {
            "automation_off_time": self._input("automation", asked),
            "brake_time": self._input("brake", asked),
            "throttle_time": self._input("throttle", asked),
            "steering_time": self._steered(asked),
            "gaze_time": self._looked(asked),
        }
        return {name: t - asked for name, t in moments.items() if t <= until + TOLERANCE}

    def _input(self, name: str, asked: float) -> float:
        log = self._control.inputs.get(name)
        return _first_observed(log, self._onsets[name], asked) if log else np.nan

    def _steered(self, asked: float) -> float:
        time, angle = self._steering[:2]
        latest = count_until(time, np.array([asked]))[0] - 1
        if latest < 0:
            return np.nan
        # The margin keeps a move of exactly the threshold from being lost to rounding.
        moved = np.abs(angle - angle[latest]) >= self._settings.steering_threshold - 1e-9
        return _first_observed(self._steering_log, time[latest:][moved[latest:]], asked)

    def _looked(self, asked: float) -> float:
        """A tracker loses eyes that look far away, so a gap before the first gaze is no doubt."""
        time, road = self._gaze[:2]
        if held_at(self._gaze, np.array([asked]), self._settings.max_gap)[0] == 1:
            return asked
        return float(time[(time > asked) & (road == 1)].min(initial=np.inf))


def _first_observed(log: StateLog, onsets: Floats, asked: float) -> float:
    """The first onset from the request on, unless an earlier one may have gone unrecorded."""
    first = float(onsets[onsets >= asked - TOLERANCE].min(initial=np.inf))
    lost = (log.gaps[:, 0] < first) & (log.gaps[:, 1] > asked + TOLERANCE)
    late = log.first > asked + TOLERANCE and not log.pulses
    return np.nan if lost.any() or late else max(first, asked)


class _Quality:
    def __init__(self, drive: Drive, max_gap: float) -> None:
        names = ("vx", "vy", "yaw_rate", "lane_offset", "lead_distance", "lead_range_rate")
        self._channels = {name: valid_samples(drive, name) for name in names}
        self._max_gap = max_gap

    def between(self, start: float, end: float) -> dict[str, float]:
        near = {name: _cut(series, start - 5, end + 5) for name, series in self._channels.items()}
        moments = np.arange(start, end + TOLERANCE, RATE_SPAN / _STEPS)
        vx, vy, yaw_rate = (
            interpolated_at(near[name], moments, self._max_gap) for name in ("vx", "vy", "yaw_rate")
        )
        turning = np.convolve(vx * yaw_rate, np.full(_STEPS + 1, 1 / (_STEPS + 1)), "valid")
        offsets = _cut(near["lane_offset"], start, end).values
        lead = near["lead_distance"]
        seconds = time_to_collision(lead.values, self._closing(lead, near["lead_range_rate"]))
        seconds = _cut(Series(lead.time, seconds), start, end).values
        return {
            "min_time_to_collision": -_peak(-seconds),
            "peak_deceleration": _peak(np.maximum(-_slope(np.abs(vx)), 0.0)),
            "peak_lateral_acceleration": _peak(np.abs(turning + np.nan_to_num(_slope(vy)))),
            "lane_offset_std": float(offsets.std(ddof=1)) if len(offsets) > 1 else np.nan,
        }

    def _closing(self, lead: Series, logged: Series) -> Floats:
        """The range rate at each sample of the distance, never taken across two vehicles."""
        time, distance = lead[:2]
        steps = np.maximum(np.diff(time), RATE_SPAN / _STEPS)
        changed = np.isnan(range_rate(distance[1:], distance[:-1], steps))
        vehicle = Series(time, np.append(0.0, changed).cumsum()[: len(time)])
        sides = time + RATE_SPAN / 2, time - RATE_SPAN / 2
        derived = range_rate(*(interpolated_at(lead, side, self._max_gap) for side in sides))
        same = np.equal(*(interpolated_at(vehicle, side, np.inf) for side in sides))
        rate = interpolated_at(logged, time, self._max_gap)
        return np.where(np.isnan(rate) & same, derived, rate)


def _cut(series: Series, start: float, end: float) -> Series:
    rows = slice(*series.time.searchsorted([start - TOLERANCE, end + TOLERANCE]))
    return Series(series.time[rows], series.values[rows])


def _slope(values: Floats) -> Floats:
    return (values[_STEPS:] - values[:-_STEPS]) / RATE_SPAN


def _peak(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.max()) if len(finite) else np.nan
