import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualtake.core.settings import Settings
from dualtake.prediction.alarms import (
    LabelledWindows,
    alarms_at,
)
from dualtake.prediction.thresholds import AlarmRule, Following


def test_an_alarm_silences_the_next_horizon_of_its_own_drive_only():
    drive, time = np.array([0, 0, 0, 0, 0, 1]), np.array([10.0, 11, 12, 13, 14, 14])
    probability = np.array([0.9, 0.9, 0.9, 0.9, np.nan, 0.9])
    alarms = alarms_at(LabelledWindows(drive, time, time * 0), probability, 0.5, 3.0)
    assert alarms.tolist() == [True, False, False, True, False, True]


def ridden(margin, labels, budget, doubt=0.0, stride=1.0):
    settings = Settings(false_alarms_per_hour=budget, stride=stride)
    alarm = np.zeros(len(margin), bool)
    rule = AlarmRule(Following(), doubt, settings)
    rule.decide(np.arange(len(margin)) * stride, margin, labels, alarm, 0, np.inf)
    return alarm


@given(st.integers(0, 1000), st.floats(15, 200), st.floats(-4, 3))
def test_the_threshold_finds_the_budget_from_above_and_from_below(seed, budget, shift):
    random, count = np.random.default_rng(seed), 4 * 3600
    labels = (random.random(count) < 0.1) * 1.0
    alarm = ridden(random.normal(shift, 1, count), labels, budget, doubt=3.0)
    assert (alarm & (labels == 0)).sum() / 4 == pytest.approx(budget, rel=0.3)


@given(
    st.integers(0, 1000),
    st.floats(1, 200),
    st.sampled_from(["certain", "rising", "bursts", "saved up"]),
    st.sampled_from([0.25, 1.0, 5.0]),
)
def test_no_ride_has_twice_the_budget_plus_three_false_alarms(seed, budget, kind, stride):
    random, steps = np.random.default_rng(seed), np.arange(3000.0)
    margin = {
        "certain": steps * 0 + 30,
        "rising": steps / 100,
        "bursts": np.where(random.random(3000) < 0.1, random.exponential(20, 3000), -9),
        "saved up": np.where(steps < 2500, -9, 30.0),
    }[kind]
    labels = (random.random(3000) < random.choice([0, 0.3])) * 1.0
    false = np.cumsum(ridden(margin, labels, budget, stride=stride) & (labels == 0))
    assert false[-1] > 0
    assert (false < 2 * budget * (steps + 1) * stride / 3600 + 3).all()
