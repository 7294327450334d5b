import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualtake
from dualtake.control.windows import window_ends
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import Settings
from dualtake.extraction.extractor import Extractor
from dualtake.extraction.plan import FeaturePlan
from dualtake.signals.stream import signals_from
from dualtake.simulation.recordings import simulate_recordings

TIME = np.arange(0, 601) / 10
DRIVE = simulate_recordings(1, 0, 14)[0].load()


def extended(**channels):
    table = pl.DataFrame({"time": TIME, **channels})
    return dualtake.features(table, feature_set="extended", all_windows=True)


def extract(drive, *batches):
    sets = frozenset({"paper", "default", "extended", "series", "support"})
    extractor = Extractor(
        FeaturePlan(Settings(), sets, signals_from(drive.channels, Settings())), 0.0
    )
    extractor.push(drive.channels)
    return np.concatenate([extractor.advance(ends).features for ends in batches if len(ends)])


@given(st.integers(10, 120), st.booleans())
def test_changing_or_cutting_the_future_changes_no_feature(moment, cut):
    def altered(series):
        past = series.time <= moment
        if cut:
            return Series(series.time[past], series.values[past], series.names)
        return series._replace(values=np.where(past, series.values, series.values[::-1]))

    other = Drive({name: altered(series) for name, series in DRIVE.channels.items()})
    ends = window_ends(0, DRIVE.end, Settings())
    past = ends <= moment
    np.testing.assert_array_equal(extract(other, ends)[past], extract(DRIVE, ends)[past])


@given(st.lists(st.integers(1, 115), max_size=12))
def test_features_do_not_depend_on_how_windows_are_batched(borders):
    ends = window_ends(0, DRIVE.end, Settings())
    pieces = np.split(ends, sorted(borders))
    np.testing.assert_array_equal(extract(DRIVE, *pieces), extract(DRIVE, ends))


def test_scales_and_history_worked_by_hand():
    brake = ((TIME >= 20) & (TIME <= 22)) | (TIME == 35)
    row = extended(vx=TIME / 10, brake=brake * 1.0).filter(time=40).row(0, named=True)
    wanted = {
        "vx_last": 4,
        "vx_change_3s": 0.3,
        "vx_min_30s": 1,
        "vx_mean_10s": 3.5,
        "acceleration_last": 0.1,
        "since_input": 5,
        "last_takeover_gap": 15,
        "takeover_count": 2,
        "vx_at_takeovers": 2.75,
        "vx_over_last_takeover": 0.5,
    }
    assert {name: row[name] for name in wanted} == pytest.approx(wanted, rel=1e-5)


def test_no_feature_is_a_clock():
    steady = extended(vx=TIME * 0 + 5, steering=TIME * 0, hr=TIME * 0 + 70, brake=TIME * 0)
    assert steady.drop("time", "label").n_unique() == 1


def test_a_failed_sensor_loses_its_extended_features():
    table = extended(vx=TIME, steering=np.where(TIME < 30, 0.1, np.nan))
    late = table.filter(time=35).row(0, named=True)
    assert late["steering_mean_30s"] is None
    assert late["vx_last"] == 35


def test_a_channel_and_a_feature_of_ones_own():
    own = dualtake.Feature("grip_range", "grip", lambda time, values: np.ptp(values), seconds=2)
    table = pl.DataFrame({"time": TIME, "grip": TIME})
    windows = dualtake.features(table, all_windows=True, custom=[own], extra_channels=["grip"])
    assert windows.filter(time=20).select("grip_range", "grip_last").row(0) == pytest.approx(
        (1.9, 20)
    )
    with pytest.raises(dualtake.InputError, match="no numeric signal"):
        dualtake.features(table.rename({"grip": "vx"}), custom=[own])


def test_a_slow_channel_among_fast_rows_keeps_its_latest_value():
    table = extended(vx=TIME, steering=np.where(np.arange(len(TIME)) % 10 == 2, TIME / 100, np.nan))
    assert table["steering_last"].to_numpy() == pytest.approx((table["time"] - 0.8) / 100)
