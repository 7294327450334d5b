import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import dualtake
from dualtake.core.errors import InputError
from dualtake.support import output_kinds as kinds
from dualtake.support.outputs import atomic, scratch_folder, write_bytes

STORED = Path(__file__).parents[1] / "stored"
DRIVE, MODEL = STORED / "synthetic-drive.csv", STORED / "model-1-adaptive.dualtake"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Files of every kind, and under None those that no command may replace."""
    folder = tmp_path_factory.mktemp("outputs")
    for name in ("f.csv", "f.parquet"):
        dualtake.features(DRIVE, folder / name)
    dualtake.predict(MODEL, DRIVE, folder / "p.csv")
    dualtake.check(DRIVE, folder / "check.html")
    keys = "participant,mobility,drive,time"
    written = {
        "t.csv": f"{keys},kind,requested,request_time\n",
        "long.csv": f"{keys},label,vx,speed_mean\nP1,car,a,0,1,2,3\n",
        "own.csv": f"{keys},label,Speed\nP1,car,a,0,1,2\n",
        "ride.csv": f"{keys},probability,alarm,state,missing,threshold,calibrating\n",
        "notes.html": "<title>Notes</title>",
        "list.json": "[1, 2]",
        "broken.parquet": "PAR1",
    }
    for name, text in written.items():
        (folder / name).write_text(text)
    for path in (DRIVE, MODEL, STORED / "profile-1.json", STORED / "results-1.dualtake"):
        shutil.copyfile(path, folder / path.name)
    names = {
        kinds.FEATURES: ["f.csv", "f.parquet"],
        kinds.PREDICTIONS: ["p.csv"],
        kinds.TAKEOVERS: ["t.csv"],
        kinds.CHECK_PAGE: ["check.html"],
        kinds.MODEL: [MODEL.name],
        kinds.PROFILE: ["profile-1.json"],
        None: [DRIVE.name, "results-1.dualtake", *list(written)[1:]],
    }
    return {kind: [folder / name for name in theirs] for kind, theirs in names.items()}


def test_each_kind_replaces_its_own_files_and_no_other(files):
    for kind in filter(None, files):
        for owner, paths in files.items():
            for path in paths:
                if owner is kind:
                    kinds.check_output(path, kind)
                else:
                    with pytest.raises(InputError, match="is not replaced"):
                        kinds.check_output(path, kind)


def test_predict_replaces_its_table_unless_it_is_read_only_and_never_a_recording(run, tmp_path):
    other, table = Path(shutil.copyfile(DRIVE, tmp_path / "other.csv")), tmp_path / "p.csv"
    assert run("predict", MODEL, DRIVE, "-o", other)[0] == 2
    assert other.read_bytes() == DRIVE.read_bytes()
    assert [run("predict", MODEL, DRIVE, "-o", table)[0] for _ in range(2)] == [0, 0]
    table.chmod(0o444)
    assert "is read-only" in run("predict", MODEL, DRIVE, "-o", table)[1]


@pytest.mark.parametrize(
    "name", ["metrics.csv", "report.html", "results.dualtake", "figures/roc.csv"]
)
def test_an_evaluation_replaces_no_foreign_file_in_its_folder(tmp_path, name):
    write_bytes(tmp_path / name, DRIVE.read_bytes())
    with pytest.raises(InputError, match="is not replaced"):
        kinds.check_evaluation_folder(tmp_path)


def test_an_evaluation_replaces_an_earlier_one(tmp_path):
    shutil.copyfile(STORED / "results-1.dualtake", tmp_path / "results.dualtake")
    write_bytes(tmp_path / "figures/roc.csv", b"a,b\n")
    pl.DataFrame({"model": ["dnn"], "regime": ["pooled"]}).write_csv(tmp_path / "metrics.csv")
    kinds.check_evaluation_folder(tmp_path)
    (tmp_path / "metrics.csv").chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        kinds.check_evaluation_folder(tmp_path)


def test_a_killed_run_s_scratch_is_cleared_and_a_running_one_s_is_not(tmp_path):
    killed = (
        "import os, pathlib; from dualtake.support.outputs import atomic, scratch_folder\n"
        "with atomic(pathlib.Path('table')), scratch_folder(pathlib.Path()): os._exit(9)"
    )
    with atomic(tmp_path / "running") as file, scratch_folder(tmp_path) as folder:
        for _ in range(2):
            assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path).returncode == 9
        assert len(list(tmp_path.glob(".*.partial"))) == 4
        assert file.exists()
        assert folder.exists()
