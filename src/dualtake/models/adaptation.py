"""Adapting to the person as they ride, from the windows whose outcome is known by now.

A Gaussian belief over corrections to the model's log-odds is updated by each outcome (an extended
Kalman filter). It fades back to the prior, so it never stops adapting.
"""

import math
from typing import NamedTuple

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Array, Flags, Floats
from dualtake.models.own_places import learn_place, no_places, place_correction
from dualtake.support.kernels import kernel

SPEEDS = np.arange(0.0, 42.0, 2.0)  # m/s, centres of the bands
BAND = 1.5  # m/s
STATE_FADE = 4.0  # s, time constant with which the start of a state loses its effect
GUESS = 0.25  # variance of the level, above which it is still a guess
_PERSON, _DRIVE, _SLOPE, _BANDS = range(4)
_STATES = _BANDS + len(SPEEDS)
_PIVOT = -2.5  # log-odds about which a change of slope turns
_WIDEST = 2.0  # doubt, past which only the level's prior widens
_ON_BANDS = 0.3  # share of the doubt that each band of speed gets
_TOTALS = np.dtype([("updated", "f8"), ("information", "f8")])


class Adaptation(NamedTuple):
    """Prior variances, in log-odds, of each correction. `memory` is in seconds.

    The corrections are to the person's level, to that of one drive, to the slope, for each band
    of speed, for each of the `states` being on and having just begun, and for each `place`. With
    `carries`, a ride starts from the belief that the last one left.
    """

    person: float = 0.2
    drive: float = 0.1
    slope: float = 0.03
    speed: float = 0.3
    state: float = 0.3
    place: float = 1.0
    memory: float = 7200.0
    carries: bool = True
    before_calibration: bool = False
    states: tuple[str, ...] = ()

    def scaled(self, factor: float) -> "Adaptation":
        names = ("person", "drive", "slope", "speed", "state")
        return self._replace(**{name: getattr(self, name) * factor for name in names})

    def prior(self, doubt: float) -> Floats:
        """`doubt` is the variance of the mobility's level. It widens the other priors too."""
        wider = min(doubt, _WIDEST)
        level = (self.person + doubt, self.drive, self.slope + 0.04 * wider)
        bands = np.full(len(SPEEDS), self.speed + _ON_BANDS * wider)
        return np.concatenate(
            (level, bands, np.full(2 * len(self.states), self.state + 0.1 * wider))
        )


class Adjusted(NamedTuple):
    """Corrected log-odds, where their level is a `guess`, and the mobility's `shift` in it."""

    logits: Floats
    guess: Flags
    shift: Floats


class Adapter:
    """One person's belief on one mobility. It sees each window once as new, and then until learnt.

    A window's `context` is its speed, then for each state whether it is on and the seconds since
    it began, and last its x and y.
    """

    def __init__(self, adaptation: Adaptation, doubt: float, horizon: float, stride: float) -> None:
        self._prior, self._doubt = adaptation.prior(doubt), doubt
        # One takeover makes several windows positive, but is one piece of evidence.
        self._constants = (horizon, min(stride / horizon, 1.0), adaptation.memory, adaptation.place)
        # Of what is learnt of the level, this much is likely the mobility's and not the person's.
        shared = doubt + 4 / 3 * _ON_BANDS * min(doubt, _WIDEST)
        self._mobility_share = shared / max(self._prior[_PERSON], 1e-9)
        self.forget()

    def forget(self) -> None:
        self.mean, self.covariance = np.zeros(len(self._prior)), np.diag(self._prior)
        self._totals, self.places = np.array([(np.nan, 0.0)], _TOTALS), no_places()

    @property
    def information(self) -> float:
        """The precision that the outcomes so far give to the level."""
        return float(self._totals["information"][0])

    def resume(self, mean: Floats, covariance: Floats, information: float) -> None:
        """Begin a new drive from the belief that the last one left."""
        self.mean, self.covariance = mean.copy(), covariance.copy()
        self.mean[_DRIVE] = self.covariance[_DRIVE] = self.covariance[:, _DRIVE] = 0
        self.covariance[_DRIVE, _DRIVE] = self._prior[_DRIVE]
        self._totals[0] = np.nan, information

    def adjust(
        self,
        time: Floats,
        logits: Floats,
        context: Floats,
        label: Floats,
        first_new: int,
        until: float,
    ) -> Adjusted:
        """The windows from `first_new` on.

        A label is read only once its horizon has passed, and all have been read up to `until`.
        """
        belief: tuple[Array, ...] = (
            self.mean,
            self.covariance,
            self._prior,
            self._totals,
            self.places,
        )
        windows = (time, logits, context, label)
        found = _adjust(*windows, first_new, until, self._doubt, *self._constants, *belief)
        return Adjusted(found[0], found[1], found[2] * self._mobility_share)


@kernel
def _adjust(
    time: Floats,
    logits: Floats,
    context: Floats,
    label: Floats,
    first_new: int,
    until: float,
    doubt: float,
    horizon: float,
    evidence: float,
    memory: float,
    place_prior: float,
    mean: Floats,
    covariance: Floats,
    prior: Floats,
    totals: Array,
    places: Array,
) -> tuple[Floats, Flags, Floats]:
    level = np.empty(len(time) - first_new)
    adjusted, guess = logits[first_new:].copy(), np.zeros(len(time) - first_new, np.bool_)
    basis, direction = np.zeros(len(prior)), np.zeros(len(prior))
    kept, done = totals[0], 0
    for now in range(first_new, len(time) + 1):
        moment = time[now] if now < len(time) else until
        while done < now and time[done] + horizon <= moment + TOLERANCE:
            if not np.isnan(label[done] + logits[done]):
                if time[done] > kept["updated"]:
                    _fade(
                        mean, covariance, prior, math.exp((kept["updated"] - time[done]) / memory)
                    )
                kept["updated"] = time[done]
                x, y = context[done, -2], context[done, -1]
                here, spread = place_correction(places, x, y, place_prior)
                expected = _corrected(logits[done], context[done], mean, basis) + here
                outcome = (expected, spread, label[done], evidence)
                step, shrink, curvature = _learn(mean, covariance, basis, direction, *outcome)
                if spread:
                    learn_place(places, x, y, place_prior, step, shrink)
                kept["information"] += curvature
            done += 1
        if now < len(time):
            here, _ = place_correction(places, context[now, -2], context[now, -1], place_prior)
            adjusted[now - first_new] = _corrected(logits[now], context[now], mean, basis) + here
            guess[now - first_new] = doubt > GUESS * (1 + doubt * kept["information"])
            level[now - first_new] = mean[_PERSON]
    return adjusted, guess, level


@kernel
def _corrected(logit: float, context: Floats, mean: Floats, basis: Floats) -> float:
    """It also leaves the weight of each correction in `basis`."""
    basis[_PERSON], basis[_DRIVE], basis[_SLOPE] = 1, 1, min(max(logit - _PIVOT, -4.0), 4.0)
    for k in range(len(SPEEDS)):
        distance = (context[0] - SPEEDS[k]) / BAND
        basis[_BANDS + k] = math.exp(-0.5 * distance**2) if abs(distance) < 4 else 0.0
    for k in range(1, len(context) - 2):
        weight = context[k] if k % 2 else math.exp(-context[k] / STATE_FADE)
        basis[_STATES + k - 1] = weight if weight > 1e-3 else 0.0
    for k in range(len(mean)):
        logit += basis[k] * mean[k]
    return logit


@kernel
def _fade(mean: Floats, covariance: Floats, prior: Floats, kept: float) -> None:
    for i in range(len(mean)):
        mean[i] *= kept
        for j in range(len(mean)):
            covariance[i, j] *= kept * kept
        covariance[i, i] += (1 - kept * kept) * prior[i]


@kernel
def _learn(
    mean: Floats,
    covariance: Floats,
    basis: Floats,
    direction: Floats,
    expected: float,
    variance: float,
    label: float,
    evidence: float,
) -> tuple[float, float, float]:
    """`variance` is that of corrections kept elsewhere, which get the step and the shrinkage."""
    direction[:] = 0
    for i in range(len(mean)):
        if basis[i]:
            for j in range(len(mean)):
                direction[j] += basis[i] * covariance[i, j]
    for i in range(len(mean)):
        variance += basis[i] * direction[i]
    variance = max(variance, 0.0)
    step = curvature = 0.0
    for _ in range(5):  # Newton's method, for the posterior's mode
        probability = 1 / (1 + math.exp(-expected - variance * step))
        curvature = evidence * probability * (1 - probability)
        step += (evidence * (label - probability) - step) / (1 + curvature * variance)
    shrink = curvature / (1 + curvature * variance)
    for i in range(len(mean)):
        mean[i] += direction[i] * step
        for j in range(len(mean)):
            covariance[i, j] -= direction[i] * direction[j] * shrink
    return step, shrink, curvature
