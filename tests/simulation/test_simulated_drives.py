import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualtake.core.channels import CHANNELS, GAZE_CLASSES
from dualtake.simulation.recordings import simulate_recordings


@pytest.fixture(scope="module")
def drives():
    return [(each, each.load().channels) for each in simulate_recordings(24, 0, minutes=20)]


def average(drives, measure, keep):
    return np.mean([measure(channels) for each, channels in drives if keep(each)])


def presses_per_second(channels):
    pressed = channels["brake"].values + channels["throttle"].values > 0.05
    return np.sum(pressed[1:] & ~pressed[:-1]) / channels["brake"].time[-1]


@given(seed=st.integers(0, 2**31 - 1), minutes=st.floats(1, 10))
def test_every_channel_is_ordered_and_in_range(seed, minutes):
    for recording in simulate_recordings(1, seed, minutes):
        for name, (time, values, _) in recording.load().channels.items():
            known = values[~np.isnan(values)]
            assert time.dtype == values.dtype == np.float64
            assert len(time) == len(values)
            assert np.all(np.diff(time) > 0)
            assert np.all((known >= CHANNELS[name].low) & (known <= CHANNELS[name].high))


def test_a_person_depends_on_the_seed_and_not_on_the_size_of_the_study():
    def speed(participants, seed):
        return simulate_recordings(participants, seed, 2)[0].load().channels["vx"].values

    assert np.array_equal(speed(1, seed=3), speed(5, seed=3))
    assert not np.array_equal(speed(1, seed=3), speed(1, seed=4))


def test_takeovers_follow_style_and_audio(drives):
    def rate(word):
        return average(drives, presses_per_second, lambda each: word in each.name)

    assert rate("aggressive") > rate("defensive")
    assert rate("silent") > rate("proactive")
    assert 0.06 < 3 * rate("") < 0.13


@pytest.mark.parametrize(
    "measure",
    [
        lambda c: np.nanmean(c["hr"].values),
        lambda c: np.nanmax(c["eda"].values),
        lambda c: np.nanmin(c["gaze_y"].values),
        lambda c: np.mean(c["gaze_object"].values == GAZE_CLASSES.index("person")),
        lambda c: np.mean(c["gaze_object"].values == GAZE_CLASSES.index("sidewalk")),
        lambda c: -np.mean(c["gaze_object"].values == GAZE_CLASSES.index("road")),
    ],
)
def test_riders_differ_from_drivers_as_in_the_paper(drives, measure):
    riding = average(drives, measure, lambda each: each.mobility == "scooter")
    assert riding > average(drives, measure, lambda each: each.mobility == "car")


def test_sensors_blink_and_drop_out(drives):
    for name in ("eda", "hr", "gaze_x"):
        lost = np.mean([np.isnan(channels[name].values).mean() for _, channels in drives])
        assert 0 < lost < 0.1
