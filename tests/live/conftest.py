import json
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

import dualtake
from dualtake.io.study.opening import open_study


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return dualtake.simulate(tmp_path_factory.mktemp("live") / "study", participants=2, minutes=10)


@pytest.fixture(scope="session")
def model_file(study):
    path = study.parent / "default.model"
    dualtake.train(study, path, source="car", target="scooter", false_alarms_per_hour=150, jobs=1)
    return path


@pytest.fixture(scope="session")
def model(model_file):
    return dualtake.load_model(model_file)


@pytest.fixture(scope="session")
def drive_path(study):
    return study / "P01" / "car" / "aggressive_silent"


@pytest.fixture(scope="session")
def drive(drive_path):
    return open_study(drive_path).recordings[0].load()


@pytest.fixture(scope="session")
def expected(model, drive_path):
    table = dualtake.predict(model, drive_path)
    assert table["alarm"].any()
    assert table["probability"].has_nulls()
    return table


@pytest.fixture(scope="session")
def rows_of():
    """A drive as one sample a row, in the order of time."""

    def rows(drive):
        samples = [
            {"time": time, name: None if np.isnan(v) else s.names[int(v)] if s.names else v}
            for name, s in drive.channels.items()
            for time, v in zip(s.time.tolist(), s.values.tolist(), strict=True)
        ]
        return sorted(samples, key=lambda sample: sample["time"])

    return rows


@pytest.fixture(scope="session")
def rows(rows_of, drive):
    return rows_of(drive)


@pytest.fixture(scope="session")
def assert_same():
    def check(lines, table):
        lines = [line if isinstance(line, dict) else line.to_dict() for line in lines]
        lines = [line for line in lines if line["state"] != "warming_up"]
        assert [line["time"] for line in lines] == table["time"].to_list()
        assert [line["alarm"] for line in lines] == table["alarm"].to_list()
        live = np.array([line["probability"] for line in lines], dtype=float)
        np.testing.assert_allclose(live, table["probability"].to_numpy(), rtol=0, atol=1e-9)

    return check


class Running(subprocess.Popen):
    def send(self, samples):
        self.stdin.write("".join(json.dumps(sample) + "\n" for sample in samples))
        self.stdin.flush()

    def read_until(self, wanted):
        lines = [json.loads(self.stdout.readline())]
        while not wanted(lines[-1]):
            lines.append(json.loads(self.stdout.readline()))
        return lines


@pytest.fixture
def start(model_file):
    """Start `dualtake monitor` with pipes on all three streams."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ExitStack() as stack:

        def run(*options):
            command = [sys.executable, "-m", "dualtake", "monitor", model_file, *options]
            process = stack.enter_context(Running(command, text=True, **pipes))
            stack.callback(process.kill)
            return process

        yield run
