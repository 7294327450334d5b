"""The paper's dense network, and the recurrent and attention networks over raw series."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from dualtake.core.arrays import Array, Floats
from dualtake.models.binary import BinaryClassifier, distinct_rows, row_weights
from dualtake.models.descent import Schedule, descend
from dualtake.models.scorers import Network, standardised


class DenseClassifier(BinaryClassifier):
    """Dense 64, 32, 16 with ReLU, the maximum of adjacent pairs, dropout and one sigmoid unit.

    It standardises its inputs on the training rows, and a missing value takes their mean.

    Args:
        epochs: The passes over the training rows.
        batch_size: The rows in one step of Adam.
        learning_rate: Adam's step size.
        dropout: The share of units dropped in training, from 0 to below 1.
        random_state: The seed.

    Attributes:
        classes_: The two classes, in the order of the columns of `predict_proba`.

    Raises:
        ValueError: From `fit`, if a parameter is out of range or `y` has not exactly two classes.

    Example:
        >>> DenseClassifier(epochs=2).fit([[0], [1]], [0, 1]).predict_proba([[1]]).shape
        (1, 2)
    """

    architecture: ClassVar[str] = "dense"
    steps = 1

    def __init__(
        self,
        epochs: int = 20,
        batch_size: int = 16,
        learning_rate: float = 0.001,
        dropout: float = 0.1,
        random_state: int | None = 0,
    ) -> None:
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.dropout = dropout
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        rows, labels = self._training_rows(X, y)
        if rows.shape[1] % self.steps:
            raise ValueError(f"{rows.shape[1]} feature(s) are no whole series of {self.steps}.")
        if min(self.epochs, self.batch_size) < 1 or not 0 <= self.dropout < 1:
            raise ValueError("epochs and batch_size must be 1 or more, and dropout in [0, 1).")
        kept, weights = distinct_rows(rows, labels, row_weights(sample_weight, rows))
        rows, labels = rows[kept], labels[kept]
        centre, scale = _scaler(rows)
        scaled = standardised(rows, centre, scale).astype(np.float32)
        schedule = Schedule(self.epochs, self.batch_size, self.learning_rate, self.dropout)
        arrays = descend(
            self.architecture, self.steps, scaled, labels, weights, schedule, self._random()
        )
        self.scorer_ = Network(self.architecture, self.steps, centre, scale, arrays)
        return self


class _SequenceClassifier(DenseClassifier):
    def __init__(
        self,
        steps: int = 1,
        epochs: int = 12,
        batch_size: int = 64,
        learning_rate: float = 0.003,
        dropout: float = 0.1,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(epochs, batch_size, learning_rate, dropout, random_state)
        self.steps = steps


class LSTMClassifier(_SequenceClassifier):
    """One LSTM layer of 32 units, over the raw series of a window.

    Args:
        steps: The values in each series. A row holds one whole series after another.
        epochs, batch_size, learning_rate, dropout, random_state: As for `DenseClassifier`.

    Raises:
        ValueError: As for `DenseClassifier`, and if a row's length is no multiple of `steps`.

    Example:
        >>> rising, falling = [0, 1, 2], [2, 1, 0]
        >>> model = LSTMClassifier(steps=3, epochs=1).fit([rising, falling], [0, 1])
        >>> model.predict_proba([rising]).shape
        (1, 2)
    """

    architecture = "lstm"


class AttentionClassifier(_SequenceClassifier):
    """Four heads of attention from the latest step, over the raw series of a window.

    Its parameters, its rows and its errors are those of `LSTMClassifier`.

    Example:
        >>> model = AttentionClassifier(steps=2, epochs=1).fit([[0, 1], [1, 0]], [0, 1])
        >>> model.predict_proba([[0, 1]]).shape
        (1, 2)
    """

    architecture = "attention"


def _scaler(rows: Array) -> tuple[Floats, Floats]:
    """A feature that never varies in training gets a scale that keeps it at 0 in use."""
    known = ~np.isnan(rows)
    count = np.maximum(known.sum(axis=0), 1)
    centre = np.nansum(rows, axis=0, dtype=np.float64) / count
    scale = np.sqrt(np.nansum((rows - centre) ** 2, axis=0) / count)
    return centre, np.where(scale > 1e-9 * np.abs(centre), scale, 1e30)
