"""What a user does with a message's advice works, or leads to what does."""

import re

import pytest

from dualtake.io.study.config import RIDE_SOURCE

DRIVE = {"P1/car/a.csv": "time,vx\n0,1\n1,2\n"}


def test_a_path_from_a_message_can_be_excluded(write, refusal, drives):
    folder = write(DRIVE | {"P1/car/b.csv": "time,vx\n0,x\n"})
    path = re.match(r".*b\.csv", refusal(folder))[0]
    write({"study.toml": f"exclude = ['{path}']"})
    assert list(drives(folder)) == ["P1/car/a"]


@pytest.mark.parametrize(
    ("toml", "advice"),
    [
        ("scale = -1", "`channels.vx.scale`, under its source"),
        ("time_unit = 'ms'", "[sources.table]"),
        ("[channels]\nvx = 'v'", "[sources.table]"),
        ("[sources.table]\nbrake.scale = -1", "`channels.brake`"),
        ("[sources.table]\nbrake_threshold = 0.1", "to the top"),
        ("[sources.table.channels]\nexclude = ['b']", "to the top"),
        ("[[drives]]\nwindow = 5", "to the top"),
        ("baseline = true", "under [[drives]]"),
    ],
)
def test_a_key_in_the_wrong_table_is_shown_its_place(toml, advice, write, refusal):
    assert advice in refusal(write(DRIVE | {"study.toml": toml}))


@pytest.mark.parametrize(
    "files",
    [
        {"config.toml": "horizon = 1"},
        {"P1/study.toml": "horizon = 1"},
        {"P1/study.toml": "horizon = 1", "study.toml": "horizon = 2"},
    ],
)
def test_settings_that_would_go_unread_are_refused(files, write, refusal):
    assert "its `horizon` has no effect" in refusal(write(DRIVE | files))


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[project]\nname = 'analysis'"},
        {"short.toml": "horizon = 1", "study.toml": "horizon = 2"},
        {"P1/study.toml": "horizon = 2", "study.toml": "horizon = 2"},
        {"P1/car/study.toml": "mobility = 'car'" + RIDE_SOURCE},
    ],
)
def test_other_toml_files_stop_nothing(files, write, drives):
    assert list(drives(write(DRIVE | files))) == ["P1/car/a"]


def test_a_long_list_of_faults_is_cut_short(write, refusal):
    toml = "".join(f"[[drives]]\ndrive = 'd{number}'\n" for number in range(100))
    message = refusal(write(DRIVE | {"study.toml": toml}))
    assert message.count("\n") == 31
    assert "70 more" in message


def test_a_missing_table_of_drives_is_blamed_on_its_key(write, refusal):
    assert "`drives_file`" in refusal(write(DRIVE | {"study.toml": "drives_file = 'd.csv'"}))


def test_a_study_of_unknown_formats_names_them(write, refusal):
    assert "not read: a.trc" in refusal(write({"P1/car/a.trc": ";$FILEVERSION=1.1"}))
