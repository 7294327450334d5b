"""Raw channels in, clean signals out, up to a moment that only moves forward."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from dualtake.control.states import StateLog
from dualtake.control.timeline import Control, above
from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Floats
from dualtake.core.channels import CONDITIONS, LEAD, PEDALS, POSITION
from dualtake.core.drive import Series
from dualtake.core.settings import Settings
from dualtake.signals.buffer import EMPTY, Buffer
from dualtake.signals.gaps import GapHolder
from dualtake.signals.gaze_classes import class_indices, region_indices, unseen_classes
from dualtake.signals.heart import BEAT_SOURCES, RATE_SOURCES, Heart
from dualtake.signals.skin import ResponseDetector
from dualtake.support.kernels import kernel

LEVELS = ("eda", "hr", "gaze_x", "gaze_y", "steering", "vx", "vy", "yaw_rate")
_FORGETTING_STEP = 4.0  # s
# The channels behind each signal that is not a channel itself.
_MADE_FROM = {
    "hr": RATE_SOURCES,
    "beat_change": BEAT_SOURCES,
    "lead": LEAD,
    "position": POSITION,
}


def level_names(settings: Settings) -> list[str]:
    """Every channel that may be read as a quantity."""
    return list(dict.fromkeys((*LEVELS, *settings.extra_channels, "lane_offset", *PEDALS)))


def signals_from(channels: Iterable[str], settings: Settings) -> frozenset[str]:
    """The signals that these channels give. `input` stands for the person's input.

    >>> sorted(signals_from(["ppg", "brake"], Settings()))
    ['beat_change', 'hr', 'input']
    """
    given = set(channels)
    direct = {*level_names(settings), "gaze_object", "request", *CONDITIONS} - {*settings.inputs}
    made_from = _MADE_FROM | {"input": settings.inputs}
    made = {name for name, raw in made_from.items() if given.intersection(raw)}
    if not (given >= {"x", "y"} or given >= {"latitude", "longitude"}):
        made.discard("position")
    return frozenset(given & direct | made)


def signals_of_channel(channel: str) -> set[str]:
    return {channel, *(signal for signal, raw in _MADE_FROM.items() if channel in raw)}


class SignalStream:
    """Queue samples with `push`, then `advance` to a moment.

    After that, `fresh` has what each signal gained, and `recent` has its recent past. Beside the
    signals above there are `scr`, `gaze_region` and `pressed`. On/off channels are read into
    `switches`, and kept as samples too only if they are among `sampled`.
    """

    def __init__(
        self,
        settings: Settings,
        signals: frozenset[str],
        control: Control,
        switches: Mapping[str, StateLog] | None = None,
        sampled: Collection[str] = (),
    ) -> None:
        self.control, self.switches = control, switches or {}
        self.recent: defaultdict[str, Buffer] = defaultdict(Buffer)
        self.fresh: dict[str, Series] = {}
        self.unseen_classes: list[int] = []
        self._settings, self._forgotten = settings, -np.inf
        self._queued: dict[str, Series] = {}
        raw = (name for signal in signals for name in _MADE_FROM.get(signal, ()))
        self._wanted = {"request", "takeover", *settings.inputs, *signals, *raw}
        held = {*level_names(settings), "gaze_object", *LEAD, *POSITION}
        held -= {*settings.inputs} - signals
        held -= self.switches.keys() - {*sampled}
        self._holders = {name: GapHolder(name, settings.max_gap) for name in held & self._wanted}
        self._responses = ResponseDetector(settings.scr_threshold)
        self._heart = Heart() if "hr" in signals else None

    def push(self, channel: str, series: Series) -> None:
        """Samples of a channel come in the order of their times."""
        if channel in self._wanted and len(series.time):
            if channel == "gaze_object":
                self.unseen_classes = unseen_classes(series, self._settings.gaze_classes)
                series = Series(series.time, class_indices(series, self._settings.gaze_classes))
            # Kernels compile for each kind of array, so they never get a read-only or strided one.
            if channel in self._queued or not (
                series.time.flags.carray and series.values.flags.carray
            ):
                queued = self._queued.get(channel, EMPTY)
                time = np.concatenate((queued.time, series.time))
                series = Series(time, np.concatenate((queued.values, series.values)))
            self._queued[channel] = series

    def advance(self, moment: float) -> None:
        raw = self._take_until(moment)
        self.fresh = {}
        for name, holder in self._holders.items():
            if name in raw:
                raw[name] = Series(raw[name].time, holder.push(raw[name].time, raw[name].values))
                if name != "hr":
                    self._add(name, raw[name])
        for name, log in self.switches.items():
            if name in raw:
                log.push(raw[name].time, above(raw[name].values, 0.5, 0.0, 1.0))
        for name in CONDITIONS:
            if name in raw:
                self._add(name, Series(*_between_0_and_1(raw[name].time, raw[name].values)))
        self._derive(raw)

    def forget_before(self, moment: float) -> None:
        if moment > self._forgotten + _FORGETTING_STEP:
            self._forgotten = moment
            for buffer in self.recent.values():
                buffer.forget_before(moment)

    def _derive(self, raw: dict[str, Series]) -> None:
        for name, series in self._heart.push(raw).items() if self._heart else ():
            self._add(name, series)
        if "eda" in raw:
            responses = self._responses.push(raw["eda"].time, raw["eda"].values)
            self._add("scr", Series(responses, responses))
        if "gaze_x" in raw:
            x, y = raw["gaze_x"], self.recent["gaze_y"]
            regions = region_indices(x.time, x.values, y.time, y.values)
            self._add("gaze_region", Series(x.time, regions))
        self.control.push(raw)
        self.recent["pressed"].extend(self.control.pressed, self.control.pressed)

    def _add(self, name: str, series: Series) -> None:
        self.fresh[name] = series
        self.recent[name].extend(series.time, series.values)

    def _take_until(self, moment: float) -> dict[str, Series]:
        taken = {}
        until = float(moment) + TOLERANCE
        for channel, series in list(self._queued.items()):
            time, values = series.time, series.values
            if time[-1] <= until:
                taken[channel] = self._queued.pop(channel)
            elif count := time.searchsorted(until, side="right"):
                taken[channel] = Series(time[:count], values[:count])
                self._queued[channel] = Series(time[count:], values[count:])
        return taken


@kernel
def _between_0_and_1(time: Floats, values: Floats) -> tuple[Floats, Floats]:
    kept_time, kept_values, count = np.empty(len(time)), np.empty(len(time)), 0
    for i in range(len(time)):
        if 0 <= values[i] <= 1:
            kept_time[count], kept_values[count] = time[i], values[i]
            count += 1
    return kept_time[:count], kept_values[:count]
