import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import dualtake
from dualtake.control.epochs import matched_moments
from dualtake.control.timeline import control_of
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import Settings
from dualtake.signals.synchronised import synchronised

TASKS = ("$a$ <b>", "none")


@pytest.fixture(scope="module")
def table():
    """A request at 60 s, a takeover at 63 s, and a skin response from the request on."""
    time = pl.col("time")
    return pl.concat(
        pl.DataFrame({"time": np.arange(1000) / 10}).with_columns(
            participant=pl.lit(f"P{person}"),
            mobility=pl.lit(mobility),
            drive=pl.lit("one"),
            task=pl.lit(task),
            vx=time / 10,
            eda=2.0 + person + time.is_between(60, 65),
            request=1 * (time == 60),
            brake=0.5 * time.is_between(63, 64),
            gaze_object=pl.when(time < 61).then(pl.lit("sky")).otherwise(pl.lit("road")),
        )
        for person in range(3)
        for mobility, task in zip(("car", "scooter"), TASKS, strict=True)
    )


@pytest.fixture(scope="module")
def drives(table):
    return dualtake.load(table)


def test_a_clean_table_loads_as_it_is(table, drives):
    assert drives.frame.select(table.columns).equals(table)
    assert drives.takeovers.equals(dualtake.takeovers(table))
    assert drives["P1", "scooter", "one"] is drives[3] is drives[2:][1]
    assert drives.summary.row(3) == ("P1", "scooter", "one", "none", 1.7, 1, 1)


def test_sensors_meet_on_one_clock_without_what_was_lost():
    def series(time, values):
        return Series(np.array(time, dtype=float), np.array(values, dtype=float))

    fast = np.arange(0, 10.01, 0.05)
    channels = {
        "vx": series(fast, np.where((fast > 2.81) & (fast < 5.5), 9999, fast)),
        "ibi": series(np.arange(0.5, 9, 0.75), [0.75] * 12),
        "automation": series([0, 7.5], [1, 0]),
        "horn": series([4.2], [1]),
        "night": series([0], [1]),
    }
    time, values, _ = synchronised(Drive(channels), Settings(), rate=1)
    assert time.tolist() == list(range(11))
    np.testing.assert_allclose(values["vx"], [0, 1, 2, 2.8, np.nan, np.nan, 6, 7, 8, 9, 10])
    assert (values["hr"][2:9] == 80).all()
    assert (
        values["intervening"].tolist() == [0] * 8 + [1] * 3 == (1 - values["automation"]).tolist()
    )
    assert np.flatnonzero(values["horn"]).tolist() == [5]
    assert values["night"].all()


def test_people_mobilities_and_modalities_can_be_chosen(table):
    (drive,) = dualtake.load(table, participants=["P2"], mobilities="car", modalities="skin")
    assert (str(drive), drive.frame.columns) == ("P2/car/one", ["time", "eda"])
    assert drive.takeovers["takeover_time"].to_list() == [3]
    own = table.with_columns(fog=pl.col("request"), noise=pl.col("vx"))
    states = dualtake.load(own, extra_channels=["fog", "noise"], modalities="states")
    assert states[0].frame.columns == ["time", "fog"]
    for wrong in ({"participants": "P9"}, {"mobilities": []}, {"modalities": "eda"}, {"rate": 0}):
        with pytest.raises(dualtake.InputError, match=f"^{min(wrong)}: "):
            dualtake.load(table, **wrong)


@pytest.mark.parametrize(("around", "moment"), [("takeover", 63), ("request", 60)])
def test_epochs_are_cut_around_their_event(drives, around, moment):
    epochs = drives.epochs(around, before=2, after=45)
    inside = epochs.frame.filter(pl.col("lag") + moment < 100)
    assert len(epochs) == 6
    np.testing.assert_allclose(inside["vx"] * 10, inside["lag"] + moment)
    assert epochs.frame["vx"].count() == len(inside) < len(epochs.frame)


def test_the_mean_course_shows_a_response_that_matched_moments_lack(drives):
    epochs = drives.epochs("request", before=5, after=2, matched=True)
    course = epochs.mean("eda", by="task", relative_to=(-5, -1)).filter(lag=1)
    expected = [(task, matched, 1, 1 - matched, 0, 3) for task in TASKS for matched in (0, 1)]
    assert course.rows() == expected


@given(st.lists(st.integers(2, 198), max_size=8), st.integers(0, 99))
def test_a_matched_moment_is_far_from_every_takeover_request_and_gap(onsets, seed):
    time, settings = np.arange(200.0), Settings(seed=seed)
    brake = np.where((time > 100) & (time < 120), np.nan, np.isin(time, onsets))
    drive = Drive({"brake": Series(time, brake), "request": Series(time, 1.0 * (time == 50))})
    control = control_of(drive, settings)
    events = control.takeovers().time
    moments = matched_moments(control, time, events, 4, 2, settings)
    lags = np.array([*events, 50, *range(104, 120), -1, 200]) - moments[:, None]
    assert ((lags < -4) | (lags > 2 + settings.horizon)).all()
    assert len(set(moments)) == len(events)


def test_plots_draw_on_the_given_axes_and_names_stay_text(drives):
    axes = Figure().subplots(4)
    assert drives.plot(ax=axes[0]) is axes[0]
    assert drives[0].plot(ax=axes[1]) is axes[1]
    assert drives[0].plot("vx", ax=axes[2]).lines[0].get_ydata()[-1] == pytest.approx(9.99)
    legend = drives.epochs().plot("gaze_on_road", by="task", ax=axes[3]).get_legend()
    assert legend.texts[0].get_text() == r"task: \$a\$ <b>"
    for shown in (drives, drives[0], drives.epochs()):
        assert "&lt;b&gt;" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


def test_requests_without_any_input_have_epochs_but_do_not_count_as_unanswered(table):
    drives = dualtake.load(table.drop("brake"))
    assert (len(drives.epochs("request")), len(drives.takeovers)) == (6, 0)
