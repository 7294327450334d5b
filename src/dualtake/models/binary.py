"""What our scikit-learn classifiers share: two classes, and rows with missing values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from dualtake.core.arrays import Array, Floats, Ints
from dualtake.models.scorers import TARGET
from dualtake.support.kernels import kernel


class BinaryClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags

    def predict_proba(self, X: ArrayLike) -> Floats:
        rows = self._rows(X)
        return both_classes(self.scorer_.probability(rows))

    def predict(self, X: ArrayLike) -> Array:
        return self._classes_of(self.predict_proba(X))

    def _classes_of(self, probabilities: Floats) -> Array:
        classes: Array = self.classes_[probabilities.argmax(axis=1)]
        return classes

    def _training_rows(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Ints]:
        """The rows, and their classes as 0 and 1."""
        rows, y = validate_data(self, X, y, **self._row_checks())
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise ValueError("Only binary classification is supported.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and training needs both.")
        return rows, labels

    def _rows(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        rows: Array = validate_data(self, X, reset=False, **self._row_checks())
        return rows

    def _row_checks(self) -> dict[str, Any]:
        finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        return {"dtype": (np.float64, np.float32), "ensure_all_finite": finite}

    def _random(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))


def both_classes(positive: Floats) -> Floats:
    return np.column_stack((1 - positive, positive))


def one_per_row(values: ArrayLike, rows: Array, name: str) -> Floats:
    checked: Floats = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    if checked.ndim != 1:
        raise ValueError(f"{name} must have one value a row.")
    check_consistent_length(checked, rows)
    return checked


def row_weights(sample_weight: ArrayLike | None, rows: Array) -> Floats:
    if sample_weight is None:
        return np.ones(len(rows))
    weights = one_per_row(sample_weight, rows, "sample_weight")
    if (weights < 0).any() or not weights.any():
        raise ValueError("Sample weights must not be negative, nor all zero.")
    return weights


def distinct_rows(rows: Array, kinds: Ints, weights: Floats) -> tuple[Ints, Floats]:
    """One of each equal row of a kind, with their total weight, in an order set by content.

    A weight of 2 then trains exactly as two copies do, and a weight of 0 as none.
    """
    used = np.flatnonzero(weights > 0)
    words = np.ascontiguousarray(rows).view(np.uint32)
    keys = _hashes(words, kinds.astype(np.uint64))[used]
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return used[first], np.bincount(group, weights[used]).astype(np.float64)


@kernel
def _hashes(words: Array, seeds: Array) -> Array:
    hashes = seeds * np.uint64(0xD1B54A32D192ED03)
    for row in range(len(words)):
        for word in words[row]:
            mixed = (hashes[row] ^ np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
            hashes[row] = mixed ^ (mixed >> np.uint64(29))
    return hashes


def row_domains(sample_domain: ArrayLike | None, rows: Array) -> Ints:
    """Sources are 0 and up, and every negative domain is the target, as are rows without one."""
    if sample_domain is None:
        return np.full(len(rows), TARGET)
    return np.maximum(one_per_row(sample_domain, rows, "sample_domain"), TARGET).astype(np.int64)
