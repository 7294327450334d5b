import gc
import math
import re
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dualtake
from dualtake import InputError, Monitor


def ride(start, end, **changes):
    return [
        {"time": tick / 10, "vx": 5 + math.sin(tick / 20), "brake": 0, **changes}
        for tick in range(round(start * 10), round(end * 10))
    ]


def push_all(monitor, samples):
    return [line for sample in samples for line in monitor.push(sample)]


def test_each_state_in_turn(model, rows):
    monitor = Monitor(model, "car")
    inputs = {"brake", "throttle", "automation"}
    calm = [row for row in rows if row["time"] < 40 and not row.keys() & inputs]
    calm = [row for row in calm if "eda" not in row or row["time"] < 20]
    pedal = [{"time": tick / 10, "brake": 150 < tick < 156} for tick in range(400)]
    ticks = [{"time": float(second)} for second in range(40, 53)]
    lines = push_all(monitor, sorted(calm + pedal + ticks, key=lambda row: row["time"]))
    at = {line.time: line for line in lines}
    assert list(at) == list(range(1, 52))
    assert [at[time].state for time in (9, 10, 16, 17, 22, 23, 42, 43)] == [
        *("warming_up", "ok", "intervening", "ok", "ok", "degraded", "degraded", "stale")
    ]
    assert at[30].missing == ("eda",)
    assert all((line.probability is None) != (line.state in ("ok", "degraded")) for line in lines)


@pytest.mark.parametrize(("tolerance", "closing"), [(0, 12.0), (0.1, 12.1), (0.5, 12.5)])
def test_a_window_waits_for_the_tolerance_and_no_longer(model, tolerance, closing):
    monitor = Monitor(model, tolerance=tolerance)
    assert push_all(monitor, ride(0, closing))[-1].time == 11
    assert [line.time for line in monitor.push(time=closing, vx=5)] == [12]


def test_samples_past_the_tolerance_are_counted(model):
    monitor = Monitor(model)
    push_all(monitor, ride(0, 15))
    monitor.push(time=13.55, vx=99)
    monitor.push(time=[13.4, 13.9], hr=[70, 71])
    monitor.push(ride(14.9, 15)[0])
    (line,) = push_all(monitor, ride(15, 15.2))
    assert monitor.counts == {"out_of_order": 1, "late": 2, "repeated": 2}
    assert line.features[model.features.index("vx_max_10s")] <= 6
    assert "hr" not in line.missing


def test_a_sensors_backlog_is_used_and_restarts_nothing(model):
    monitor = Monitor(model)
    push_all(monitor, ride(0, 10, eda=3.0) + ride(10, 40))
    assert not push_all(monitor, [{"time": tick / 4, "eda": 3.0} for tick in range(40, 160)])
    (line,) = push_all(monitor, ride(40, 40.2))
    assert "eda" not in line.missing
    assert set(monitor.counts) == {"late"}


STRAYS = st.one_of(st.floats(45, 1e11), st.floats(-1e11, -70))


@given(strays=st.lists(st.tuples(st.integers(1, 280), STRAYS), min_size=1, max_size=4))
def test_stray_timestamps_change_nothing(model, strays):
    samples = ride(0, 30)
    clean = push_all(Monitor(model), samples)
    for position, time in strays:
        samples.insert(position, {"time": time, "vx": 40})
    monitor = Monitor(model)
    assert push_all(monitor, samples) == clean
    assert monitor.counts == {"stray": len(strays)}


@given(times=st.lists(st.one_of(st.floats(-50, 700), st.floats(-1e11, 1e11)), max_size=30))
def test_no_timestamps_wedge_the_monitor(model, times):
    monitor = Monitor(model)
    lines = push_all(monitor, [{"time": time, "vx": 1} for time in times] + ride(1000, 1015))
    assert len(lines) < 2000
    assert (lines[-1].time, lines[-1].state) == (1014, "degraded")


def test_a_restarted_clock_begins_a_new_drive_with_the_last_as_its_past(model):
    monitor = Monitor(model)
    push_all(monitor, ride(0, 20) + ride(20, 21, brake=1) + ride(21, 40))
    past = monitor.profile()
    lines = push_all(monitor, ride(0, 15))
    fresh = push_all(Monitor(model, profile=past), ride(0, 15))
    assert lines == [replace(line, drive=2) for line in fresh]
    assert past.habits["scooter"].takeovers == 1
    assert monitor.counts == {"restarts": 1}


def test_a_source_that_drops_out_is_stale_once_a_stride(model):
    monitor = Monitor(model)
    assert push_all(monitor, ride(0, 15.1))[-1].time == 14
    assert not monitor.idle(0.3)
    assert [(line.time, line.state) for line in monitor.idle(0.6)] == [(15, "degraded")]
    assert not monitor.idle(2.0)
    stale = monitor.idle(2.2) + monitor.idle(2.3) + monitor.idle(5.5)
    assert stale == [dualtake.Prediction(time, "stale") for time in (16, 17, 18, 19, 20)]
    assert [line.time for line in push_all(monitor, ride(20.6, 21.2))] == [21]


def test_a_paused_simulator_goes_on_as_if_it_had_not_paused(model):
    monitor = Monitor(model)
    lines = push_all(monitor, ride(0, 15.5))
    assert len(monitor.idle(30)) == 30
    assert len(monitor.idle(1e7)) <= 601
    assert lines + push_all(monitor, ride(15.5, 20)) == push_all(Monitor(model), ride(0, 20))


def test_a_flood_on_a_frozen_clock_is_bounded(model):
    monitor = Monitor(model)
    for index in range(10):
        monitor.push(time=np.zeros(10_000), vx=np.linspace(index, index + 0.9, 10_000))
    assert monitor.counts == {"too_fast": 50_000}
    assert push_all(monitor, ride(0, 12))[-1].probability > 0


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ({"vx": 1}, "time: is missing"),
        ({"time": math.nan, "vx": 1}, "time: is not finite"),
        ({"time": [0, 1e300], "vx": [1, 1]}, "too large"),
        ({"time": "noon"}, "is no number"),
        ({"time": 1, "vxx": 1}, "Did you mean 'vx'"),
        ({"time": 1, "vx": [1]}, "is no number"),
        ({"time": [1, 2], "vx": [1]}, "no list of 2 values"),
        ({"time": [1, 2], "vx": np.array(3.0)}, "no list of 2 values"),
        ({"time": [1, 2], "vx": [[1], [2]]}, "no list of numbers"),
        ({"time": 1, "gaze_object": 3}, "no class name"),
    ],
)
def test_a_malformed_push_takes_nothing(model, sample, message):
    monitor = Monitor(model)
    with pytest.raises(InputError, match=message):
        monitor.push({"time": 0.5, "hr": 70}, sample)
    assert monitor.clock == -math.inf


def test_only_modalities_with_data_drive_the_score(model):
    monitor = Monitor(model)
    lines = push_all(monitor, ride(0, 15))
    effects = monitor.explain(lines[-1])
    assert effects["can"] != 0
    assert effects["skin"] == effects["gaze"] == 0
    assert monitor.explain(lines[0]) == {}


def test_memory_is_flat_over_24_hours(model):
    """Long chunks, a long stride and slow sensors keep this quick. The benchmark runs in full."""
    settings = model.plan.settings.model_copy(update={"stride": 60.0})
    monitor = Monitor(replace(model, plan=replace(model.plan, settings=settings)))
    time = np.arange(0, 1800.0)
    chunk = {name: 1 + np.sin(time) / 2 for name in ("eda", "ibi", "gaze_x", "gaze_y", "vx")}
    chunk["brake"] = time % 50 == 0
    held = []
    tracemalloc.start()
    try:
        for half_hour in range(48):
            names = [f"thing {half_hour % 2} {index % 50}" for index in range(len(time))]
            assert monitor.push(time=time + 1800 * half_hour, gaze_object=names, **chunk)
            if half_hour in (3, 47):
                gc.collect()
                held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    # The timeline of control keeps a few numbers for each of the 1,584 takeovers.
    assert held[1] - held[0] < 50_000 + 1584 * 100


def test_the_simulator_loop_in_the_docs(model, study, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs" / "live.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    nervous = model.main._replace(
        points={"scooter": model.main.otherwise._replace(threshold=0.001)}
    )
    dualtake.save_model(replace(model, main=nervous, fallback_models={}), "scooter.model")
    dualtake.profile(study, "P01", "P01.json", mobility="car")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1], {})
    assert "slowing down" in capsys.readouterr().out
    assert set(dualtake.Profile.load("P01.json").habits) == {"car", "scooter"}


def test_a_lost_pedal_degrades_and_lost_sensors_give_no_number(model, rows):
    rows = [r for r in rows if r["time"] < (20 if "throttle" in r else 50)]
    nulls = [r if r["time"] < 40 else dict.fromkeys(r) | {"time": r["time"]} for r in rows]
    at = {line.time: line for line in push_all(Monitor(model, "car"), nulls)}
    assert {at[t].missing for t in range(24, 40) if at[t].probability} == {("throttle",)}
    assert [at[t].probability for t in range(44, 50)] == [None] * 6


def test_a_new_mobility_and_a_stuck_channel_are_said_in_lines_and_messages(model, rows):
    lines, said = [], []
    options = {"on_prediction": lines.append, "on_message": said.append}
    dualtake.monitor(model, mobility="tram", source=rows, **options)
    first = next(line.to_dict() for line in lines if line.probability)
    assert first["calibrating"]
    assert f"threshold of {model.threshold('tram'):.3f}" in said[0]
    assert f"At {first['time']:.0f} s: alarms are raised above {first['threshold']:.3f}." in said
    assert sum("calibrating" in message for message in said) == 1
    stuck = ({"time": t / 4, "vx": 0, "brake": 0, "hr": 70 + t % 5} for t in range(1600))
    summary = dualtake.monitor(model, source=stuck, **options)
    assert f"vx is not used: {lines[-1].distrusted['vx']}" in said
    assert "Not used: vx" in str(summary)
