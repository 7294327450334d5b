"""Gradient-boosted trees over several mobilities."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import lightgbm
import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import expit

from dualtake.core.arrays import Array, Floats, Ints, Matrix
from dualtake.models.binary import (
    BinaryClassifier,
    both_classes,
    distinct_rows,
    row_domains,
    row_weights,
)
from dualtake.models.scorers import NODE, Trees, join_trees

ROWS_AT_ONCE = 4096  # copied at a time, so that the table is never held twice
PATIENCE = 6.0  # trees without a gain, times the learning rate


class Validation(NamedTuple):
    rows: Matrix
    labels: Floats
    domains: Ints


class BoostedTreesClassifier(BinaryClassifier):
    """LightGBM on all rows, with a flag for each source mobility. It accepts missing values.

    Args:
        n_estimators: The number of trees.
        learning_rate: The share of its step that each tree takes.
        random_splits: Whether to draw thresholds at random, which smooths the model.
        source_weight: What a source row weighs beside a target row.
        sensor_groups: For each sensor, the columns that fail with it. Copies of some rows are
            added with those missing, so that the trees learn to do without.
        failure_share: The share of the rows that is copied for each sensor.
        random_state: The seed.
        leaves: The most leaves that a tree has.
        feature_share: The share of the features that each tree may use.

    Attributes:
        n_iter_: The number of trees that were kept.

    Raises:
        ValueError: From `fit`, unless there are two classes.

    Example:
        >>> X, y = [[x] for x in range(100)], [0] * 50 + [1] * 50
        >>> BoostedTreesClassifier(20).fit(X, y).predict([[10], [90]])
        array([0, 1])
    """

    def __init__(
        self,
        n_estimators: int = 150,
        learning_rate: float = 0.08,
        random_splits: bool = False,
        source_weight: float = 1.0,
        sensor_groups: Sequence[Sequence[int]] = (),
        failure_share: float = 0.05,
        random_state: int | None = 0,
        leaves: int = 31,
        feature_share: float = 0.2,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_splits = random_splits
        self.source_weight = source_weight
        self.sensor_groups = sensor_groups
        self.failure_share = failure_share
        self.random_state = random_state
        self.leaves = leaves
        self.feature_share = feature_share

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_domain: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        offset: Floats | None = None,
        validation: Validation | None = None,
    ) -> Self:
        """The trees add to the log-odds in `offset`, and stop when `validation` gains no more."""
        rows, labels = self._training_rows(X, y)
        domains, weights = row_domains(sample_domain, rows), row_weights(sample_weight, rows)
        if (domains < 0).any():
            weights = np.where(domains < 0, weights, weights * self.source_weight)
        kept, weights = distinct_rows(rows, 2 * domains + labels, weights)
        labels, domains, random = labels[kept], domains[kept], self._random()
        flags = int(domains.max()) + 1 if len(np.unique(domains)) > 1 else 0
        picked, table = self._with_failures(rows, kept, domains, flags, random)
        parameters = self._parameters(len(kept), int(random.integers(2**30)))
        level = 0.0 if offset is None else _level(offset[kept], labels, weights)
        start = None if offset is None else offset[kept][picked] + level
        data = lightgbm.Dataset(table, labels[picked], weight=weights[picked], init_score=start)
        watched = []
        if validation:
            flagged = validation.domains[:, None] == np.arange(flags)
            held = np.column_stack((validation.rows, flagged))
            watched = [lightgbm.Dataset(held, validation.labels, reference=data)]
            parameters |= {
                "metric": "auc",
                "early_stopping_round": round(PATIENCE / self.learning_rate),
            }
        booster = lightgbm.train(
            parameters, data, self.n_estimators, watched, keep_training_booster=True
        )
        trees = [_nodes(text) for text in booster.model_to_string(-1).split("\nTree=")[1:]]
        trees[0]["number"][trees[0]["feature"] < 0] += level
        self.n_iter_ = len(trees)
        self.scorer_ = Trees(*join_trees(trees), width=rows.shape[1], flags=flags, logistic=True)
        return self

    def predict_proba(self, X: ArrayLike, sample_domain: ArrayLike | None = None) -> Floats:
        rows = self._rows(X)
        domains = row_domains(sample_domain, rows)
        positive = np.empty(len(rows))
        for domain in np.unique(domains).tolist():
            positive[domains == domain] = self.scorer_.probability(rows[domains == domain], domain)
        return both_classes(positive)

    def _parameters(self, rows: int, seed: int) -> dict[str, Any]:
        return {
            "objective": "binary",
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": min(40, max(rows // 20, 1)),
            "feature_fraction": self.feature_share,
            "lambda_l2": min(20, rows / 100),
            "max_delta_step": 3,  # rare takeovers after a request would give huge steps
            "extra_trees": self.random_splits,
            "max_bin": 31,
            "bin_construct_sample_cnt": 3000,
            "enable_bundle": False,
            "is_enable_sparse": False,
            # Fits run side by side, and one thread each makes them the same on any machine.
            "num_threads": 1,
            "force_col_wise": True,
            "deterministic": True,
            "seed": seed,
            "verbose": -1,
        }

    def _with_failures(
        self, rows: Array, kept: Ints, domains: Ints, flags: int, random: np.random.Generator
    ) -> tuple[Ints, Matrix]:
        """The training table, and which of the `kept` rows each of its rows is a copy of."""
        count, width = int(self.failure_share * len(kept)), rows.shape[1]
        copies = [random.choice(len(kept), count, replace=False) for _ in self.sensor_groups]
        picked = np.concatenate([np.arange(len(kept)), *copies])
        table = np.empty((len(picked), width + flags), dtype=np.float32)
        for first in range(0, len(picked), ROWS_AT_ONCE):
            block = slice(first, first + ROWS_AT_ONCE)
            table[block, :width] = rows[kept[picked[block]]]
        for index, columns in enumerate(self.sensor_groups):
            table[len(kept) + index * count :][:count, list(columns)] = np.nan
        table[:, width:] = domains[picked, None] == np.arange(flags)
        return picked, table


def _level(offset: Floats, labels: Ints, weights: Floats) -> float:
    """The constant that gives the offsets the labels' prevalence."""
    return float(brentq(lambda level: weights @ (expit(offset + level) - labels), -40, 40))


def _nodes(text: str) -> Array:
    """One tree of LightGBM's text format, with its leaves placed after its splits."""
    lines = dict(line.split("=", 1) for line in text.split("\n\n")[0].splitlines()[1:])

    def field(name: str) -> Floats:
        return np.array(lines[name].split(), dtype=np.float64)

    thresholds, leaves = field("threshold"), field("leaf_value")
    splits = len(thresholds)
    nodes = np.full(splits + len(leaves), -1, dtype=NODE)
    nodes["number"] = np.append(thresholds, leaves)
    inner = nodes[:splits]
    inner["feature"] = field("split_feature")
    for side in ("left", "right"):
        child = field(f"{side}_child")
        inner[side] = np.where(child < 0, splits - 1 - child, child)
    decision = field("decision_type").astype(np.int64)
    # Where training saw no missing value, LightGBM reads one as 0.
    goes_left = np.where(decision >> 2 == 2, decision & 2, thresholds >= 0)
    inner["missing"] = np.where(goes_left, inner["left"], inner["right"])
    return nodes
