"""The paper's baseline: a random forest with a grid search."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from dualtake.core.arrays import Array, Flags, Floats, Ints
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
        ValueError: From `fit`, if a parameter is out of range or `y` has not exactly two classes.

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
        if min(self.n_estimators, self.rows_per_tree) < 1:
            raise ValueError("n_estimators and rows_per_tree must be 1 or more.")
        random = self._random()
        seed = int(random.integers(2**31))
        _, group = np.unique(
            np.arange(len(rows)) if groups is None else groups, return_inverse=True
        )
        fold = random.permutation(group.max() + 1)[group] % SEARCH_FOLDS
        scores = np.zeros((len(self.max_depths), len(self.leaf_sizes)))
        for held in (fold == index for index in range(SEARCH_FOLDS)):
            if len(np.unique(labels[held])) == len(np.unique(labels[~held])) == 2:
                scores += self._validated(rows, labels, held, seed)
        best_depth, best_size = np.unravel_index(scores.argmax(), scores.shape)
        depth, size = self.max_depths[best_depth], self.leaf_sizes[best_size]
        self.best_params_ = {"max_depth": depth, "min_samples_leaf": size}
        self.scorer_ = _scorer(self._grow(rows, labels, self.n_estimators, seed, depth, size))
        return self

    def _validated(self, rows: Array, labels: Ints, held: Flags, seed: int) -> Floats:
        """The AUC by depth and leaf size. A shallow tree is the top of a deep one."""
        scores = np.empty((len(self.max_depths), len(self.leaf_sizes)))
        deepest = max(self.max_depths, key=lambda depth: depth or np.inf)
        for column, size in enumerate(self.leaf_sizes):
            trees = self._grow(rows[~held], labels[~held], SEARCH_TREES, seed, deepest, size)
            scores[:, column] = [
                roc_auc_score(labels[held], _scorer(trees, depth).probability(rows[held]))
                for depth in self.max_depths
            ]
        return scores

    def _grow(
        self, rows: Array, labels: Ints, count: int, seed: int, depth: int | None, size: int
    ) -> list[Any]:
        """Each tree is given only the rows that it draws, so its cost does not grow with the rest.

        On labels of 0 and 1, the squared error chooses the splits that Gini's impurity does.
        """
        random, trees = np.random.RandomState(seed), []
        grower = DecisionTreeRegressor(
            max_depth=depth, min_samples_leaf=size, max_features="sqrt", random_state=random
        )
        for _ in range(count):
            draws = random.randint(len(rows), size=min(len(rows), self.rows_per_tree))
            drawn, times = np.unique(draws, return_counts=True)
            trees.append(grower.fit(rows[drawn], labels[drawn], times).tree_)
        return trees


def _scorer(trees: list[Any], depth: int | None = None) -> Trees:
    nodes = [_nodes(tree, len(trees), depth) for tree in trees]
    return Trees(*join_trees(nodes), width=trees[0].n_features, flags=0, logistic=False)


def _nodes(tree: Any, count: int, depth: int | None) -> Array:
    nodes = np.empty(tree.node_count, dtype=NODE)
    leaf = (tree.children_left < 0) | (tree.compute_node_depths() > (depth or np.inf))
    nodes["number"] = np.where(leaf, tree.value[:, 0, 0] / count, tree.threshold)
    nodes["feature"] = np.where(leaf, -1, tree.feature)
    nodes["left"], nodes["right"] = tree.children_left, tree.children_right
    nodes["missing"] = np.where(tree.missing_go_to_left, nodes["left"], nodes["right"])
    return nodes
