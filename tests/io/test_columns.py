import numpy as np
import pytest

import dualtake


def table(**columns):
    rows = zip(*np.broadcast_arrays(*columns.values()), strict=True)
    return "\n".join([",".join(columns), *(",".join(map(str, row)) for row in rows)])


def test_a_map_gives_units_signs_validity_and_text(write, load):
    toml = """
    [sources.table]
    time = "t"
    rows = { kind = "sample" }
    [sources.table.channels]
    vx = { column = "Speed", unit = "km/h", valid = { gps = { min = 3 } } }
    steering = { column = ["coarse", "fine"], full_lock = 450, scale = -1 }
    eda = { column = "R", unit = "kΩ", missing = -1 }
    automation = { column = "mode", values = { auto = 1, "*" = 0 } }
    """
    csv = "t,kind,speed,gps,coarse,fine,R,mode\n0,sample,36,4,40,5,500,AUTO\n,note\n"
    csv += "1,sample,72,2,0,0,-1,manual\n"
    channels = load(write({"a.csv": csv, "study.toml": toml})).channels
    expected = {"vx": [10, np.nan], "steering": [-0.1, 0], "eda": [2, np.nan], "automation": [1, 0]}
    assert set(channels) == set(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(channels[name].values, values)


TIME = np.arange(300) / 20


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"ppg": 70 + TIME // 3}, "a heart rate in beats per minute"),
        ({"ibi": 800}, "likely ms, not s"),
        ({"time": TIME * 1000, "vx": 1}, "time is likely ms, not s"),
        ({"eda": 406}, "likely kΩ, not µS"),
        ({"gaze_x": np.where(TIME < 1, -1, 0.5)}, "−1 in 20 samples, which likely stands for"),
        ({"brake": np.where(TIME < 1, -1, 0)}, "likely stands for missing"),
        ({"gaze_x": 960}, "pixels"),
        ({"steering": TIME}, "an angle"),
        ({"steering (deg)": 0.1}, "steering is in 'deg'"),
        ({"vx": 100}, "km/h"),
        ({"brake": TIME}, "per cent"),
    ],
)
def test_a_wrong_unit_is_named(columns, cause, write, load, refusal):
    folder = write({"a.csv": table(**{"time": TIME} | columns)})
    assert cause in refusal(folder)
    drive = load(folder, lenient=True)
    assert drive.channels
    assert cause in drive.problems[0].cause


PRESSED = 1.0 * ((TIME > 3) & (TIME < 5))
LOST = (TIME > 8) & (TIME < 10)


@pytest.mark.parametrize(
    ("channel", "values", "code"),
    [
        ("throttle", 0.6 * PRESSED, 255),
        ("brake", 0.6 * PRESSED, -99),
        ("automation", 1 - PRESSED, 9),
        ("steering", PRESSED / 5, -99),
        ("vx", 4 + PRESSED, 255),
    ],
)
def test_a_code_outside_the_range_stops_nothing(channel, values, code, write, load):
    folder = write({"a.csv": table(time=TIME, **{channel: np.where(LOST, code, values)})})
    np.testing.assert_array_equal(load(folder).channels[channel].values[~LOST], values[~LOST])


@pytest.mark.parametrize(
    ("column", "values", "code"),
    [
        ("brake", 0.6 * PRESSED, 9),
        ("brake (%)", 60 * PRESSED, 255),
        ("takeover", PRESSED, 99),
        ("vx", 4 + PRESSED, 99),
        ("automation", 1, 255),
        ("throttle", 0, -99),
    ],
)
def test_a_code_that_could_be_real_is_named(column, values, code, write, load, refusal):
    folder = write({"a.csv": table(time=TIME, **{column: np.where(LOST, code, values)})})
    assert f"`missing = {code}`" in refusal(folder)
    channel = column.split()[0]
    write({"study.toml": f"sources.table.channels.{channel}.missing = {code}"})
    np.testing.assert_array_equal(np.isnan(load(folder).channels[channel].values), LOST)


@pytest.mark.parametrize(
    ("channel", "rest", "rare", "cause"),
    [
        ("brake", 0, 40, "per cent"),
        ("automation", 1, 2, "coded otherwise"),
        ("automation", 1, -1, '{ "1" = 1, "*" = 0 }'),
    ],
)
def test_another_coding_is_named_however_rare_the_input(channel, rest, rare, cause, write, refusal):
    time = np.arange(2000) / 20
    csv = table(time=time, **{channel: np.where(abs(time - 50) < 0.2, rare, rest)})
    toml = f"sources.table.channels.{channel}.missing = []"
    assert cause in refusal(write({"a.csv": csv, "study.toml": toml}))


def test_a_dead_sensor_or_an_artefact_stops_nothing(write, load):
    pulse = 128 + 50 * np.sin(TIME * 7)
    columns = {"hr": -1, "eda": np.where(TIME == 1, 900, 5), "vy": "", "ppg": pulse}
    drive = load(write({"a.csv": table(time=TIME, **columns)}))
    assert np.isnan(drive.channels["vy"].values).all()
    assert [problem.channel for problem in drive.problems] == ["hr"]


def test_two_intervals_under_one_timestamp_are_both_kept(write, load):
    ibi = load(write({"a.csv": table(time=np.arange(30) // 2, ibi=0.5)})).channels["ibi"]
    assert ibi.time.tolist() == sorted([*range(15)] * 2)


def test_one_nan_in_a_waveform_stays_in_its_place(write, load):
    folder = write({"a.csv": "Ecg\n1\nNaN\n3\n", "study.toml": "sources.table.rate = 100"})
    np.testing.assert_array_equal(
        load(folder).channels["ecg"][:2], [[0, 0.01, 0.02], [1, np.nan, 3]]
    )


@pytest.fixture
def gaze(write, load):
    def gaze(keys, **columns):
        csv = table(time=np.arange(max(map(np.size, columns.values()))), **columns)
        channels = load(
            write({"a.csv": csv, "study.toml": f"[sources.table.gaze]\n{keys}"})
        ).channels
        return np.transpose([channels["gaze_x"].values, channels["gaze_y"].values])

    return gaze


def test_pixels_become_shares_and_may_lie_off_the_frame(gaze):
    found = gaze('size = [200, 100]\norigin = "bottom-left"', gaze_x=[50, 220], gaze_y=[10, 50])
    np.testing.assert_allclose(found, [[0.25, 0.9], [1.1, 0.5]])


def test_a_position_in_a_segment_crosses_the_seam(gaze):
    keys = 'segment = "s"\nprojection = "360"\n'
    keys += "segments = { front = [0.4, 0.25, 0.2, 0.5], back = [0.9, 0.25, 0.2, 0.5] }"
    found = gaze(keys, s=["Front", "back", "back"], gaze_x=[0.5, 0.25, 0.75], gaze_y=1)
    np.testing.assert_allclose(found, [[0.5, 0.75], [0.95, 0.75], [0.05, 0.75]])


VECTOR = 'direction = ["x", "y", "z"]\n'


def test_a_direction_meets_a_flat_frame(gaze):
    found = gaze(VECTOR + "fov = [90, 90]", x=[1, 0, 0, 0], y=[0, 1, 0, 0], z=[2, 1, -1, 0])
    np.testing.assert_allclose(found, [[0.75, 0.5], [0.5, 0], *[[np.nan] * 2] * 2], atol=1e-12)


def test_head_angles_turn_the_gaze_through_the_seam(gaze):
    keys = VECTOR + 'projection = "360"\nhead_angles = ["yaw", "pitch", "roll"]'
    found = gaze(keys, x=[1, 0, 1], y=0, z=1, yaw=[171, 270, 0], pitch=[0, 45, 0], roll=[0, 0, 90])
    np.testing.assert_allclose(found, [[0.1, 0.5], [0.25, 0.75], [0.5, 0.25]])


def test_a_quaternion_turns_the_gaze_in_the_files_own_axes(gaze):
    keys = VECTOR + 'projection = "360"\naxes = ["forward", "left", "up"]\nheading = -45\n'
    keys += 'head_quaternion = ["i", "j", "k", "w"]'
    np.testing.assert_allclose(gaze(keys, x=1, y=0, z=0, i=0, j=0, k=1, w=1), [[0.375, 0.5]])


def test_areas_of_interest_become_objects(write, load):
    toml = 'sources.table.gaze.areas = { road = "r", car = ["a", "b"] }'
    csv = "time,r,a,b\n0,1,0,0\n1,0,0,1\n2,0,0,0\n3,,,\n"
    objects = load(write({"a.csv": csv, "study.toml": toml})).channels["gaze_object"]
    assert objects.names == ("road", "car", "other")
    np.testing.assert_array_equal(objects.values, [0, 1, 2, np.nan])


def test_areas_get_features_of_their_own_unless_the_classes_are_listed(write):
    areas = 'sources.table.gaze.areas = { Road = "r", Mirror = "m" }\n'
    folder = write({"a.csv": table(time=TIME, r=0, m=1), "study.toml": areas})
    found = dualtake.features(folder, all_windows=True)
    assert found.select("gaze_on_road", "gaze_on_Mirror", "gaze_on_other").row(0) == (0, 1, 0)
    write({"study.toml": areas + 'gaze_classes = ["road", "other"]'})
    assert dualtake.features(folder, all_windows=True)["gaze_on_other"][0] == 1


def test_a_warning_says_when_every_object_counts_as_other(write, load, caplog):
    load(write({"a.csv": "time,gaze_object\n0,road\n1,Dial\n"}))
    assert not caplog.text
    load(write({"a.csv": "time,gaze_object\n0,Windscreen\n1,Dial\n"}))
    assert "'Dial', 'Windscreen' are none of the study's classes" in caplog.text
