import os
import tomllib

import pytest

import dualtake
from dualtake.core.errors import InputError

NOON = 1718280000
DRIVE = f"time,vx,brake\n{NOON + 1},1,0\n{NOON + 5},2,1\n"
SIM = f"SimTime;Speed (km/h);BrakePedal;Steer\n{NOON + 1};36;0;90\n{NOON + 5};72;1;0\n"
EDA = f"{NOON}\n1\n" + "2\n" * 9


def each(*templates):
    """Files for two people with two drives each."""
    return {
        template.format(p=p, d=d): text
        for template, text in templates
        for p in ("P1", "P2")
        for d in ("d1", "d2")
    }


@pytest.mark.parametrize(
    "files",
    [
        each(("{p}/car/{d}.csv", DRIVE)),
        each(("{p}/car/{d}.csv", SIM), ("{p}/wrist/EDA.csv", EDA)),
        each(("{p}/car/{d}/log_17.csv", SIM), ("{p}/car/{d}/EDA.csv", EDA)),
        each(("{p}/{d}/log.csv", SIM), ("{p}/{d}/wrist/EDA.csv", EDA)),
        each(("{p}/{d}.csv", SIM)),
        each(("car/{p}/{d}.csv", DRIVE)),
        each(("raw/{p}/car/{d}.csv", DRIVE)),
        each(("{p}_car_{d}.csv", DRIVE)),
        each(("sim/log_{p}_{d}.csv", SIM), ("e4/{p}/EDA.csv", EDA)),
        each(("sim/{p}_{d}.csv", SIM), ("skin/{p}_{d}_gsr.csv", f"time,eda\n{NOON + 2},2\n")),
        {"all.csv": "Subject,Trial,time,vx\nP1,d1,0,1\nP1,d2,0,1\nP2,d1,0,1\nP2,d2,0,1\n"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_the_draft_reads_the_study_as_it_is(files, write, drives):
    folder = write(files)
    dualtake.init(folder)
    found = drives(folder)
    assert list(found) == ["P1/car/d1", "P1/car/d2", "P2/car/d1", "P2/car/d2"]
    for drive in found.values():
        assert ("eda" in drive.channels) == (len(files) > 4)
        assert drive.channels["vx"].values[0] == (10 if SIM in files.values() else 1)


def test_what_cannot_be_told_is_marked_and_left_off(write):
    folder = write({"p/car/a.csv": SIM.replace(" (km/h)", ""), "p/car/b.csv": ""})
    text = dualtake.init(folder).read_text(encoding="utf-8")
    open_points = [line for line in text.splitlines() if "TODO" in line]
    assert [any(word in line for line in open_points) for word in ("b.csv", "Speed", "Steer")] == [
        True
    ] * 3
    (source,) = tomllib.loads(text)["sources"].values()
    assert source["channels"] == {"brake": "BrakePedal"}


def test_a_file_of_takeover_times_is_found(write, drives):
    files = each(("{p}/car/{d}.csv", DRIVE))
    folder = write(files | {"takeovers.csv": f"Subject,Trial,Timestamp\nP2,d1,{NOON + 2}\n"})
    dualtake.init(folder)
    assert [len(drive.channels["takeover"].time) for drive in drives(folder).values()] == [
        0,
        0,
        1,
        0,
    ]


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such name")
def test_odd_names_stay_text(write, load):
    folder = write({'a"\nseed = 1 #{x}.csv': "time,brake'\\ = 1\x7f\n0,1\n"})
    assert "seed" not in tomllib.loads(dualtake.init(folder).read_text(encoding="utf-8"))
    assert load(folder).channels["brake"].values == [1]


def test_init_overwrites_nothing_and_needs_recordings(write, tmp_path):
    with pytest.raises(InputError, match="holds no recordings"):
        dualtake.init(tmp_path)
    write({"a.csv": DRIVE, "study.toml": "# mine"})
    with pytest.raises(InputError, match="exists already"):
        dualtake.init(tmp_path)
    assert (tmp_path / "study.toml").read_text() == "# mine"
