import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualtake
from dualtake.control.measures import MEASURES, Takeover, measure_takeovers
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import Settings


def between(start, end, level=1.0):
    return lambda t: level * ((t >= start) & (t < end))


def drive_of(rate=10, origin=0.0, **channels):
    time = np.arange(80 * rate) / rate
    return Drive(
        {
            name: Series(time + origin, 1.0 * shape(time), ("phone", "Road"))
            for name, shape in channels.items()
        }
    )


def measured(settings=None, **channels):
    return measure_takeovers(drive_of(**channels), Settings(**settings or {}))


def lost(shape, start, end):
    return lambda t: np.where((t >= start) & (t < end), np.nan, shape(t))


REQUESTED = {
    "request": between(20, 21),
    "gaze_object": between(21, 80),
    "steering": lambda t: 0.1 - between(22, 80, 0.0044)(t) + between(21, 22, 0.004)(t),
    "brake": between(23, 26, 0.4),
    "automation": lambda t: 1 - between(24, 40)(t),
    "throttle": between(28, 30, 0.2),
    "vx": lambda t: 20 - 3 * np.clip(t - 23, 0, 3),
    "yaw_rate": between(28, 32, -0.2),
    "lane_offset": lambda t: 0.5 + 0 * t,
    "lead_distance": lambda t: 40 - 5 * np.clip(t - 20, 0, 6),
}


@given(st.sampled_from([2, 10, 60]), st.sampled_from([0.0, 1.7e9]))
def test_each_measure_has_its_defined_value_at_any_rate_and_on_any_clock(rate, origin):
    (row,) = measured(rate=rate, origin=origin, **REQUESTED)
    assert row[:4] == (origin + 23, "brake", True, origin + 20)
    assert row[4:11] == (3, 4, 3, 8, 2, 1, 17)
    assert 2 <= row.min_time_to_collision <= 2.5  # 2 s at the instant at which the closing stops
    assert row[12:] == pytest.approx((3, 2.2, 0), abs=1e-3)
    assert tuple(MEASURES) == Takeover._fields[4:]


def test_a_takeover_without_a_request_has_quality_but_no_times():
    (row,) = measured(**REQUESTED | {"request": between(0, 0)})
    assert not row.requested
    assert np.isnan(row[3:10]).all()
    assert row.peak_deceleration == pytest.approx(3)


def test_an_unanswered_request_has_a_row_and_borrows_no_later_response():
    request = lambda t: between(5, 6)(t) + between(50, 51)(t)  # noqa: E731
    first, second = measured(request=request, brake=between(52, 53), gaze_object=between(7, 80))
    assert (first.kind, first.request_time, first.gaze_time) == ("unanswered", 5, 2)
    assert np.isnan([first.time, first.takeover_time, first.brake_time]).all()
    assert (second.brake_time, second.gaze_time) == (2, 0)


@pytest.mark.parametrize("name", ["steering", "throttle"])
@pytest.mark.parametrize("gap", [(0, 21.5), (15, 21.5), (20.5, 29)])
def test_a_response_that_may_have_gone_unrecorded_has_no_time(name, gap):
    (row,) = measured(**REQUESTED | {name: lost(REQUESTED[name], *gap)})
    assert np.isnan(getattr(row, f"{name}_time"))


def test_a_pedal_that_is_no_input_still_has_its_time():
    (row,) = measured({"inputs": ["automation"]}, **REQUESTED)
    assert (row.kind, row.takeover_time, row.brake_time) == ("automation", 4, 3)


def test_the_wait_for_flicker_delays_no_time():
    automation = lambda t: 1 - between(21, 21.1)(t) - between(22.8, 40)(t)  # noqa: E731
    (row,) = measured({"automation_flicker": 0.5}, **REQUESTED | {"automation": automation})
    assert (row.kind, row.takeover_time, row.automation_off_time) == ("automation", 2.8, 2.8)


def test_neither_a_cut_in_nor_a_missing_code_nor_a_gap_is_a_peak():
    (row,) = measured(
        brake=between(23, 26),
        lead_distance=lambda t: 40 - between(25, 80, 15)(t),
        vx=lost(lambda t: 20 + between(24, 24.1, 9999)(t) - between(28, 80, 10)(t), 26, 30),
    )
    assert np.isnan(row.min_time_to_collision)
    assert row.peak_deceleration == 0


def test_the_command_writes_conditions_between_the_events_and_the_measures(tmp_path, run):
    drive = drive_of(**REQUESTED).channels
    frame = pl.DataFrame({"time": drive["brake"].time} | {n: s.values for n, s in drive.items()})
    (tmp_path / "study/P1/car").mkdir(parents=True)
    frame.drop("gaze_object").write_csv(tmp_path / "study/P1/car/a.csv")
    frame.select("time", brake=0).write_csv(tmp_path / "study/P1/car/b.csv")
    (tmp_path / "study/study.toml").write_text('[[drives]]\nconditions = { task = "=1" }')
    for _ in range(2):
        status, said = run("takeovers", tmp_path / "study", "-o", tmp_path / "out.csv")
    assert (status, "Takeovers: 1," in said) == (0, True)
    header, row = (tmp_path / "out.csv").read_text().splitlines()
    events = "participant,mobility,drive,time,kind,requested,request_time"
    assert header == f"{events},task,{','.join(MEASURES)}"
    assert row.startswith("P1,car,a,23.0,brake,true,20.0,'=1,3.0,4.0,3.0,8.0,2.0,,17.0,")


def test_no_takeover_gives_no_row_and_no_input_an_error():
    frame = pl.DataFrame({"time": range(30), "vx": 5.0, "brake": 0.0})
    assert dualtake.takeovers(frame).shape == (0, 18)
    with pytest.raises(dualtake.InputError, match="no drive records any of brake"):
        dualtake.takeovers(frame.drop("brake"))


def test_the_times_agree_with_those_of_the_level3_authors(data):
    ours = dualtake.takeovers(data / "level3").filter("requested")
    both = ours.join(pl.read_csv(data / "level3_reference.csv"), on=["participant", "drive"])
    assert len(both) == len(ours) == 145
    for name, within, share in (("steering_time", 0.25, 0.99), ("automation_off_time", 1, 0.95)):
        assert ((both[name] - both[f"{name}_right"]).abs() <= within).sum() >= share * 145


def test_the_version_is_shown(capsys):
    from dualtake.cli import app

    app(["--version"], standalone_mode=False)
    assert capsys.readouterr().out == f"dualtake {dualtake.__version__}\n"
