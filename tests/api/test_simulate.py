import numpy as np
import polars as pl
import pytest

import dualtake
from dualtake.io.study.opening import open_study
from dualtake.simulation.recordings import simulate_recordings


def test_the_files_hold_what_was_simulated(tmp_path):
    study = open_study(dualtake.simulate(tmp_path / "new", participants=2, seed=1, minutes=3))
    made = {(r.participant, r.mobility, r.name): r for r in simulate_recordings(2, 1, 3)}
    assert study.settings.synthetic
    assert len(study.recordings) == len(made) == 16
    for recording in study.recordings:
        read = recording.load().channels
        expected = made[recording.participant, recording.mobility, recording.name].load().channels
        assert read.keys() == expected.keys()
        for name in expected.keys() - {"gaze_object"}:
            np.testing.assert_array_equal(read[name].values, expected[name].values)


def test_an_empty_folder_is_filled(tmp_path):
    dualtake.simulate(tmp_path, participants=1, minutes=1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["P01", "study.toml"]


def test_other_files_are_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for place in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(dualtake.InputError, match="new or empty"):
            dualtake.simulate(place, participants=1, minutes=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(pl.DataFrame, "write_parquet", full)
    with pytest.raises(dualtake.InputError, match="No space"):
        dualtake.simulate(tmp_path / "study", participants=1, minutes=1)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("wrong", [{"participants": 0}, {"seed": -1}, {"minutes": float("nan")}])
def test_sizes_out_of_range_are_refused(tmp_path, wrong):
    with pytest.raises(dualtake.InputError, match="out of range"):
        dualtake.simulate(tmp_path, **wrong)
