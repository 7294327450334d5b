"""Signals that break other tools, followed from a file to its features."""

import numpy as np
import polars as pl
import pytest

import dualtake

ONSETS = (20.5, 45.5, 70.5, 95.5)


def skin(time):
    since = np.maximum(time[:, None] - ONSETS, 0)
    return 5 + 0.8 * (np.exp(-since / 4) - np.exp(-since / 1.2)).sum(axis=1)


@pytest.fixture
def features(tmp_path):
    def features(**columns):
        pl.DataFrame(columns).write_csv(tmp_path / "a.csv")
        return dualtake.features(tmp_path, raw=True, all_windows=True, stride=10)

    return features


@pytest.mark.parametrize("rate", [1, 2, 4])
def test_slow_eda_gives_the_features_of_fast_eda(rate, features):
    slow, fast = (np.arange(120 * r + 1) / r for r in (rate, 128))
    found, expected = features(time=slow, eda=skin(slow)), features(time=fast, eda=skin(fast))
    assert found["scr_count"].to_list() == expected["scr_count"].to_list()
    assert found["scr_count"].sum() == len(ONSETS)
    levels = "eda_mean", "eda_std"
    np.testing.assert_allclose(found.select(levels), expected.select(levels), atol=0.02)


TIME = np.arange(481) / 4


@pytest.mark.parametrize("eda", [5 + 0 * TIME, 5 - TIME / 100, 5 + TIME / 1000])
def test_eda_without_responses_counts_none(eda, features):
    assert features(time=TIME, eda=eda)["scr_count"].to_list() == [0] * 12


def test_an_eda_artefact_changes_no_response_elsewhere(features):
    clean = features(time=TIME, eda=skin(TIME))
    found = features(time=TIME, eda=skin(TIME) + 100 * (np.abs(TIME - 55) < 0.5))
    assert found.filter(found["scr_count"] != clean["scr_count"])["time"].to_list() == [60]


@pytest.mark.parametrize("channel", ["ecg", "ppg"])
@pytest.mark.parametrize("size", [0, 1], ids=["flat", "noise"])
def test_a_waveform_without_a_heart_gives_a_problem_and_no_rate(channel, size, features, tmp_path):
    values = size * np.random.default_rng(0).normal(size=6000)
    found = features(time=np.arange(6000) / 100, **{channel: values})
    assert found["hr_mean"].null_count() == found["hrv"].null_count() == len(found) > 0
    assert any(problem.channel == channel for problem in dualtake.check(tmp_path).problems)
