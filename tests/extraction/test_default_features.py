import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualtake

TIME = np.arange(0, 601) / 10


def default(time=TIME, extra=(), inputs=None, **channels):
    table = pl.DataFrame({"time": time, **channels}, nan_to_null=True)
    choices = {"extra_channels": extra, "inputs": inputs}
    return dualtake.features(table, feature_set="default", all_windows=True, **choices)


def assert_row(table, time, **wanted):
    row = table.filter(time=time).row(0, named=True)
    assert {name: row[name] for name in wanted} == pytest.approx(wanted, rel=1e-4, abs=1e-4)


@settings(max_examples=4)
@given(st.integers(0, 1000), st.booleans())
def test_with_steady_input_every_input_stops_changing_within_150_s(seed, takes_over):
    random, time = np.random.default_rng(seed), np.arange(0, 4000) / 10
    held = np.minimum(np.arange(len(time)), 600)
    levels = {"eda": 5, "hr": 70, "gaze_x": 0.5, "gaze_y": 0.5, "steering": 0.2, "vx": 9}
    levels |= {"yaw_rate": 0.1, "lead_distance": 30, "lane_offset": 0.3, "grip": 4}
    channels = {n: (v * (1 + 0.1 * random.normal(size=601)))[held] for n, v in levels.items()}
    manual = (time < 5) | (takes_over & (time > 30) & (time < 34))
    switches = {"fog": time > 20, "horn": time == 50, "request": (time > 55) & (time < 58)}
    table = default(time, ["grip", "fog", "horn"], automation=~manual, **channels, **switches)
    late = table.filter(pl.col("time") >= 60 + 150).drop("time", "label")
    changing = {column.name for column in late if column.n_unique() > 1}
    assert all(
        name.startswith(("recent_takeovers", "recent_input", "takeover_rate")) for name in changing
    )
    assert bool(changing) == takes_over


def test_the_lead_vehicle_needs_no_setting_and_none_is_an_open_road():
    distance = np.where(TIME < 40, 200 - 4 * TIME, np.nan)
    table = default(vx=TIME * 0 + 20, lead_distance=distance, lane_offset=TIME * 0 - 0.5)
    assert_row(table, 30, closing_speed_last=4, headway_last=4, time_to_collision_last=20)
    assert_row(table, 50, lead_gap_last=200, closing_speed_last=0, abs_lane_offset_last=0.5)
    given_rate = default(lead_distance=distance, lead_range_rate=TIME * 0 - 8)
    assert_row(given_rate, 30, time_to_collision_last=10)


def test_states_and_pulses_get_few_features_at_any_logging_rate():
    fog = (TIME >= 20) & (TIME < 26)
    on_change = np.where(np.diff(fog, prepend=True), fog, np.nan)
    horn = np.where(np.isin(TIME, (12, 18)), 1, np.nan)
    tables = [default(extra=["fog", "horn"], fog=each, horn=horn) for each in (fog, on_change)]
    assert tables[0].equals(tables[1])
    assert sum(name.startswith("fog") for name in tables[0].columns) == 6
    assert_row(tables[0], 30, fog_on=0, fog_since_on=10, fog_since_off=4, fog_share_30s=0.2)
    assert_row(tables[0], 30, horn_since_on=12, horn_count_30s=2)


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_channels_kind_rests_on_all_drives_in_whatever_order(names):
    fog = np.where(np.isin(TIME, (12, 18)), 1, np.nan)
    drives = {"grip": TIME * 0, "fog": fog}, {"grip": TIME, "fog": TIME > 20}
    study = pl.concat(
        (
            pl.DataFrame({"drive": name, "time": TIME, **channels}, nan_to_null=True)
            for name, channels in zip(names, drives, strict=True)
        ),
        how="vertical_relaxed",
    )
    table = dualtake.features(
        study, feature_set="default", all_windows=True, extra_channels=["grip", "fog"]
    )
    assert "grip_on" not in table.columns
    assert_row(table.filter(drive=names[0]), 20, grip_last=0, fog_on=1)
    assert_row(table.filter(drive=names[1]), 30, grip_last=30, fog_since_on=9.9)


def test_a_condition_reaches_the_model_only_when_asked_and_is_no_clock():
    drive = pl.DataFrame({"time": TIME, "vx": 5.0})
    study = pl.concat(drive.with_columns(drive=pl.lit(n), task=pl.lit(n)) for n in ("word", "poem"))
    choices = {"feature_set": "default", "all_windows": True}
    assert not any("task" in name for name in dualtake.features(study, **choices).columns)
    table = dualtake.features(study, model_conditions=["task"], **choices)
    assert table.select("drive", "task_word_on").unique().sort("drive").rows() == [
        ("poem", 0),
        ("word", 1),
    ]
    assert table.select(pl.col("^task_.*$")).n_unique() == 2


def test_a_spell_is_measured_against_the_earlier_ones():
    manual = (TIME < 2) | ((TIME >= 22) & (TIME < 30))
    table = default(automation=~manual, request=(TIME >= 45) & (TIME < 46))
    assert_row(table, 40, spell_length=10, spell_since_takeover=18, spell_over_last_spell=0.5)
    assert table.filter(pl.col("since_request").is_not_null())["time"].to_list() == [*range(45, 61)]


def test_input_under_way_at_the_start_is_no_takeover_in_the_history():
    table = pl.DataFrame({"time": TIME, "brake": (TIME < 3) | (TIME == 30)})
    counts = dualtake.features(table, feature_set="extended", all_windows=True)["takeover_count"]
    assert counts.unique().to_list() == [0, 1]


def test_a_pedal_that_is_no_input_is_a_signal():
    pedals = {"brake": TIME * 0, "throttle": TIME / 100}
    assert_row(default(inputs=["brake"], **pedals), 20, throttle_last=0.2)
    assert "throttle_last" not in default(**pedals).columns


def test_a_feature_of_several_channels_and_one_that_would_not_be_used(planted):
    both = dualtake.Feature("swing", ("vx", "steering"), lambda time, v, s: (v * s).max(), 2)
    table = pl.DataFrame({"time": TIME, "vx": TIME, "steering": 0.5})
    assert_row(dualtake.features(table, all_windows=True, custom=[both]), 20, swing=10)
    with pytest.raises(dualtake.InputError, match="no drive has the signal steering"):
        dualtake.features(table.drop("steering"), custom=[both])
    with pytest.raises(dualtake.InputError, match="would not be used by dnn"):
        dualtake.train(planted(3, seconds=60), model="dnn", custom=[both])
