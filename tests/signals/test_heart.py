import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dualtake.core.drive import Series
from dualtake.signals.beats import BeatDetector
from dualtake.signals.gaps import GapHolder
from dualtake.signals.heart import Heart
from dualtake.signals.packets import WaveformBeats

approx = pytest.approx
INTERVALS = (0.8 + 0.03 * np.sin(np.arange(80) * 1.3)).round(3)
BEATS = np.cumsum(INTERVALS)
RMSSD = np.sqrt(np.mean(np.diff(INTERVALS) ** 2))


def ecg(rate):
    time = np.arange(60 * rate) / rate
    nearest = BEATS[np.minimum(BEATS.searchsorted(time - 0.4), len(BEATS) - 1)]
    return time, np.exp(-(((time - nearest) / 0.02) ** 2))


def in_packets(rate, size, jitter=0.0, lost=0.0, spread=False):
    time, values = ecg(rate)
    random = np.random.default_rng(size)
    packet = np.arange(len(time)) // size
    delay = random.exponential(jitter, packet[-1] + 1)[packet]
    stamps = time if spread else (packet + 1) * size / rate + np.arange(len(time)) % size * 1e-5
    kept = (random.random(packet[-1] + 1) >= lost)[packet]
    return np.maximum.accumulate(1.7e9 + stamps + delay)[kept], values[kept]


def heart(channel, time, values, cuts=()):
    state = Heart()
    chunks = zip(np.split(time, cuts), np.split(values, cuts), strict=True)
    parts = [state.push({channel: Series(*chunk)}) for chunk in chunks if len(chunk[0])]
    return {
        name: np.concatenate([np.array(part[name][:2]) for part in parts], axis=1)
        for name in ("hr", "beat_change")
    }


def summary(signals):
    rates, changes = signals["hr"][1], signals["beat_change"][1]
    return len(rates), rates.mean(), np.sqrt(np.nanmean(changes**2))


@pytest.mark.parametrize(
    ("packets", "fewest"),
    [
        ((256, 16), 66),
        ((130, 73, 0.02), 62),
        ((250, 2), 66),
        ((128, 256), 60),
        ((1000, 100, 0.01), 62),
        ((200, 200, 0.03), 62),
        ((256, 16, 0.003, 0.01), 35),
        ((130, 73, 0.02, 0.05), 45),
        ((250, 50, 0.015, 0.0, True), 55),
    ],
)
def test_packets_give_the_true_rate_and_variability(packets, fewest):
    count, rate, rmssd = summary(heart("ecg", *in_packets(*packets)))
    assert count >= fewest
    assert (rate, rmssd) == (approx(75, abs=0.5), approx(RMSSD, rel=0.12))


@settings(max_examples=15, deadline=None)
@given(st.lists(st.integers(0, 7000), max_size=20), st.integers(0, 7000), st.booleans())
def test_packets_in_any_chunks_and_with_any_future(cuts, end, spread):
    stamps, values = in_packets(130, 20, 0.02, 0.01, spread)
    values[::97] = np.nan
    whole = heart("ecg", stamps, values)["hr"]
    np.testing.assert_array_equal(heart("ecg", stamps, values, sorted(cuts))["hr"], whole)
    past = stamps <= stamps[end]
    early = heart("ecg", stamps[past], values[past])["hr"]
    np.testing.assert_array_equal(early, whole[:, whole[0] <= stamps[end]])


@pytest.mark.parametrize("rate", [25, 130, 512, 2000])
@pytest.mark.parametrize("change", ["none", "rounded", "gaps", "shared"])
def test_samples_with_their_own_stamps_are_left_alone(rate, change):
    time, values = ecg(rate)
    if change == "rounded":
        time = time.round(3)
    elif change == "gaps":
        time, values = (a[(time % 7 > 4) & (time % 1 > 0.1)] for a in (time, values))
    elif change == "shared":
        time, values = np.repeat(time, 3), np.outer(values, [np.nan, 1, np.nan]).ravel()
    beats = WaveformBeats("ecg")
    np.testing.assert_array_equal(beats.push(time, values), BeatDetector("ecg").push(time, values))
    assert not beats.in_packets


@pytest.mark.parametrize("rate", [4, 32, 1000])
def test_an_interval_held_on_every_row_counts_once(rate):
    intervals = INTERVALS.copy()
    intervals[[20, 40, 41]] = intervals[[19, 39, 39]]
    beats = np.cumsum(intervals)
    time = np.arange(beats[0], beats[-1] + 0.5, 1 / rate)
    held = intervals[beats.searchsorted(time, "right") - 1]
    signals = heart("ibi", time, held, cuts=[1, 7, 100])
    assert signals["hr"][1] == approx(60 / intervals)
    assert signals["beat_change"][1][1:] == approx(np.diff(intervals))


def test_equal_intervals_of_separate_beats_are_all_kept():
    stamps = np.repeat(np.arange(1, 11) * 1.6, 2)
    assert summary(heart("ibi", stamps, np.full(20, 0.8))) == (20, 75, 0)


def test_a_missed_beat_is_no_interval():
    beats = np.delete(np.arange(40) * 0.8, [2, 20, 21, 30])
    count, rate, rmssd = summary(heart("ibi", beats[1:], np.diff(beats)))
    assert (count, rate, rmssd) == (32, approx(75), approx(0))


def test_a_rate_that_really_halves_is_believed():
    intervals = np.repeat([0.5, 1.0], 10)
    assert heart("ibi", np.cumsum(intervals), intervals)["hr"][1][-7:] == approx(60)


def test_an_exact_zero_of_eda_is_a_lost_contact():
    held = GapHolder("eda", 0.5).push(np.arange(6) / 4, np.array([0, 5, 0, 0, 0, 0.01]))
    np.testing.assert_array_equal(held, [np.nan, 5, 5, 5, np.nan, 0.01])
