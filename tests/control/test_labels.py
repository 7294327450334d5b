import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dualtake.control.labels import label_windows
from dualtake.control.timeline import Control, control_of
from dualtake.control.windows import window_ends
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import Settings
from dualtake.io.study.opening import open_study

TIME = np.arange(0, 20.5, 0.5)


def labels_of(settings=None, any_input=False, **channels):
    settings = settings or Settings()
    drive = Drive({name: Series(TIME, np.array(v, dtype=float)) for name, v in channels.items()})
    ends = window_ends(drive.start, drive.end, settings)
    found = label_windows(
        control_of(drive, settings), ends, drive.end, 3, any_input=any_input
    ).label
    return "".join("." if np.isnan(label) else str(int(label)) for label in found)


def test_windows_before_a_press_are_positive_and_those_in_it_are_not_eligible():
    assert labels_of(brake=(TIME == 14) | (TIME == 14.5)) == "0111..00..."


def test_the_papers_labels_count_a_press_under_way():
    assert labels_of(any_input=True, brake=(TIME == 14) | (TIME == 14.5)) == "01111000..."


def test_a_pedal_at_its_threshold_is_not_pressed():
    assert labels_of(throttle=np.full(len(TIME), np.float32(0.05))) == "00000000..."


def test_automation_counts_only_if_it_is_an_input():
    channels = {"automation": TIME < 15, "brake": TIME * 0}
    assert labels_of(**channels) == "00111......"
    assert labels_of(Settings(inputs=("brake",)), **channels) == "00000000..."


def test_a_horizon_without_a_known_sample_has_no_label():
    assert labels_of(brake=np.where((TIME > 12) & (TIME <= 16), np.nan, 0)) == "00..0000..."


def test_a_flicker_is_one_takeover_and_starting_in_control_is_none():
    drive = Drive({"brake": Series(TIME, np.isin(TIME, (0, 0.5, 3, 4, 9)) * 1.0)})
    assert control_of(drive, Settings()).takeovers().time.tolist() == [3, 9]


def test_an_input_that_is_lost_leaves_no_negatives_though_another_lives():
    lost = np.where(TIME < 13, 0, np.nan)
    assert labels_of(brake=lost, throttle=TIME * 0) == labels_of(takeover=lost) == "000........"


def test_an_empty_takeover_column_gives_no_label_and_one_of_moments_does():
    assert labels_of(takeover=TIME * np.nan) == "..........."
    assert labels_of(takeover=np.where(TIME == 14, 1, np.nan)) == "0111.000..."


def test_a_code_for_missing_is_no_press():
    assert labels_of(brake=(TIME == 14) * 9999) == "00000000..."


def test_an_own_channel_can_be_the_input():
    settings = Settings(inputs=("hands_on",), extra_channels=("hands_on",))
    assert labels_of(settings, hands_on=TIME >= 15) == "00111......"


def logged(presses, time):
    on = np.any([(time >= start) & (time < end) for start, end in presses], axis=0)
    return Series(time, on * 0.7)


@given(st.integers(0, 10**6), st.sampled_from([1, 4, 60]))
def test_the_rate_jitter_dropouts_and_logging_on_change_give_the_same_takeovers(seed, rate):
    random = np.random.default_rng(seed)
    presses = np.cumsum(random.uniform(3, 15, 12)).reshape(-1, 2)
    time = np.arange(0, presses.max() + 5, 1 / rate)
    regular = logged(presses, time + random.uniform(0, 0.2 / rate, len(time)))
    inside = (regular.time > presses[0, 0] + 1.3) & (regular.time < presses[0, 1])
    dropout = regular._replace(values=np.where(inside, np.nan, regular.values))
    for brake in (regular, dropout, logged(presses, np.append(0, presses))):
        found = control_of(Drive({"brake": brake}), Settings()).takeovers().time
        np.testing.assert_allclose(found, presses[:, 0], atol=1.2 / rate)


@given(st.integers(0, 10**6))
def test_what_is_known_at_a_moment_does_not_depend_on_later_samples(seed):
    random = np.random.default_rng(seed)
    time = np.cumsum(random.choice([0.1, 0.5, 4], 150, p=[0.7, 0.27, 0.03]))
    states = {
        name: np.repeat(random.choice([0, 1, np.nan], 30, p=[0.7, 0.15, 0.15]), 5)
        for name in ("brake", "throttle", "takeover")
    }
    ends = np.arange(3.0, time[-1])
    whole, stepwise = Control(Settings(), 0.0), Control(Settings(), 0.0)
    whole.push({name: Series(time, values) for name, values in states.items()})
    for end, before in zip(ends, [-1, *ends], strict=False):
        new, now = (time > before + 1e-6) & (time <= end + 1e-6), np.array([end])
        stepwise.push({name: Series(time[new], values[new]) for name, values in states.items()})
        assert stepwise.eligible(now) == whole.eligible(now)
        found = whole.takeovers().time
        assert stepwise.takeovers().time.tolist() == found[found <= end + 1e-6].tolist()


def test_stale_automation_at_the_start_and_joined_flicker_are_no_takeovers():
    time = np.arange(0, 40, 0.1).round(1)
    engaged = (time < 0.2) | ((time >= 5) & (time < 30) & (time != 12))
    drive = Drive({"automation": Series(time, engaged * 1.0)})
    assert control_of(drive, Settings()).takeovers().time.tolist() == [12, 30]
    assert control_of(drive, Settings(automation_flicker=0.25)).takeovers().time.tolist() == [30.25]


def test_a_request_is_answered_once_and_only_in_time():
    presses = [(12, 13), (16, 17), (60, 61), (100, 101)]
    time = np.arange(0, 120, 0.5)
    request = logged([(10, 10.5), (30, 31), (70, 105)], time)
    control = control_of(Drive({"brake": logged(presses, time), "request": request}), Settings())
    np.testing.assert_array_equal(control.takeovers().request_time, [10, np.nan, np.nan, 70])
    assert control.unanswered_requests().tolist() == [30]


@pytest.mark.parametrize(
    ("study", "takeovers", "requested", "labelled"),
    [("takeovers", 785, 0, 47_259), ("level3", 165, 145, None), ("real-roads", None, 0, 8_908)],
)
def test_real_studies_have_the_published_counts(data, study, takeovers, requested, labelled):
    found, totals = open_study(data / study), np.zeros(3)
    for drive in (recording.load() for recording in found.recordings):
        control = control_of(drive, found.settings)
        ends = window_ends(drive.start, drive.end, found.settings)
        asked = control.takeovers().request_time
        known = np.isfinite(label_windows(control, ends, drive.end, 3).label)
        totals += len(asked), np.isfinite(asked).sum(), known.sum()
    assert (totals[0], totals[1]) == (takeovers or totals[0], requested)
    assert totals[2] == pytest.approx(labelled or totals[2], rel=0.005)
