import pickle

import numpy as np
import polars as pl
import pytest
from PIL import Image

import dualtake
from dualtake.core.errors import InputError
from dualtake.io.study.opening import inspect_study, open_study

DRIVE = "time,vx,brake\n0,1,0\n10,2,1\n"
LONG = "participant,mobility,drive,time,vx\n007,car,a,0,1\n7,car,a,0,2\n007,car,a,1,3\n"
NOON = 1718280000


def test_the_native_layout(write, drives):
    folder = write(
        {
            "007/car/run.1.csv": DRIVE,
            "007/scooter/b/car.csv": DRIVE,
            "007/scooter/b/more/skin.tsv": "time\teda\n0.25\t3\n",
        }
    )
    found = drives(folder)
    assert list(found) == ["007/car/run.1", "007/scooter/b"]
    assert set(found["007/scooter/b"].channels) == {"vx", "brake", "eda"}
    study = open_study(folder)
    assert study.mobilities == ("car", "scooter")
    assert pickle.loads(pickle.dumps(study.recordings[0].load))().end == 10


def test_a_long_table_is_a_study(write, drives):
    folder = write({"all.csv": LONG})
    frame = pl.read_csv(folder / "all.csv", infer_schema=False)
    for source in (folder, folder / "all.csv", frame):
        speeds = {key: d.channels["vx"].values.tolist() for key, d in drives(source).items()}
        assert speeds == {"007/car/a": [1, 3], "7/car/a": [2]}
        assert pickle.loads(pickle.dumps(open_study(source))).recordings[0].load().end == 1


def test_spellings_of_one_name_are_not_taken_for_two(write, load, refusal):
    folder = write({"a.csv": "time,gaze_object\n0,Traffic Light\n1,TRAFFIC_LIGHT.\n"})
    objects = load(folder).channels["gaze_object"]
    assert (objects.values.tolist(), objects.names) == ([0, 0], ("traffic_light",))
    assert "mobility 'Car'" in refusal(write({"a.csv": LONG + "007,Car,a,2,1\n"}))


def test_a_long_table_with_other_names(write, drives):
    toml = 'mobility = "car"\nsources.table.keys = { participant = "Subject", drive = "Trial" }'
    folder = write({"all.csv": "Subject,Trial,time,vx\nA,1,0,1\nA,2,0,1\n", "study.toml": toml})
    assert list(drives(folder)) == ["A/car/1", "A/car/2"]


def test_one_drive_reads_as_it_does_in_its_study(write, drives):
    toml = 'stride = 2\nsources.table.channels.vx = { scale = 2 }\ntakeovers = "takeovers.csv"'
    takeovers = "participant,drive,time\np,a,5\n"
    files = {"p/car/a.csv": DRIVE, "p/car/b.csv": "broken", "takeovers.csv": takeovers}
    folder = write(files | {"study.toml": toml})
    assert open_study(folder / "p/car/a.csv").settings.stride == 2
    ((key, drive),) = drives(folder / "p/car/a.csv").items()
    assert key == "p/car/a"
    assert drive.channels["vx"].values.tolist() == [2, 4]
    assert drive.channels["takeover"].time == [5]


def test_a_lone_drive_is_named_from_its_path(write, drives):
    folder = write({"p/car/a.csv": DRIVE, "p/car/b/log.csv": DRIVE})
    assert list(drives(folder / "p/car/a.csv")) == ["p/car/a"]
    assert list(drives(folder / "p/car/b")) == ["p/car/b"]


def test_results_and_litter_are_no_drives(write, drives):
    features = "participant,mobility,drive,time,label,vx_mean,aggressive\np,car,a,10,0,1,1\n"
    names = ["p/car/.DS_Store", "p/car/._a.csv", "p/car/~$a.xlsx", "p/car/notes.txt", "p/car/a.mp4"]
    names += [
        "out/run/results.dualtake",
        "out/run/figures/roc.csv",
        "out/run/metrics.csv",
        "model.dualtake",
        "README",
        "people.csv",
    ]
    files = dict.fromkeys(names, "some,words\n") | {"p/car/a.csv": DRIVE}
    folder = write(files | {"features.csv": features, "p/car/features.csv": features})
    pl.read_csv(features.replace("label", "probability").encode()).write_parquet(
        folder / "p/car/predictions.parquet"
    )
    assert list(drives(folder)) == ["p/car/a"]
    unread, problem = inspect_study(folder).problems
    assert unread.cause == "these files are not read: a.mp4, notes.txt"
    assert problem.place.endswith("people.csv")


@pytest.mark.parametrize("stray", ["b.csv", "p/b.csv", "p/b.txt"])
def test_a_recording_outside_the_layout_stops_the_run_unless_excluded(
    stray, write, drives, refusal
):
    folder = write({"p/car/a.csv": DRIVE, stray: DRIVE})
    assert "fits no drive" in refusal(folder)
    write({"study.toml": 'exclude = "b.*"'})
    assert list(drives(folder)) == ["p/car/a"]


def test_a_log_that_cannot_be_read_is_not_taken_for_notes(write, refusal):
    folder = write(
        {"p/car/a.csv": DRIVE, "p/car/b.txt": ("t v\n" + "0 1.5\n" * 9).encode("utf-16")}
    )
    assert "b.txt: holds no channel that DualTake knows (its columns begin 't', 'v')" in refusal(
        folder
    )


def test_several_drives_are_not_joined_into_one(write, refusal):
    later = "time,vx\n500,1\n"
    folder = write({"x/a.csv": DRIVE, "x/b.csv": later, "y/p/a.csv": DRIVE, "y/q/a.csv": later})
    assert "may be another drive" in refusal(folder / "x")
    assert "fits no drive" in refusal(folder / "y")


def test_every_unreadable_file_of_a_drive_is_listed(write, load, refusal):
    folder = write({"p/car/a/1.csv": "", "p/car/a/2.parquet": "PAR1", "p/car/a/3.csv": DRIVE})
    assert "1.csv" in refusal(folder)
    assert "2.parquet" in refusal(folder)
    drive = load(folder, lenient=True)
    assert (len(drive.problems), len(drive.channels)) == (2, 2)


def test_nothing_to_read(tmp_path, refusal):
    assert "holds no drive" in refusal(tmp_path)
    assert "does not exist" in refusal(tmp_path / "absent")
    assert "Polars or pandas" in refusal(42)


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("strde = 1", "Did you mean 'stride'?"),
        ("[sources.table.channels.vx]\nunits = 'mph'", "channels.vx: has the unknown key 'units'"),
        ("[sources.table.gaze]\nsise = [1, 1]", "Did you mean 'size'?"),
        ("[masks]\npath = 'a'\nschema = 'x'", "Did you mean 'scheme'?"),
        ("[[drives]]\nagressive = 1", "Did you mean 'aggressive'?"),
        ("sources.table.channels.stearing = 'a'", "Did you mean 'steering'?"),
        ("sources.table.channels.vx = 'brakes'", "Did you mean 'brake'?"),
        ("prefer.eda = 'shimer'", "Did you mean 'shimmer'?"),
        ("layout = '{person}/{drive}'", "unknown field {person}"),
        ("stride = 0", "key stride"),
        ("stride = ", "not valid TOML"),
        ("timezone = 'Mars'", "is no time zone"),
        ("[[drives]]\nparticipant = 7", "Put it in quotes"),
        ("[[drives]]\ndrive = 'b'", "fits no drive"),
        ("sources.sim.files = 'sim.csv'", "no file fits sim.csv"),
        ("sources.e4.sync = 'can'\nsources.can.sync = 'e4'", "in a circle"),
        ("layout = '{participant}/car/{drive}'", "has no mobility"),
    ],
)
def test_a_mistake_in_study_toml_is_named(toml, message, write, refusal):
    assert message in refusal(write({"p/car/a.csv": DRIVE, "study.toml": toml}))


def test_extra_channels_come_from_the_study_and_the_caller(write):
    folder = write(
        {"a.csv": "time,pupil,Lane Offset\n0,1,2\n", "study.toml": "extra_channels = ['pupil']"}
    )
    study = open_study(folder, extra_channels=["lane_offset"])
    assert set(study.recordings[0].load().channels) == {"pupil", "lane_offset"}
    with pytest.raises(InputError, match="built-in"):
        open_study(folder, extra_channels=["vx"])


def test_facts_come_from_the_pattern_a_table_and_entries(write):
    toml = """
    layout = "{mobility}/{participant}_{order}_{route}"
    drives_file = "drives.csv"
    [[drives]]
    drive = "rest*"
    baseline = true
    """
    table = "Participant;Drive;Aggressive;offsets.table\n007;town-2;yes;100\n"
    files = {"car/007_1_rest.csv": DRIVE, "car/007_2_town.csv": DRIVE, "drives.csv": table}
    rest, town = open_study(write(files | {"study.toml": toml})).recordings
    assert (rest.order, rest.baseline, rest.route) == (1, True, "rest")
    assert (town.participant, town.order, town.baseline, town.route) == ("007", 2, False, "town")
    np.testing.assert_array_equal(town.load().channels["aggressive"][:2], [[100], [1]])


def test_takeover_times_become_events(write, drives, refusal):
    takeovers = "participant,drive,time,duration\np,a,5,0.2\np,a,2,\n"
    files = {"p/car/a.csv": DRIVE, "p/car/b.csv": DRIVE, "study.toml": 'takeovers = "t.csv"'}
    folder = write(files | {"t.csv": takeovers})
    assert open_study(folder).settings.inputs == ("takeover",)
    a, b = (drive.channels["takeover"] for drive in drives(folder).values())
    np.testing.assert_allclose(a[:2], [[2, 5, 5.1, 5.2], [1, 1, 1, 1]])
    assert len(b.time) == 0
    assert "belongs to no drive" in refusal(write({"t.csv": takeovers + "q,a,1,\n"}))
    assert "outside its drive" in refusal(write({"t.csv": takeovers + "p,b,5000,\n"}))
    assert "serves several drives" in refusal(write({"t.csv": "time\n5\n"}))


def test_takeovers_in_a_drives_own_log_leave_its_samples_in(write, load):
    toml = 'takeovers = { files = "a.csv", rows = { event = "takeover" } }'
    folder = write({"p/car/a.csv": "time,vx,event\n0,1,\n1,2,Takeover\n", "study.toml": toml})
    assert {n: s.time.tolist() for n, s in load(folder).channels.items()} == {
        "takeover": [1],
        "vx": [0, 1],
    }


def wristband(start, seconds, value=2):
    return f"{start}\n1\n" + f"{value}\n" * seconds


def test_a_long_recording_is_cut_to_each_drive(write, drives):
    toml = 'sources.e4.files = "{participant}/e4"'
    files = {f"p/car/{i}.csv": f"time,vx\n{NOON + i},1\n{NOON + i + 5},1\n" for i in (10, 50)}
    found = drives(write(files | {"p/e4/EDA.csv": wristband(NOON, 99), "study.toml": toml}))
    assert [(d.channels["eda"].time[[0, -1]] - NOON).tolist() for d in found.values()] == [
        [10, 15],
        [50, 55],
    ]


def test_a_wristbands_signals_are_no_drives(write, refusal):
    files = {"p/car/a.csv": DRIVE, "p/e4/EDA.csv": wristband(NOON, 9)}
    assert "EDA.csv: fits no drive" in refusal(write(files))


def test_entries_cut_one_recording_into_drives(write, drives):
    toml = f"""
    layout = "{{participant}}"
    timezone = "Europe/Berlin"
    drives = [
        {{ mobility = "car", drive = "a", start = 2024-06-13T14:00:10, end = {NOON + 20} }},
        {{ mobility = "scooter", drive = "b", start = "2024-06-13 14:01:00" }},
    ]
    """
    found = drives(write({"p/EDA.csv": wristband(NOON, 99), "study.toml": toml}))
    spans = {key: (d.start - NOON, d.end - NOON) for key, d in found.items()}
    assert spans == {"p/car/a": (10, 20), "p/scooter/b": (60, 98)}


def test_rival_sensors_need_a_preference_and_fall_back(write, load, refusal):
    folder = write({"EDA.csv": wristband(NOON, 9), "lab.csv": f"time,eda\n{NOON},7\n"})
    assert 'prefer.eda = ["e4", "table"]' in refusal(folder)
    write({"study.toml": 'prefer.eda = ["table", "e4"]'})
    assert load(folder).channels["eda"].values == [7]
    write({"lab.csv": f"time,eda\n{NOON},\n"})
    assert load(folder).channels["eda"].values.tolist() == [2] * 9


def test_split_files_are_joined_with_their_class_names(write, load, refusal):
    folder = write({"1.csv": "time,gaze_object\n0,sky\n1,\n", "2.csv": "time,gaze_object\n2,car\n"})
    objects = load(folder).channels["gaze_object"]
    assert objects.names == ("sky", "car")
    np.testing.assert_array_equal(objects.values, [0, np.nan, 1])
    assert "for the same times" in refusal(write({"2.csv": "time,gaze_object\n0.5,car\n"}))


def test_masks_give_the_object_under_the_gaze(write, load):
    toml = '[masks]\npath = "masks/{participant}/{drive}"\nrate = 1\n'
    toml += 'classes = { 1 = "road", 2 = "sky" }'
    gaze = "time,gaze_x,gaze_y\n7,0.5,0.1\n7.5,0.5,0.9\n"
    folder = write({"p/car/a.csv": gaze, "study.toml": toml, "masks/p/a/0.png": ""})
    Image.fromarray(np.array([[2], [1]], np.uint8)).save(folder / "masks/p/a/0.png")
    objects = load(folder).channels["gaze_object"]
    assert [objects.names[int(code)] for code in objects.values] == ["sky", "road"]


@pytest.mark.parametrize(("name", "count"), [("physiology", 302), ("level3", 145)])
def test_real_studies_load_without_a_problem(name, count, data, drives):
    found = drives(data / name)
    assert len(found) == count
    assert not any(drive.problems for drive in found.values())


def test_an_unknown_setting_suggests_a_setting(write):
    with pytest.raises(ValueError, match=r"key strde: is unknown\. Did you mean 'stride'"):
        dualtake.features(write({"a.csv": "time,vx\n0,1\n"}), strde=2)


def test_drives_may_take_turns_in_a_long_table(write, drives):
    rows = "Zoë,car,b,0,1\nAl,car,b,0,2\n Zoe\u0308,car,b,1,3\nAl,car,a,0,4\nAl,car,b,1,5\n"
    found = drives(write({"all.csv": "participant,mobility,drive,time,vx\n" + rows}))
    speeds = {key: drive.channels["vx"].values.tolist() for key, drive in found.items()}
    assert speeds == {"Al/car/a": [4], "Al/car/b": [2, 5], "Zoë/car/b": [1, 3]}


def test_one_file_of_a_drive_has_the_names_of_the_drive(write, drives):
    folder = write({"P1/scooter/city/sim.csv": "time,vx\n0,1\n1,2\n"})
    assert list(drives(folder / "P1/scooter/city/sim.csv")) == ["P1/scooter/city"]
