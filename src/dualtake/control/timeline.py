"""The one account of when the person is in control, and of the requests to take it."""

from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np

from dualtake.control.states import PATIENCE, StateLog
from dualtake.control.windows import TOLERANCE, count_until
from dualtake.core.arrays import Flags, Floats
from dualtake.core.channels import PEDALS, describe
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import Settings
from dualtake.support.kernels import kernel

REST = 1.0  # s without input before a window is eligible, and before a takeover
_NONE, _NEVER = np.empty((0, 3)), np.empty(0)


class Interventions(NamedTuple):
    """Each stretch of each input, sorted by `start`. They may overlap.

    `until` and `last` are the latest end, and the latest moment known to have input, of this one
    and all before it. `rest` is the observed time without input before it. One that `is_first`
    begins with its channel's first sample, so it really began earlier.
    """

    start: Floats
    until: Floats
    last: Floats
    rest: Floats
    is_first: Flags
    is_takeover: Flags


class Takeovers(NamedTuple):
    """`kind` is the input that came first. `request_time` is NaN where it was self-initiated."""

    time: Floats
    kind: tuple[str, ...]
    request_time: Floats


class Control:
    """Push a drive's samples, each channel in order, and ask at any time.

    `start` is the time of the drive's first sample. With `events`, takeovers come as a list of
    moments, so that silence means that there was none. With `reserve`, a `takeover` channel that is
    none of the settings' inputs stands in where those are not recorded.

    >>> control = Control(Settings(), start=0.0)
    >>> control.push({"automation": Series(np.array([0.0, 20, 26]), np.array([1.0, 0, 1]))})
    >>> control.takeovers().time
    array([20.])
    """

    def __init__(
        self, settings: Settings, start: float, *, events: bool = False, reserve: bool = False
    ) -> None:
        self.inputs: dict[str, StateLog] = {}
        self.pressed = _NEVER  # the times of the latest push's samples with input
        self.request = StateLog(pulses=True)
        self._settings, self._start = settings, start
        self._interventions: Interventions | None = None
        self._kinds: list[str] = []
        self._reserve = ("takeover",) if reserve and "takeover" not in settings.inputs else ()
        if events and "takeover" in (*settings.inputs, *self._reserve):
            self.inputs["takeover"] = StateLog(pulses=True)

    def push(self, channels: Mapping[str, Series]) -> None:
        pressed = []
        for name in (*self._settings.inputs, *self._reserve):
            if self._reserve and self.inputs.keys() - self._reserve:
                self.inputs.pop("takeover", None)
                self._reserve, self._interventions = (), None
            if name in channels and name in (*self._settings.inputs, *self._reserve):
                time, values = channels[name][:2]
                log = self.inputs.get(name)
                if log is None and not np.isnan(values).all():
                    log = self.inputs[name] = StateLog(pulses=name == "takeover")
                on = is_intervening(name, values, self._settings)
                if log and log.push(time, on):
                    self._interventions = None
                pressed += [times] if len(times := time[on == 1]) else []
        self.pressed = np.sort(np.concatenate(pressed)) if pressed else _NEVER
        if "request" in channels:
            time, values = channels["request"][:2]
            self.request.push(time, above(values, 0.5, 0.0, 1.0))

    @property
    def interventions(self) -> Interventions:
        if self._interventions is None:
            self._interventions = self._merge()
        return self._interventions

    def spans(self, name: str) -> Floats:
        """One input's stretches, as in `StateLog`, without the flicker that the settings join."""
        spans = self.inputs[name].spans if name in self.inputs else _NONE
        if name == "automation" and (wait := self._settings.automation_flicker):
            begins = np.where(
                spans[:, 0] > self.inputs[name].first, spans[:, 0] + wait, spans[:, 0]
            )
            spans = np.column_stack((begins, spans[:, 1], np.maximum(spans[:, 2], begins)))
            spans = spans[begins < spans[:, 1] - TOLERANCE]
        return spans

    def eligible(self, ends: Floats) -> Flags:
        """Where the person is not intervening, and has not been for `REST` seconds."""
        found = self.interventions
        return _eligible(found.start, found.until, found.last, ends)

    def lost(self, moments: Floats, seconds: float = PATIENCE) -> dict[str, Flags]:
        """For each input, where it has been lost for at least so long."""
        return {name: log.lost(moments, seconds) for name, log in self.inputs.items()}

    def known(self, moments: Floats) -> Flags:
        """Where some input is being recorded."""
        known = [log.watched(moments) for log in self.inputs.values()]
        return reduce(np.logical_or, known) if known else np.zeros(len(moments), dtype=bool)

    def requests(self) -> Floats:
        """A row for each request: its start and its end. Short breaks within one are joined."""
        spans = self.request.spans
        begins = np.flatnonzero(spans[:, 0] - np.append(-np.inf, spans[:-1, 1]) >= REST)
        return np.column_stack((spans[begins, 0], spans[np.roll(begins, -1) - 1, 1]))

    def takeovers(self) -> Takeovers:
        found = self.interventions
        rows = np.flatnonzero(found.is_takeover)
        time, asked = found.start[rows], np.full(len(rows), np.nan)
        start, end = self.requests().T
        answer = count_until(time, start)
        deadline = np.maximum(end, start + self._settings.request_window + TOLERANCE)
        in_time = np.append(time, np.inf)[answer] < deadline
        # Where one takeover answers several requests, the earliest counts.
        asked[answer[in_time][::-1]] = start[in_time][::-1]
        return Takeovers(time, tuple(self._kinds[row] for row in rows), asked)

    def unanswered_requests(self) -> Floats:
        """The starts of the requests that no takeover followed in time."""
        start, found = self.requests()[:, 0], self.takeovers()
        asked = np.append(found.request_time, np.nan)[count_until(found.time, start)]
        return start[~(asked <= start)]

    def since_request(self, moments: Floats) -> Floats:
        """Seconds since a request that a takeover could still answer, or else NaN."""
        if not len(self.request.spans):
            return np.full(len(moments), np.nan)
        start, found = self.requests()[:, 0], self.interventions
        latest = np.append(np.nan, start)[count_until(start, moments)]
        taken = found.start[found.is_takeover]
        answered = np.append(-np.inf, taken)[count_until(taken, moments)] > latest + TOLERANCE
        spans = self.request.spans
        on = np.append(-np.inf, spans[:, 1])[count_until(spans[:, 0], moments)] > moments
        since = np.maximum(moments - latest, 0)
        return np.where(~answered & (on | (since <= self._settings.request_window)), since, np.nan)

    def _observed_from(self, log: StateLog) -> float:
        return self._start if log.began_with_pulse else log.first

    def _merge(self) -> Interventions:
        # The settings' order decides the kind of a takeover by two inputs at once.
        names = [name for name in (*self._settings.inputs, *self._reserve) if name in self.inputs]
        logs, parts = [self.inputs[name] for name in names], [self.spans(name) for name in names]
        which = np.repeat(np.arange(len(names)), [len(part) for part in parts])
        spans = np.concatenate([_NONE, *parts])
        order = spans[:, 0].argsort(kind="stable")
        start, end, last = np.ascontiguousarray(spans[order].T)
        firsts = np.array([self._observed_from(log) for log in logs])
        until = np.maximum.accumulate(end)
        rest = start - np.append(firsts.min(initial=np.inf), until)[:-1]
        self._kinds = [names[index] for index in which[order].tolist()]
        is_first = start <= firsts[which[order]]
        is_takeover = (rest >= REST - TOLERANCE) & ~is_first
        return Interventions(start, until, np.maximum.accumulate(last), rest, is_first, is_takeover)


def has_events(channels: Mapping[str, Series]) -> bool:
    """Whether `takeover` lists moments. A wholly empty column may as well be a failed logger."""
    if "takeover" not in channels:
        return False
    values = channels["takeover"].values
    known = values[~np.isnan(values)]
    return not len(values) or bool(known[:1].sum() > 0)


def control_of(drive: Drive, settings: Settings) -> Control:
    sampled = any(len(series.time) for series in drive.channels.values())
    control = Control(settings, drive.start if sampled else 0.0, events=has_events(drive.channels))
    control.push(drive.channels)
    return control


def is_intervening(channel: str, values: Floats, settings: Settings) -> Floats:
    """1 or 0 for each sample, and NaN for one that is lost or out of range."""
    _, _, low, high = describe(channel)
    if channel == "automation":
        return 1 - above(values, 0.0, low, high)
    threshold = 0.0 if channel == "takeover" else 0.5
    if channel in PEDALS:
        threshold = settings.brake_threshold if channel == "brake" else settings.throttle_threshold
        # A pedal stored as float32 that rests on the threshold must not pass it by rounding.
        threshold = max(threshold, float(np.float32(threshold)))
    return above(values, threshold, low, high)


@kernel
def above(values: Floats, threshold: float, low: float, high: float) -> Floats:
    on = np.empty(len(values))
    for i in range(len(values)):
        on[i] = 1.0 * (values[i] > threshold) if low <= values[i] <= high else np.nan
    return on


@kernel
def _eligible(start: Floats, until: Floats, last: Floats, ends: Floats) -> Flags:
    result = np.ones(len(ends), dtype=np.bool_)
    begun = 0
    for row in range(len(ends)):
        now = ends[row] + TOLERANCE
        while begun < len(start) and start[begun] <= now:
            begun += 1
        if begun:
            result[row] = until[begun - 1] <= now and last[begun - 1] <= now - REST
    return result
