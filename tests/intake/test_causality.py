"""Intake gives the same channels whether samples come at once or in pieces."""

import numpy as np
import pytest

from dualtake.intake.maps import ChannelMap, World
from dualtake.intake.motion import body_motion
from dualtake.intake.units import UNITS, to_channel


@pytest.mark.parametrize("channel", UNITS)
def test_a_map_works_sample_by_sample(channel):
    random = np.random.default_rng(0)
    raw = random.choice([255, np.nan, np.inf, *random.normal(size=9)], 30)
    for unit in UNITS[channel]:
        spec = ChannelMap(missing=255, scale=-2, add=1, min=-3)
        single = [to_channel(channel, np.array([value]), spec, unit)[0] for value in raw]
        np.testing.assert_array_equal(to_channel(channel, raw, spec, unit), single)


@pytest.mark.parametrize("key", ["position", "velocity"])
@pytest.mark.parametrize("headed", [True, False])
def test_cutting_the_future_changes_no_motion(key, headed):
    random = np.random.default_rng(1)
    time = np.cumsum(random.choice([0, 0.02, 0.3], 60))
    axes, heading = random.normal(size=(60, 2)) @ [1, 1j], random.normal(size=60)

    def motion(count):
        angles = heading[:count] if headed else None
        return body_motion(time[:count], axes[:count], angles, World(**{key: ("a", "b")}))

    for count in range(60):
        for name, values in motion(count).items():
            np.testing.assert_allclose(values, motion(60)[name][:count])
