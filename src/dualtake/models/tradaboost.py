"""Boosting for transfer learning (Dai, Yang, Xue and Yu, 2007)."""

import math
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from dualtake.core.arrays import Array, Floats, Ints
from dualtake.models.binary import BinaryClassifier, both_classes, row_domains
from dualtake.models.networks import DenseClassifier
from dualtake.models.scorers import Vote

_SMALLEST_ERROR = 1e-10


class TrAdaBoostClassifier(BinaryClassifier):
    """Each round, badly predicted source rows lose weight and such target rows gain it.

    A round without target errors gets the largest finite vote. Under `dai`, one whose error is
    1/2 or more gets no vote and leaves the target weights alone. If no round has a vote, all
    have the same.

    Args:
        estimator: The classifier that each round fits, by default `DenseClassifier`. One without
            `sample_weight` is fitted on a weighted resample.
        n_estimators: The number of rounds. The last half of them vote.
        learning_rate: The exponent on each change of weight.
        rule: `dai` counts errors as 0 or 1, and `adapt` takes |p − y| as the ADAPT library does.
        random_state: The seed.

    Attributes:
        sample_weights_: The weight of each row in each round.
        target_weights_: The target rows' share of the weight in each round.
        estimators_, estimator_errors_, estimator_weights_: Each round's classifier, its error on
            the target, and its vote.

    Raises:
        ValueError: From `fit`, if a parameter is out of range or no row is of the target.

    Example:
        >>> from sklearn.linear_model import LogisticRegression
        >>> model = TrAdaBoostClassifier(LogisticRegression(), n_estimators=4)
        >>> model = model.fit([[0], [3], [1], [2]], [0, 1, 0, 1], sample_domain=[0, 0, -1, -1])
        >>> model.sample_weights_.shape, model.predict([[3]])
        ((4, 4), array([1]))
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        learning_rate: float = 0.5,
        rule: Literal["adapt", "dai"] = "adapt",
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.rule = rule
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.estimator is not None:
            tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_domain: ArrayLike | None = None) -> Self:
        """Source rows have a `sample_domain` of 0 or more, and target rows a negative one."""
        rows, labels = self._training_rows(X, y)
        target = row_domains(sample_domain, rows) < 0
        if self.rule not in ("adapt", "dai"):
            raise ValueError(f"rule must be 'adapt' or 'dai', not {self.rule!r}.")
        if self.n_estimators < 1 or self.learning_rate <= 0:
            raise ValueError("n_estimators and learning_rate must be positive.")
        if not target.any():
            raise ValueError("No row is of the target: give those a negative sample_domain.")
        sources = max((~target).sum(), 1)
        source_factor = 1 / (1 + math.sqrt(2 * math.log(sources) / self.n_estimators))
        random = self._random()
        weights = np.full(len(rows), 1 / len(rows))
        self.estimators_ = []
        self.sample_weights_ = np.empty((self.n_estimators, len(rows)))
        self.estimator_errors_, self.estimator_weights_ = np.empty((2, self.n_estimators))
        for index in range(self.n_estimators):
            self.sample_weights_[index] = weights
            self.estimators_.append(self._fit_learner(rows, labels, weights, random))
            errors = np.abs(_positive(self.estimators_[-1], rows) - labels)
            if self.rule == "dai":
                errors = np.round(errors)
            error = self.estimator_errors_[index] = np.average(
                errors[target], weights=weights[target]
            )
            target_factor = self._target_factor(max(error, _SMALLEST_ERROR))
            self.estimator_weights_[index] = -math.log(target_factor)
            factors = np.where(target, 1 / target_factor, source_factor)
            weights = weights * factors ** (self.learning_rate * errors)
            weights /= weights.sum()
        self.target_weights_ = self.sample_weights_[:, target].sum(axis=1)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        first, shares = self._voters(len(self.estimators_))
        return both_classes(shares @ [_positive(e, rows) for e in self.estimators_[first:]])

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Floats]:
        """After each round, the vote of the last half of the rounds so far."""
        rows = self._rows(X)
        probabilities = []
        for learner in self.estimators_:
            probabilities.append(_positive(learner, rows))
            first, shares = self._voters(len(probabilities))
            yield both_classes(shares @ probabilities[first:])

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        return map(self._classes_of, self.staged_predict_proba(X))

    @property
    def scorer_(self) -> Vote:
        """The vote as plain numbers, where the learner is one of DualTake's."""
        first, shares = self._voters(len(self.estimators_))
        return Vote(tuple(learner.scorer_ for learner in self.estimators_[first:]), shares)

    def _target_factor(self, error: float) -> float:
        if self.rule == "adapt":
            return error / (2 - error)
        return error / (1 - error) if error < 0.5 else 1.0

    def _voters(self, rounds: int) -> tuple[int, Floats]:
        votes = self.estimator_weights_[rounds // 2 : rounds]
        votes = votes if votes.sum() > 0 else np.ones(len(votes))
        return rounds // 2, votes / votes.sum()

    def _fit_learner(
        self, rows: Array, labels: Ints, weights: Floats, random: np.random.Generator
    ) -> Any:
        learner = DenseClassifier() if self.estimator is None else clone(self.estimator)
        seeds = [name for name in learner.get_params() if name.split("__")[-1] == "random_state"]
        learner.set_params(**{name: int(random.integers(2**31)) for name in seeds})
        if has_fit_parameter(learner, "sample_weight"):
            return learner.fit(rows, labels, sample_weight=weights * len(rows))
        drawn = random.choice(len(rows), len(rows), p=weights)
        # Both classes must stay, however little weight one of them has left.
        drawn = np.append(drawn, [np.argmax(weights * (labels == label)) for label in (0, 1)])
        return learner.fit(rows[drawn], labels[drawn])


def _positive(learner: Any, rows: Array) -> Floats:
    if hasattr(learner, "predict_proba"):
        return np.asarray(learner.predict_proba(rows)[:, 1], dtype=np.float64)
    return np.asarray(learner.predict(rows), dtype=np.float64)
