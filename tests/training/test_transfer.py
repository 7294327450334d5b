"""A model on a mobility, a road or a sensor that is not what it was trained on."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import dualtake

KEYS = ["participant", "mobility", "drive", "time"]


@pytest.fixture(scope="module")
def cars(planted):
    return dualtake.train(planted(6, ["car"]))


def scored(model, study, **choices):
    labels = dualtake.features(study).select(*KEYS, "label")
    return labels.join(dualtake.predict(model, study, **choices), on=KEYS)


def auc(model, study, **choices):
    return roc_auc_score(*scored(model, study, **choices).select("label", "probability"))


def seldom(table):
    """Five in six takeovers go, and their cues stay."""
    return table.with_columns(brake=pl.col("brake") * (pl.col("brake").cum_sum() % 6 == 0))


@pytest.mark.parametrize("name", ["adaptive", "forest"])
def test_the_level_calibrates_itself_on_a_new_mobility_and_says_so(name, planted):
    model = dualtake.train(planted(6, ["car"]), model=name)
    table = scored(model, seldom(planted(4, ["skates"], seconds=1200, seed=1)))
    early, late = table.filter(pl.col("time") < 20), table.filter(pl.col("time") > 600)
    assert early["calibrating"].all()
    assert late["calibrating"].mean() < 0.5
    assert early["probability"].mean() > 2.5 * table["label"].mean()
    assert late["probability"].mean() == pytest.approx(late["label"].mean(), abs=0.015)
    assert 10 < len(table.filter("alarm", label=0)) * 3600 / len(table) < 45
    assert not dualtake.predict(model, planted(1, ["car"], seed=2))["calibrating"].any()


def test_what_a_ride_teaches_carries_through_the_order_and_the_profile(cars, planted, tmp_path):
    folder = tmp_path / "P0" / "skates"
    folder.mkdir(parents=True)
    for seed, name in enumerate("ab"):
        ride = seldom(planted(1, ["skates"], seconds=900, seed=seed)).drop(KEYS[:3])
        ride.write_parquet(folder / f"{name}.parquet")
    unordered = dualtake.predict(cars, tmp_path).filter(drive="b")
    entries = (f'[[drives]]\ndrive = "{name}"\norder = {n}\n' for n, name in enumerate("ab"))
    (tmp_path / "study.toml").write_text("".join(entries))
    ordered = dualtake.predict(cars, tmp_path).filter(drive="b")
    assert ordered["probability"][:20].mean() < unordered["probability"][:20].mean() / 2
    dualtake.profile(tmp_path, "P0", tmp_path / "rider.json", model=cars)
    monitor = dualtake.Monitor(cars, "skates", dualtake.Profile.load(tmp_path / "rider.json"))
    assert not monitor.push(ride.head(30).to_dict(as_series=False))[-1].calibrating


def test_a_model_is_carried_to_other_channels_by_one_person_and_then_further(
    cars, planted, tmp_path
):
    def rides(people, mobility, seed):
        table = planted(people, [mobility], cues=("hr",), seconds=500, seed=seed)
        return table.drop("steering").with_columns(lean=pl.col("hr") - 70).drop("hr")

    paths = [tmp_path / name for name in ("car", "scooter", "bike")]
    dualtake.save_model(cars, paths[0])
    choices = {"extra_channels": ["lean"]}
    dualtake.train(rides(1, "scooter", 1), paths[1], from_model=paths[0], **choices)
    last = dualtake.train(rides(2, "bike", 2), paths[2], from_model=paths[1], **choices)
    assert last.roles.mobilities == ("car", "scooter", "bike")
    assert auc(paths[1], rides(3, "scooter", 3)) > 0.7 > auc(cars, rides(3, "scooter", 3))
    assert auc(paths[2], rides(3, "bike", 3)) > 0.7
    assert auc(paths[2], planted(4, ["car"], seed=4)) == pytest.approx(
        auc(cars, planted(4, ["car"], seed=4)), abs=0.01
    )
    ride = rides(1, "scooter", 5).drop(KEYS[:3]).head(24).to_dict(as_series=False)
    assert dualtake.Monitor(paths[1]).push(ride)[-1].state in ("ok", "intervening")
    with pytest.raises(dualtake.InputError, match="`horizon` = 2, and the model 3"):
        dualtake.train(rides(1, "scooter", 1), from_model=cars, horizon=2)
    with pytest.raises(dualtake.InputError, match="likely km/h"):
        dualtake.train(planted(2, ["car"]).with_columns(pl.col("vx") * 3.6), from_model=cars)


@pytest.mark.parametrize(
    ("speed", "message"), [(pl.col("vx") * 3.6, "likely km/h"), (pl.lit(0.0), "stuck at one value")]
)
def test_a_wrong_or_stuck_speed_is_refused_or_done_without(cars, planted, speed, message):
    drive = planted(1, ["car"], seed=1).drop(KEYS[:3]).with_columns(vx=speed)
    with pytest.raises(dualtake.InputError, match=message):
        dualtake.predict(cars, drive)
    assert len(dualtake.predict(cars, drive, mobility="racer")) == 140
    lines = dualtake.Monitor(cars).push(drive.to_dict(as_series=False))
    last = next(line for line in reversed(lines) if line.probability is not None)
    assert (last.state, last.missing) == ("degraded", ("vx",))
    assert message in last.distrusted["vx"]
    assert np.isnan(last.features[cars.features.index("vx_last")])


def test_ordinary_rides_of_new_people_are_trusted_by_a_model_of_two(data, caplog):
    study = data / "car-scooter"
    model = dualtake.train(study, participants=["S02", "S03"], model="trees")
    riders = [path.name for path in study.glob("S*")]
    assert len(dualtake.predict(model, study, participants=riders)) > 20_000
    assert not caplog.records


def test_a_map_helps_on_its_road_and_costs_nothing_off_it(planted):
    def circuit(people, seed, east=0):
        table = planted(people, ["scooter"], seconds=300, seed=seed)
        angle = (pl.col("time") + 7 * pl.col("participant").rank("dense")) % 60
        corner = (angle == 30) & (np.random.default_rng(seed).random(len(table)) < 0.8)
        turn = angle * np.pi / 30
        place = {"x": east + 80 * turn.cos(), "y": 80 * turn.sin()}
        return table.with_columns(**place, brake=pl.col("brake") + corner > 0)

    model, without = (dualtake.train(t) for t in (circuit(8, 0), circuit(8, 0).drop("x", "y")))
    assert auc(model, circuit(8, 1)) > auc(without, circuit(8, 1).drop("x", "y")) + 0.03
    assert auc(model, circuit(8, 1, 5000)) > auc(without, circuit(8, 1).drop("x", "y")) - 0.01
    assert model.fallback_models["place"].points != model.main.points


def test_a_model_of_pedals_reads_a_takeover_channel_in_their_place(planted):
    model = dualtake.train(planted(3, ["car"], seconds=80), inputs=["brake"])
    drive = planted(1, ["car"], seed=1)
    marked = drive.with_columns(takeover=pl.when(pl.col("brake") > 0).then(1)).drop("brake")
    first, second = (dualtake.predict(model, each)["probability"] for each in (drive, marked))
    assert first.is_null().equals(second.is_null())
    assert (first - second).abs().mean() < 0.03


def test_an_estimator_of_ones_own_runs_in_the_process_and_is_not_saved(planted, tmp_path):
    study = planted(4, ["car"], seconds=100)
    model = dualtake.train(study, model=LogisticRegression(max_iter=500), modalities="manoeuvre")
    assert list(model.modalities) == ["manoeuvre"]
    assert auc(model, planted(3, ["car"], seed=1)) > 0.65
    assert dualtake.Monitor(model).push(time=range(12), steering=[0.1] * 12)[-1].probability > 0
    with pytest.raises(dualtake.InputError, match="holds no code"):
        dualtake.save_model(model, tmp_path / "model")
