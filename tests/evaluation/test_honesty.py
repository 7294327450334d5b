"""Nothing leaks into a score, and a score is what `predict` and the monitor would give."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualtake
from dualtake.evaluation import trials

KEYS = ["participant", "mobility", "drive", "time"]
QUICK = {"folds": 2, "experiments": False, "jobs": 1}


def with_fits(study, cache, **choices):
    """The predictions of the first model's fullest regime, and its predictor for each fold."""
    made, finish = [], trials.finished_predictor

    def kept(*arguments):
        made.append(finish(*arguments))
        return made[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DUALTAKE_CACHE", str(cache))
        patch.setattr(trials, "finished_predictor", kept)
        table = dualtake.evaluate(study, **QUICK, **choices).predictions
    first = table.row(0, named=True)
    table = table.filter(model=first["model"], regime=first["regime"])
    return table, [fitted.predictor for fitted in made[:2]]


def on_a_course(table):
    angle = pl.col("time") / 8
    return table.with_columns(x=60 * angle.cos(), y=60 * angle.sin())


def written(folder, table):
    """Two ordered drives a person, as files."""
    rows = ["participant,drive,order"]
    for (person, drive), rides in table.partition_by("participant", "drive", as_dict=True).items():
        (folder / person / "scooter").mkdir(parents=True, exist_ok=True)
        rides.drop(KEYS[:3]).write_parquet(folder / person / "scooter" / f"{drive}.parquet")
        rows.append(f"{person},{drive},{drive[-1]}")
    (folder / "drives.csv").write_text("\n".join(rows))
    (folder / "study.toml").write_text('drives_file = "drives.csv"')
    return folder


@settings(max_examples=3)
@given(
    seed=st.integers(0, 1000),
    speed=st.sampled_from([("Vx [km/h]", 3.6), ("VX (mph)", 1 / 0.44704)]),
    heart=st.sampled_from(["HeartRate", "HR (bpm)"]),
)
def test_evaluate_predict_and_the_monitor_agree(planted, tmp_path_factory, seed, speed, heart):
    drives = [planted(4, ["scooter"], seconds=90, seed=seed + n) for n in (1, 2)]
    table = pl.concat(d.with_columns(drive=pl.lit(f"ride{n}")) for n, d in enumerate(drives, 1))
    seen = pl.when(pl.col("steering") > 0).then(pl.lit("TrafficLight")).otherwise(pl.lit("Road"))
    table = on_a_course(table).with_columns(pl.col("vx") * speed[1], gaze_object=seen)
    table = table.rename({"vx": speed[0], "hr": heart, "brake": " Brake"})
    study = written(tmp_path_factory.mktemp("study"), table)
    scored, (model, _) = with_fits(study, tmp_path_factory.mktemp("cache"), models="adaptive")
    both = scored.filter(fold=1).join(dualtake.predict(model, study), on=KEYS)
    assert model.maps
    np.testing.assert_allclose(both["probability"], both["probability_right"], atol=1e-9)
    assert both["alarm"].to_list() == both["alarm_right"].to_list()

    person, profile = both["participant"][0], None
    for drive in ("ride1", "ride2"):
        monitor = dualtake.Monitor(model, "Scooter", profile)
        rows = table.filter(participant=person, drive=drive).drop(KEYS[:3]).iter_rows(named=True)
        lines = [line for row in rows for line in monitor.push(row)] + monitor.flush()
        live = {line.time: line.probability for line in lines}
        wanted, profile = both.filter(participant=person, drive=drive), monitor.profile()
        np.testing.assert_allclose(
            [*map(live.get, wanted["time"])], wanted["probability"], atol=1e-9
        )
    assert list(profile.habits) == ["scooter"]


@pytest.mark.parametrize("name", ["adaptive", "dnn"])
def test_a_test_persons_recordings_change_nothing_for_the_others(name, planted, tmp_path):
    """Their pedals stay, since folds are balanced by the labels."""
    study = on_a_course(planted(seconds=80))
    theirs = (pl.col("participant") == "P0") & (pl.col("mobility") == "scooter")
    signals = pl.col("steering", "vx", "hr", "x")
    changed = study.with_columns(pl.when(theirs).then(signals.reverse() * 1.2).otherwise(signals))
    (first, models), (second, others) = (
        with_fits(table, tmp_path / str(n), source="car", models=name)
        for n, table in enumerate((study, changed))
    )
    fold = first.filter(participant="P0")["fold"][0]
    same = (pl.col("fold") == fold) & (pl.col("participant") != "P0")
    assert first.filter(same).equals(second.filter(same))
    assert not first.filter(participant="P0").equals(second.filter(participant="P0"))
    for index, model in enumerate((models[fold - 1], others[fold - 1])):
        # Only the fallback models that the tested rows need are fitted.
        dualtake.save_model(replace(model, fallback_models={}), tmp_path / f"{index}.model")
    assert (tmp_path / "0.model").read_bytes() == (tmp_path / "1.model").read_bytes()


def test_takeovers_that_nothing_foretells_give_chance(planted):
    study = on_a_course(planted(8, ["scooter"], cues=(), seconds=400))
    random = np.random.default_rng(0)
    study = study.with_columns(brake=random.random(len(study)) < 0.03)
    auc = dualtake.evaluate(study, models="adaptive", **QUICK).metrics["auc"][0]
    assert auc == pytest.approx(0.5, abs=0.05)


def test_a_copy_is_refused_though_saved_again_in_another_unit(planted, tmp_path):
    study = planted(4, ["scooter"], seconds=80)
    folder = written(tmp_path, study.with_columns(drive=pl.lit("ride1")))
    copy = study.filter(participant="P1").drop(KEYS[:3]).with_columns(pl.col("vx") * 3.6)
    (folder / "P1 - Copy" / "scooter").mkdir(parents=True)
    copy.rename({"vx": "vx (km/h)"}).write_csv(
        folder / "P1 - Copy/scooter/b.csv", float_precision=3
    )
    for call in (dualtake.train, dualtake.evaluate):
        with pytest.raises(dualtake.InputError, match="P1 - Copy/scooter/b and P1/scooter/ride1"):
            call(folder)


def scripted(moments):
    time = np.arange(0, 130, 0.5)
    return pl.concat(
        pl.DataFrame({"participant": f"P{n}", "time": time, "vx": time.clip(max=20)})
        .with_columns(automation=pl.col("time") < moment)
        .filter(pl.col("time") < moment + 5)
        for n, moment in enumerate(moments)
    )


def test_a_script_is_no_copy_and_no_clock():
    study = scripted([90.5, 90.5, 91.5, 89.5, 91, 90])
    table = dualtake.evaluate(study, models="trees", **QUICK).predictions.filter(model="trees")
    steady = table.filter(pl.col("time").is_between(55, 88))
    assert steady.group_by("participant").agg(pl.n_unique("probability"))["probability"].max() == 1


def test_windows_that_predict_withholds_get_no_score(planted, tmp_path):
    silent = pl.col("time").is_between(40, 60)
    study = planted(4, ["scooter"], seconds=100)
    study = study.with_columns(pl.when(~silent).then(pl.col("steering", "vx", "hr")))
    scored, (model, _) = with_fits(study, tmp_path, models="adaptive")
    labelled = dualtake.features(study).join(dualtake.predict(model, study), on=KEYS)
    assert labelled["probability"].null_count() > 50
    assert labelled.drop_nulls("probability").select(KEYS).equals(scored.select(KEYS))
