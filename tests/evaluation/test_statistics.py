import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score, roc_auc_score

from dualtake.evaluation.differences import differences
from dualtake.evaluation.resampling import Resampling


@given(st.integers(0, 1000), st.sampled_from([0, 1, 8]))
def test_each_resample_equals_scikit_learn_with_its_weights(seed, digits):
    random = np.random.default_rng(seed)
    person, labels = np.repeat(np.arange(6), 30), np.resize([1.0, 0, 0, 0], 180)
    scores = (random.normal(size=180) + labels).round(digits)
    resampling = Resampling(person, random)
    found = resampling.ranking(scores, labels)
    for draw in range(4):
        weights = resampling._weights[person, draw]
        wanted = [
            metric(labels, scores, sample_weight=weights)
            for metric in (roc_auc_score, average_precision_score)
        ]
        np.testing.assert_allclose(found[:, draw], wanted)


def population(people, random, windows=200):
    """People differ in how often they take over and how plainly, and windows come in threes."""
    person = np.repeat(np.arange(people), windows)
    rate, skill = random.beta(4, 30, people)[person], random.normal(1.2, 0.4, people)[person]
    labels = (random.random(len(person)) < rate) * 1.0
    scores = skill * labels + random.normal(0, 0.4, people)[person] + random.normal(size=len(rate))
    weaker = scores + random.normal(size=len(rate))
    return (np.repeat(values, 3) for values in (person, labels, scores, weaker))


def test_intervals_cover_the_truth_about_95_times_in_100():
    random = np.random.default_rng(0)
    _, labels, scores, weaker = (values[::3] for values in population(8000, random))
    truth = {"auc": roc_auc_score(labels, scores), "ap": average_precision_score(labels, scores)}
    truth["change"] = truth["auc"] - roc_auc_score(labels, weaker)
    covered = []
    for _ in range(400):
        person, labels, scores, weaker = population(20, random)
        resampling = Resampling(person, random)
        auc, precision = resampling.ranking(scores, labels)
        found = resampling.share_interval("auc", auc) | resampling.share_interval("ap", precision)
        found |= resampling.interval("change", auc - resampling.ranking(weaker, labels)[0])
        covered.append([found[f"{n}_low"] <= truth[n] <= found[f"{n}_high"] for n in truth])
    print("coverage", dict(zip(truth, np.mean(covered, axis=0), strict=True)))
    assert np.mean(covered, axis=0) == pytest.approx([0.95] * 3, abs=0.03)


@pytest.mark.parametrize(("riders", "test"), [("abcde", "paired"), ("vwxyz", "Welch")])
def test_mobilities_are_compared_in_pairs_only_if_the_people_are_the_same(riders, test):
    car, scooter = np.array([1.0, 2, 3, 4, 6]), np.array([2.0, 4, 3, 9, 8])
    means = pl.DataFrame(
        {
            "participant": list("abcde" + riders),
            "mobility": ["car"] * 5 + ["scooter"] * 5,
            "mean": [*car, *scooter],
        }
    )
    features = [
        means.with_columns(feature=pl.lit("x")),
        means.with_columns(feature=pl.lit("twin")),
        means.with_columns(mean=1.0, feature=pl.lit("constant")),
    ]
    table = differences(pl.concat(features), ("car",), "scooter")
    if test == "paired":
        p, size = stats.ttest_rel(scooter, car).pvalue, 2 / np.sqrt(3.5) * 0.8
    else:
        p, size = stats.ttest_ind(scooter, car, equal_var=False).pvalue, 2 / 6.7**0.5 * 28 / 31
    assert table.select("feature", "test").rows() == [("x", test), ("twin", test)]
    assert table.select("p", "p_holm", "effect_size").row(0) == pytest.approx((p, 2 * p, size))
