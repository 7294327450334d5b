import errno
import json
import sys
import time
from dataclasses import replace
from threading import Event

import polars as pl
import pytest

import dualtake
from dualtake import InputError
from dualtake.io.study.opening import open_study
from dualtake.live.outputs import recorder


def test_standard_input_equals_predict_and_so_does_its_recording(
    start, model, rows, expected, assert_same, tmp_path
):
    folder = tmp_path / "study" / "P01" / "car" / "live"
    process = start("--mobility", "car", "--record", folder)
    text = [json.dumps(row) for row in rows]
    text[500:500] = ["garbage", '{"time": 1e9, "vx": 3}']
    output, messages = process.communicate("\n".join(text))
    assert process.returncode == 0, messages
    lines = [json.loads(line) for line in output.splitlines()]
    assert_same(lines, expected)
    assert "line 501: is not valid JSON" in messages
    assert "1 stray, 1 malformed" in messages
    assert_same(pl.read_csv(folder / "predictions.csv").to_dicts(), expected)
    for place in (folder, tmp_path / "study"):
        assert_same(lines, dualtake.predict(model, place))


def test_a_quiet_pipe_turns_stale_and_a_kill_leaves_a_drive(start, rows, tmp_path):
    process = start("--record", tmp_path / "ride")
    sent = [row for row in rows if row["time"] < 15.7]
    process.send(sent)
    lines = process.read_until(lambda line: line["state"] == "stale")
    process.kill()
    assert [line["time"] for line in lines] == list(range(1, 17))
    assert lines[-1]["probability"] is None
    drive = open_study(tmp_path / "ride").recordings[0].load()
    assert sum(len(series.time) for series in drive.channels.values()) == len(sent)


def test_a_recording_is_never_a_second_behind(model, drive_path, tmp_path):
    def check(line):
        if line.time == 12:
            ends = {
                n: s.time[-1] for n, s in open_study(tmp_path).recordings[0].load().channels.items()
            }
            assert min(ends["vx"], ends["gaze_x"], ends["eda"]) >= 11.1
            stop.set()

    stop = Event()
    summary = dualtake.monitor(
        model, replay=drive_path, speed=10, record=tmp_path, on_prediction=check, stop=stop
    )
    assert summary.states.total() == 12


def test_a_replay_keeps_its_speed(model, drive_path, drive, expected, assert_same, monkeypatch):
    now, arrivals = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds))
    dualtake.monitor(
        model, replay=drive_path, speed=4, on_prediction=lambda p: arrivals.append((now[0], p))
    )
    assert_same([line for _, line in arrivals], expected)
    assert all(0 <= 4 * wall - (line.time - drive.start) < 0.5 for wall, line in arrivals)


@pytest.mark.skipif(sys.platform == "win32", reason="terminate() is a kill on Windows")
def test_a_signal_ends_the_run_and_saves_the_profile(start, rows, tmp_path):
    process = start("--save-profile", tmp_path / "rider.json")
    process.send(row for row in rows if row["time"] < 15.5)
    process.read_until(lambda line: line["time"] == 15)
    process.terminate()
    assert process.wait() == 0
    assert dualtake.Profile.load(tmp_path / "rider.json").habits["scooter"].seconds > 5


def test_a_reader_that_leaves_causes_no_traceback(start, drive_path):
    process = start("--replay", drive_path)
    process.stdout.close()
    assert process.wait() == 0
    assert "Error" not in process.stderr.read()


def test_a_new_drive_gets_a_new_folder_and_names_stay_text(model, tmp_path):
    live = dualtake.Monitor(model, on_samples=lambda *samples: kept.add_samples(*samples))
    kept = recorder.Recorder(tmp_path / "ride", live, len)
    for seconds in (30, 15):
        for tick in range(10 * seconds):
            live.push(time=tick / 10, vx=5, gaze_object='=a,"b"')
    live.flush()
    kept.close()
    drives = [open_study(tmp_path / name).recordings[0].load() for name in ("ride", "ride_2")]
    assert [drive.end for drive in drives] == [29.9, 14.9]
    assert pl.read_csv(tmp_path / "ride" / "gaze_object.csv")[0, 1] == '\'=a,"b"'


def test_a_recording_opens_with_own_channels_and_sensors_that_never_overlap(model, tmp_path):
    settings = model.plan.settings.model_copy(update={"extra_channels": ("pupil/mm",)})
    other = replace(model, plan=replace(model.plan, settings=settings))
    live = dualtake.Monitor(other, on_samples=lambda *samples: kept.add_samples(*samples))
    kept = recorder.Recorder(tmp_path, live, len)
    live.push(time=0, automation=1)
    live.push({"time": [0.1, 0.2], "pupil/mm": [3, None], "vx": [5, 6]})
    live.flush()
    kept.close()
    channels = open_study(tmp_path).recordings[0].load().channels
    assert {name: series.values[0] for name, series in channels.items()} == {
        "automation": 1,
        "pupil/mm": 3,
        "vx": 5,
    }


def test_a_full_disk_stops_the_recording_but_not_the_predictions(
    model, drive_path, expected, assert_same, tmp_path, monkeypatch
):
    class Full(recorder.io.FileIO):
        def write(self, data):
            super().write(data[:7])
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(recorder.io, "FileIO", Full)
    lines = []
    with pytest.raises(InputError, match="No space left"):
        dualtake.monitor(model, replay=drive_path, record=tmp_path, on_prediction=lines.append)
    assert_same(lines, expected)
    assert all(path.read_bytes().endswith(b"\n") for path in tmp_path.iterdir())


def test_nothing_of_the_users_is_overwritten(model, drive_path):
    before = {path: path.read_bytes() for path in drive_path.iterdir()}
    for option in ({"record": drive_path}, {"save_profile": drive_path / "eda.parquet"}):
        with pytest.raises(InputError, match="already"):
            dualtake.monitor(model, replay=drive_path, **option)
    assert {path: path.read_bytes() for path in drive_path.iterdir()} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replay": "a", "lsl": True}, "Choose one source"),
        ({"speed": 2}, "without --replay"),
        ({"replay": "a", "speed": 0}, "not above 0"),
        ({"streams": ["Sim"]}, "without --lsl"),
        ({"tolerance": -1}, "out of range"),
        ({"profile": "no such file"}, "cannot be read"),
    ],
)
def test_wrong_options_are_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        dualtake.monitor(model, **options)


def test_a_replay_takes_one_drive(model, study):
    with pytest.raises(InputError, match="holds 16 drives"):
        dualtake.monitor(model, replay=study)


@pytest.mark.parametrize("option", ["ui", "lsl", "outlet"])
def test_a_missing_extra_is_named(model, option, monkeypatch):
    for module in ("uvicorn", "pylsl", "dualtake.live.page.server", "dualtake.live.sources.lsl"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"\.\[live\]"):
        dualtake.monitor(model, **{option: True})
