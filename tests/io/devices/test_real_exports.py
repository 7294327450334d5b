"""Real exports against facts.json, which was worked out without this code."""

import json
import shutil
from datetime import datetime

import numpy as np
import polars as pl
import pytest

import dualtake

approx = pytest.approx


@pytest.fixture
def real(data, load, tmp_path):
    """A real export's drive and facts. With `toml`, it is read from a copy beside that."""
    facts = json.loads((data / "devices/facts.json").read_text(encoding="utf-8"))

    def real(name, toml=None):
        path = data / "devices" / name
        if toml:
            (tmp_path / "study.toml").write_text(toml, encoding="utf-8")
            path = shutil.copyfile(path, tmp_path / path.name)
        return load(path, lenient=not toml), facts.get(name)

    return real


def valid(drive, channel):
    values = drive.channels[channel].values
    return values[~np.isnan(values)]


def unix(date):
    return approx(datetime.fromisoformat(date).timestamp(), abs=1e-3)


def causes(drive):
    return " ".join(f"{problem.cause} {problem.fix}" for problem in drive.problems)


@pytest.mark.parametrize(
    "name",
    [
        *("devicely", "flirt", "wearables_r/1635148245_A00204.zip"),
        *(f"physionet_stress_{name}" for name in ("ANAEROBIC_S01", "STRESS_S01", "STRESS_S02")),
    ],
)
def test_e4(name, real):
    drive, facts = real(f"empatica_e4/{name}")
    for signal, channel in {"EDA": "eda", "HR": "hr", "BVP": "ppg"}.items():
        if fact := facts.get(signal):
            time, values = drive.channels[channel][:2]
            assert (len(time), time[0]) == (fact["n"], unix(fact["start"]))
            assert time[-1] - time[0] == approx(fact["dur_s"] - 1 / fact["hz"])
            assert "mean" not in fact or np.nansum(values) / len(values) == approx(
                fact["mean"], abs=1e-4
            )
    assert np.isnan(drive.channels["eda"].values[0])
    if name.endswith("ANAEROBIC_S01"):
        assert "almost no beats" in causes(drive)
        return
    time, ibi = drive.channels["ibi"][:2]
    assert (len(ibi), ibi.mean()) == (facts["IBI"]["n"], approx(facts["IBI"]["mean_s"], abs=1e-4))
    if name.endswith("S02"):
        assert [problem.channel for problem in drive.problems] == ["eda", "ibi"]
        return
    successive = np.abs(np.diff(time) - ibi[1:]) < 0.05
    rmssd = 1000 * np.sqrt(np.mean(np.diff(ibi)[successive] ** 2))
    assert rmssd == approx(facts["IBI"]["rmssd_gap_aware_ms"], abs=0.1)
    assert not drive.problems


def test_pasted_e4_recordings_stop_a_run(data, refusal):
    message = refusal(data / "devices/empatica_e4/physionet_stress_STRESS_S02")
    assert "IBI.csv, line 31: holds two recordings pasted together" in message


def test_embraceplus(real):
    total = 0
    for start in (1714673948, 1714674073):
        drive, facts = real(f"embraceplus/visualizer/1-1-PRUEBACNC_{start}.avro")
        for signal, channel in {"eda": "eda", "bvp": "ppg"}.items():
            time, fact = drive.channels[channel].time, facts[signal]
            assert (len(time), time[0]) == (fact["n"], fact["start_us"] / 1e6)
            assert time[-1] - time[0] == approx((fact["n"] - 1) / fact["hz"])
        assert valid(drive, "eda").mean() == approx(facts["eda"]["mean"], abs=1e-4)
        assert len(valid(drive, "ibi")) == facts["peaks"] - 1
        assert np.median(valid(drive, "ibi")) == approx(facts["median_ibi_s"], abs=1e-4)
        total += facts["eda"]["n"]
    time = real("embraceplus/visualizer")[0].channels["eda"].time
    assert len(time) == total
    assert np.diff(time).max() > 5


@pytest.mark.parametrize(
    ("name", "channel", "column"),
    [
        ("devicely/read_test_data.csv", "eda", "Shimmer_40AC_GSR_Skin_Conductance_CAL"),
        ("pyshimmer/pair_consensys.csv", "ppg", "SEEMOO_PPG_A13_UNCAL"),
        ("pyshimmer/sdlog_sync_slave.csv.gz", "ppg", "S_PPG_Int_Exp_A13_UNCAL"),
    ],
)
def test_shimmer(name, channel, column, real):
    drive, facts = real(f"shimmer/{name}")
    assert (len(valid(drive, channel)), drive.start) == (facts["rows"], unix(facts["start"]))
    assert drive.end - drive.start == approx(facts["span_s"], abs=1e-3)
    assert valid(drive, channel).mean() == approx(facts[column]["mean"], abs=1e-4)


def assert_gaze(drive, facts, count, x, y=None):
    assert (len(drive.channels["gaze_x"].time), len(valid(drive, "gaze_x"))) == (
        facts["rows"],
        count,
    )
    assert drive.end - drive.start == approx(facts["span_s"], abs=1e-3)
    assert valid(drive, "gaze_x").mean() == approx(x, abs=1e-4)
    assert y is None or valid(drive, "gaze_y").mean() == approx(y, abs=1e-4)


def test_tobii_pro_lab(real, tmp_path):
    name = "tobii_pro_lab/andersson_minimal/transition test Data Export.tsv"
    drive, facts = real(name)
    count, x, y = facts["rows"] - facts["gaze_missing"], facts["x_px"], facts["y_px"]
    assert_gaze(drive, facts, count, x["mean"], y["mean"])
    assert "gaze.size" in causes(drive)
    drive, _ = real(name, "sources.tobii.gaze.size = [1920, 1200]")
    assert_gaze(drive, facts, count, x["mean"] / 1920, y["mean"] / 1200)
    assert valid(drive, "gaze_x").max() > 1
    assert drive.channels["gaze_object"].names == (*"ABCD", "other")
    shares = dualtake.features(tmp_path, all_windows=True).select("^gaze_on_[A-D]$")
    assert shares.width == 4
    assert shares.to_numpy().any()


def test_tobii_glasses(real):
    drive, facts = real("tobii_glasses3/eyedentify3d/gazedata.gz")
    assert_gaze(drive, facts, facts["with_gaze2d"], facts["x"]["mean"], facts["y"]["mean"])


def test_pupil_core(real):
    facts = real("pupil_core/pupil_tutorials/gaze_positions.csv")[1]
    drive, count = real("pupil_core/pupil_tutorials")[0], facts["rows"] - facts["conf_below_0_6"]
    assert_gaze(drive, facts, count, facts["x_conf"]["mean"], 1 - facts["y_conf"]["mean"])
    assert not drive.problems


def test_pupil_cloud(real):
    facts = real("pupil_cloud/glassesvalidator_invisible/gaze.csv")[1]
    drive = real("pupil_cloud/glassesvalidator_invisible")[0]
    assert len(valid(drive, "gaze_x")) == facts["rows"] - facts["blink_rows"]
    assert drive.start == facts["first_ns"] / 10**9
    assert valid(drive, "gaze_x").mean() * 1088 == approx(facts["gaze x [px]"]["mean"], rel=0.01)
    assert not drive.problems


@pytest.mark.parametrize(
    "name",
    [
        "unity_logger/varjo_gaze_output_2021-07-08_17-24-35-385.csv",
        "varjo_base/varjo_gaze_output_2021-06-21_17-14-49-439.csv",
    ],
)
def test_varjo(name, real):
    drive, facts = real(f"varjo/{name}")
    assert len(valid(drive, "gaze_x")) == facts["status"]["2"]
    assert ("projection" in causes(drive)) == name.startswith("unity")
    drive, _ = real(f"varjo/{name}", 'sources.varjo.gaze.projection = "360"')
    assert_gaze(drive, facts, facts["status"]["2"], 0.5 + facts["atan2_x_z_deg"]["mean"] / 360)


def test_vive_through_a_column_map(real):
    name = "vive_sranipal/eyedentify3d/TESTNA01_360VR_Fist3.csv"
    assert "Map its columns" in causes(real(name)[0])
    toml = """
    [sources.table]
    time = "time(100ns)"
    gaze.direction = ["gaze_direct_L.x", "gaze_direct_L.y", "gaze_direct_L.z"]
    gaze.axes = ["left", "up", "forward"]
    gaze.valid = { eye_valid_L = 31 }
    gaze.projection = "360"
    """
    drive, facts = real(name, toml)
    assert drive.start == unix(facts["start_naive"] + "Z")
    x = 0.5 - facts["atan2_x_z_deg"]["mean"] / 360
    assert_gaze(drive, facts["host"], facts["valid_L"]["31"], x)


@pytest.mark.parametrize("name", ["bio_eventrelated_100hz.csv", "bio_resting_8min_100hz.csv"])
def test_plain_tables_at_a_stated_rate(name, real):
    drive, facts = real(f"eda_reference/neurokit/{name}", "sources.table.rate = 100")
    assert set(drive.channels) == {"eda", "ecg"}
    assert drive.end == approx((facts["n"] - 1) / 100)
    assert valid(drive, "eda").mean() == approx(facts["EDA"]["mean"], abs=1e-4)


def test_resting_ecg_and_ppg(real, tmp_path):
    drive, facts = real("ppg_ecg/neurokit/bio_resting_5min_100hz.csv", "sources.table.rate = 100")
    assert len(valid(drive, "ecg")) == len(valid(drive, "ppg")) == facts["n"]
    for found in dualtake.check(tmp_path).to_dict()["channels"]:
        assert found["heart_rate"] == approx(facts[found["channel"]]["median_bpm"], abs=1)


@pytest.mark.parametrize("name", ["clock_resets", "empty_streams", "minimal"])
def test_xdf(name, real):
    drive, streams = real(f"xdf/xdf_modules/{name}.xdf")
    assert all(stream["name"] in causes(drive) for stream in streams)
    for stream in (stream for stream in streams if "ch0_mean" in stream):
        column = (stream["labels"] or ["1"])[0]
        toml = f'extra_channels = ["x"]\n[sources.xdf]\nstream = "{stream["name"]}"\n'
        drive, _ = real(f"xdf/xdf_modules/{name}.xdf", toml + f'channels.x = "{column}"')
        assert len(valid(drive, "x")) == stream["n"]
        assert valid(drive, "x").mean() == approx(stream["ch0_mean"], abs=1e-4)
        assert drive.end - drive.start == approx(stream["span_s"], abs=0.2)


def rav4(dbc):
    return f"""
    [sources.can]
    dbc = '{dbc}'
    channels.vx = "SPEED.SPEED"
    channels.yaw_rate = "KINEMATICS.YAW_RATE"
    channels.automation = "PCM_CRUISE.CRUISE_ACTIVE"
    [sources.can.channels.steering]
    column = ["STEER_ANGLE_SENSOR.STEER_ANGLE", "STEER_ANGLE_SENSOR.STEER_FRACTION"]
    full_lock = 500
    """


@pytest.mark.parametrize("kind", ["log", "asc", "blf"])
def test_can(kind, real, data):
    assert "needs its DBC" in causes(real(f"can/rav4/rav4_bus0.{kind}")[0])
    dbc = data / "devices/can/dbc_opendbc/toyota_rav4_2017_pt_generated.dbc"
    drive, _ = real(f"can/rav4/rav4_bus0.{kind}", rav4(dbc))
    steering, speed = valid(drive, "steering") * 500, valid(drive, "vx") * 3.6
    assert (len(steering), steering.mean()) == (4974, approx(-0.21162, abs=1e-5))
    assert (len(speed), speed.mean()) == (2487, approx(61.5205, abs=1e-4))
    assert np.degrees(valid(drive, "yaw_rate").mean()) == approx(-0.4176, abs=1e-4)
    time, engaged = drive.channels["automation"][:2]
    assert time[engaged == 1][0] - drive.start == approx(9.015, abs=1e-3)
    assert "unknown to the DBC were skipped" in causes(drive)


def test_an_asc_log_of_another_logger(real, data, tmp_path):
    (log,) = (data / "devices/can/kona_ev").iterdir()
    (tmp_path / "a.dbc").write_text(
        'VERSION ""\nBO_ 1428 M: 8 X\n SG_ S : 0|8@1+ (1,0) [0|0] "" X\n'
    )
    drive, _ = real(
        f"can/kona_ev/{log.name}", 'sources.can = { dbc = "a.dbc", channels.vx = "M.S" }'
    )
    frames = [line.split() for line in log.read_text().splitlines() if " 594\t" in line]
    expected = [[float(frame[0]), int(frame[6], 16)] for frame in frames]
    np.testing.assert_allclose(np.transpose(drive.channels["vx"][:2]), expected)


@pytest.mark.parametrize(
    ("log", "dbc", "message"),
    [
        ("rav4/rav4_bus0.blf", "toyota_new_mc", "at line 570"),
        (
            "python_can/test_CanMessage.blf",
            "toyota_rav4_2017",
            "has no frame of the mapped signals",
        ),
    ],
)
def test_can_that_cannot_be_decoded(log, dbc, message, real, data):
    with pytest.raises(ValueError, match=message):
        real(f"can/{log}", rav4(data / f"devices/can/dbc_opendbc/{dbc}_pt_generated.dbc"))


J1939 = "mdf4/css_electronics/CSS-Electronics-SAE-J1939-DEMO.dbc"


@pytest.mark.parametrize(
    ("name", "fact", "channel", "scale", "toml"),
    [
        ("biopac_acq/bioread/physio-4.1.0-c.acq", "EDA - GSR", "eda", 1, ""),
        ("biopac_acq/bioread/physio-4.1.0-c.acq", "EKG", "ecg", 1, ""),
        ("edf/biosignalsnotebooks/eda_slow_signal.edf", "EDA", "eda", 1, ""),
        ("edf/biosignalsnotebooks/supine_1min.edf", "ECG", "ecg", 1, ""),
        ("opensignals/biosignalsnotebooks/bvp_sample.txt", "ppg", "ppg", 1, ""),
        ("opensignals/biosignalsnotebooks/eda_slow_signal.txt", "eda", "eda", 1, ""),
        ("polar_sensor_logger/biobss/Polar_Sense_HR.txt", "hr", "hr", 1, ""),
        ("polar_sensor_logger/biobss/Polar_Sense_PPI.txt", "ibi", "ibi", 1000, ""),
        ("bids_physio/ds210/sub-01_task-rest_run-01_physio.tsv.gz", "ppg", "ppg", 1, ""),
        ("xdf/polarband2lsl/data.xdf", "ecg", "ecg", 1, ""),
        (
            "imotions/r_library/ET_Eyetracker.csv",
            "left",
            "gaze_x",
            1920,
            'sources.imotions.gaze = { x = "ET_GazeLeftx", size = [1920, 1080] }',
        ),
        (
            "matlab/heartpy/data2.mat",
            "ppg",
            "ppg",
            1,
            'sources.matlab = { time = "timer", time_unit = "ms", channels.ppg = "hr" }',
        ),
        (
            "mdf4/css_electronics/00000001.MF4",
            "vx",
            "vx",
            1,
            "[sources.mdf]\ndbc = 'DBC'\nchannels.vx = 'CCVS1.WheelBasedVehicleSpeed'",
        ),
    ],
)
def test_recorders(name, fact, channel, scale, toml, real, data):
    facts = pl.read_csv(data / "devices/more_facts.tsv", separator="\t")
    chosen = facts.filter(pl.col("channel").str.starts_with(fact), file=name)
    _, _, count, mean, rate = chosen.row(0)
    drive, _ = real(name, toml.replace("DBC", str(data / "devices" / J1939)))
    values, time = valid(drive, channel) * scale, drive.channels[channel].time
    assert (len(values), values.mean()) == (count, approx(mean, abs=1e-4))
    assert not rate or (len(time) - 1) / (time[-1] - time[0]) == approx(rate, rel=0.02)
    assert not any(problem.stops for problem in drive.problems)


def test_a_chest_strap_that_stamps_its_packets(data):
    rows = dualtake.features(
        data / "devices/xdf/polarband2lsl/data.xdf", raw=True, all_windows=True
    )
    assert rows["hr_mean"].mean() == approx(76.5, abs=1)
