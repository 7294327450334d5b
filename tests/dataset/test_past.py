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
