import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualtake.control.timeline import control_of
from dualtake.core.channels import CHANNELS
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import Settings
from dualtake.quality.channel import measure
from dualtake.quality.lanes import lane
from dualtake.quality.signal_rules import signal_findings

TIME = np.arange(6001) / 100
PULSE = np.sin(7.5 * TIME) + 0.4 * np.sin(15 * TIME)


def measured(name, time, values):
    series = Series(np.array(time, float), np.array(values, float))
    control = control_of(Drive({name: series}), Settings())
    return *measure(name, series, (0.0, 60.0), Settings(), control), series


def judge(name, time, values):
    quality, stretches, series = measured(name, time, values)
    findings = signal_findings(quality, stretches, series, is_input=False)
    return quality, " | ".join(finding.cause for finding in findings)


def drawn(name, time, values):
    _, stretches, series = measured(name, time, values)
    return lane(name, series, stretches, (0, 60))


def test_figures_worked_by_hand():
    values = 70.0 + np.arange(61) % 2
    values[11:21], values[31:33] = np.nan, 400
    quality, causes = judge("hr", np.arange(61), values)
    assert (quality.samples, quality.valid, quality.implausible) == (61, 49, 2)
    assert (quality.start, quality.duration, quality.rate) == (0, 60, 1)
    assert (quality.gaps, quality.longest_gap) == (2, 11)
    assert quality.coverage == pytest.approx(1 - 14 / 60)
    assert quality.mean == pytest.approx(70 + 24 / 49)
    assert "2 values outside 25 to 250" in causes
    assert "covers only 77%" in causes


def test_a_sound_pulse_has_a_rate_and_no_problem():
    quality, causes = judge("ppg", TIME, PULSE)
    assert quality.heart_rate == pytest.approx(7.5 * 60 / (2 * np.pi), abs=0.5)
    assert not causes


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("ecg", np.random.default_rng(0).normal(size=6001), "heartbeats for only 0%"),
        ("ppg", np.random.default_rng(0).normal(size=6001), "heartbeats for only 0%"),
        ("ecg", 0 * TIME, "flat line"),
        ("ppg", PULSE.clip(max=0.3), "saturated"),
        ("ppg", np.where(abs(TIME - 30) < 2, 0, PULSE), "flat for 4.0 s"),
        ("eda", 0.004 + 0.001 * PULSE, "no skin contact"),
        ("eda", np.where(np.isin(TIME, [3, 9, 20]), 0, 5 + PULSE), "exactly 0 in 3 of 6,001"),
        ("ibi", 0.8 + np.floor(TIME / 0.8) % 2 / 100, "repeats an interval in 5,925 rows"),
        ("steering", np.minimum(TIME, 5) / 10, "flat for 55.0 s of 60.0 s"),
        ("vx", np.minimum(TIME, 5), "flat for 55.0 s of 60.0 s"),
        ("vx", TIME * np.nan, "no usable sample"),
    ],
)
def test_faults_are_named(name, values, cause):
    assert cause in judge(name, TIME, values)[1]


def test_a_clock_jump_does_not_lower_the_rate():
    kept = (TIME <= 20) | (TIME >= 45)
    quality, causes = judge("vx", TIME[kept], PULSE[kept])
    assert quality.rate == pytest.approx(100)
    assert "jumps ahead by 25.0 s at 20.0 s" in causes


def test_skipped_beats_are_gaps():
    time = np.delete(np.arange(1, 61), [10, 11, 12])
    quality, _ = judge("ibi", time, np.ones(57))
    assert (quality.gaps, quality.longest_gap, quality.coverage) == (1, 3, 0.95)


def test_gaze_in_pixels_is_still_counted():
    quality, _ = judge("gaze_x", TIME, 500 + PULSE)
    assert (quality.valid, quality.implausible) == (6001, 0)


def test_a_timeline_marks_where_the_gap_is():
    found = drawn("vx", TIME, np.where((TIME > 12.1) & (TIME < 18.1), np.nan, PULSE))
    assert found.marks.keys() == {"gap"}
    assert np.flatnonzero(found.marks["gap"]).tolist() == list(range(60, 91))
    assert np.flatnonzero(np.isnan(found.highs)).tolist() == list(range(61, 90))


@given(st.integers(0, 6000), st.sampled_from([-40, 90]))
def test_a_trace_keeps_a_single_extreme_sample(row, extreme):
    found = drawn("vx", TIME, np.where(np.arange(6001) == row, extreme, PULSE))
    step = min(int(TIME[row] / 60 * 300), 299)
    assert extreme in found.scale
    assert found.highs[step] == 1 if extreme > 0 else found.lows[step] == 0


@pytest.mark.parametrize("level", [0, 1])
def test_a_constant_is_drawn_at_its_level(level):
    found = drawn("automation", TIME, level + 0 * TIME)
    assert found.scale == (0, 1)
    assert {*found.lows, *found.highs} == {level}


def test_cruising_is_measured_but_no_problem():
    quality, causes = judge("vx", TIME, np.minimum(TIME, 28))
    assert (quality.flat, causes) == (32, "")


def test_what_is_not_measured_is_none():
    quality, _ = judge("brake", TIME, 0 * TIME)
    assert quality.flat is quality.saturated is None


@pytest.mark.parametrize("name", ["automation", "brake", "request", "hands_on"])
def test_a_state_logged_on_change_has_no_gaps(name):
    quality, causes = judge(name, [0, 0.5, 20, 26], [1, 0, 1, 0])
    assert (quality.gaps, quality.coverage, quality.clock_jumps, causes) == (0, 1, 0, "")
    assert drawn(name, [0, 0.5, 20, 26], [1, 0, 1, 0]).lows[[50, 115, 299]].tolist() == [0, 1, 0]


def test_a_state_that_stops_repeating_is_lost():
    quality, _ = judge("brake", TIME, np.where(TIME <= 15, 0, np.nan))
    assert (quality.gaps, quality.coverage) == (1, 0.25)


@pytest.mark.parametrize("seen", [0, 10])
def test_no_lead_vehicle_is_no_gap(seen):
    quality, causes = judge("lead_distance", TIME, np.where(seen > TIME, 50 + TIME, np.nan))
    assert (quality.gaps, quality.coverage, causes) == (0, None, "")


def test_the_silence_between_packets_is_no_gap():
    quality, causes = judge("ppg", np.repeat(TIME[60::60], 60), PULSE[1:])
    assert (quality.gaps, causes) == (0, "")
    assert (quality.rate, quality.heart_rate) == pytest.approx((100, 71.6), rel=0.02)


@pytest.mark.parametrize("name", CHANNELS)
@given(st.lists(st.tuples(st.floats(0, 60, width=16), st.floats(width=32)), max_size=30))
def test_any_series_gives_finite_figures(name, samples):
    time, values = np.array(sorted(samples, key=lambda sample: sample[0])).reshape(-1, 2).T
    quality, _ = judge(name, time, values)
    assert np.isfinite([figure for figure in quality[1:] if figure is not None]).all()
    assert quality.valid + quality.implausible == np.sum(~np.isnan(values))
    traces = drawn(name, time, values)
    assert not (traces.lows < 0).any()
    assert not (traces.highs > 1).any()
    assert -1e-9 <= (quality.coverage or 0) <= 1
