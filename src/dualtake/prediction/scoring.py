"""From a model's evidence to probabilities and alarms. Evaluation, batch and live all end here."""

from typing import NamedTuple

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Array, Flags, Floats
from dualtake.extraction.profile import Belief
from dualtake.models.adaptation import Adaptation, Adapter
from dualtake.models.architectures import sigmoid
from dualtake.models.calibration import logit
from dualtake.models.own_places import slot_of
from dualtake.prediction.predictor import Evidence, Predictor
from dualtake.prediction.thresholds import MARGINS, AlarmRule, Spent


class Scores(NamedTuple):
    """One entry a window. `calibrating` is where the level of the probability is still a guess.

    `margin` is the log-odds less those of the starting threshold.
    """

    probability: Floats
    alarm: Flags
    threshold: Floats
    calibrating: Flags
    margin: Floats


class Scoring:
    """One person on one mobility, drive after drive. It keeps the windows whose outcome is open."""

    def __init__(self, predictor: Predictor, mobility: str) -> None:
        settings = self._settings = predictor.plan.settings
        points = [variant.point(mobility) for variant in predictor.variants]
        self._slope, self._intercept = np.array([point.calibration for point in points]).T
        self._start = logit(np.array([point.threshold for point in points]))
        self._adaptation, doubt = predictor.adaptation_on(mobility), points[0].doubt
        constants = self._adaptation or Adaptation()
        self._adapter = Adapter(constants, doubt, settings.horizon, settings.stride)
        self._rule = AlarmRule(predictor.following, doubt, settings)
        self._open: tuple[Array, ...] = ()

    @property
    def open_times(self) -> Floats:
        return self._open[0] if self._open else np.empty(0)

    def advance(self, time: Floats, evidence: Evidence, label: Floats, until: float) -> Scores:
        """`label` is for `open_times` and then for these windows, as known at `until`."""
        slope, intercept = self._slope[evidence.variant], self._intercept[evidence.variant]
        late = self._adaptation is not None and self._adaptation.before_calibration
        logits = evidence.logits if late else slope * evidence.logits + intercept
        new: tuple[Array, ...] = (
            time,
            logits,
            evidence.context,
            np.empty(len(time)),
            np.zeros(len(time), bool),
        )
        kept = tuple(map(np.concatenate, zip(self._open, new, strict=True))) if self._open else new
        times, all_logits, context, margin, alarm = kept
        first, guess, shift = len(times) - len(time), np.zeros(len(time), bool), np.zeros(len(time))
        if self._adaptation:
            logits, guess, shift = self._adapter.adjust(
                times, all_logits, context, label, first, until
            )
        logits = slope * logits + intercept if late else logits
        # A threshold that was set at a wrong level moves with the level.
        start = self._start[evidence.variant] + shift
        margin[first:] = logits - start
        needed = self._rule.decide(times, margin, label, alarm, first, until)
        done = times.searchsorted(until - self._settings.horizon + TOLERANCE, side="right")
        self._open = tuple(column[done:] for column in kept)
        return Scores(
            sigmoid(logits), alarm[first:], sigmoid(start + needed), guess, logits - start
        )

    def next_drive(self, *, carried: bool) -> None:
        """Begin a drive of the same person, or unless it is `carried`, one without a past."""
        adapter, self._open = self._adapter, ()
        self._rule.resume(self._rule.spent if carried else Spent())
        if carried and self._adaptation and self._adaptation.carries:
            adapter.resume(adapter.mean, adapter.covariance, adapter.information)
        else:
            adapter.forget()

    def belief(self) -> Belief:
        adapter, spent = self._adapter, self._rule.spent
        return Belief.model_construct(
            mean=tuple(adapter.mean.tolist()),
            covariance=tuple(adapter.covariance.ravel().tolist()),
            information=adapter.information,
            places=tuple(adapter.places[adapter.places["key"] > 0].tolist()),
            **spent._asdict(),
        )

    def resume(self, belief: Belief) -> None:
        """A belief of another shape was not made by this model, and is passed over."""
        adapter, size = self._adapter, len(self._adapter.mean)
        shape = (len(belief.mean), len(belief.covariance), len(belief.false_alarms))
        if shape == (size, size * size, len(MARGINS)):
            covariance = np.reshape(belief.covariance, (size, size))
            adapter.resume(np.array(belief.mean), covariance, belief.information)
            for corner in belief.places:
                adapter.places[slot_of(corner[0])] = corner
            self._rule.resume(Spent(belief.false_alarms, belief.hours, belief.surplus))
            self.next_drive(carried=True)
