import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from dualtake.signals.beats import BeatDetector

KINDS = ["ecg", "ppg"]
TRUTH = np.cumsum(0.8 + 0.05 * np.sin(np.arange(74)))


def heart(kind, time):
    since = time[:, None] - TRUTH

    def wave(delay, width):
        return np.exp(-(((since - delay) / width) ** 2)).sum(axis=1)

    if kind == "ecg":
        return wave(0, 0.02) + 0.3 * wave(0.25, 0.06)
    return wave(0.05, 0.08) + 0.6 * wave(0.2, 0.12) + 0.4 * wave(0.4, 0.15)


def detect(kind, time, values):
    return BeatDetector(kind).push(np.array(time, float), np.array(values, float))


def coloured(count, rate, low, high, seed=0):
    filters = butter(2, [low, high], "band", fs=rate, output="sos")
    noise = sosfilt(filters, np.random.default_rng(seed).normal(size=count))
    return noise / noise.std()


def share_matched(these, those):
    return np.mean(np.abs(these[:, None] - those).min(axis=1) < 0.15)


def window_rates(time, interval, end):
    known = ~np.isnan(interval)
    total = np.append(0, np.cumsum(60 / interval[known]))
    ends = np.arange(10, end)
    first, last = np.searchsorted(time[known], [ends - 10, ends], side="right")
    return (total[last] - total[first]) / np.where(last > first, last - first, np.nan)


def assert_true_intervals(beats, at_least, within=0.02):
    known = ~np.isnan(beats.interval)
    nearest = np.abs(beats.time[known, None] - TRUTH).argmin(axis=1)
    assert known.sum() >= at_least
    np.testing.assert_allclose(beats.interval[known], np.diff(TRUTH)[nearest - 1], atol=within)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rate", [25, 51.2, 250, 2000])
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (-300, 5e4)])
def test_any_rate_scale_offset_and_polarity(kind, rate, scale, offset):
    time = np.arange(0, 60, 1 / rate)
    beats = detect(kind, time, scale * heart(kind, time) + offset)
    assert_true_intervals(beats, at_least=65, within=max(1 / rate, 0.01))


@pytest.mark.parametrize("kind", KINDS)
def test_uneven_and_repeated_unix_times(kind):
    time = np.sort(np.random.default_rng(0).uniform(0, 60, 20_000)).round(3)
    beats = detect(kind, time + 1.7e9, heart(kind, time))
    assert_true_intervals(beats._replace(time=beats.time - 1.7e9), at_least=65)


@given(st.sampled_from(KINDS), st.integers(0, 999), st.lists(st.integers(0, 6000), max_size=30))
def test_chunks_change_nothing_and_nothing_looks_ahead(kind, seed, cuts):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0, 60, 6000)).round(3)
    values = heart(kind, time) + rng.normal(0, 0.02, 6000)
    values[rng.integers(6000) :][: rng.integers(200)] = np.nan
    whole = np.array(detect(kind, time, values))
    detector, parts = BeatDetector(kind), []
    for chunk in np.split(np.arange(6000), sorted(cuts)):
        parts.append(detector.push(time[chunk], values[chunk]))
        assert np.isin(parts[-1].confirmed, time[chunk]).all()
    assert whole.shape[1] > 50
    assert np.all(np.diff(whole[0]) >= 0)
    np.testing.assert_array_equal(np.concatenate(parts, axis=1), whole)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("fault", "samples"), [(np.nan, 1), (np.nan, 300), (np.inf, 5), (1e300, 1), (1e4, 1), (3, 200)]
)
def test_a_fault_stays_local(kind, fault, samples):
    time = np.arange(0, 60, 0.01)
    values = heart(kind, time)
    clean = detect(kind, time, values)
    values[2000 : 2000 + samples] = fault
    faulty = detect(kind, time, values)

    def elsewhere(beats):
        return beats.interval[(beats.time < 18) | (beats.time > 40)]

    np.testing.assert_allclose(elsewhere(faulty), elsewhere(clean), atol=1e-3)


def test_tall_t_waves_are_no_beats():
    time = np.arange(0, 60, 0.004)
    t_waves = np.exp(-(((time[:, None] - TRUTH - 0.26) / 0.06) ** 2)).sum(axis=1)
    assert_true_intervals(detect("ecg", time, heart("ecg", time) + t_waves), at_least=65)


@pytest.mark.parametrize("kind", KINDS)
def test_no_interval_spans_a_missing_beat(kind):
    time = np.arange(0, 60, 0.01)
    time = time[np.abs(time - TRUTH[30]) > 0.3]
    assert_true_intervals(detect(kind, time, heart(kind, time)), at_least=60)


@pytest.mark.parametrize("kind", KINDS)
def test_no_intervals_without_a_heart(kind):
    time = np.arange(0, 300, 0.004)
    white = np.random.default_rng(1).normal(size=len(time))
    slow = coloured(len(time), 250, 0.5, 3)
    for values in (white, white.cumsum(), slow, 0 * time + 3, time, np.sin(100 * np.pi * time)):
        assert np.isnan(detect(kind, time, values).interval).all()


@pytest.mark.parametrize(
    ("size", "band"), [(0, (1, 2)), (2, (0.05, 0.8)), (0.2, (1, 10)), (0.3, (15, 100))]
)
def test_mit_bih_100_clean_and_with_wander_motion_or_muscle_noise(data, size, band):
    time, ecg = pl.read_parquet(data / "devices/ecg_annotated/mitdb_100.parquet").to_numpy().T
    truth = pl.read_csv(data / "devices/ecg_annotated/mitdb_100_beats.csv")["time"].to_numpy()
    beats = detect("ecg", time, ecg + size * coloured(len(ecg), 360, *band))
    assert share_matched(truth, beats.time) >= 0.995
    assert share_matched(beats.time, truth) >= 0.995
    expected = window_rates(truth[1:], np.diff(truth), time[-1])
    found = window_rates(beats.confirmed, beats.interval, time[-1])
    assert np.mean(np.abs(found - expected) <= 3) >= 0.95


def test_ppg_agrees_with_ecg_at_rest(data):
    table = pl.read_csv(data / "devices/ppg_ecg/neurokit/bio_resting_5min_100hz.csv")
    found = [detect(kind, np.arange(len(table)) / 100, table[kind.upper()]) for kind in KINDS]
    ecg, ppg = (window_rates(beats.confirmed, beats.interval, 300) for beats in found)
    assert np.mean(np.abs(ecg - ppg) <= 2) >= 0.95


def test_wrist_ppg_agrees_with_the_wristbands_own_intervals(data):
    folder = data / "devices/empatica_e4/physionet_stress_STRESS_S01"
    bvp = np.loadtxt(folder / "BVP.csv", skiprows=2)
    time, theirs = np.loadtxt(folder / "IBI.csv", skiprows=1, delimiter=",").T
    beats = detect("ppg", np.arange(len(bvp)) / 64, bvp)
    ours = beats.interval[np.abs(time[:, None] - beats.time).argmin(axis=1)]
    both = ~np.isnan(ours)
    assert both.mean() > 0.8
    assert np.mean(np.abs(ours - theirs)[both] < 0.05) > 0.98
