"""Adapting to the person during the ride, from the windows whose outcome is known by now.

A Gaussian belief over corrections to the model's logit, one overall and one for each band of
speed, is updated by each outcome (an extended Kalman filter). It fades back to the prior, so it
never stops adapting.
"""

import math

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Floats
from dualtake.support.kernels import kernel

SPEEDS = np.arange(0.0, 42.0, 2.0)  # m/s, centres of the bands
BAND = 1.5  # m/s
PRIOR = np.append(0.3, np.full(len(SPEEDS), 0.4))  # variances, in logits
MEMORY = 1800.0  # s


class Adapter:
    """One drive's belief. It must see each window once with `first_new`, and then until learnt."""

    def __init__(self, horizon: float, stride: float) -> None:
        self._horizon = horizon
        # One takeover makes several windows positive, but is one piece of evidence.
        self._evidence = min(stride / horizon, 1.0)
        self._belief = (np.zeros(len(PRIOR)), np.diag(PRIOR), np.array([np.nan]))

    def adjust(
        self, time: Floats, logits: Floats, speed: Floats, label: Floats, first_new: int = 0
    ) -> tuple[Floats, int]:
        """The corrected logits from `first_new` on, and how many windows are done with.

        A label is read only once its horizon has passed.
        """
        return _adjust(
            time, logits, speed, label, first_new, self._horizon, self._evidence, *self._belief
        )


@kernel
def _adjust(
    time: Floats,
    logits: Floats,
    speed: Floats,
    label: Floats,
    first_new: int,
    horizon: float,
    evidence: float,
    mean: Floats,
    covariance: Floats,
    updated: Floats,
) -> tuple[Floats, int]:
    adjusted = logits[first_new:].copy()
    done = 0
    for now in range(first_new, len(time)):
        while done < now and time[done] + horizon <= time[now] + TOLERANCE:
            if not np.isnan(label[done] + logits[done]):
                if time[done] > updated[0]:
                    _fade(mean, covariance, math.exp((updated[0] - time[done]) / MEMORY))
                updated[0] = time[done]
                _learn(mean, covariance, _basis(speed[done]), logits[done], label[done], evidence)
            done += 1
        adjusted[now - first_new] += (_basis(speed[now]) * mean).sum()
    return adjusted, done


@kernel
def _basis(speed: float) -> Floats:
    basis = np.zeros(len(PRIOR))
    basis[0] = 1
    for k in range(len(SPEEDS)):
        if abs(speed - SPEEDS[k]) < 4 * BAND:
            basis[k + 1] = math.exp(-0.5 * ((speed - SPEEDS[k]) / BAND) ** 2)
    return basis


@kernel
def _fade(mean: Floats, covariance: Floats, kept: float) -> None:
    for i in range(len(mean)):
        mean[i] *= kept
        for j in range(len(mean)):
            covariance[i, j] *= kept * kept
        covariance[i, i] += (1 - kept * kept) * PRIOR[i]


@kernel
def _learn(
    mean: Floats, covariance: Floats, basis: Floats, logit: float, label: float, evidence: float
) -> None:
    direction = np.zeros(len(mean))
    for i in range(len(mean)):
        for j in range(len(mean)):
            direction[j] += basis[i] * covariance[i, j]
    variance, expected = (basis * direction).sum(), logit + (basis * mean).sum()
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
