"""The one object that computes features, for a whole drive or for one more second."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from dualtake.control.states import StateLog
from dualtake.control.timeline import Control
from dualtake.control.windows import SILENCE
from dualtake.core.arrays import Flags, Floats, Matrix
from dualtake.core.drive import Series
from dualtake.extraction.grid import Grid
from dualtake.extraction.group import View
from dualtake.extraction.history import History
from dualtake.extraction.plan import FeaturePlan
from dualtake.extraction.profile import Habits, Profile
from dualtake.extraction.statistics import any_valid
from dualtake.signals.stream import SignalStream


class Rows(NamedTuple):
    """`silent` has a column for each of the layout's sensors. `blind` is where none has data."""

    features: Matrix
    silent: Flags
    blind: Flags


class Extractor:
    """`push` samples, then `advance` through the window ends, in order."""

    def __init__(
        self, plan: FeaturePlan, start: float, mobility: str = "", profile: Profile | None = None
    ) -> None:
        settings, self.layout = plan.settings, plan.layout
        # A plan without sets is a trained model's, which must make do with what it is given.
        self.control = Control(
            settings, start, events="events" in plan.signals, reserve=not plan.feature_sets
        )
        switches = (plan.states | plan.pulses) & plan.signals
        logs = {name: StateLog(pulses=name in plan.pulses) for name in switches}
        sampled = {name for feature in plan.custom for name in feature.channels}
        self._stream = SignalStream(settings, plan.signals, self.control, logs, sampled)
        own = settings.extra_channels
        self._grid = Grid(self.layout.grid_rows, start, self.layout.grid_lookback, own)
        self._history = History(counts_start=plan.counts_start)
        past = profile or Profile()
        self._past = past.model_copy(update={"norms": past.rests.get(mobility, past.norms)})
        self._mobility = mobility
        self._memory: dict[str, Any] = {}
        self._previous_end = -np.inf

    def push(self, channels: Mapping[str, Series]) -> None:
        for channel, series in channels.items():
            self._stream.push(channel, series)

    def advance(self, ends: Floats) -> Rows:
        stream, layout = self._stream, self.layout
        stream.forget_before(self._previous_end - layout.raw_lookback - SILENCE)
        self._previous_end = ends[-1]
        stream.advance(ends[-1])
        self._grid.advance(stream, ends)
        self._history.advance(stream, self._grid)
        view = View(
            ends, stream, self._grid, self._history, self._past, self._mobility, self._memory
        )
        parts = [np.empty((len(ends), 0)), *(group.compute(view) for group in layout.groups)]
        features = np.concatenate(parts, axis=1, dtype=np.float32).take(layout.picked, axis=1)
        heard = [self._heard(signal, ends) for signal in layout.sensors]
        silent = ~np.array(heard, dtype=bool).reshape(len(heard), len(ends)).T
        blind: Flags = np.zeros(len(ends), dtype=bool)
        if silent.any():
            features[silent @ layout.dependants] = np.nan
            blind = np.logical_and.reduce(silent[:, : len(layout.sighted_by)], axis=1)
        return Rows(features, silent, blind)

    def habits(self) -> Habits:
        """The person's totals so far in this drive."""
        return self._history.habits(self._stream)

    def _heard(self, signal: str, ends: Floats) -> Flags:
        if signal == "input":
            return self.control.known(ends)
        if log := self._stream.switches.get(signal):
            return log.watched(ends, SILENCE)
        recent = self._stream.recent[signal]
        return any_valid(recent.time, recent.values, ends, SILENCE)
