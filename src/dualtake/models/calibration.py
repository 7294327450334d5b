"""Platt scaling: a line through a model's logits, which keeps their order."""

from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.models.architectures import sigmoid

_CERTAIN = 1e-7
_FLATTEST = 0.05  # a model that looked useless on a few people still keeps its ranking
_PULL = (100.0, 0.01)  # on the slope and the level; neighbouring windows overstate the evidence


def logit(probability: Floats) -> Floats:
    clipped = np.minimum(np.maximum(probability, _CERTAIN), 1 - _CERTAIN)
    logits: Floats = np.log(clipped / (1 - clipped))
    return logits


class Calibration(NamedTuple):
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, logits: Floats) -> Floats:
        probability: Floats = sigmoid(self.slope * logits + self.intercept)
        return probability


def fit_calibration(logits: Floats, labels: Floats) -> Calibration:
    """Maximum likelihood, with a pull that keeps the slope near 1 where takeovers are few."""
    from scipy.optimize import minimize

    def loss(line: Floats) -> tuple[float, Floats]:
        fitted = line[0] * logits + line[1]
        residual, away = sigmoid(fitted) - labels, line - (1, 0)
        value = (np.logaddexp(0, fitted) - labels * fitted).sum() + away @ (away * _PULL) / 2
        slopes = np.array([(residual * logits).sum(), residual.sum()]) + away * _PULL
        return value / len(labels), slopes / len(labels)

    limits = [(_FLATTEST, None), (None, None)]
    options = {"ftol": 1e-13, "gtol": 1e-9}
    best = minimize(loss, (1.0, 0.0), jac=True, bounds=limits, options=options)
    return Calibration(*best.x.tolist())
