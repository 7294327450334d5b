"""Which of a person's other drives count as their past."""

import numpy as np
import polars as pl
import pytest

import dualtake

TIME = np.arange(0, 60, 0.5)


def study(folder, toml="", **drives):
    for name, presses in drives.items():
        path = folder / "P1" / f"{name.replace('_', '/')}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        brake = np.isin(TIME, np.arange(presses) * 5 + 5) * 1.0
        pl.DataFrame({"time": TIME, "hr": 60 + TIME, "brake": brake}).write_csv(path)
    (folder / "study.toml").write_text(toml)
    return folder


def entry(mobility, drive, fact):
    return f'[[drives]]\nmobility = "{mobility}"\ndrive = "{drive}"\n{fact}\n'


def known(folder, feature):
    table = dualtake.features(folder, feature_set="extended", source="car")
    return sorted(table.drop_nulls(feature)["drive"].unique())


def test_without_an_order_only_source_drives_count(tmp_path):
    folder = study(tmp_path, car_a=2, car_b=2, scooter_c=2, scooter_d=2)
    assert known(folder, "source_takeover_rate") == ["c", "d"]
    assert known(folder, "earlier_takeover_rate") == []


def test_with_an_order_only_earlier_drives_count_and_sources_learn_nothing_of_the_target(tmp_path):
    turns = [("scooter", "a"), ("car", "b"), ("scooter", "c"), ("car", "d")]
    toml = "".join(entry(*turn, f"order = {n}") for n, turn in enumerate(turns))
    folder = study(tmp_path, toml, scooter_a=2, car_b=2, scooter_c=2, car_d=2)
    assert known(folder, "source_takeover_rate") == ["c"]
    assert known(folder, "earlier_takeover_rate") == ["c", "d"]


def test_a_rest_sets_the_norms_and_gives_no_windows(tmp_path):
    folder = study(tmp_path, entry("car", "rest", "baseline = true"), car_rest=0, car_a=0)
    table = dualtake.features(folder)
    assert table["drive"].unique().to_list() == ["a"]
    assert table["hr_max"][0] == pytest.approx((10 - TIME.mean()) / TIME.std())


def test_a_rest_or_a_drive_that_the_timestamps_put_later_is_no_ones_past(tmp_path):
    toml = entry("car", "rest", "baseline = true")
    toml += "".join(entry("car", name, f"order = {n}") for n, name in enumerate("ab"))
    folder = study(tmp_path, toml, car_rest=0, car_a=2, car_b=2)
    for name, hour in (("b", 0), ("a", 1), ("rest", 2)):
        path = folder / f"P1/car/{name}.csv"
        pl.read_csv(path).with_columns(pl.col("time") + 1.7e9 + 3600 * hour).write_csv(path)
    assert known(folder, "earlier_takeover_rate") == []
    assert known(folder, "hr_over_rest") == []


def test_a_profile_keeps_each_mobilitys_own_rest(tmp_path):
    folder = study(
        tmp_path, entry("*", "rest", "baseline = true"), car_rest=0, scooter_rest=0, car_a=1
    )
    path = folder / "P1/scooter/rest.csv"
    pl.read_csv(path).with_columns(pl.col("hr") + 30).write_csv(path)
    rests = dualtake.profile(folder, "P1").on("Scooter").rests
    assert rests["Scooter"]["hr"].mean == pytest.approx(rests["car"]["hr"].mean + 30)


def test_an_empty_takeover_column_means_none_only_where_another_drive_shows_it():
    drive = pl.DataFrame({"time": TIME, "vx": 5.0, "drive": "a", "takeover": None})
    drive = drive.cast({"takeover": float})
    marked = drive.with_columns(drive=pl.lit("b"), takeover=pl.when(time=30).then(1.0))
    assert dualtake.features(drive).is_empty()
    assert len(dualtake.features(pl.concat((drive, marked))).filter(drive="a")) == 47
