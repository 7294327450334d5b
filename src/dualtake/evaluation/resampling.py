"""Intervals from resampling participants. All statistics share the draws, so they are paired."""

import math
from copy import copy

import numpy as np
from scipy import special

from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.support.kernels import kernel

RESAMPLES = 1000


class Resampling:
    """Each statistic comes as draws: its value on the real sample, then on each resample."""

    def __init__(self, person: Ints, random: np.random.Generator) -> None:
        people, self._person = np.unique(person, return_inverse=True)
        self.people = len(people)
        counts = random.multinomial(self.people, np.full(self.people, 1 / self.people), RESAMPLES)
        self._weights = np.ones((self.people, 1 + RESAMPLES))
        self._weights[:, 1:] = counts.T

    def within(self, rows: Flags) -> "Resampling":
        """The same resamples, for statistics of only these rows."""
        part = copy(self)
        part._person = self._person[rows]
        part.people = len(np.unique(part._person))
        return part

    def ranking(self, scores: Floats, labels: Floats) -> Floats:
        """The draws of the ROC AUC, and those of the average precision."""
        order = np.argsort(-scores)
        return _ranking(scores[order], labels[order], self._person[order], self._weights)

    def matched_auc(self, scores: Floats, labels: Floats, point: Ints) -> tuple[Floats, float]:
        """The draws of the AUC among the pairs of rows of different people at the same point.

        Also the share of the positive rows that are in such a pair.
        """
        order = np.lexsort((-labels, point))
        rows = (scores[order], labels[order], self._person[order], point[order])
        wins, pairs, compared = _matched_pairs(*rows, len(self._weights))
        top, bottom = ((self._weights * (x @ self._weights)).sum(axis=0) for x in (wins, pairs))
        # Between two people every resample gives the same value, which would pass for certainty.
        bottom[1:] *= np.count_nonzero((pairs + pairs.T).any(axis=0)) > 2
        return top / np.where(bottom > 0, bottom, np.nan), compared / max(labels.sum(), 1)

    def ratio(self, above: Floats, below: Floats) -> Floats:
        """The draws of one sum over rows divided by another."""
        sums = (np.bincount(self._person, x, len(self._weights)) for x in (above, below))
        top, bottom = (own @ self._weights for own in sums)
        ratio: Floats = top / np.where(bottom > 0, bottom, np.nan)
        return ratio

    def interval(self, name: str, draws: Floats) -> dict[str, float]:
        """The value with its 95% interval, from the spread of the draws and Student's t.

        Percentiles of the draws would be too narrow with the 10 to 40 people of a usual study.
        """
        value, margin = float(draws[0]), self._margin(draws)
        return {name: value, f"{name}_low": value - margin, f"{name}_high": value + margin}

    def share_interval(self, name: str, draws: Floats) -> dict[str, float]:
        """As `interval`, but symmetric in logits, which keeps it between 0 and 1."""
        value, margin = float(draws[0]), self._margin(draws)
        reach = margin / (value * (1 - value)) if 0 < value < 1 else math.nan
        low, high = special.expit(special.logit(value) + np.array([-reach, reach])).tolist()
        return {name: value, f"{name}_low": low, f"{name}_high": high}

    def _margin(self, draws: Floats) -> float:
        usable, people = draws[1:][np.isfinite(draws[1:])], self.people
        # A count of zero resamples to zero, which says nothing of how sure that is.
        if people < 2 or math.isnan(draws[0]) or len(usable) < 2 or not usable.any():
            return math.nan
        spread = usable.std() * math.sqrt(people / (people - 1))
        return float(special.stdtrit(people - 1, 0.975) * spread)


@kernel
def _ranking(scores: Floats, labels: Floats, person: Ints, weights: Floats) -> Floats:
    """Rows fall in score. Tied rows count together, as in scikit-learn."""
    draws = weights.shape[1]
    positives, negatives = np.zeros(draws), np.zeros(draws)
    positives_before, negatives_before = np.zeros(draws), np.zeros(draws)
    area, precision = np.zeros(draws), np.zeros(draws)
    new_positives = False
    for row in range(len(scores)):
        total, weight = positives if labels[row] else negatives, weights[person[row]]
        for k in range(draws):
            total[k] += weight[k]
        new_positives |= labels[row] > 0
        last = row + 1 == len(scores)
        if not last and scores[row + 1] == scores[row]:
            continue
        if not (last or new_positives or _starts_with_positive(scores, labels, row + 1)):
            continue  # the curve is flat along a run of negatives
        for k in range(draws):
            area[k] += (negatives[k] - negatives_before[k]) * (positives[k] + positives_before[k])
            flagged = max(positives[k] + negatives[k], 1.0)
            precision[k] += (positives[k] - positives_before[k]) * positives[k] / flagged
            positives_before[k], negatives_before[k] = positives[k], negatives[k]
        new_positives = False
    return np.vstack((area / (2 * positives * negatives), precision / positives))


@kernel
def _starts_with_positive(scores: Floats, labels: Floats, first: int) -> bool:
    """Whether any row tied with the first is positive."""
    for row in range(first, len(scores)):
        if scores[row] != scores[first]:
            break
        if labels[row]:
            return True
    return False


@kernel
def _matched_pairs(
    scores: Floats, labels: Floats, person: Ints, point: Ints, people: int
) -> tuple[Floats, Floats, int]:
    """Wins and pairs, by the people of the positive and the negative row. Positives come first."""
    wins, pairs, compared = np.zeros((people, people)), np.zeros((people, people)), 0
    for row in np.flatnonzero(labels):
        other, paired = row + 1, False
        while other < len(point) and point[other] == point[row]:
            if not labels[other] and person[other] != person[row]:
                wins[person[row], person[other]] += (1 + np.sign(scores[row] - scores[other])) / 2
                pairs[person[row], person[other]] += 1
                paired = True
            other += 1
        compared += paired
    return wins, pairs, compared
