"""The walk-through in docs/your-own-study.md, on a simulated study written out as exports."""

import json
import re
import struct
import tomllib
from contextlib import chdir
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import dualtake
from dualtake.cli import app
from dualtake.io.study.opening import open_study

GUIDE = (Path(__file__).parents[2] / "docs/your-own-study.md").read_text(encoding="utf-8")
NOON = 1718280000
BOOT = 731.25  # s on the CAN logger's clock when a drive starts
# Signal: the channel, its unit, and the factor to that unit.
MESSAGES = {
    "MOTION": {
        "SPEED": ("vx", "km/h", 3.6),
        "SLIP": ("vy", "m/s", 1),
        "YAW_RATE": ("yaw_rate", "deg/s", 180 / np.pi),
    },
    "DRIVER": {
        "ANGLE": ("steering", "deg", 450),
        "BRAKE": ("brake", "%", 100),
        "GAS": ("throttle", "%", 100),
    },
}
STEP = 1e-6


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def dbc():
    lines = ['VERSION ""']
    for number, (message, signals) in enumerate(MESSAGES.items(), start=1):
        lines.append(f"BO_ {number} {message}: 12 X")
        for index, (name, (_, unit, _)) in enumerate(signals.items()):
            lines.append(f' SG_ {name} : {32 * index}|32@1- ({STEP:f},0) [0|0] "{unit}" X')
    return "\n".join([*lines, ""])


def write_can(path, channels):
    frames = []
    for number, signals in enumerate(MESSAGES.values(), start=1):
        raw = np.round([channels[c].values * factor / STEP for c, _, factor in signals.values()])
        for time, row in zip(channels["vx"].time, raw.T.astype(int).tolist(), strict=True):
            frames.append((time + BOOT, number, struct.pack("<3i", *row).hex()))
    put(path, "".join(f"({t:.6f}) can0 {n:03X}##0{data}\n" for t, n, data in sorted(frames)))


def write_shimmer(path, start, eda):
    rows = pl.DataFrame({"t": (start + eda.time) * 1000, "r": 1000 / eda.values}).fill_nan(None)
    header = '"sep=;"\nS_Timestamp_Unix_CAL;S_GSR_Skin_Resistance_CAL\nms;kOhms\n'
    put(path, header + rows.write_csv(separator=";", include_header=False))


def write_pupil(folder, start, x, y):
    blink = np.isnan(x.values)
    columns = {
        "timestamp [ns]": start * 10**9 + np.round(x.time * 1e9).astype(np.int64),
        "gaze x [px]": np.where(blink, 5, x.values * 1600),
        "gaze y [px]": np.where(blink, 5, y.values * 1200),
        "blink id": pl.Series(np.where(blink, 1, np.nan), nan_to_null=True),
    }
    put(folder / "gaze.csv", pl.DataFrame(columns).write_csv())
    put(folder / "scene_camera.json", json.dumps({"camera_matrix": [[890, 0, 800]]}))


def write_e4(folder, drives):
    """One recording through all drives, with a skin conductance that must not be used."""
    rates, beats = np.full(int(max(start + d.end for start, d in drives)) - NOON + 2, np.nan), ""
    for start, drive in drives:
        hr, ibi = drive.channels["hr"], drive.channels["ibi"]
        rates[(start - NOON + hr.time).astype(int)] = hr.values
        beats += "".join(f"{start - NOON + t:.6f},{v}\n" for t, v in zip(*ibi[:2], strict=True))
    put(folder / "HR.csv", "\n".join(map(str, [NOON, 1.0, *rates])))
    put(folder / "EDA.csv", "\n".join(map(str, [NOON, 4.0, 0.0, *[0.3] * 4 * len(rates)])))
    put(folder / "IBI.csv", f"{NOON}.000000, IBI\n{beats}")


def export(native, lab):
    """Write a study's exports, and return each drive's start in Unix time."""
    starts, notes, people = {}, [blocks("text")[1].splitlines()[0]], {}
    for r in open_study(native).recordings:
        drive, earlier = r.load(), people.setdefault(r.participant, [])
        start = int(earlier[-1][0] + earlier[-1][1].end) + 30 if earlier else NOON + 30
        earlier.append((start, drive))
        starts[r.participant, r.mobility, r.name] = start
        folder, channels = lab / r.participant / r.mobility / r.name, drive.channels
        write_can(folder / "bus.log", channels)
        write_shimmer(folder / "shimmer.csv", start, channels["eda"])
        write_pupil(folder / "pupil", start, channels["gaze_x"], channels["gaze_y"])
        flags = [
            "yes" if channels[name].values[0] else "no" for name in ("aggressive", "proactive")
        ]
        booted = datetime.fromtimestamp(start - BOOT, timezone(timedelta(hours=2)))
        notes.append(",".join([r.participant, r.mobility, r.name, *flags, str(booted)]))
    for participant, drives in people.items():
        write_e4(lab / participant / "e4", drives)
    put(lab / "drives.csv", "\n".join(notes))
    put(lab / "vehicle.dbc", dbc())
    return starts


def run(commands):
    for command in commands.splitlines():
        result = CliRunner().invoke(app, command.split()[1:], catch_exceptions=False)
        assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Steps 1 and 2, in a new working folder. It gives the draft and the drives' starts."""
    with chdir(tmp_path_factory.mktemp("guide")):
        starts = export(dualtake.simulate("native", participants=5, minutes=8), Path("lab"))
        run(blocks("sh")[0])
        draft = tomllib.loads(Path("lab/study.toml").read_text(encoding="utf-8"))
        put(Path("lab/study.toml"), blocks("toml")[0])
        yield draft, starts


def test_the_draft_is_on_the_way_to_the_guides_file(lab):
    draft, complete = lab[0], tomllib.loads(blocks("toml")[0])
    for key in ("layout", "drives_file", "prefer"):
        assert draft[key] == complete[key]
    assert draft["sources"] == {"e4": complete["sources"]["e4"], "can": {"dbc": "vehicle.dbc"}}


def test_the_guide_ends_in_a_report(lab, capsys):
    run(blocks("sh")[2])
    assert Path("report/report.html").is_file()
    exec(blocks("python")[0], {})
    assert "eda_mean" in capsys.readouterr().out


def test_exports_give_the_labels_and_features_of_the_native_form(lab):
    # The E4's heart rate comes from its beats, so the native one must too. The lab has no scene.
    put(Path("native/study.toml"), 'ignore = ["hr", "automation", "request"]')
    run(blocks("sh")[1])
    found, starts = pl.read_csv("features.csv"), lab[1]
    native = dualtake.features("native", raw=True)
    shift = pl.Series(
        [starts[key] for key in found.select("participant", "mobility", "drive").rows()]
    )
    objects = pl.selectors.starts_with("gaze_on_", "gaze_object")
    assert 0 < native["label"].sum() < len(native)
    assert_frame_equal(
        found.with_columns(pl.col("time") - shift).drop(objects),
        native.drop(objects),
        check_dtypes=False,
        abs_tol=1e-4,
    )
