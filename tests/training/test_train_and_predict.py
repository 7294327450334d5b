import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import dualtake
from dualtake.training.recipes import RECIPES

KEYS = ["participant", "mobility", "drive", "time"]


@pytest.fixture(scope="module")
def model(planted):
    return dualtake.train(planted(8, cues=("steering", "hr")), source="car", target="scooter")


def scored(model, study):
    labels = dualtake.features(study).select(*KEYS, "label")
    return labels.join(dualtake.predict(model, study), on=KEYS)


def auc(model, study):
    return roc_auc_score(*scored(model, study).select("label", "probability"))


@pytest.mark.parametrize("name", RECIPES)
def test_every_model_is_calibrated_and_survives_its_file(name, planted, tmp_path):
    cues, path = ("steering", "vx"), tmp_path / "model"
    trained = dualtake.train(planted(cues=cues), path, source="car", target="scooter", model=name)
    new = planted(4, ["scooter"], cues, seed=1)
    table = scored(path, new)
    assert dualtake.predict(trained, new).equals(dualtake.predict(path, new))
    assert roc_auc_score(table["label"], table["probability"]) > 0.55
    assert table["probability"].mean() == pytest.approx(table["label"].mean(), abs=0.06)


def test_a_saved_model_gives_the_same_in_a_new_process(model, planted, tmp_path):
    new = planted(1, seed=1)
    new.write_parquet(tmp_path / "new.parquet")
    dualtake.save_model(model, tmp_path / "model")
    command = [
        sys.executable,
        "-m",
        "dualtake",
        "predict",
        "model",
        "new.parquet",
        "-o",
        "p.parquet",
    ]
    subprocess.run(command, cwd=tmp_path, check=True)
    assert pl.read_parquet(tmp_path / "p.parquet").equals(dualtake.predict(model, new))


def test_a_seed_fixes_the_file_whatever_the_workers(planted, tmp_path):
    for name, choices in {"a": {"jobs": 1}, "b": {"jobs": 3}, "c": {"seed": 1}}.items():
        dualtake.train(planted(3, seconds=80), tmp_path / name, **choices)
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c


@given(moment=st.integers(12, 140))
def test_cutting_the_future_changes_no_prediction(model, planted, moment):
    drive, past = planted(1, ["scooter"], seed=2), pl.col("time") <= moment
    assert dualtake.predict(model, drive.filter(past)).equals(
        dualtake.predict(model, drive).filter(past)
    )


def test_a_probability_is_empty_only_when_intervening_or_blind(model, planted):
    silent = pl.col("time").is_between(50, 70)
    drive = planted(1, ["scooter"], seed=3).with_columns(
        pl.when(~silent).then(pl.col("steering", "vx", "hr"))
    )
    pressed = drive.filter(pl.col("brake") > 0)["time"].ceil()
    empty = dualtake.predict(model, drive).filter(pl.col("probability").is_null())
    assert set(empty["time"]) == {*pressed.filter(pressed >= 10), *range(53, 71)}
    assert not empty["alarm"].any()


def test_a_lost_sensor_costs_little_against_a_model_without_it(model, planted):
    cues = ("steering", "hr")
    without = dualtake.train(planted(8, cues=cues).drop("steering"), source="car", target="scooter")
    new = planted(30, ["scooter"], cues, seed=4)
    absent = auc(model, new.drop("steering"))
    failing = auc(model, new.with_columns(pl.when(pl.col("time") < 75).then("steering")))
    assert {"manoeuvre", "heart"} <= model.fallback_models.keys()
    assert auc(model, new) > failing > absent > auc(without, new) - 0.02


def test_three_sources_and_a_mobility_never_seen(planted):
    study = planted(3, ["car", "bus", "truck", "scooter"], seconds=100)
    model = dualtake.train(study, source=["car", "bus", "truck"], target="scooter")
    assert model.main.scorer.flags == 3
    assert auc(model, planted(4, ["scooter"], seed=1)) > 0.7
    assert auc(dualtake.train(study, source="car"), planted(4, ["skates"], seed=1)) > 0.65


def test_a_model_of_cars_alone_reads_no_other_mobility(planted, tmp_path):
    study = planted(3, seconds=80)
    dualtake.train(study, tmp_path / "a", source="car", model="trees")
    dualtake.train(study.filter(mobility="car"), tmp_path / "b", source="car", model="trees")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_model_with_a_feature_of_ones_own_asks_for_it_again(planted, tmp_path):
    own = [dualtake.Feature("swing", "steering", lambda time, values: np.ptp(values), 2)]
    study = planted(3, seconds=80)
    trained = dualtake.train(study, tmp_path / "model", model="trees", custom=own)
    with pytest.raises(dualtake.InputError, match="your own feature 'swing'"):
        dualtake.load_model(tmp_path / "model")
    loaded = dualtake.load_model(tmp_path / "model", custom=own)
    assert dualtake.predict(loaded, study).equals(dualtake.predict(trained, study))


def test_what_a_drive_is_called_or_logs_beside_its_pedals_changes_nothing(model, planted):
    drive = planted(1, ["car"], seed=5)
    other = drive.with_columns(mobility=pl.lit("Car"), takeover=0)
    first, second = (dualtake.predict(model, each)["probability"] for each in (drive, other))
    assert first.equals(second)


def test_a_model_of_events_takes_a_drive_without_them_as_unknown(planted):
    model = dualtake.train(planted(3, seconds=80).rename({"brake": "takeover"}))
    steady = planted(1, ["scooter"], seconds=900).drop("brake")
    unknown, none = (
        dualtake.predict(model, drive)["probability"].tail(300).mean()
        for drive in (steady, steady.with_columns(takeover=0))
    )
    assert unknown > 2 * none


def test_speed_lost_alone_has_a_stand_in(planted):
    def study(people, seed):
        table = planted(people, ["scooter"], ("steering", "vx"), seed=seed)
        return table.rename({"steering": "yaw_rate"})

    model, without = (dualtake.train(table) for table in (study(8, 0), study(8, 0).drop("vx")))
    new = study(30, 1).drop("vx")
    assert "can/speed" in model.fallback_models
    assert auc(model, new) > auc(without, new) - 0.02
