"""What study.toml, drives.csv and a frame say of single drives."""

import polars as pl
import pytest

from dualtake.core.errors import InputError
from dualtake.io.study.opening import inspect_study, open_study

DRIVE = "time,vx,eda\n5,1,2\n6,2,3\n"
FILES = {f"{p}/car/{d}.csv": DRIVE for p in ("P1", "P2") for d in "ab"}
LISTED = FILES | {"study.toml": 'drives_file = "drives.csv"'}


def conditions(study):
    return {r.participant + r.name: dict(r.conditions) for r in study.recordings}


def test_conditions_of_people_and_of_drives_add_up(write):
    toml = """drives = [
        { participant = "P1", conditions = { age = 25, task = "none" } },
        { drive = "b", conditions = { task = "word" } },
    ]"""
    assert conditions(open_study(write(FILES | {"study.toml": toml}))) == {
        "P1a": {"age": "25", "task": "none"},
        "P1b": {"age": "25", "task": "word"},
        "P2a": {},
        "P2b": {"task": "word"},
    }


def test_further_columns_are_conditions_unless_they_hold_remarks(write):
    table = (
        "Participant;Drive;Order;task;Notes;Bemerkung;offsets.table\n"
        "P1;a;1,0;none;tired;;1,500\n"
        "P1;b;2,0;NA;;der Sensor ist nach zwei Minuten leider abgefallen;\n"
    )
    study = open_study(write(LISTED | {"drives.csv": table}))
    assert conditions(study) == {"P1a": {"task": "none"}, "P1b": {}, "P2a": {}, "P2b": {}}
    assert [r.order for r in study.recordings] == [1, 2, None, None]
    assert study.recordings[0].load().start == 6.5


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("drive,ordre\na,1\n", "line 1: has the unknown column 'ordre'. Did you mean 'order'?"),
        ("subject,drive\nP1,a\n", "Did you mean 'participant'?"),
        ("drive,offset.table\na,1\n", "Did you mean 'offsets.table'?"),
        ("drive,order\na,1\nb,first\n", "line 3, column 'order'"),
        ("drive,order\na,1\nc,2\n", "line 3: */*/c fits no drive"),
        ("drive,offsets.tabel\na,\nb,1\n", "line 3: names the unknown source 'tabel'"),
        ("drive,start\na,12:00:00\nb,noon: late\n", "line 3"),
        ("drive,kind\na,x\n", "results have such a column"),
        ("drive,task\na,Word\nb,word\n", "has the task 'Word' and the task 'word'"),
    ],
)
def test_a_slip_in_the_table_of_drives_is_refused_at_its_line(table, message, write, refusal):
    assert message in refusal(write(LISTED | {"drives.csv": table}))


def test_the_model_gets_conditions_only_when_asked(write):
    folder = write(LISTED | {"drives.csv": "participant,drive,task\nP1,a,word\nP1,b,2-back\n"})
    assert not open_study(folder).settings.extra_channels
    study = open_study(folder, model_conditions=["task"])
    assert study.settings.extra_channels == ("task_2_back", "task_word")
    first, _, without, _ = (r.load().channels for r in study.recordings)
    assert [first[n].values.tolist() for n in study.settings.extra_channels] == [[0], [1]]
    assert first["task_word"].time.tolist() == [5]
    assert "task_word" not in without
    with pytest.raises(InputError, match="Did you mean 'task'"):
        open_study(folder, model_conditions=["tusk"])


def test_a_models_levels_are_filled_in_a_study_that_lacks_some(write):
    folder = write(LISTED | {"drives.csv": "participant,task\nP1,word\n"})
    drive = open_study(folder, extra_channels=["task_poem", "task_word"]).recordings[0].load()
    assert [drive.channels[n].values[0] for n in ("task_poem", "task_word")] == [0, 1]


def test_an_ignored_channel_takes_its_faults_along(write, drives):
    files = FILES | {
        "P1/car/a.csv": DRIVE.replace(",3", ",broken"),
        "P2/car/b/skin.csv": "time,eda\n5,900\n",
    }
    toml = """drives = [
        { participant = "P1", drive = "a", ignore = "eda" },
        { participant = "P2", drive = "b", ignore = "eda" },
        { participant = "P2", ignore = ["hr"] },
    ]"""
    folder = write(files | {"study.toml": toml})
    assert ["eda" in d.channels for d in drives(folder).values()] == [False, True, True, False]
    write({"study.toml": 'ignore = ["eda"]'})
    assert [list(d.channels) for d in drives(folder).values()] == [["vx"]] * 4


def test_an_excluded_drive_is_not_read_but_is_still_the_studys_file(write, drives):
    toml = 'drives = [{ participant = "P1", drive = "a", exclude = true }]'
    folder = write(FILES | {"P1/car/a.csv": "", "study.toml": toml})
    assert list(drives(folder)) == ["P1/car/b", "P2/car/a", "P2/car/b"]
    assert folder / "P1/car/a.csv" in open_study(folder).files


def test_every_unreadable_drive_is_listed(write):
    folder = write(FILES | {"P1/car/c.parquet": b"PAR1 cut", "P2/car/c.parquet": b"PAR1"})
    loaded = [r.load() for r in inspect_study(folder).recordings]
    assert [p.stops for d in loaded if not d.channels for p in d.problems] == [True, True]


def test_a_frame_has_conditions_and_names_its_unread_columns(caplog):
    columns = {"drive": [*"aabb"], "time": [0, 1, 0, 1], "vx": 1, "task": [*"xxyy"], "gear": 3}
    assert conditions(open_study(pl.DataFrame(columns))) == {
        "unnameda": {"task": "x"},
        "unnamedb": {"task": "y"},
    }
    assert "not read: gear." in caplog.text


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        ({"time": [0, 1], "vx": [90, 99]}, 'name the column "vx (km/h)"'),
        ({"time": [0, 1], "steering": [90, 99]}, "Divide the column"),
        ({"time": [1, 0], "vx": [1, 1]}, "sort by time"),
        ({"time": [0, 1], "automation": [1, 2]}, "0 and 1"),
        ({"time": [0, 1], "speed": [1, 2]}, "Name its columns"),
        ({"vx": [1, 2]}, "a column `time`"),
    ],
)
def test_advice_on_a_frame_needs_no_file(columns, advice, refusal):
    message = refusal(pl.DataFrame(columns))
    assert advice in message
    assert "toml" not in message


def test_a_frame_opens_leniently():
    (recording,) = inspect_study(pl.DataFrame({"time": [0, 1], "vx": [90, 99]})).recordings
    drive = recording.load()
    assert drive.channels["vx"].values.tolist() == [90, 99]
    assert [problem.stops for problem in drive.problems] == [True]
