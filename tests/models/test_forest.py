import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from dualtake import ForestClassifier


def crossed(seed, count=900):
    """Only both features together tell the class."""
    rows = np.random.default_rng(seed).normal(size=(count, 2))
    return rows, rows[:, 0] * rows[:, 1] > 0


@pytest.mark.parametrize("depths", [(1, None), (None, 1), (1, 12)])
def test_the_search_finds_the_depth_and_the_leaf_size_that_the_rows_need(depths):
    model = ForestClassifier(5, depths, leaf_sizes=(300, 2)).fit(*crossed(0))
    assert model.best_params_ == {"max_depth": (set(depths) - {1}).pop(), "min_samples_leaf": 2}
    assert model.score(*crossed(1)) > 0.9


def test_it_agrees_with_scikit_learns_forest_also_on_missing_values():
    (rows, labels), (new, _) = crossed(0), crossed(1)
    rows[labels & (rows[:, 1] > 1), 0] = new[::5, 0] = np.nan
    ours = ForestClassifier(100, (None,), (5,)).fit(rows, labels)
    theirs = RandomForestClassifier(100, min_samples_leaf=5, random_state=0).fit(rows, labels)
    assert np.abs(ours.predict_proba(new) - theirs.predict_proba(new)).mean() < 0.04
