import json
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest

import dualtake
from dualtake.core.channels import CHANNELS
from dualtake.io.study.opening import open_study
from dualtake.live.reading.reader import SampleReader
from dualtake.live.sources.lsl_labels import Description, label_stream, read_choices

# LSL looks for streams by multicast, so real ones are opened only where there is no network.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


# LSL's clock is the system's monotonic one, which counts from each computer's own start.
ELSEWHERE = ["unshare", "--uts", "--time", "--monotonic", "5000", "--fork", "--kill-child"]
ELSEWHERE += ["sh", "-c", 'hostname elsewhere && exec "$@"', "-"]


def works(*command):
    return not subprocess.run([*command, "true"], capture_output=True).returncode


@pytest.fixture(scope="module")
def lab(model, tmp_path_factory):
    """What lsl_lab.py saw, with the monitor's messages and its recording."""
    if not (find_spec("pylsl") and shutil.which("unshare") and works(*ISOLATED)):
        pytest.skip("LSL needs pylsl, and a network namespace from Linux's unshare and ip")
    folder = tmp_path_factory.mktemp("lab")
    brief = model.plan.settings.model_copy(update={"stride": 0.25, "window": 2.0})
    quick = replace(model, plan=replace(model.plan, settings=brief))
    dualtake.save_model(quick, folder / "quick.model")
    script = [sys.executable, Path(__file__).with_name("lsl_lab.py")]
    command = [*ISOLATED, *script, folder / "quick.model", folder / "ride"]
    command += ELSEWHERE if works(*ISOLATED, *ELSEWHERE) else []
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    channels = open_study(folder / "ride").recordings[0].load().channels
    return json.loads(done.stdout) | {"said": done.stderr, "channels": channels}


def test_the_page_shows_a_stream_that_is_lost_and_returns(lab):
    assert lab["skin"] == ["ok", "silent", "ok"]


def test_a_stream_on_another_clock_is_put_on_ours(lab):
    if lab["ahead"] < 4000:
        pytest.skip("cannot make a time namespace")
    gaze, speed = (lab["channels"][name].time for name in ("gaze_object", "vx"))
    assert gaze[-1] == pytest.approx(speed[-1], abs=1)
    assert "far from the drive's clock" not in lab["said"]


def test_real_streams_with_one_dropped_and_restored(lab):
    assert lab["status"] == 0
    assert lab["said"].count("'Wrist': connected, with eda") == 2
    assert "'Wrist': lost" in lab["said"]
    assert len(lab["source_id"]) > 32
    assert set(np.diff([line["time"] for line in lab["lines"]])) == {0.25}

    probabilities = {line["time"]: line["probability"] for line in lab["lines"]}
    assert len(lab["samples"]) > 5
    for (time, probability, _, state), stamp in zip(lab["samples"], lab["stamps"], strict=True):
        assert (stamp, probability, state) == (time, probabilities[time], 2)

    channels = lab["channels"]
    assert set(channels) == {"vx", "brake", "eda", "gaze_object"}
    assert channels["vx"].values == pytest.approx(5)
    assert channels["gaze_object"].names == ("road",)
    assert np.diff(channels["eda"].time).max() > 3


@pytest.mark.parametrize(
    ("stream", "given", "channels", "remark"),
    [
        (("Sim", "", ["Yaw Rate", "gear", "vx [km/h]"], [""] * 3), [], ["yaw_rate", "vx"], ""),
        (("ecg", "", [""], ["mV"]), [], ["ecg"], ""),
        (("Strap", "", ["HeartRate"], [""]), [], ["hr"], ""),
        (("Eyes", "", ["gaze_x"], ["normalized"]), [], ["gaze_x"], ""),
        (("E4", "BVP", [""], [""]), [], ["ppg"], ""),
        (("Sim", "", ["a", "vy", "c"], [""] * 3), ["vx", "", "brake"], ["vx", "brake"], ""),
        (("Sim", "", ["a"], [""]), ["vx", "brake"], ["vx"], "fewer than"),
        (("Eyes", "", ["gaze_x"], ["pixels"]), [], [], "is in 'pixels'"),
        (("EEG", "EEG", ["Cz", "Pz"], ["", ""]), [], [], "no label that is a channel"),
    ],
)
def test_streams_are_mapped_by_name(stream, given, channels, remark):
    reader = SampleReader((), None, Counter())
    table, remarks = label_stream(Description(*stream), given, reader)
    assert sorted(table.channels) == sorted(channels)
    assert [remark in text for text in remarks] == [True] * bool(remark)


def read(stream, samples, study=None):
    reader = SampleReader((), study, Counter())
    table, _ = label_stream(Description(*stream), [], reader)
    message = table.message(np.arange(2.0), np.array(samples))
    return {name: values for name, _, values in reader.read_as(table.layout, message)[1]}


def test_text_streams_give_names_and_numbers():
    stream = ("", "", ["gaze_object", "ibi"], ["", "ms"])
    chunk = read(stream, np.array([[b"car", b"800"], [b"", b""]], object))
    np.testing.assert_equal(chunk, {"gaze_object": ["car", None], "ibi": [0.8, np.nan]})
    with pytest.raises(dualtake.InputError, match="no number"):
        read(stream, np.array([[b"car", b"fast"]] * 2, object))


def test_a_study_maps_a_stream_as_it_does_in_an_xdf_file(tmp_path):
    (tmp_path / "study.toml").write_text(
        """
        [sources.eyes]
        files = "*.xdf"
        stream = "Eyes"
        gaze = { x = "1", y = "2", size = [1000, 500] }
        """
    )
    samples = [[100.0, 100.0], [500.0, 250.0]]
    eyes = read(("Eyes", "Gaze", ["", ""], ["pixels"] * 2), samples, tmp_path)
    assert eyes == {"gaze_x": [0.1, 0.5], "gaze_y": [0.2, 0.5]}
    assert not read(("EEG", "EEG", ["", ""], ["", ""]), samples, tmp_path)


def test_a_misspelt_channel_is_refused():
    with pytest.raises(dualtake.InputError, match="Did you mean 'brake'"):
        read_choices(["Sim=vx,break"], CHANNELS)


def test_a_stream_that_never_gives_its_clock_is_named_once(model, monkeypatch):
    lsl = pytest.importorskip("dualtake.live.sources.lsl")
    inlet, info = Mock(), Mock(**{"name.return_value": "Sim", "uid.return_value": "1"})
    inlet.time_correction.side_effect = lsl.NoAnswer
    monkeypatch.setattr(lsl.pylsl, "StreamInlet", lambda *_, **__: inlet)
    monkeypatch.setattr(lsl, "_describe", lambda _: Description("Sim", "", ["vx"], [""]))
    said = []
    streams = lsl.Streams({}, dualtake.Monitor(model), said.append)
    streams._present = ["1"]
    for _ in range(3):
        streams._follow(info)
    assert inlet.time_correction.call_count == 3
    assert len(said) == 1
    assert "firewall" in said[0]
