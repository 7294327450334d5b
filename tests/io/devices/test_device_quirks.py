"""What the formats allow, beyond the real samples."""

import json
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dualtake

NOON = 1718280000
DBC = """VERSION ""
BO_ 256 MOTION: 1 XXX
 SG_ YAW : 0|8@1- (1,0) [0|0] "°/s" XXX
"""
CAN = '[sources.can]\ndbc = "car.dbc"\nchannels.yaw_rate = "MOTION.YAW"\n'


def test_e4_with_one_beat_and_a_tag_to_sync_by(write, load):
    toml = 'sources.table.marker = "sync"\nsources.e4 = { marker = "tags", sync = "table" }'
    files = {
        "IBI.csv": f"{NOON}.000000, IBI\n2.5,0.8\n",
        "tags.csv": "2024-06-13 12:00:01\n",
        "ACC.csv": f"{NOON}, {NOON}, {NOON}\n32, 32, 32\n",
        "car.csv": "time,vx,sync\n0,1,\n1,1,go\n3,1,\n",
    }
    ibi = load(write(files | {"study.toml": toml})).channels["ibi"]
    np.testing.assert_allclose(ibi[:2], [[2.5], [0.8]])


def test_e4_with_a_second_header_is_refused(write, refusal):
    assert "line 4" in refusal(write({"HR.csv": f"{NOON}\n1\n70\n{NOON + 9}\n1\n70\n"}))


SHIMMER = '"sep=,"\nA_1_Timestamp_FormattedUnix_CAL,A_1_GSR_Skin_Resistance_CAL,A_1_PPGtoHR_CAL,'
SHIMMER += "A_1_PPG_IBI_CAL,A_1_PPG_A13_CAL,\nyyyy/mm/dd hh:mm:ss.000,kOhms,BPM,ms,mV,\n"


def test_shimmer_with_dates_resistance_and_derived_signals(write, load):
    rows = "2024/06/13 12:00:00.000,500,-1,-1,0,\n2024/06/13 12:00:00.000,250,60,950,3000,\n"
    drive = load(write({"a.csv": SHIMMER + rows}))
    expected = {"eda": [2, 4], "hr": [np.nan, 60], "ibi": [np.nan, 0.95], "ppg": [0, 3000]}
    for name, values in expected.items():
        np.testing.assert_allclose(drive.channels[name][:2], [[NOON, NOON], values], rtol=1e-12)


def test_shimmer_synchronised_filtered_and_saturated(write):
    header = "S_TimestampSync_Unix_CAL\tS_GSR_Skin_Conductance_LPF_CAL\tS_PPG_A13_CAL\nms\tuS\tmV\n"
    pulse = np.clip(1500 + 2500 * np.sin(np.arange(1000) / 16), 0, 3000)
    rows = "".join(f"{NOON * 1000 + 10 * i}\t2\t{value}\n" for i, value in enumerate(pulse))
    eda, ppg = dualtake.check(write({"a.csv": header + rows})).to_dict()["channels"]
    assert (eda["start"], eda["mean"]) == (NOON, pytest.approx(2))
    assert ppg["saturated"] > 5


def test_shimmer_saved_by_a_spreadsheet_is_lost(write, refusal):
    assert "cannot be undone" in refusal(write({"a.csv": SHIMMER + "51:15.3,500,-1,-1,0,\n"}))


@pytest.mark.parametrize("units", [("", ""), (" [μs]", " [DACS px]")])
def test_tobii_in_microseconds_with_other_rows_and_several_recordings(units, write, drives):
    header = f"Recording timestamp{units[0]}|Sensor|Participant name|Recording name|Event|"
    header += f"Gaze point X{units[1]}|Gaze point Y{units[1]}|Gaze point X (MCSnorm)|"
    header += "Recording resolution width|Recording resolution height|AOI hit [Town - Road]\n"
    rows = """0||P|{0}|RecordingStart||||200|100|
10000|Eye Tracker|P|{0}||50|50|0,9|200|100|1
15000|Mouse|P|{0}|||||200|100|
20000|Eye Tracker|P|{0}|||||200|100|0
30000|Eye Tracker|P|{0}||-1|50|0,9|200|100|-1
"""
    text = "\ufeff" + header + rows.format("a") + rows.format("b")
    found = drives(write({"export.tsv": text.replace("|", "\t")}) / "export.tsv")
    assert [key.split("/")[::2] for key in found] == [["P", "a"], ["P", "b"]]
    for drive in found.values():
        gaze, objects = drive.channels["gaze_x"], drive.channels["gaze_object"]
        np.testing.assert_allclose(gaze[:2], [[0.01, 0.02, 0.03], [0.25, np.nan, -0.005]])
        np.testing.assert_array_equal(objects.values, [0, np.nan, np.nan])
        assert objects.names[0] == "road"


def test_init_puts_tobii_and_its_skin_sensor_on_unix_time(write, load):
    text = "Recording timestamp|Sensor|Recording date UTC|Recording start time UTC|"
    text += "Gaze point X (MCSnorm)|Gaze point Y (MCSnorm)|Galvanic skin response (GSR)\n"
    for row in ("0|GSR|{}|||2,125", "8000|Eye Tracker|{}|0,5|0,25|", "250000|GSR|{}|||2,25"):
        text += row.format("13.06.2024|12:00:00.500") + "\n"
    files = {"gaze.tsv": text.replace("|", "\t"), "car.csv": f"time,vx\n{NOON},1\n{NOON + 1},1"}
    dualtake.init(folder := write(files))
    channels = load(folder).channels
    np.testing.assert_array_equal(channels["eda"][:2], [[NOON + 0.5, NOON + 0.75], [2.125, 2.25]])
    np.testing.assert_array_equal(channels["gaze_y"][:2], [[NOON + 0.508], [0.25]])


def test_pupil_core_finds_unix_time_and_holds_small_steps_back(write, load):
    gaze = "gaze_timestamp,confidence,norm_pos_x,norm_pos_y,base_data\n"
    gaze += "11.5,1,0.2,0.1,\n11.498,0.5,0.2,0.1,\n"
    info = json.dumps({"start_time_system_s": NOON, "start_time_synced_s": 10})
    files = {"rec/exports/000/gaze_positions.csv": gaze, "rec/info.player.json": info}
    others = ("user_info", "exports/000/export_info", "exports/000/surfaces/surf_positions_a")
    files |= {f"rec/{name}.csv": "key,value\n" for name in others}
    y = load(write(files)).channels["gaze_y"]
    np.testing.assert_array_equal(y[:2], [[NOON + 1.5] * 2, [0.9, np.nan]])


def test_neon_has_its_own_frame(write, load):
    gaze = f"timestamp [ns],gaze x [px],gaze y [px],worn\n{NOON}000000000,400,300,1.0\n"
    gaze += f"{NOON}005000000,400,300,0.0\n"
    camera = json.dumps({"camera_matrix": [[890, 0, 815]]})
    drive = load(write({"gaze.csv": gaze, "scene_camera.json": camera, "imu.csv": "a,b\n"}))
    np.testing.assert_array_equal(drive.channels["gaze_y"].values, [0.25, np.nan])


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_can_counts_unknown_ids_and_reads_a_degree_sign(encoding, write, load):
    log = "(1.0) can0 100#5A\n(1.1) can0 7FF#00\n(1.2) can0 7FF#00\n(1.3) can0 100#\n"
    drive = load(write({"a.log": log, "car.dbc": DBC.encode(encoding), "study.toml": CAN}))
    np.testing.assert_allclose(drive.channels["yaw_rate"].values, [np.pi / 2])
    assert "0x7FF × 2" in drive.problems[0].cause
    assert "1 MOTION frames do not fit" in drive.problems[1].cause


def test_one_id_on_two_buses_needs_a_choice(write, load, refusal):
    folder = write({"a.log": "(1.0) can0 100#00\n(1.1) can1 100#01\n", "car.dbc": DBC})
    assert "`bus`" in refusal(write({"study.toml": CAN}))
    assert "'MOTION.YAW'?" in refusal(write({"study.toml": CAN.replace("YAW", "JAW")}))
    write({"study.toml": CAN + 'bus = "can1"'})
    assert load(folder).start == 1.1


def chunk(tag, content):
    return struct.pack("<BIH", 4, len(content) + 2, tag) + content


def xdf(*streams):
    """Streams of (name, type, nominal rate, times, values), with no labels and no footers."""
    data = b"XDF:" + chunk(1, b"<info><version>1.0</version></info>")
    for number, (name, kind, rate, times, values) in enumerate(streams, start=1):
        text, stream = isinstance(values[0], str), struct.pack("<I", number)
        header = f"<info><name>{name}</name><type>{kind}</type><channel_count>1</channel_count>"
        header += f"<nominal_srate>{rate}</nominal_srate><channel_format>"
        header += f"{'string' if text else 'double64'}</channel_format></info>"
        samples = b"".join(
            struct.pack("<Bd", 8, time)
            + (bytes([1, len(value)]) + value.encode() if text else struct.pack("<d", value))
            for time, value in zip(times, values, strict=True)
        )
        data += chunk(2, stream + header.encode())
        data += chunk(3, stream + bytes([1, len(times)]) + samples)
        data += chunk(4, stream + struct.pack("<dd", 0, 100))
    return data


SKIN = ("Skin", "GSR", 100, [0, 0.5, 1.25, 3], [1, 2, 3, 4])
MARKERS = ("Events", "Markers", 10, [0.1, 0.15, 0.9], ["start", "takeover", "end"])


def test_xdf_keeps_true_times_whatever_the_nominal_rate(write, load):
    toml = '[sources.skin]\nfiles = "*.xdf"\n[sources.events]\nfiles = "*.xdf"\nstream = "Events"\n'
    toml += 'channels.takeover = { column = "1", values = { takeover = 1, "*" = 0 } }'
    channels = load(write({"a.xdf": xdf(SKIN, MARKERS), "study.toml": toml})).channels
    np.testing.assert_allclose(channels["eda"][:2], [[100, 100.5, 101.25, 103], [1, 2, 3, 4]])
    np.testing.assert_allclose(channels["takeover"][:2], [[100.1, 100.15, 100.9], [0, 1, 0]])


def test_xdf_without_streams_or_cut_short(write, load, refusal):
    assert "holds no streams" in refusal(write({"a.xdf": xdf()}))
    drive = load(write({"a.xdf": xdf(SKIN, MARKERS)[:-40]}))
    assert "cut short" in drive.problems[0].cause
    assert len(drive.channels["eda"].time) == 4


@pytest.mark.parametrize(
    ("module", "files"),
    [
        ("pyxdf", {"a.xdf": "XDF:"}),
        ("fastavro", {"a.avro": "Obj\x01"}),
        ("edfio", {"a.edf": "0"}),
        ("bioread", {"a.acq": "0"}),
        ("asammdf", {"a.mf4": "0"}),
        ("cantools", {"a.log": "(1.0) can0 100#00\n", "car.dbc": DBC, "study.toml": CAN}),
    ],
)
def test_a_missing_extra_gives_the_install_command(module, files, write, refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    assert 'pip install ".[devices]"' in refusal(write(files))


def test_xdf_streams_beside_a_named_one_are_read_once_or_listed(write, load):
    sim, rate = ("Sim", "", 0, [0, 3], [10, 20]), ("HeartRate", "", 0, [0, 3], [60, 61])
    toml = '[sources.sim]\nfiles = "*.xdf"\nstream = "Sim"\nchannels.vx = "1"\n'
    toml += '[sources.skin]\nfiles = "*.xdf"\nstream = "Skin"\n'
    drive = load(write({"a.xdf": xdf(sim, SKIN, rate, MARKERS), "study.toml": toml}))
    assert sorted(drive.channels) == ["eda", "hr", "vx"]
    assert ["'Events'" in problem.cause for problem in drive.problems] == [True]


def test_xdf_gaze_keys_apply_to_the_stream_of_gaze(write, load):
    data = xdf(("Eye", "", 0, [0, 3], [480, 960]), SKIN)
    toml = '[sources.xdf]\nstream = "Eye"\n'
    toml += 'gaze = { x = "1", y = "1", size = [1920, 960], fov = [9, 9] }'
    drive = load(write({"a.xdf": data, "study.toml": toml}))
    assert drive.channels["gaze_y"].values == pytest.approx([0.5, 1])
    assert "eda" in drive.channels
    assert "`gaze.fov` in study.toml has no effect" in drive.problems[0].cause


def test_xdf_footer_with_a_decimal_count_or_too_small_a_count(write, load):
    def footer(count):
        return chunk(
            6, struct.pack("<I", 1) + b"<info><sample_count>%s</sample_count></info>" % count
        )

    assert len(load(write({"a.xdf": xdf(SKIN) + footer(b"4.0")})).channels["eda"].time) == 4
    offsets = b"".join(chunk(4, struct.pack("<Idd", 1, at, 100)) for at in (1, 2, 3, 900))
    drive = load(write({"a.xdf": xdf(SKIN) + offsets + footer(b"3")}))
    assert "the last 1 samples" in drive.problems[0].cause


def test_xdf_in_many_threads_at_once(write, load):
    times = np.arange(200) / 4
    data = xdf(("Skin", "GSR", 4, times, times + 1))
    data += b"".join(
        struct.pack("<BB", 1, 22) + struct.pack("<HIdd", 4, 1, at, 100) for at in range(1, 300)
    )
    folder, interval = write({"a.xdf": data}), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            drives = list(pool.map(load, [folder] * 12))
    finally:
        sys.setswitchinterval(interval)
    assert {(len(drive.channels["eda"].time), drive.problems) for drive in drives} == {(200, ())}


def test_the_e4s_averaged_rate_yields_to_its_beats(write, load):
    files = {"HR.csv": f"{NOON + 10}\n1\n" + "60\n" * 20, "IBI.csv": f"{NOON}, IBI\n"}
    assert "hr" in load(write(files)).channels
    folder = write(
        {"IBI.csv": files["IBI.csv"] + "".join(f"{i * 0.625},0.625\n" for i in range(1, 48))}
    )
    assert dualtake.features(folder, raw=True, all_windows=True)["hr_mean"].unique().to_list() == [
        96
    ]
    assert "hr" in load(folder, lenient=True).channels


def test_shimmer_writes_minus_one_between_markers(write, load):
    rows = "".join(f"{(NOON + i) * 1000},{1 if i in (2, 5) else -1},3\n" for i in range(8))
    toml = 'sources.shimmer.marker = "S_Event_Marker_CAL"\n'
    toml += 'sources.table = { marker = "go", sync = "shimmer" }'
    files = {
        "s.csv": "S_Timestamp_Unix_CAL,S_Event_Marker_CAL,S_GSR_Skin_Conductance_CAL\nms,,uS\n"
        + rows,
        "car.csv": "time,vx,go\n0,1,1\n1,1,0\n3,1,1\n",
    }
    assert load(write(files | {"study.toml": toml})).channels["vx"].time[0] == NOON + 2


def test_a_tobii_area_is_held_between_fixations_and_lost_with_the_eyes(write, load):
    rows = ["0|Saccade|0|0", "100|Fixation|1|0", "200|Saccade|0|0", "300|Fixation|0|1"]
    rows += [
        "400|EyesNotFound|0|0",
        "500|Unclassified|0|0",
        "900|Unclassified|0|0",
        "950|Fixation|0|0",
    ]
    header = "Recording timestamp [ms]|Eye movement type|AOI hit [a - road]|AOI hit [a - sky]"
    objects = load(write({"a.tsv": "\n".join([header, *rows]).replace("|", "\t")})).channels[
        "gaze_object"
    ]
    seen = [None if np.isnan(code) else objects.names[int(code)] for code in objects.values]
    assert seen == [None, "road", "road", "sky", None, "sky", None, "other"]


@pytest.mark.parametrize(
    ("keys", "x"),
    [
        ('axes = ["left", "up", "forward"]', 2 / 3),
        ('axes = ["right", "up", "forward"]', 2 / 3),
        ('axes = ["left", "up", "forward"]\nhead_axes = ["left", "up", "forward"]', 1 / 3),
    ],
)
def test_a_vives_head_turns_in_unitys_axes(keys, x, write, load):
    toml = '[sources.table.gaze]\ndirection = ["o", "o", "z"]\nprojection = "360"\n'
    toml += f'head_quaternion = ["o", "qy", "o", "qw"]\n{keys}'
    drive = load(write({"a.csv": "time,o,z,qy,qw\n0,0,1,0.5,0.866025\n", "study.toml": toml}))
    assert drive.channels["gaze_x"].values == pytest.approx([x], abs=1e-5)


def test_pupil_player_counts_an_invisibles_time_from_its_start(write, load):
    gaze = "gaze_timestamp,confidence,norm_pos_x,norm_pos_y,base_data\n1.5,1,0.2,0.1,\n"
    info = json.dumps({"start_time_system_s": NOON, "start_time_synced_s": NOON})
    files = {"rec/exports/000/gaze_positions.csv": gaze, "rec/info.player.json": info}
    assert load(write(files)).start == NOON + 1.5


def test_neon_players_files_beside_the_gaze(write, load):
    files = {
        "gaze.csv": f"timestamp [ns],gaze x [px],gaze y [px],worn\n{NOON}000000000,400,300,True\n",
        "calibration.json": json.dumps({"scene_camera_matrix": [[[890, 0, 815]]]}),
        **dict.fromkeys(["world.csv", "scene_timestamps.csv"], "timestamp [ns]\n1\n"),
    }
    drive = load(write(files))
    assert (drive.channels["gaze_x"].values, drive.problems) == ([0.25], ())


def test_glasses_2_among_other_sensors_lines(write, load):
    lines = [{"ts": 9, "s": 0, "ac": [0, 9, 0]}, {"ts": 10**6, "s": 0, "gp": [0.4, 0.5]}]
    lines += [{"ts": 1020000, "s": 1, "gp": [0.0, 0.0]}]
    drive = load(write({"livedata.json": "\n".join(map(json.dumps, lines))}))
    np.testing.assert_array_equal(drive.channels["gaze_x"][:2], [[1, 1.02], [0.4, np.nan]])
