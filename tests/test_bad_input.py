"""Input that the user must fix: status 2, the file, the cause and the fix, and no output."""

from pathlib import Path

import polars as pl
import pytest

MODEL = Path(__file__).parent / "stored/model-1-adaptive.dualtake"


def without_takeovers(*people):
    chosen = pl.col("participant").is_in(people) | (not people)
    return lambda table: table.with_columns(brake=pl.when(chosen).then(0.0).otherwise("brake"))


def unchanged(table):
    return table


@pytest.mark.parametrize(
    ("change", "command", "message"),
    [
        (lambda t: t.clear(), ["train"], "study.csv"),
        (lambda t: t.drop("time"), ["features"], "time"),
        (lambda t: t.with_columns(pl.col("time") % 40), ["features"], "backwards"),
        (lambda t: t.with_columns(aggressive=2), ["evaluate"], "coded otherwise"),
        (lambda t: t.drop("brake"), ["train"], "so there are no labels"),
        (without_takeovers(), ["train"], "no takeovers to train on"),
        (without_takeovers(), ["evaluate"], "no takeovers to train on"),
        (without_takeovers("P0", "P1"), ["evaluate"], "one of 5 folds would have one class"),
        (lambda t: t.with_columns(brake=pl.col("time") == 5), ["train"], "6 car takeovers come"),
        (unchanged, ["evaluate", "--folds", 7], "fewer scooter participants (6) than folds (7)"),
        (unchanged, ["evaluate", "--target", "scoter"], "Did you mean 'scooter'?"),
        (
            unchanged,
            ["train", "--source", "car", "--target", "car", "--source", "scooter"],
            "and target",
        ),
        (lambda t: t.drop("vx"), ["train", "--model", "speed"], "none of the channels"),
        (lambda t: t.drop("steering", "vx", "hr"), ["predict", MODEL], "none of the channels"),
    ],
)
def test_a_bad_study(change, command, message, planted, run, tmp_path):
    change(planted(seconds=60)).write_csv(tmp_path / "study.csv")
    status, said = run(*command, tmp_path / "study.csv", "-o", tmp_path / "out.csv")
    assert status == 2
    assert message in said
    assert "study.csv" in said
    assert [path.name for path in tmp_path.iterdir()] == ["study.csv"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["train", "empty", "-o", "out"], "empty: holds no drive"),
        (["evaluate", "study.csv", "-o", "out", "--models", "dn"], "Did you mean 'dnn'?"),
        (["evaluate", "study.csv", "-o", "out", "--horizons", "2;3"], "no list of numbers"),
        (["evaluate", "study.csv", "-o", "study.csv"], "is no folder"),
        (["train", "study.csv", "-o", "study.csv"], "one of the study's own files"),
        (["train", "study.csv", "-o", "empty"], "is a folder"),
        (["features", "study.csv", "-o", "out.txt"], ".csv or .parquet"),
        (["predict", "study.csv", "study.csv", "-o", "out.csv"], "no DualTake model file"),
        (["report", "empty"], "there is no results file here"),
    ],
)
def test_a_bad_command(command, message, planted, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted(seconds=60).write_csv("study.csv")
    Path("empty").mkdir()
    before = Path("study.csv").read_bytes()
    status, said = run(*command)
    assert status == 2
    assert message in said
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["empty", "study.csv"]
    assert Path("study.csv").read_bytes() == before
