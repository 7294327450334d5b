import errno
import json
import os
import signal
import sys
import time
from dataclasses import replace
from threading import Event

import polars as pl
import pytest

import dualtake
from dualtake import InputError
from dualtake.io.study.opening import open_study
from dualtake.live.outputs import printer, recorder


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
    assert "1 malformed, 1 stray" in messages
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


def samples_in(folder):
    return sum(len(s.time) for s in open_study(folder).recordings[0].load().channels.values())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has neither signal")
def test_a_stalled_reader_and_signals_cost_neither_recording_nor_profile(start, tmp_path):
    process = start("--record", tmp_path / "ride", "--save-profile", tmp_path / "rider.json")
    # Far more lines than a pipe holds, and nobody reads them.
    time = list(range(1200))
    process.send([{"time": time, "vx": [5 + t % 2 for t in time], "brake": [0] * 1200}])
    while "Ready" not in process.stderr.readline():
        pass
    for number in (signal.SIGHUP, signal.SIGHUP, signal.SIGTERM):
        process.send_signal(number)
    assert process.wait(60) == 0
    assert "lines were not printed" in process.stderr.read()
    assert samples_in(tmp_path / "ride") == 2400
    assert dualtake.Profile.load(tmp_path / "rider.json").habits["scooter"].seconds > 1100


def test_a_closed_pipe_costs_no_sample(start, rows, tmp_path):
    process = start("--record", tmp_path)
    process.stdout.close()
    process.send(rows)
    process.stdin.close()
    assert process.wait(60) == 0
    assert samples_in(tmp_path) == len(rows)


def test_lines_for_a_stalled_reader_are_bounded(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as reader, os.fdopen(writing, "w") as stream:
        monkeypatch.setattr(sys, "__stdout__", stream)
        monkeypatch.setattr(printer, "MOST_WAITING", 10)
        monkeypatch.setattr(printer, "_PATIENCE", 0.05)
        show = printer.Printer(stream, Event())
        for _ in range(100):
            show("x" * 99_999)
        assert show.dropped >= 89
        assert len(reader.read(100_000 * (100 - show.dropped)).splitlines()) == 100 - show.dropped
        show.close()


def test_two_monitors_cannot_share_a_folder_and_an_unused_one_stays_empty(model, tmp_path):
    def second_monitor():
        with pytest.raises(InputError, match="another monitor"):
            dualtake.monitor(model, source=[{"time": 0, "vx": 1}], record=tmp_path)
        assert any(tmp_path.iterdir())
        yield None

    dualtake.monitor(model, source=second_monitor(), record=tmp_path)
    assert not any(tmp_path.iterdir())


def test_a_source_that_fails_leaves_all_that_it_gave(model, rows, tmp_path):
    def failing():
        yield from rows[:5000]
        raise KeyError("unplugged")

    with pytest.raises(KeyError, match="unplugged"):
        dualtake.monitor(model, source=failing(), record=tmp_path)
    assert samples_in(tmp_path) == 5000


def test_a_reader_that_leaves_causes_no_traceback(start, drive_path):
    process = start("--replay", drive_path)
    process.stdout.close()
    assert process.wait() == 0
    assert "Error" not in process.stderr.read()


def test_a_new_drive_gets_a_new_folder_and_names_stay_text(model, tmp_path):
    ticks = [*range(300), *range(150)]
    ride = ({"time": tick / 10, "vx": 5, "gaze_object": '=a,"b"'} for tick in ticks)
    dualtake.monitor(model, source=ride, record=tmp_path / "ride")
    for number, name in enumerate(("ride", "ride_2"), start=1):
        assert f'"drive":{number},' in (tmp_path / name / "ride.html").read_text(encoding="utf-8")
    drives = [open_study(tmp_path / name).recordings[0].load() for name in ("ride", "ride_2")]
    assert [drive.end for drive in drives] == [29.9, 14.9]
    assert pl.read_csv(tmp_path / "ride" / "gaze_object.csv")[0, 1] == '\'=a,"b"'


def test_a_recording_opens_with_own_channels_and_sensors_that_never_overlap(model, tmp_path):
    own = (*model.plan.settings.extra_channels, "pupil/mm")
    settings = model.plan.settings.model_copy(update={"extra_channels": own})
    other = replace(model, plan=replace(model.plan, settings=settings))
    ride = [{"time": 0, "automation": 1}, {"time": [0.1, 0.2], "pupil/mm": [3, None], "vx": [5, 6]}]
    dualtake.monitor(other, source=ride, record=tmp_path)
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
        ({"udp": 0, "source": []}, "Choose one source"),
        ({"udp": "port"}, "is no port"),
        ({"replay": "a", "study": "b"}, "has no effect with --replay"),
        ({"study": "no such study"}, "has no study.toml"),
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
    for module in (
        "uvicorn",
        "pylsl",
        "dualtake.live.page.server",
        "dualtake.live.sources.lsl",
        "dualtake.live.outputs.lsl_outlet",
    ):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"\.\[live\]"):
        dualtake.monitor(model, **{option: True})
