import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualtake.core.channels import CHANNELS
from dualtake.core.drive import Series
from dualtake.core.settings import Settings
from dualtake.quality.channel import complaints, measure
from dualtake.quality.lanes import lane

TIME = np.arange(6001) / 100
PULSE = np.sin(7.5 * TIME) + 0.4 * np.sin(15 * TIME)


def judge(name, time, values):
    series = Series(np.array(time, float), np.array(values, float))
    quality, _ = measure(name, series, (0.0, 60.0), Settings())
    return quality, " | ".join(cause for cause, _ in complaints(quality, series))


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
    series = Series(TIME, np.where((TIME > 12.1) & (TIME < 18.1), np.nan, PULSE))
    _, stretches = measure("vx", series, (0, 60), Settings())
    marks = lane("vx", series, stretches, (0, 60)).marks
    assert marks.keys() == {"gap"}
    assert np.flatnonzero(marks["gap"]).tolist() == list(range(60, 91))


@pytest.mark.parametrize("name", CHANNELS)
@given(st.lists(st.tuples(st.floats(0, 60, width=16), st.floats(width=32)), max_size=30))
def test_any_series_gives_finite_figures(name, samples):
    time, values = np.array(sorted(samples, key=lambda sample: sample[0])).reshape(-1, 2).T
    quality, _ = judge(name, time, values)
    assert np.isfinite([figure for figure in quality[1:] if figure is not None]).all()
    assert quality.valid + quality.implausible == np.sum(~np.isnan(values))
    assert -1e-9 <= (quality.coverage or 0) <= 1
