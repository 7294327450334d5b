"""A full disk, a kill or Ctrl-C leaves earlier outputs whole, and no half-written one."""

import signal
import subprocess
import sys
import time

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# A shell's background jobs inherit an ignored Ctrl-C.
COMMAND = """
import signal, dualtake.cli
signal.signal(signal.SIGINT, signal.default_int_handler)
dualtake.cli.main()
"""
WRITE = """
import resource, signal, sys, pathlib, numpy as np, polars as pl
from dualtake.support.outputs import write_table
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
table = pl.DataFrame({"x": np.random.default_rng(0).random(100_000)})
write_table(table, pathlib.Path(sys.argv[1]))
"""


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("killed", [False, True])
def test_a_write_that_fails_or_is_killed_halfway_keeps_the_old_file(tmp_path, name, killed):
    (tmp_path / name).write_text("earlier")
    command = [
        sys.executable,
        "-B",
        "-c",
        WRITE,
        tmp_path / name,
        "SIG_DFL" if killed else "SIG_IGN",
    ]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (tmp_path / name).read_text() == "earlier"
    if killed:
        assert result.returncode == -signal.SIGXFSZ
    else:
        assert "cannot be written" in result.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.glob("[!.]*" if killed else "*")] == [name]


def test_ctrl_c_during_an_evaluation_exits_quietly_and_keeps_the_old_report(
    planted, tmp_path, monkeypatch
):
    monkeypatch.setenv("DUALTAKE_CACHE", str(tmp_path / "cache"))
    planted().write_parquet(tmp_path / "study.parquet")
    (tmp_path / "out").mkdir()
    earlier = "<title>DualTake report</title>"
    (tmp_path / "out/report.html").write_text(earlier)
    command = [sys.executable, "-c", COMMAND, "evaluate", "study.parquet", "-o", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(tmp_path.rglob("*.npz")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == [earlier]
