import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import dualtake
from dualtake.dataset import building
from dualtake.support.cache import cache_folder, cache_size

TIME = np.arange(60_000) / 100
LONG = pl.DataFrame({"time": TIME, "vx": np.sin(TIME), "brake": TIME * 0})


@pytest.fixture(autouse=True)
def extractions(tmp_path, monkeypatch):
    monkeypatch.setenv("DUALTAKE_CACHE", str(tmp_path / "cache"))
    calls, extract = [], building._extract
    monkeypatch.setattr(building, "_extract", lambda *args: calls.append(1) or extract(*args))
    return calls


def test_only_the_same_samples_and_settings_are_reused(extractions):
    first = dualtake.features(LONG)
    assert dualtake.features(LONG).equals(first)
    assert len(extractions) == 1
    assert not dualtake.features(LONG, window=5).equals(first)
    assert not dualtake.features(LONG.with_columns(pl.col("vx").abs())).equals(first)
    assert len(extractions) == 3


def test_a_damaged_entry_is_computed_again(extractions):
    first = dualtake.features(LONG)
    (entry,) = cache_folder().iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert dualtake.features(LONG).equals(first)
    assert len(extractions) == 2


def test_the_command_clears_it(run):
    dualtake.features(LONG)
    assert cache_size() > 0
    assert run("cache", "--clear")[0] == 0
    assert cache_size() == 0


WRITER = """
import sys, os, numpy as np
from dualtake.support.cache import cached
os.environ['DUALTAKE_CACHE'] = sys.argv[1]
for key in range(40):
    got = cached(str(key), lambda: {"x": np.full(100_000, key)})
    assert (got["x"] == key).all() and len(got["x"]) == 100_000
"""


def test_two_runs_at_once_leave_whole_entries(tmp_path):
    runs = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path]) for _ in range(2)]
    assert [process.wait() for process in runs] == [0, 0]
    assert sorted(np.load(path)["x"][-1] for path in tmp_path.rglob("*.npz")) == list(range(40))
