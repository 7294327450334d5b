import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from PIL import Image

import dualtake


def write_drive(study, name, **columns):
    time = np.arange(301) / 10
    path = study / "007" / "car" / f"{name}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame({"time": time} | {n: make(time) for n, make in columns.items()}).write_csv(path)
    return path


def pedal(time):
    return np.where(time > 24, np.nan, (time > 15.45) & (time < 16.55))


def run(*arguments):
    command = [sys.executable, "-m", "dualtake", "check", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, encoding="utf-8")


def test_windows_dropped_and_why(tmp_path):
    (drive,) = dualtake.check(write_drive(tmp_path, "a", brake=pedal)).drives
    assert drive.counts._asdict() == {
        "takeovers": 1,
        "windows": 21,  # 10 to 30
        "labelled": 12,
        "positive": 3,  # 13 to 15
        "intervening": 2,  # 16 and 17
        "too_late": 3,  # 28 to 30
        "unknown": 4,  # 24 to 27
    }


def test_a_lost_sensor_shows_beside_other_drives(tmp_path):
    write_drive(tmp_path, "a", vx=np.sin, steering=np.cos)
    write_drive(tmp_path, "b", vx=np.sin)
    assert {(p.place, p.cause) for p in dualtake.check(tmp_path).problems} == {
        ("007/car/b", "lacks steering, which others have"),
        ("car", "records none of brake, throttle, automation, takeover"),
    }


def test_json_and_exit_status(tmp_path):
    write_drive(tmp_path, "a", vx=lambda time: time, eda=lambda time: time * np.nan)
    done = run(tmp_path, "--json")
    found = json.loads(done.stdout)
    keys = ("participant", "channel", "valid", "start", "duration", "mean")
    assert done.returncode == 0
    assert [[each[key] for key in keys] for each in found["channels"]] == [
        ["007", "eda", 0, 0, 30, None],
        ["007", "vx", 301, 0, 30, pytest.approx(15)],
    ]
    assert [problem["channel"] for problem in found["problems"]] == ["eda"]
    assert run(tmp_path / "absent").returncode == 2


def test_names_stay_text(tmp_path):
    name = "[red]<img src=x>\x1b[2J"
    table = {"participant": name, "mobility": "car", "drive": "a", "time": [0, 1], "vx": [1, 2]}
    pl.DataFrame(table).write_parquet(tmp_path / "long.parquet")
    printed = run(tmp_path / "long.parquet", "--html", tmp_path / "page.html").stdout
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert r"[red]<img src=x>\x1b[2J" in printed
    assert "<img" not in page
    assert "&lt;img src=x&gt;" in page


def test_the_page_never_replaces_a_recording(tmp_path):
    path = write_drive(tmp_path, "a", vx=np.sin)
    with pytest.raises(dualtake.InputError, match=r"\.html"):
        dualtake.check(tmp_path, html=path)


def test_a_simulated_study_has_a_timeline_for_each_drive(tmp_path):
    study = dualtake.simulate(tmp_path / "study", participants=2, minutes=6)
    quality = dualtake.check(study, html=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.count('<details class="drive"') == len(quality.drives) == 16
    assert page.count('class="trace"') == sum(len(drive.channels) for drive in quality.drives)


def test_masks_in_study_toml_give_gaze_objects(tmp_path):
    write_drive(tmp_path, "a", gaze_x=lambda time: time / 30, gaze_y=lambda time: time / 30)
    (tmp_path / "masks").mkdir()
    Image.new("L", (4, 4), 7).save(tmp_path / "masks" / "0.png")
    toml = '[masks]\npath = "masks"\nscheme = "cityscapes"\nrate = 1\n'
    (tmp_path / "study.toml").write_text(toml)
    found = dualtake.check(tmp_path).to_dict()["channels"][-1]
    assert (found["channel"], found["valid"]) == ("gaze_object", 15)


@pytest.mark.parametrize(
    ("export", "channel", "facts"),
    [
        ("empatica_e4/flirt", "hr", lambda f: (f["HR"]["n"], f["HR"]["mean"])),
        ("empatica_e4/devicely", "ibi", lambda f: (f["IBI"]["n"], f["IBI"]["mean_s"])),
        (
            "empatica_e4/wearables_r/1635148245_A00204.zip",
            "eda",
            lambda f: (f["EDA"]["n"] - 1, f["EDA"]["mean"]),
        ),
        (
            "embraceplus/visualizer/1-1-PRUEBACNC_1714674073.avro",
            "eda",
            lambda f: (f["eda"]["n"], f["eda"]["mean"]),
        ),
        (
            "shimmer/pyshimmer/pair_consensys.csv",
            "ppg",
            lambda f: (f["rows"], f["SEEMOO_PPG_A13_UNCAL"]["mean"]),
        ),
        (
            "tobii_pro_lab/andersson_minimal/transition test Data Export.tsv",
            "gaze_x",
            lambda f: (f["rows"] - f["gaze_missing"], f["x_px"]["mean"]),
        ),
        (
            "tobii_glasses3/eyedentify3d/gazedata.gz",
            "gaze_y",
            lambda f: (f["with_gaze2d"], f["y"]["mean"]),
        ),
        (
            "pupil_core/pupil_tutorials/gaze_positions.csv",
            "gaze_y",
            lambda f: (f["rows"] - f["conf_below_0_6"], 1 - f["y_conf"]["mean"]),
        ),
    ],
)
def test_real_exports_agree_with_their_facts(data, export, channel, facts):
    valid, mean = facts(json.loads((data / "devices/facts.json").read_text())[export])
    channels = dualtake.check(data / "devices" / export).to_dict()["channels"]
    (found,) = (each for each in channels if each["channel"] == channel)
    assert (found["valid"], found["mean"]) == (valid, pytest.approx(mean, rel=2e-4))


def test_a_covered_wristband_is_a_problem(data):
    problems = dualtake.check(data / "devices/empatica_e4/physionet_stress_ANAEROBIC_S01").problems
    assert [problem.channel for problem in problems] == ["hr"]
