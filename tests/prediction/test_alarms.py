import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dualtake.core.settings import Settings
from dualtake.prediction.alarms import (
    LabelledWindows,
    alarms_at,
    budget_threshold,
    false_alarms_per_hour,
)


def test_an_alarm_silences_the_next_horizon_of_its_own_drive_only():
    drive, time = np.array([0, 0, 0, 0, 0, 1]), np.array([10.0, 11, 12, 13, 14, 14])
    probability = np.array([0.9, 0.9, 0.9, 0.9, np.nan, 0.9])
    alarms = alarms_at(LabelledWindows(drive, time, time * 0), probability, 0.5, 3.0)
    assert alarms.tolist() == [True, False, False, True, False, True]


@given(st.integers(0, 1000), st.floats(5, 200))
def test_the_threshold_spends_the_budget_and_no_more(seed, budget):
    random, count = np.random.default_rng(seed), 7200
    labels = (random.random(count) < 0.1) * 1.0
    timeline = LabelledWindows(
        np.zeros(count, dtype=np.int64), np.arange(count, dtype=float), labels
    )
    probability = random.random(count)
    threshold = budget_threshold(timeline, probability, Settings(false_alarms_per_hour=budget))
    rate = false_alarms_per_hour(alarms_at(timeline, probability, threshold, 3.0), labels, 1.0)
    assert 0.85 * budget <= rate <= budget
