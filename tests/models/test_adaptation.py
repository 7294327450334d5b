import numpy as np
import pytest

from dualtake.models.adaptation import Adaptation, Adapter
from dualtake.models.calibration import fit_calibration

TIME = np.arange(600.0)


def adjusted(labels, speed=5.0):
    adapter, context = (
        Adapter(Adaptation(), 0.0, 3.0, 1.0),
        np.column_stack((TIME * 0 + speed, TIME * np.nan, TIME * np.nan)),
    )
    return adapter.adjust(TIME, TIME * 0 - 2, context, labels * 1.0, 0, TIME[-1])[0]


def test_an_outcome_is_used_only_once_its_horizon_has_passed():
    differs = adjusted(TIME == 100) != adjusted(TIME < 0)
    assert TIME[differs][0] == 103


def test_it_learns_at_which_speed_this_person_takes_over():
    fast = TIME % 2 == 0
    logits = adjusted(fast & (TIME % 4 == 0), np.where(fast, 12.0, 4.0))
    assert logits[-2] > -1
    assert logits[-1] < -3


def test_calibration_undoes_down_sampling():
    random = np.random.default_rng(0)
    truth = random.normal(-2.5, 1, 50_000)
    labels = (random.logistic(size=len(truth)) < truth) * 1.0
    assert fit_calibration(truth + 2.3, labels) == pytest.approx((1, -2.3), abs=0.06)
