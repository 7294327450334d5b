import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

import dualtake
from dualtake.models import architectures, boosted, descent

QUICK = {
    "forest": dualtake.ForestClassifier(5, max_depths=(4,), leaf_sizes=(2,)),
    "dense": dualtake.DenseClassifier(),
    "lstm": dualtake.LSTMClassifier(steps=4),
    "attention": dualtake.AttentionClassifier(steps=4),
    "trees": dualtake.BoostedTreesClassifier(30),
    "adapt": dualtake.TrAdaBoostClassifier(LogisticRegression(), 3),
    "dai": dualtake.TrAdaBoostClassifier(LogisticRegression(), 3, rule="dai"),
}


def toy(seed=0, count=600):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 8))
    return rows, (rows[:, 1] + rows[:, 7] + random.normal(0, 0.5, count) > 0).astype(int)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", ["forest", "dense", "adapt", "dai", "trees"])
def test_scikit_learns_checks(name):
    results = check_estimator(QUICK[name], on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("name", QUICK)
def test_it_learns_and_a_seed_fixes_it(name):
    (rows, labels), (new, truth) = toy(), toy(1)
    first, second = (QUICK[name].fit(rows, labels).predict_proba(new)[:, 1] for _ in range(2))
    assert roc_auc_score(truth, first) > 0.75
    np.testing.assert_array_equal(first, second)


def test_the_network_is_the_papers():
    shapes = architectures.ARCHITECTURES["dense"].shapes(52, 1)
    assert sum(np.prod(shape) for shape in shapes.values()) == 6009
    defaults = dualtake.DenseClassifier().get_params()
    assert [defaults[name] for name in descent.Schedule._fields] == [20, 16, 0.001, 0.1]


def test_sample_weights_decide_between_contradicting_rows():
    rows, labels = toy()
    weights = np.repeat([0.1, 1.9], len(rows))
    model = dualtake.DenseClassifier().fit([*rows, *rows], [*labels, *1 - labels], weights)
    assert model.score(rows, 1 - labels) > 0.8


def test_our_trees_give_what_lightgbm_gives(monkeypatch):
    boosters, train = [], boosted.lightgbm.train
    monkeypatch.setattr(
        boosted.lightgbm, "train", lambda *a, **k: boosters.append(train(*a, **k)) or boosters[0]
    )
    (rows, labels), (new, _) = toy(), toy(1)
    rows[::5, 1] = new[::3, 1] = new[::4, 7] = np.nan
    domains = np.resize([0, 1, -1], len(rows))
    model = dualtake.BoostedTreesClassifier(40).fit(rows, labels ^ (domains == 1), domains)
    flagged = np.column_stack((new, domains == 0, domains == 1)).astype(np.float32)
    np.testing.assert_allclose(
        model.predict_proba(new, domains)[:, 1], boosters[0].predict(flagged)
    )
