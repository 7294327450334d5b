"""A predictor running over one drive. Batch and live differ only in how often they call it."""

from typing import NamedTuple

import numpy as np

from dualtake.control.labels import label_inputs
from dualtake.core.arrays import Flags, Floats, Matrix
from dualtake.extraction.extractor import Extractor
from dualtake.extraction.profile import Profile
from dualtake.models.adaptation import Adapter
from dualtake.prediction.alarms import raise_alarms
from dualtake.prediction.predictor import Predictor


class Steps(NamedTuple):
    """One entry a window. `probability` is NaN where it is not `eligible`, or is `blind`."""

    probability: Floats
    alarm: Flags
    eligible: Flags
    blind: Flags
    silent: Flags
    features: Matrix


class Ride:
    """Push samples into `extractor.stream`, then `advance` through the window ends, in order."""

    def __init__(
        self, predictor: Predictor, start: float, mobility: str, profile: Profile | None = None
    ) -> None:
        self.extractor = Extractor(predictor.plan, start, mobility, profile)
        self._predictor, self._mobility = predictor, mobility
        self._tuning = predictor.tuning(mobility)
        self._horizon = predictor.plan.settings.horizon
        self._adapter = Adapter(self._horizon, predictor.plan.settings.stride)
        # Time, logit and speed of the windows whose outcome is still open.
        self._open = np.empty((3, 0))
        self._last_alarm = -np.inf

    def advance(self, ends: Floats) -> Steps:
        predictor = self._predictor
        rows = self.extractor.advance(ends)
        features = rows.features.take(predictor.positions, axis=1)
        waiting = self._open.shape[1]
        time = np.concatenate((self._open[0], ends))
        labels = label_inputs(self.extractor.stream.inputs(), time, ends[-1], self._horizon)
        eligible = labels.eligible[waiting:]
        logits = np.full(len(ends), np.nan)
        if eligible.any():
            logits[eligible] = predictor.logits(features[eligible], self._mobility)
        if predictor.adaptive:
            windows = np.concatenate(
                (self._open, (ends, logits, predictor.speed(features))), axis=1
            )
            logits, done = self._adapter.adjust(time, windows[1], windows[2], labels.label, waiting)
            self._open = np.ascontiguousarray(windows[:, done:])
        probability = np.where(rows.blind, np.nan, self._tuning.calibration(logits))
        alarm = self._alarms(ends, probability)
        return Steps(probability, alarm, eligible, rows.blind, rows.silent, features)

    def _alarms(self, ends: Floats, probability: Floats) -> Flags:
        one_drive = np.zeros(len(ends), dtype=np.int64)
        threshold = self._tuning.threshold
        alarm = raise_alarms(
            one_drive, ends, probability, threshold, self._horizon, self._last_alarm
        )
        if alarm.any():
            self._last_alarm = float(ends[alarm][-1])
        return alarm
