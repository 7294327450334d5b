import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualtake.control.timeline import control_of
from dualtake.core.channels import GAZE_CLASSES, describe
from dualtake.core.drive import Drive
from dualtake.core.settings import Settings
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
        for name, (time, values, *_) in recording.load().channels.items():
            known = values[~np.isnan(values)]
            assert time.dtype == values.dtype == np.float64
            assert len(time) == len(values)
            assert np.all(np.diff(time) > 0)
            assert np.all((known >= describe(name).low) & (known <= describe(name).high))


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


def test_requests_come_at_one_place_and_most_are_answered(drives):
    places, answered = [], 0
    for recording, channels in drives:
        if recording.mobility == "car":
            control = control_of(Drive(channels), Settings())
            rows = channels["x"].time.searchsorted(control.requests()[:, 0])
            places += [(channels["x"].values[row], channels["y"].values[row]) for row in rows]
            answered += np.isfinite(control.takeovers().request_time).sum()
    assert np.ptp(places, axis=0).max() < 3
    assert 0.7 * len(places) < answered < len(places)


def test_the_road_ahead_is_sometimes_empty_and_a_horn_lasts_one_sample(drives):
    def joined(name):
        return np.concatenate([channels[name].values for _, channels in drives])

    assert 0.2 < np.isnan(joined("lead_distance")).mean() < 0.5
    assert 0 < joined("roadworks").mean() < 0.2
    assert np.diff(np.flatnonzero(joined("horn"))).min() > 1
