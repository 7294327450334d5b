"""A predictor running over one drive. Batch and live differ only in how often they call it."""

from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from dualtake.control.labels import label_windows
from dualtake.core.arrays import Flags, Floats, Matrix
from dualtake.core.drive import Series
from dualtake.extraction.extractor import Extractor, FeaturePlan
from dualtake.extraction.profile import Profile
from dualtake.models.adaptation import Adapter
from dualtake.prediction.alarms import raise_alarms
from dualtake.prediction.predictor import Predictor


class Steps(NamedTuple):
    """One entry a window. `probability` is NaN where it is not `eligible`, or is `blind`.

    `calibrating` is where its level is still a guess, and `missing` names the channels that the
    model had to do without.
    """

    probability: Floats
    alarm: Flags
    threshold: Floats
    calibrating: Flags
    eligible: Flags
    blind: Flags
    missing: list[tuple[str, ...]]
    features: Matrix


class Ride:
    """`push` samples, then `advance` through the window ends, in order.

    `events` says whether takeovers come as a list of moments; by default, as in training.
    `distrusted` says why the model has stopped using a channel.
    """

    def __init__(
        self,
        predictor: Predictor,
        start: float,
        mobility: str,
        profile: Profile | None = None,
        events: bool | None = None,
    ) -> None:
        mobility, plan = predictor.spelled(mobility), predictor.plan
        if events is not None:
            plan = plan.having(plan.signals | {"events"} if events else plan.signals - {"events"})
        self.extractor = Extractor(plan, start, mobility, profile)
        self._habits = Extractor(FeaturePlan.of_habits(plan.settings, plan.signals), start)
        self.control = self.extractor.stream.control
        self.distrusted: dict[str, str] = {}
        self._past = profile or Profile()
        self._predictor, self._mobility = predictor, mobility
        self._tuning = predictor.tuning(mobility)
        self._horizon = predictor.plan.settings.horizon
        self._adapter = Adapter(self._horizon, predictor.plan.settings.stride)
        # Time, logit and speed of the windows whose outcome is still open.
        self._open = np.empty((3, 0))
        self._last_alarm = -np.inf

    def push(self, channels: Mapping[str, Series]) -> None:
        for channel, series in channels.items():
            self.extractor.stream.push(channel, series)
            self._habits.stream.push(channel, series)

    def profile(self) -> Profile:
        """The person's profile, with this ride added up to its latest window."""
        habits = self._habits.habits()
        return self._past.after([(self._mobility, habits)] if habits.seconds else [])

    def advance(self, ends: Floats) -> Steps:
        predictor = self._predictor
        rows = self.extractor.advance(ends)
        self._habits.advance(ends)
        features = rows.features.take(predictor.positions, axis=1)
        waiting = self._open.shape[1]
        time = np.concatenate((self._open[0], ends))
        labels = label_windows(self.control, time, ends[-1], self._horizon)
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
        missing = [tuple(compress(self.extractor.sensors, row)) for row in rows.silent.tolist()]
        threshold, calibrating = (
            np.full(len(ends), self._tuning.threshold),
            np.zeros(len(ends), bool),
        )
        return Steps(
            probability, alarm, threshold, calibrating, eligible, rows.blind, missing, features
        )

    def _alarms(self, ends: Floats, probability: Floats) -> Flags:
        one_drive = np.zeros(len(ends), dtype=np.int64)
        threshold = self._tuning.threshold
        alarm = raise_alarms(
            one_drive, ends, probability, threshold, self._horizon, self._last_alarm
        )
        if alarm.any():
            self._last_alarm = float(ends[alarm][-1])
        return alarm
