import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualtake
from dualtake.extraction.plan import FeaturePlan
from dualtake.extraction.series import STEPS
from dualtake.io.study.opening import open_study
from dualtake.models.architectures import ARCHITECTURES
from dualtake.models.scorers import Network, Vote
from dualtake.prediction.predictor import OperatingPoint, Predictor, Variant

SEEDS = st.integers(0, 2**32 - 1)


def chunk(name, series, first, stop):
    values = series.values[first:stop]
    if series.names:
        values = [None if np.isnan(v) else series.names[int(v)] for v in values]
    return {"time": series.time[first:stop], name: values}


def run_in_chunks(monitor, drive, seed, pushes):
    """Cut at random moments, with each sensor lagging by up to the tolerance."""
    rng = np.random.default_rng(seed)
    sent, lines = dict.fromkeys(drive.channels, 0), []
    for cut in (*np.sort(rng.uniform(drive.start, drive.end, pushes)), np.inf):
        chunks = []
        for name, series in drive.channels.items():
            stop = max(sent[name], series.time.searchsorted(cut - rng.uniform(0, 0.09)))
            chunks.append(chunk(name, series, sent[name], stop))
            sent[name] = stop
        lines += monitor.push(*chunks)
    return lines + monitor.flush()


@given(seed=SEEDS, pushes=st.sampled_from([0, 1, 7, 60, 300]))
def test_any_chunking_of_all_modalities(model, drive, expected, assert_same, seed, pushes):
    monitor = dualtake.Monitor(model, "car")
    assert_same(run_in_chunks(monitor, drive, seed, pushes), expected)
    assert not monitor.counts


@settings(max_examples=4)
@given(seed=SEEDS)
def test_single_samples_shuffled_and_repeated(model, rows, expected, assert_same, seed):
    rng = np.random.default_rng(seed)
    sent = rows + [rows[i] for i in rng.integers(len(rows), size=200)]
    sent = [row for row in sent if None not in row.values()] + [
        r for r in rows if None in r.values()
    ]
    arrival = np.array([row["time"] for row in sent]) + rng.uniform(0, 0.09, len(sent))
    monitor = dualtake.Monitor(model, "car")
    lines = [line for i in arrival.argsort() for line in monitor.push(sent[i])]
    assert_same(lines + monitor.flush(), expected)
    assert set(monitor.counts) == {"repeated"}


@pytest.mark.parametrize(
    "pattern", ["car-scooter/C*", "car-scooter/S*", "physiology/*", "level3/*"]
)
@settings(max_examples=4)
@given(seed=SEEDS, pushes=st.sampled_from([0, 20, 300]))
def test_any_chunking_of_real_drives(model, data, assert_same, pattern, seed, pushes):
    paths = sorted(data.glob(f"{pattern}/*/*.parquet"))
    path = paths[seed % len(paths)]
    recording, model = open_study(path).recordings[0], replace(model, limits={})
    monitor = dualtake.Monitor(model, recording.mobility)
    lines = run_in_chunks(monitor, recording.load(), seed, pushes)
    assert_same(lines, dualtake.predict(model, path))


@pytest.mark.parametrize(
    ("architecture", "members"), [("dense", 1), ("dense", 3), ("lstm", 1), ("attention", 1)]
)
def test_every_kind_of_network(model, drive, drive_path, assert_same, architecture, members):
    rng = np.random.default_rng(0)
    feature_set, steps = ("paper", 1) if architecture == "dense" else ("series", STEPS)
    plan = FeaturePlan(model.plan.settings, frozenset({feature_set}), model.plan.signals)
    names = tuple(c.name for c in plan.columns() if c.feature_set == feature_set)
    shapes = ARCHITECTURES[architecture].shapes(len(names), steps)

    def network():
        weights = {name: rng.normal(0, 0.2, shape) for name, shape in shapes.items()}
        return Network(architecture, steps, np.zeros(len(names)), np.ones(len(names)), weights)

    scorer = Vote(tuple(network() for _ in range(members)), np.full(members, 1 / members))
    variant = Variant(scorer, {}, OperatingPoint(threshold=0.3))
    other = Predictor(architecture, plan, model.roles, names, variant)
    monitor = dualtake.Monitor(other, "car")
    lines = run_in_chunks(monitor, drive, 0, 40)
    assert_same(lines, dualtake.predict(other, drive_path))
    assert any(monitor.explain(next(line for line in lines if line.state == "ok")).values())
    reference = dualtake.Monitor(model, "car")
    run_in_chunks(reference, drive, 0, 0)
    assert monitor.profile().habits == reference.profile().habits != {}


@pytest.mark.parametrize("stride", [0.1, 2.5, 10])
def test_other_strides(model, drive, drive_path, assert_same, stride):
    changed = model.plan.settings.model_copy(update={"stride": stride})
    other = replace(model, plan=replace(model.plan, settings=changed))
    lines = run_in_chunks(dualtake.Monitor(other, "car"), drive, 1, 50)
    assert_same(lines, dualtake.predict(other, drive_path))


def test_ecg_and_gaps_on_a_unix_clock(model, tmp_path, rows_of, assert_same):
    time = np.arange(0, 120, 0.01)
    time = time[(time < 30) | (time == 41) | ((time > 55) & (time < 100)) | (time > 119)]
    ecg = np.exp(-((((time + 0.03 * np.sin(time)) % 0.8 - 0.4) / 0.02) ** 2))
    path = tmp_path / "drive.parquet"
    pl.DataFrame({"time": time + 1.7e9, "ecg": ecg, "vx": 5 + np.sin(time)}).write_parquet(path)
    drive, table = open_study(path).recordings[0].load(), dualtake.predict(model, path)
    monitor = dualtake.Monitor(model)
    lines = [line for row in rows_of(drive) for line in monitor.push(row)] + monitor.flush()
    assert_same(lines, table)
    assert "hr" not in lines[25].missing
    assert lines[52].state == "stale"
    for pushes in (0, 30):
        assert_same(run_in_chunks(dualtake.Monitor(model), drive, 0, pushes), table)
    replayed = []
    dualtake.monitor(model, replay=path, on_prediction=replayed.append)
    assert_same(replayed, table)


def test_a_profile_carries_car_drives_to_the_scooter(
    model, study, drive_path, tmp_path, assert_same
):
    ridden = study / "P01" / "scooter" / "aggressive_silent"
    for source in (drive_path, ridden):
        shutil.copytree(source, tmp_path / "study" / source.relative_to(study))
    saved, lines = tmp_path / "rider.json", []
    dualtake.monitor(model, replay=drive_path, save_profile=saved, on_prediction=lambda _: None)
    assert dualtake.Profile.load(saved) == dualtake.profile(
        tmp_path / "study", "P01", mobility="car", model=model
    )
    dualtake.monitor(
        model, replay=ridden, profile=saved, save_profile=saved, on_prediction=lines.append
    )
    assert_same(lines, dualtake.predict(model, tmp_path / "study").filter(mobility="scooter"))
    assert lines[12].features[model.features.index("source_takeover_rate")] > 0
    assert dualtake.Profile.load(saved) == dualtake.profile(tmp_path / "study", "P01", model=model)
