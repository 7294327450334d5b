"""The paper's baseline: a random forest with a grid search."""

from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from dualtake.core.arrays import Array, Ints
from dualtake.models.binary import BinaryClassifier
from dualtake.models.scorers import NODE, Trees, join_trees

SEARCH_FOLDS = 3
SEARCH_TREES = 10  # enough to rank the grid's settings, at a fraction of the cost


class ForestClassifier(BinaryClassifier):
    """Chooses a depth and a leaf size by AUC on held-out `groups`, then fits on all rows.

    Pass each row's participant to `fit` as `groups`. Without them, each row is its own group.

    Args:
        n_estimators: The number of trees.
        max_depths: The depths to try, where None is unlimited.
        leaf_sizes: The least numbers of rows in a leaf to try.
        rows_per_tree: The most rows that a tree draws. Neighbouring windows are nearly the same,
            so more would add time and little else.
        random_state: The seed.

    Attributes:
        best_params_: The depth and the leaf size that `fit` chose.

    Raises:
        ValueError: From `fit`, unless `y` has exactly two classes.

    Example:
        >>> model = ForestClassifier(n_estimators=5).fit([[0], [1]] * 20, [0, 1] * 20)
        >>> model.predict([[1], [0]])
        array([1, 0])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_depths: tuple[int | None, ...] = (6, None),
        leaf_sizes: tuple[int, ...] = (5, 25),
        rows_per_tree: int = 3000,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depths = max_depths
        self.leaf_sizes = leaf_sizes
        self.rows_per_tree = rows_per_tree
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        rows, labels = self._training_rows(X, y)
        random = self._random()
        seed = int(random.integers(2**31))
        _, group = np.unique(
            np.arange(len(rows)) if groups is None else groups, return_inverse=True
        )
        fold = random.permutation(group.max() + 1)[group] % SEARCH_FOLDS
        grid = [
            {"max_depth": depth, "min_samples_leaf": size}
            for depth, size in product(self.max_depths, self.leaf_sizes)
        ]
        self.best_params_ = max(grid, key=lambda p: self._validated(rows, labels, fold, seed, p))
        self.scorer_ = self._grow(rows, labels, self.n_estimators, seed, self.best_params_)
        return self

    def _validated(
        self, rows: Array, labels: Ints, fold: Ints, seed: int, setting: dict[str, Any]
    ) -> float:
        total = 0.0
        for held in (fold == index for index in range(SEARCH_FOLDS)):
            if len(np.unique(labels[held])) == len(np.unique(labels[~held])) == 2:
                trees = self._grow(rows[~held], labels[~held], SEARCH_TREES, seed, setting)
                total += roc_auc_score(labels[held], trees.probability(rows[held]))
        return total

    def _grow(
        self, rows: Array, labels: Ints, count: int, seed: int, setting: dict[str, Any]
    ) -> Trees:
        drawn = self.rows_per_tree if len(rows) > self.rows_per_tree else None
        forest = RandomForestClassifier(count, max_samples=drawn, random_state=seed, **setting)
        trees = [_nodes(tree.tree_, count) for tree in forest.fit(rows, labels).estimators_]
        return Trees(*join_trees(trees), width=rows.shape[1], flags=0, logistic=False)


def _nodes(tree: Any, count: int) -> Array:
    nodes = np.empty(tree.node_count, dtype=NODE)
    leaf = tree.children_left < 0
    nodes["number"] = np.where(leaf, tree.value[:, 0, 1] / count, tree.threshold)
    nodes["feature"] = np.where(leaf, -1, tree.feature)
    nodes["left"], nodes["right"] = tree.children_left, tree.children_right
    nodes["missing"] = np.where(tree.missing_go_to_left, nodes["left"], nodes["right"])
    return nodes
