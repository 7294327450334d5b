import numpy as np
import polars as pl
import pytest

import dualtake
from dualtake.control.labels import label_windows, takeover_times
from dualtake.control.windows import window_ends
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import Settings

TIME = np.arange(0, 20.5, 0.5)


def labels_of(settings=None, any_input=False, **channels):
    settings = settings or Settings()
    drive = Drive({name: Series(TIME, np.array(v, dtype=float)) for name, v in channels.items()})
    ends = window_ends(drive.start, drive.end, settings)
    found = label_windows(drive, ends, settings, any_input=any_input).label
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
    assert takeover_times(drive, Settings()).tolist() == [3, 9]


@pytest.mark.parametrize(
    ("study", "counts"),
    [
        ("car-scooter", [("car", 53_275, 13_973), ("scooter", 18_871, 1_474)]),
        ("physiology", [("car", 152_829, 7_051)]),
    ],
)
def test_real_studies_have_the_published_counts(data, study, counts):
    table = dualtake.features(data / study)
    assert (
        table.group_by("mobility").agg(pl.len(), pl.sum("label")).sort("mobility").rows() == counts
    )
