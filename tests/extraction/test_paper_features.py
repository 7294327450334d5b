"""Each of the paper's features against a value worked by hand."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualtake
from dualtake.extraction.statistics import window_statistics

TIME = np.arange(0, 20.25, 0.25)


def at(moment, time=TIME, raw=True, settings=None, **channels):
    table = pl.DataFrame({"time": time, **channels})
    windows = dualtake.features(table, all_windows=True, raw=raw, **(settings or {}))
    return windows.filter(time=moment).row(0, named=True)


def statistics(row, channel):
    return [row[f"{channel}_{name}"] for name in ("mean", "std", "min", "max")]


def bump(time, centre, height):
    return height * np.exp(-((time - centre) ** 2))


def test_a_study_with_every_channel_has_52_features(tmp_path):
    table = dualtake.features(dualtake.simulate(tmp_path / "study", 1, minutes=4))
    assert table.columns[:5] == ["participant", "mobility", "drive", "time", "label"]
    assert table.width == 5 + 52
    assert table.null_count().max_horizontal().item() < 0.1 * len(table)


@pytest.mark.parametrize("channel", ["steering", "vx", "vy", "yaw_rate", "eda"])
def test_a_window_leaves_out_its_start_and_includes_its_end(channel):
    row = at(12, **{channel: TIME / 100})
    spread = 0.25 * math.sqrt((40**2 - 1) / 12)  # of 40 values a quarter apart
    assert statistics(row, channel) == pytest.approx(np.array([7.125, spread, 2.25, 12]) / 100)


def test_gaze_uses_the_last_second_and_a_grid_of_nine():
    x = np.resize([0.9, 0.1, 0.1, 0.5], len(TIME))
    row = at(12, gaze_x=x, gaze_y=np.where(TIME > 11, 0.5, 0.0))
    assert statistics(row, "gaze_x") == pytest.approx([0.4, math.sqrt(0.11), 0.1, 0.9])
    assert statistics(row, "gaze_y") == [0.5, 0, 0.5, 0.5]
    assert row["gaze_region_entropy"] == 1.5


def test_gaze_objects_are_shares_and_an_unknown_one_is_other():
    row = at(12, gaze_object=np.resize(["road", "road", "Person", "kiosk"], len(TIME)))
    shares = {name: value for name, value in row.items() if name.startswith("gaze_on") and value}
    assert shares == {"gaze_on_road": 0.5, "gaze_on_person": 0.25, "gaze_on_other": 0.25}
    assert row["gaze_object_entropy"] == 1.5


def test_conditions_are_their_latest_value():
    row = at(12, vx=TIME, aggressive=(TIME > 11) * 1, proactive=(TIME > 12) * 1)
    assert (row["aggressive"], row["proactive"]) == (1, 0)


def test_hrv_is_over_successive_beats_only():
    intervals = np.resize([0.8, 0.85], 30)
    beats = np.cumsum(intervals)
    assert at(15, beats, ibi=intervals)["hrv"] == pytest.approx(50, rel=1e-5)
    # Either side of a lost pair, a long interval would otherwise follow a short one.
    intervals[12:] += 0.2
    kept = ~np.isin(np.arange(30), (10, 11))
    assert at(15, np.cumsum(intervals)[kept], ibi=intervals[kept])["hrv"] == pytest.approx(50, 1e-5)


def test_hrv_never_comes_from_a_rate_or_from_too_few_beats():
    assert "hrv" not in at(12, hr=70 + np.sin(TIME))
    assert at(15, np.array([0, 1, 2, 13, 14, 15.0]), ibi=np.ones(6))["hrv"] is None


@pytest.mark.parametrize("rate", [1, 2, 4, 32])
def test_skin_responses_count_once_confirmed_and_above_the_threshold(rate):
    time = np.arange(0, 30, 1 / rate)
    eda = 5 + bump(time, 8, 0.2) + bump(time, 13, 0.01) + bump(time, 19, 30)
    assert [at(t, time, eda=eda)["scr_count"] for t in (15, 18, 22)] == [1, 1, 1]
    assert at(15, time, settings={"scr_threshold": 0.5}, eda=eda)["scr_count"] == 0
    assert at(15, time, eda=time * 0 + 5)["scr_count"] == 0


def test_a_blink_holds_the_last_value_and_a_longer_gap_stays_missing():
    x = np.where((TIME > 11) & (TIME < 14), np.nan, TIME / 100)
    assert statistics(at(12, gaze_x=x), "gaze_x") == pytest.approx([0.11, 0, 0.11, 0.11])
    assert at(13, gaze_x=x)["gaze_x_mean"] is None


def test_physiology_is_standardised_on_the_drive_so_far():
    rate = 60 + TIME
    past = rate[TIME <= 12]
    row = at(12, raw=False, hr=rate)
    assert row["hr_max"] == pytest.approx((72 - past.mean()) / past.std())
    published = at(12, raw=False, settings={"as_published": True}, hr=rate)
    assert published["hr_max"] == pytest.approx((72 - rate.mean()) / rate.std())


@given(st.integers(0, 1000), st.floats(0.05, 30), st.floats(0.1, 12))
def test_window_statistics_equal_numpys(seed, length, stride):
    random = np.random.default_rng(seed)
    time = np.sort(random.uniform(0, 60, 900))
    values = np.where(random.random(900) < 0.2, np.nan, random.normal(1e4, 1, 900))
    ends = np.arange(0, 60, stride)
    for end, found in zip(ends, window_statistics(time, values, ends, length), strict=True):
        inside = values[(time > end - length) & (time <= end) & ~np.isnan(values)]
        wanted = [f(inside) if len(inside) else np.nan for f in (np.mean, np.std, np.min, np.max)]
        np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-9)
