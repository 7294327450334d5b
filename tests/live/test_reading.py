"""The same raw samples give the same live as from a file, and the same complaints."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualtake
from dualtake import InputError, Monitor

TIME = np.arange(0, 24, 0.2).round(1)
WAVE = np.sin(TIME)
PRESSED = (TIME > 15) & (TIME < 16)
NATIVE = {"time": TIME, "vx": 5 + WAVE, "brake": PRESSED * 0.5}
SOURCE = '[sources.sim]\nfiles = "*.jsonl"\n'
RAW = {
    "spellings": (
        None,
        {
            "Time (ms)": TIME * 1000,
            "VX [km/h]": 18 + WAVE,
            "HeartRate": 70 + WAVE,
            "Brake": np.where(PRESSED, "on", "off"),
            "Gaze Object": np.where(WAVE > 0, "TrafficLight", "NA"),
        },
    ),
    "unix milliseconds": (None, NATIVE | {"time": 1.7e12 + TIME * 1000}),
    "units and codes": (
        """time = "SimTime"
        time_unit = "ms"
        channels.vx = { column = "Speed", unit = "km/h", missing = 255 }
        channels.steering = { column = "Wheel", full_lock = 450, scale = -1 }
        channels.automation = { column = "Mode", values = { auto = 1, "*" = 0 } }
        """,
        {
            "SimTime": TIME * 1000,
            "Speed": np.where(TIME == 12, 255, 18 + WAVE),
            "Wheel": 40 * WAVE,
            "Mode": np.where(PRESSED, "manual", "Auto"),
            "Gear": TIME // 10,
        },
    ),
    "pixels and rules": (
        """gaze = { x = "gx", y = "gy", size = [1920, 1080], valid = { ok = 1 } }
        rows = { Kind = "sample" }
        """,
        NATIVE
        | {"gx": 900 + 400 * WAVE, "gy": 500 - 90 * WAVE, "ok": 1 * (WAVE < 0.9)}
        | {"Kind": np.where(WAVE < -0.95, "marker", "sample")},
    ),
    "frames and the world": (
        """time = "Frame"
        rate = 5
        world = { position = ["east", "north"], heading = { column = "Yaw", unit = "deg" } }
        """,
        {"Frame": np.arange(len(TIME)), "east": 50 * np.sin(TIME / 10), "brake": NATIVE["brake"]}
        | {"north": -50 * np.cos(TIME / 10), "Yaw": np.degrees(TIME / 10)},
    ),
}


def rows_of(columns):
    return pl.DataFrame(columns).to_dicts()


def as_study(folder, source, rows):
    path = folder / "P1" / "scooter" / "ride.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    if source:
        (folder / "study.toml").write_text(SOURCE + source)
    return folder


def run(model, messages, **options):
    lines, said = [], []
    summary = dualtake.monitor(
        model, source=messages, on_prediction=lines.append, on_message=said.append, **options
    )
    return lines, "\n".join(said), summary


@pytest.mark.parametrize("case", RAW)
def test_raw_samples_give_the_probabilities_of_predict(model, assert_same, tmp_path, case):
    source, columns = RAW[case]
    expected = dualtake.predict(model, as_study(tmp_path, source, rows_of(columns)))
    chunks = [{k: v[i : i + 7] for k, v in columns.items()} for i in range(0, len(TIME), 7)]
    for messages in (rows_of(columns), chunks):
        lines, said, summary = run(model, messages, study=tmp_path if source else None)
        assert not summary.faults, said
        assert_same(lines, expected)


def test_nested_keys_partial_messages_and_two_sources(model, tmp_path):
    (tmp_path / "study.toml").write_text(
        """
        sources.sim = { files = "a", time = "t", time_unit = "ms", channels.vx = "speed.0", \
channels.brake = { column = "pedals.left", unit = "%" } }
        sources.band = { files = "b", channels.eda = { column = "skin", unit = "nS" } }
        """
    )
    got = {}
    monitor = Monitor(model, study=tmp_path, on_samples=lambda _, chunk: got.update(chunk))
    monitor.push(t=1000, speed=[5, 0, 0])
    monitor.push(t=1010, pedals={"left": 50}, steering=0.1)
    monitor.push(time=1.02, skin=4000, hr=60)
    monitor.flush()
    assert {name: (*series.time, *series.values) for name, series in got.items()} == {
        "vx": (1, 5),
        "brake": (1.01, 0.5),
        "steering": (1.01, 0.1),
        "eda": (1.02, 4),
        "hr": (1.02, 60),
    }


def test_a_message_that_fits_two_sources_must_name_one(model, tmp_path):
    (tmp_path / "study.toml").write_text(
        """
        sources.car = { files = "a", channels.vx = { column = "Speed", unit = "mph" } }
        sources.scooter = { files = "b", channels.vx = { column = "Speed", unit = "km/h" } }
        """
    )
    monitor = Monitor(model, study=tmp_path)
    with pytest.raises(InputError, match='Add "source": "car"'):
        monitor.push(time=0, Speed=36)
    (block,) = monitor.reader.read([{"time": 0, "Speed": 36, "source": "scooter"}])
    assert block.columns == [("vx", (0,), (10,))]


@pytest.mark.parametrize(
    ("channel", "values"),
    [
        ("steering", 20 * WAVE),
        ("yaw_rate", 25 * WAVE),
        ("gaze_x", 900 + WAVE),
        ("eda", 400 + WAVE),
        ("ibi", 800 + WAVE),
        ("throttle", 40.0 * (WAVE > 0.9)),
        ("automation", 2.0 - PRESSED),
        ("vy", np.where(WAVE > 0.9, -1, 0.01 * WAVE)),
    ],
)
def test_a_wrong_unit_is_named_as_check_names_it_and_is_not_used(model, tmp_path, channel, values):
    rows = rows_of(NATIVE | {channel: values})
    lines, said, summary = run(model, rows, record=tmp_path)
    (problem,) = [p for p in dualtake.check(tmp_path).problems if p.channel == channel and p.stops]
    assert problem.fix in said
    assert problem.cause.rpartition(", ")[2] in said
    assert problem.fix in lines[-1].to_dict()["distrusted"][channel]
    assert channel in lines[-1].missing
    assert summary.faults["wrong_unit"] > 100
    without, _, _ = run(model, rows_of(NATIVE))
    assert [line.probability for line in lines] == [line.probability for line in without]


def test_a_unit_that_cannot_be_converted_is_named_at_once(model):
    monitor = Monitor(model)
    monitor.push({"time": 0, "Steering (deg)": 0.5, "vx": 5})
    assert "full_lock" in monitor.distrusted["steering"]
    assert monitor.counts == {"wrong_unit": 1}


@settings(max_examples=5)
@given(size=st.integers(1, len(TIME)))
def test_a_sensor_that_was_only_settling_is_used_again_however_it_is_chunked(model, size):
    columns = NATIVE | {"eda": np.where(TIME < 7, 500, 4 + WAVE)}
    chunks = [{k: v[i : i + size] for k, v in columns.items()} for i in range(0, len(TIME), size)]
    lines, said, _ = run(model, rows_of(columns))
    assert [line.time for line in lines if line.distrusted] == [10, 11, 12, 13]
    assert "eda is used again" in said
    assert run(model, chunks)[0] == lines


def test_equal_values_in_a_packet_are_kept_and_a_repeated_packet_is_not(model):
    got = []
    monitor = Monitor(model, on_samples=lambda _, chunk: got.extend(chunk["ecg"].values))
    for time in (0.0, 0.1, 0.1, 0.2):
        monitor.push(time=[time] * 4, ecg=[1, 1, 2, 1])
    monitor.flush()
    assert got == [1, 1, 2, 1] * 3
    assert monitor.counts == {"repeated": 4}


def test_a_velocity_along_the_world_s_axes_is_not_used_until_the_study_says_so(model, tmp_path):
    rows = rows_of(NATIVE | {"vx": 8 * np.cos(TIME / 2), "vy": 8 * np.sin(TIME / 2)})
    lines, said, _ = run(model, rows)
    assert set(lines[-1].distrusted) == {"vx", "vy"}
    assert 'world.velocity = ["vx", "vy"]' in said
    (tmp_path / "study.toml").write_text(SOURCE + 'world.velocity = ["vx", "vy"]')
    assert not run(model, rows, study=tmp_path)[2].faults


def test_a_word_under_a_synonym_is_no_silent_loss(model):
    with pytest.raises(InputError, match="is no number"):
        Monitor(model).push(time=0, HeartRate="high", vx=5)
