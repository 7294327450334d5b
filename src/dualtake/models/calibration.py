"""Platt scaling: a line through a model's logits, which keeps their order."""

from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.models.architectures import sigmoid

_CERTAIN = 1e-7
_FLATTEST = 0.05  # a model that looked useless on a few people still keeps its ranking
_PULL = (30.0, 0.01)  # on the slope and the level; neighbouring windows overstate the evidence


def logit(probability: Floats) -> Floats:
    clipped = probability.clip(_CERTAIN, 1 - _CERTAIN)
    logits: Floats = np.log(clipped / (1 - clipped))
    return logits


class Calibration(NamedTuple):
    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, logits: Floats) -> Floats:
        probability: Floats = sigmoid(self.slope * logits + self.intercept)
        return probability


def fit_calibration(logits: Floats, labels: Floats) -> Calibration:
    """Maximum likelihood by Newton's method. Where takeovers are few, the slope stays near 1."""
    centre = float(logits.mean())
    design = np.column_stack((logits - centre, np.ones(len(logits))))
    pull, home = np.diag(_PULL), np.array([1.0, centre])
    line = np.array([_FLATTEST, logit(np.array([(labels.sum() + 0.5) / (len(labels) + 1)]))[0]])
    for _ in range(30):
        probability = sigmoid(design @ line)
        slopes = design.T @ (probability - labels) + pull @ (line - home)
        curvature = design.T @ (design * (probability * (1 - probability))[:, None]) + pull
        step = np.linalg.solve(curvature, slopes)
        line -= step / max(np.abs(step).max(), 1.0)
        if np.abs(step).max() < 1e-8:
            break
    slope = max(float(line[0]), _FLATTEST)
    return Calibration(slope, float(line[1]) - slope * centre)
