"""Logs as simulators write them are read rightly, or refused with advice that works."""

import re

import numpy as np
import polars as pl
import pytest

import dualtake
from dualtake.io.study.opening import inspect_study, open_study

TIME = np.arange(600) / 10
PRESSED = (TIME % 20 > 10) & (TIME % 20 < 13)
NOISE = np.random.default_rng(0).normal(size=(2, len(TIME)))
# A left turn at 6 m/s and 0.125 rad/s, which starts along the first axis.
ANGLE = 0.125 * TIME
CIRCLE = {"east": 48 * np.sin(ANGLE), "north": -48 * np.cos(ANGLE)}


@pytest.fixture
def log(write):
    def log(toml="", **columns):
        table = pl.DataFrame({"time": TIME} | columns).drop(
            [n for n, c in columns.items() if c is None]
        )
        return write({"p/car/a.csv": table.write_csv(), "study.toml": toml})

    return log


@pytest.mark.parametrize(
    ("columns", "key"),
    [
        ({"automation": np.where(PRESSED, 1, 2)}, "values"),
        ({"brake": -0.6 * PRESSED}, "scale"),
        ({"throttle": np.where(PRESSED, -3, 0.5)}, "min"),
    ],
)
def test_a_miscoded_input_is_refused_and_the_advice_mends_it(columns, key, log, load, refusal):
    (name,) = columns
    message = refusal(log(**columns))
    value = re.search(rf"`{key}(?: = |.*such as )(\{{.*\}}|-?\d)", message)[1]
    values = (
        load(log(f"sources.table.channels.{name}.{key} = {value}", **columns)).channels[name].values
    )
    assert values.min() == 0
    assert ((values > 0) == (PRESSED if name == "brake" else ~PRESSED)).all()


@pytest.mark.parametrize(
    ("toml", "columns", "advice"),
    [
        ("", {"brake": np.where(abs(TIME - 9) < 0.15, -0.6, 0)}, "`scale = -1`"),
        ("", {"brake": (4 * np.sin(TIME) - 3).clip(-1)}, "`add = 0.5`"),
        ('inputs = ["hands"]\nextra_channels = ["hands"]', {"hands": 1 + PRESSED}, "`values`"),
    ],
    ids=["one short press", "rest at -1", "own input"],
)
def test_other_miscoded_inputs_are_refused(toml, columns, advice, log, refusal):
    assert advice in refusal(log(toml, **columns))


def test_ticks_with_a_unit_are_no_frames(log, load):
    folder = log('sources.table.time = "Ticks"', time=None, vx=1, **{"Ticks (ms)": 1000 * TIME})
    np.testing.assert_allclose(load(folder).channels["vx"].time, TIME)


@pytest.mark.parametrize(("level", "noise"), [(0.03, 0.01), (0.0, 0.025), (0.09, 0.005)])
def test_a_noisy_pedal_is_refused_only_as_an_input(level, noise, log, load, refusal):
    brake = np.where(PRESSED, 0.6, (level + noise * NOISE[0]).clip(0))
    advice = re.search(r"`(brake_threshold = (.*))`", refusal(log(brake=brake)))
    assert ((brake > float(advice[2])) == PRESSED).all()
    assert not load(log(advice[1], brake=brake)).problems
    assert not load(log('inputs = ["throttle"]', brake=brake)).problems


@pytest.mark.parametrize(
    "brake",
    [
        np.where(np.arange(600) % 100 == 5, 9999, 0.6 * PRESSED),
        0.02 + 0.005 * NOISE[0] + (0.6 * np.sin(TIME / 2) - 0.3).clip(0),
        0.06 + 0.06 * np.sin(TIME),
    ],
    ids=["missing code", "quiet rest", "light and smooth"],
)
def test_a_sound_pedal_is_not_refused(brake, log, load):
    assert not load(log(brake=brake)).problems


@pytest.mark.parametrize("name", ["Frame", "n"])
def test_frames_are_counted_at_the_rate(name, log, load):
    toml = f'sources.table = {{ time = "{name}", rate = 60 }}'
    drive = load(log(toml, time=None, vx=1, **{name: 600 + 6 * np.arange(600)}))
    np.testing.assert_allclose(drive.channels["vx"].time, 10 + TIME)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('time = "Frame"', "seems to count frames"),
        ('time = "time", rate = 60', "10 rows a second, not 60"),
        ("rate = 60", "10 rows a second, not 60"),
        ('time_unit = "s", time_format = "%S"', "Keep one"),
        ('duration = "vx"', "Move that key to [takeovers]"),
        ("channels.gaze_object.scale = 2", "it holds names"),
    ],
)
def test_keys_that_would_be_ignored_are_refused(keys, message, log, refusal):
    assert message in refusal(log(f"sources.table = {{ {keys} }}", Frame=np.arange(600), vx=1))


def test_a_rate_that_agrees_with_the_times_changes_nothing(log, load):
    drive = load(log('sources.table = { time = "time", rate = 10 }', time=TIME + 3, vx=1))
    np.testing.assert_allclose(drive.channels["vx"].time, TIME + 3)


@pytest.mark.parametrize(
    "key",
    [
        'sources.table.sheet = "Data"',
        'sources.table.timezone = "UTC"',
        'sources.table.marker = "vx"',
        'sources.table.channels.eda.unit = "kohm"',
        "sources.shimmer.offset = 3",
        'exclude = "pilot*"',
    ],
)
def test_a_key_without_effect_is_listed(key, log):
    study = inspect_study(log(key, vx=1))
    (problem,) = (*study.problems, *study.recordings[0].load().problems)
    assert re.search("no effect|no file fits", problem.cause)
    assert not problem.stops


@pytest.mark.parametrize(
    ("keys", "text"),
    [
        (
            'separator = ":", header = ["time", "vx"]',
            "Task: a.xml\nFormat = Time : Speed\n0:4\n1:5\n",
        ),
        ('skip = 2, header = ["time", "vx"]', "250 ms\n2,channels\n0,4\n1,5\n"),
        ('header = ["note", "time", "vx"]', "go,0,4\n2,1,5\n"),
        ("skip = 3", "time,vx\n7,7\n8,8\ntime,vx\n0,4\n1,5\n"),
        ('time = "T", channels.vx = "V"', "Name,T,V,Other\nUnit,a,b,c\n\nT,V\n0,4\n1,5\n"),
    ],
)
def test_lines_above_the_table_are_skipped(keys, text, write, load):
    folder = write(
        {
            "a.csv" if "note" in keys else "a.txt": text,
            "study.toml": f"sources.table = {{ {keys} }}",
        }
    )
    assert load(folder).channels["vx"].values.tolist() == [4, 5]


@pytest.mark.parametrize(
    ("keys", "cell", "seconds"),
    [
        ('time_format = "%Y%m%d %H:%M:%S:%f"', "19700101 00:00:01:0500", 1.05),
        ('time_format = "%H-%M-%S-%f"', "00-00-01-25", 1.25),
        ('timezone = "+05:30"', "1970-01-02 05:30:00", 86400),
        ('timezone = "-03:30"', "1970-01-01 00:00:00", 12600),
    ],
)
def test_fractions_and_zones_are_read_as_people_mean_them(keys, cell, seconds, write, load):
    folder = write({"a.csv": f"time,vx\n{cell},1\n", "study.toml": f"sources.table.{keys}"})
    assert load(folder).start == seconds


def test_a_waveform_stamped_by_the_packet_passes_unless_its_time_is_in_ms(log, load, refusal):
    stamps = np.ceil((np.arange(600) + 1) / 73) * 73 / 130
    assert not load(log(time=stamps, ecg=NOISE[0])).problems
    assert "likely ms" in refusal(log(time=np.round(stamps * 1000), ecg=NOISE[0]))


def test_beat_intervals_without_times_add_up_to_time(write, load, refusal):
    intervals = 800 + np.arange(20)
    folder = write({"a.csv": "ibi (ms)\n" + "\n".join(map(str, intervals))})
    np.testing.assert_allclose(load(folder).channels["ibi"].time, np.cumsum(intervals) / 1000)
    assert "Delete `rate`" in refusal(write({"study.toml": "sources.table.rate = 1"}))


@pytest.mark.parametrize(
    ("world", "sign"),
    [
        ('velocity = ["vx", "vy"]', 1),
        ('velocity = ["vx", "vy"], heading = { column = "yaw", unit = "rad" }', 1),
        ('position = ["east", "north"], heading = "yaw (deg)"', 1),
        ('position = ["north", "east"], heading = "compass (deg)", turns = "right"', 1),
        ('position = ["east", "north"], turns = "right"', -1),
    ],
)
def test_world_motion_becomes_the_vehicles_own(world, sign, log, load, refusal):
    degrees = np.degrees(ANGLE)
    columns = CIRCLE | {"vx": 6 * np.cos(ANGLE), "vy": 6 * np.sin(ANGLE), "yaw": ANGLE}
    columns |= {"yaw (deg)": degrees % 360, "compass (deg)": (90 - degrees) % 360}
    assert "along the world's axes" in refusal(log(**columns))
    channels = load(log(f"sources.table.world = {{ {world} }}", **columns)).channels
    np.testing.assert_allclose(channels["vx"].values[2:], 6, atol=1e-3)
    np.testing.assert_allclose(channels["yaw_rate"].values[2:], sign * 0.125, atol=1e-3)
    assert ("vy" in channels) == ("heading" in world)
    if "heading" in world:
        np.testing.assert_allclose(channels["vy"].values[2:], 0, atol=1e-3)


def test_a_heading_that_does_not_fit_the_axes_is_refused(log, refusal):
    toml = 'sources.table.world = { position = ["north", "east"], heading = "yaw (rad)" }'
    assert "points away" in refusal(log(toml, **CIRCLE, **{"yaw (rad)": ANGLE}))


@pytest.mark.parametrize(
    ("name", "columns", "is_position"),
    [
        ("gps", {"x": CIRCLE["east"], "y": CIRCLE["north"]}, True),
        ("gaze", {"x": 500 + 9 * np.sin(TIME), "y": 400 + TIME}, False),
        ("wrist", {"x": 9 * NOISE[0], "y": 9 * NOISE[1], "z": 9.8}, False),
        ("wrist", {"eda": 2, "x": CIRCLE["east"], "y": CIRCLE["north"]}, False),
        ("log", {"brake": 0, "x": 300 * NOISE[0], "y": 300 * NOISE[1]}, False),
        ("log", {"brake": 0, "x": "left", "y": "up"}, False),
        ("log", {"brake": 0, "x": 6 * TIME, "y": 0}, True),
    ],
)
def test_x_and_y_are_a_position_only_where_they_can_be(name, columns, is_position, write, load):
    tables = {"sim": {"vx": 6}, name: columns}
    files = {f"{n}.csv": pl.DataFrame({"time": TIME} | c).write_csv() for n, c in tables.items()}
    assert ("x" in load(write(files)).channels) == is_position


def test_a_stored_study_may_list_a_channel_that_is_now_ours(log, load):
    folder = log('extra_channels = ["x", "lead_distance"]', x=NOISE[0], lead_distance=np.nan, vx=1)
    drive = load(folder)
    np.testing.assert_allclose(drive.channels["x"].values, NOISE[0])
    assert not drive.problems


def test_a_synonym_is_read_but_yields_to_our_own_name(write, load):
    folder = write({"a.csv": "time,HeartRate,GSR [kOhm]\n0,70,500\n"})
    assert {n: s.values[0] for n, s in load(folder).channels.items()} == {"hr": 70, "eda": 2}
    assert load(write({"b.csv": "time,hr\n0,80\n"})).channels["hr"].values == [80]


@pytest.mark.parametrize("name", ["study.toml.txt", "Study.TOML", "study (1).toml"])
def test_a_misnamed_study_file_is_refused(name, write, refusal):
    folder = write({name: "horizon = 1", "p/car/a.csv": "time,vx\n0,1\n"})
    if not (folder / "study.toml").exists():  # some file systems ignore case
        assert f"{name}: would not be read" in refusal(folder)


def test_no_file_of_a_drive_is_dropped_unlisted(write):
    files = {"p/car/a/sim.csv": "time,vx\n0,1\n", "p/car/a/watch.fit": "?", "analysis.R": "?"}
    (problem,) = inspect_study(write(files)).problems
    assert problem.cause == "these files are not read: watch.fit"


@pytest.mark.parametrize(
    ("files", "target", "names"),
    [
        (["car/a.csv"], "car", ["car/a"]),
        (["car/a.csv", "car/b.csv"], "car", ["car/a", "car/b"]),
        (["pod/a.csv", "pod/b.csv"], "pod", ["pod/a", "pod/b"]),
        (["car/a/log.csv", "car/b/log.csv"], "car", ["car/a", "car/b"]),
        (["car/a/log.csv", "scooter/b.csv"], "", ["car/a", "scooter/b"]),
        (["car/a/log.csv"], "car/a", ["car/a"]),
    ],
)
def test_a_part_of_a_study_keeps_its_names(files, target, names, write):
    folder = write({f"P1/{name}": "time,vx\n0,1\n1,2\n" for name in files})
    found = open_study(folder / "P1" / target).recordings
    assert [f"{r.participant}/{r.mobility}/{r.name}" for r in found] == [f"P1/{n}" for n in names]


def test_init_judges_columns_by_their_values(write, drives):
    columns = {
        "event_time": np.where(PRESSED, 3 - TIME % 10, 0),
        "Frame": np.arange(600),
        "velocity": 0,
        "veh_speed_mph": 60 + NOISE[0],
        "auto_gain": NOISE[1],
        "Mode": np.where(PRESSED, "manual", "automated"),
    }
    files = {
        f"LAB-{task}_{person}.csv": pl.DataFrame(columns | {"subject": person}).write_csv()
        for person in ("S1", "S2")
        for task in "AB"
    }
    folder = write(files | {"cut1.csv": "", "cut2.csv": ""})
    text = dualtake.init(folder).read_text(encoding="utf-8")
    assert text.count("is empty") == 1
    assert '# Columns left out: ["event_time", "velocity", "auto_gain"]' in text
    write({"study.toml": 'exclude = "cut*"\n' + text.replace("# rate", "rate")})
    found = drives(folder)
    assert [name[:2] for name in found] == ["S1", "S1", "S2", "S2"]
    channels = found["S2/car/LAB-B_S2"].channels
    np.testing.assert_array_equal(channels["automation"].values, ~PRESSED)
    np.testing.assert_allclose(channels["vx"].values, columns["veh_speed_mph"] * 0.44704)
    assert channels["vx"].time[60] == 1


@pytest.mark.parametrize("toml", ["", "sources.table.time_format = '%H:%M:%S'"])
def test_times_of_day_run_on_past_midnight(toml, write, load):
    csv = "time,vx\n23:59:58,1\n23:59:59,2\n00:00:00,3\n00:00:01,4\n"
    time = load(write({"a.csv": csv, "study.toml": toml})).channels["vx"].time
    assert np.diff(time).tolist() == [1, 1, 1]


def test_a_world_velocity_on_a_straight_road_is_refused(write, refusal):
    csv = "time,vx,vy\n" + "".join(f"{row / 10},20,14\n" for row in range(100))
    assert "world's axes" in refusal(write({"a.csv": csv}))
