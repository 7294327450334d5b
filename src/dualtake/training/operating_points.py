"""Calibration, the strength of adaptation and the starting threshold, from held-out evidence."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Ints
from dualtake.dataset.table import Windows
from dualtake.models.architectures import sigmoid
from dualtake.models.calibration import fit_calibration, logit
from dualtake.prediction.predictor import UNSEEN, Evidence, OperatingPoint, Predictor, Variant
from dualtake.prediction.scoring import Scores
from dualtake.prediction.thresholds import HeldOut, starting_threshold
from dualtake.training.held_out import scores_of, turns

FEWEST_POSITIVES = 10  # held-out windows, below which a mobility shares the others' calibration
STRENGTHS = (0.1, 0.4, 1.2)  # factors on the adaptation's prior variances
FEWEST_TO_CHOOSE = 8  # people, below which the choice of strength would be noise


class Held(NamedTuple):
    """One mobility's sorted rows, with evidence from fits that did not see them."""

    rows: Ints
    evidence: Evidence
    people: int


def doubt_after(people: int) -> float:
    """The variance of a mobility's level once training has seen so many people on it."""
    return float(UNSEEN / (1 + people) ** 1.5)


def with_strength(predictor: Predictor, windows: Windows, mobility: str, held: Held) -> Predictor:
    """Adapt as strongly as predicted the held-out people best."""
    if predictor.adaptation is None or held.people < FEWEST_TO_CHOOSE:
        return predictor
    labels = windows.timeline.label[held.rows]
    point = OperatingPoint(
        fit_calibration(held.evidence.logits, labels), 0.5, doubt_after(held.people)
    )

    def loss(candidate: Predictor) -> float:
        logits = logit(_scored(candidate, point, windows, mobility, held).probability)
        return float((np.logaddexp(0, logits) - labels * logits).sum())

    scaled = (predictor.adaptation.scaled(strength) for strength in STRENGTHS)
    return min((replace(predictor, adaptation=each) for each in scaled), key=loss)


def tuned(
    variant: Variant, predictor: Predictor, windows: Windows, held: Mapping[str, Held]
) -> Variant:
    """The variant with a point for each of these mobilities. A new one starts from the last's."""
    labels = {name: windows.timeline.label[each.rows] for name, each in held.items()}
    pooled = ([each.evidence.logits for each in held.values()], list(labels.values()))
    points = {}
    for mobility, each in held.items():
        enough = labels[mobility].sum() >= FEWEST_POSITIVES
        material = (
            (each.evidence.logits, labels[mobility]) if enough else map(np.concatenate, pooled)
        )
        point = OperatingPoint(fit_calibration(*material), 0.5, doubt_after(each.people))
        logits = _scored(predictor, point, windows, mobility, each).margin
        ridden = np.array(
            [(t.rows.start, t.rows.stop, t.carried) for t in turns(windows, each.rows)]
        )
        firsts, stops, carried = np.ascontiguousarray(ridden.T)
        drives = HeldOut(
            windows.timeline.time[each.rows], logits, labels[mobility], firsts, stops, carried > 0
        )
        start = starting_threshold(drives, predictor.following, point.doubt, windows.plan.settings)
        points[mobility] = point._replace(threshold=float(sigmoid(np.array(start))))
    otherwise = [*points.values()][-1]._replace(doubt=UNSEEN)
    return variant._replace(points=variant.points | points, otherwise=otherwise)


def _scored(
    predictor: Predictor, point: OperatingPoint, windows: Windows, mobility: str, held: Held
) -> Scores:
    alone = replace(predictor, main=Variant(predictor.main.scorer, {}, point), fallback_models={})
    return scores_of(alone, windows, held.rows, mobility, held.evidence)
