from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import dualtake
from dualtake.dataset.building import build_windows
from dualtake.evaluation import trials
from dualtake.evaluation.alarm_metrics import AlarmMetrics
from dualtake.evaluation.experiments import compare_models
from dualtake.evaluation.protocol import Protocol
from dualtake.evaluation.resampling import Resampling
from dualtake.extraction.plan import DEFAULT, FeaturePlan
from dualtake.io.study.opening import open_study
from dualtake.support.workers import Workers
from dualtake.training.recipes import RECIPES

QUICK = {"source": "car", "folds": 3, "experiments": False}
KEYS = ["participant", "mobility", "drive", "time"]


def windows_of(source, sources=("car",)):
    study = open_study(source)
    return build_windows(study, FeaturePlan(study.settings, DEFAULT), Workers(), sources=sources)


@pytest.fixture(scope="module")
def evaluated(planted):
    return dualtake.evaluate(planted(), source="car", models="adaptive", folds=3)


def test_every_window_is_predicted_once_a_run_by_its_persons_fold(evaluated, planted):
    wanted = dualtake.features(planted()).filter(mobility="scooter").select(*KEYS, "label")
    runs = evaluated.predictions.partition_by("model", "regime", as_dict=True)
    assert list(runs) == evaluated.metrics.select("model", "regime").rows()
    assert len(runs) == 6
    for rows, auc in zip(runs.values(), evaluated.metrics["auc"], strict=True):
        assert rows.select(wanted.columns).equals(wanted)
        assert roc_auc_score(rows["label"], rows["probability"]) == pytest.approx(auc)
    assert evaluated.predictions.n_unique(["participant", "fold"]) == 6


def test_ablation_and_importance_find_the_planted_modality(evaluated):
    table = evaluated.tables["experiments"]
    for experiment, name in (
        ("without", "manoeuvre"),
        ("lost", "manoeuvre"),
        ("shuffled", "steering"),
    ):
        rows = table.filter(experiment=experiment)
        assert len(rows) >= 4
        assert rows.filter(pl.col("auc_change_high") < -0.05)["detail"].to_list() == [name]


def test_riders_and_strangers_are_measured_where_people_used_both(evaluated):
    table = evaluated.tables["experiments"]
    assert set(table.filter(experiment="riders")["detail"]) == {"0", "2", "3", "4"}
    assert table.filter(experiment="stranger")["auc_change"].item() != 0


def test_shuffled_labels_give_chance(data):
    windows = windows_of(data / "level3", ())
    shuffled = replace(windows, index=windows.index.with_columns(pl.col("label").shuffle(0)))
    protocol = Protocol(shuffled, (), "car", 2)
    asked = compare_models(protocol, [RECIPES["adaptive"].lighter])
    (scores,) = trials.run_trials(protocol, asked, Workers()).scores.values()
    assert roc_auc_score(protocol.labels, scores) == pytest.approx(0.5, abs=0.04)


def test_an_interrupted_run_resumes_and_never_reuses_a_stale_fit(planted, monkeypatch, tmp_path):
    monkeypatch.setenv("DUALTAKE_CACHE", str(tmp_path))
    fits, score, study = [], trials._scores, planted(seconds=80)

    def counted(*arguments):
        fits.append(1)
        if len(fits) >= fail_at:
            raise KeyboardInterrupt
        return score(*arguments)

    def fits_made(table, **settings):
        fits.clear()
        dualtake.evaluate(table, models="speed", jobs=1, **QUICK, **settings)
        return len(fits)

    monkeypatch.setattr(trials, "_scores", counted)
    fail_at = 5
    with pytest.raises(KeyboardInterrupt):
        fits_made(study)
    fail_at = 99
    # Three folds pooled, three on the target, and one fit on the source serves all folds.
    assert [fits_made(study), fits_made(study)] == [3, 0]
    assert fits_made(study, false_alarms_per_hour=10) == 7
    assert fits_made(study.with_columns(pl.col("vx") + 0.01)) == 7


def test_own_estimators_sweeps_and_routes(planted):
    routes = [planted(seconds=70, seed=n).with_columns(drive=pl.lit(f"r{n}")) for n in range(2)]
    own = {
        "linear": LogisticRegression(max_iter=500),
        "boosted": dualtake.BoostedTreesClassifier(9),
    }
    result = dualtake.evaluate(
        pl.concat(routes),
        models=[],
        estimators=own,
        routes=True,
        horizons=[1],
        windows=[5],
        **QUICK,
    )
    assert result.metrics.filter(model="linear")["auc"].min() > 0.55
    assert result.metrics.filter(model="boosted")["regime"].to_list() == ["transfer"]
    sweep = result.tables["sweep"]
    assert sweep.select("window", "horizon").rows() == [(5, 3), (10, 3), (10, 1), (10, 3)]
    assert sweep["prevalence"][2] < sweep["prevalence"][3] / 2
    routes = result.tables["experiments"].filter(experiment="routes")
    assert routes["detail"].to_list() == ["known", "new"]
    assert routes["auc"].min() > 0.55


def test_alarms_are_counted_by_hand():
    time = np.arange(0, 60.5, 0.5)
    drive = pl.DataFrame({"time": time, "vx": time, "brake": np.isin(time, (20.5, 40.5)) * 1.0})
    study = pl.concat(
        drive.with_columns(participant=pl.lit(f"P{n}"), vx=time**n / 60) for n in (1, 2)
    )
    protocol = Protocol(windows_of(study, ()), (), "unnamed", 2)
    alarms = protocol.index["time"].is_in([18.0, 20.0, 30.0]).to_numpy()
    found = AlarmMetrics(protocol).metrics(alarms, Resampling(protocol.person, protocol.random()))
    assert (found["takeovers"], found["caught"], found["median_lead_time"]) == (4, 0.5, 2.5)
    assert found["false_alarms_per_hour"] == pytest.approx(3600 / 46)


def test_takeovers_at_a_fixed_time_are_called_scripted(evaluated, planted):
    scripted = planted(3, ["car"]).with_columns(brake=(pl.col("time") == 104.5) * 1.0)
    result = dualtake.evaluate(scripted, models="speed", folds=3, experiments=False)
    assert "the clock alone" in "".join(result.findings)
    assert "the clock alone" not in "".join(evaluated.findings)


def test_target_only_knows_nothing_of_the_sources(planted):
    study = planted(4, seconds=80)
    other = pl.concat((study.filter(mobility="scooter"), planted(4, ["car"], seconds=80, seed=1)))
    first, second = (
        dualtake.evaluate(table, models="trees", **QUICK).predictions.filter(regime="target_only")
        for table in (study, other)
    )
    assert first.equals(second)


def test_the_papers_labels_count_a_long_press_once(planted):
    study = planted(3, ["car"]).with_columns(brake=(pl.col("time") % 40).is_between(20.5, 26) * 1.0)
    result = dualtake.evaluate(study, models="speed", as_published=True, folds=3, experiments=False)
    assert (
        result.metrics["takeovers"].item() == result.tables["mobilities"]["takeovers"].item() == 12
    )


def test_pedals_alone_are_evaluated_by_the_models_that_can(planted):
    study = planted(3, ["car"]).drop("steering", "vx", "hr")
    result = dualtake.evaluate(study, folds=3, experiments=False)
    assert result.metrics["model"].to_list() == ["adaptive", "trees"]
