import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from dualtake import TrAdaBoostClassifier

ROWS = np.arange(8.0)[:, None]
DOMAINS = [0, 0, 0, 0, -1, -1, -1, -1]
ALWAYS_ZERO = DummyClassifier(strategy="constant", constant=0)


def test_the_adapt_rule_reproduces_the_adapt_library(data):
    table = pl.read_csv(data / "tradaboost_reference.csv", infer_schema_length=None)
    train, test = table.filter(pl.col("part") != "test"), table.filter(part="test")
    model = TrAdaBoostClassifier(LogisticRegression(tol=1e-12, solver="newton-cholesky"))
    domains = np.where(train["part"] == "source", 0, -1)
    model.fit(train.select("^x.*$").to_numpy(), train["y"].to_numpy(), sample_domain=domains)
    np.testing.assert_allclose(model.sample_weights_.T, train.select("^weight.*$"), rtol=1e-6)
    predicted = model.predict(test.select("^x.*$").to_numpy())
    assert predicted.tolist() == test["adapt_prediction"].to_list()


def test_one_round_of_dais_rule_by_hand():
    model = TrAdaBoostClassifier(ALWAYS_ZERO, 2, rule="dai")
    model.fit(ROWS, [1, 0, 0, 0, 1, 0, 0, 0], sample_domain=DOMAINS)
    # One target row in four is wrong, so its factor is (1/3) ** -0.5.
    weights = np.array([(1 + np.log(4) ** 0.5) ** -0.5, 1, 1, 1, 3**0.5, 1, 1, 1])
    np.testing.assert_allclose(model.sample_weights_, [[1 / 8] * 8, weights / weights.sum()])


@pytest.mark.parametrize("rule", ["adapt", "dai"])
@pytest.mark.parametrize(
    "learner", [DecisionTreeClassifier(), ALWAYS_ZERO, KNeighborsClassifier(1)]
)
def test_perfect_hopeless_and_unweighted_learners_stay_finite(learner, rule):
    model = TrAdaBoostClassifier(learner, 5, rule=rule)
    model.fit(ROWS, [0, 1, 0, 1, 1, 1, 1, 0], sample_domain=DOMAINS)
    stages = list(model.staged_predict_proba(ROWS))
    assert len(stages) == 5
    assert np.isfinite(stages).all()
    np.testing.assert_allclose(stages[-1], model.predict_proba(ROWS))
    np.testing.assert_allclose(model.sample_weights_.sum(axis=1), 1)
