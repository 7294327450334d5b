"""Damaged files give a well-formed drive or our own error, and nothing else."""

import gzip
import os
import random
import re
import tomllib
from contextlib import suppress

import numpy as np
import pytest

from dualtake.core.errors import InputError
from dualtake.io.study.draft import draft_study
from dualtake.io.study.opening import inspect_study, open_study

ROUNDS = int(os.environ.get("DUALTAKE_FUZZ_ROUNDS", "40"))
TABLE = "time,vx,gaze_object\n" + "".join(f"{i / 10},{i}.5,road\n" for i in range(12))
TOML = """layout = "{participant}/{mobility}/{drive}"
timezone = "Europe/Berlin"
takeovers = { files = "takeovers.csv" }
drives = [{ drive = "a", aggressive = 1, start = 0, offsets = { sim = 0.5 } }]
[sources.sim]
files = "*a.csv"
time_unit = "s"
channels.vx = { column = "vx", unit = "km/h", scale = 2, valid = { vx = { min = 1 } } }
gaze = { direction = ["vx", "vx", "vx"], fov = [90, 60], heading = 10 }
"""
TAKEOVERS = "participant,drive,time,duration\np,a,0.7,0.2\n"
WHOLE = {"study.toml": TOML, "p/car/a.csv": TABLE, "takeovers.csv": TAKEOVERS}
CAN = {
    "study.toml": '[sources.can]\ndbc = "c.dbc"\nchannels.vx = "M.V"',
    "c.dbc": 'VERSION ""\nBO_ 256 M: 1 X\n SG_ V : 0|8@1- (1,0) [0|0] "km/h" X\n',
    "a.log": "(1.0) can0 100#5A\n(1.1) can0 100#5B\n",
}
GLASSES = (
    '{"type":"gaze","timestamp":0.1,"data":{"gaze2d":[0.5,0.4]}}\n{"timestamp":0.2,"data":{}}\n'
)
RAW = {
    "a.csv": "Title\nFrame,e,n,yaw,Mode,brake,x,y\n"
    + "".join(f"{i},{i / 9},0,0,auto,0,{i},1\n" for i in range(24)),
    "study.toml": """[sources.table]
skip = 1
time = "Frame"
rate = 60
channels.automation = { column = "Mode", values = { auto = 1 }, min = 0 }
world = { position = ["e", "n"], heading = { column = "yaw", unit = "deg" } }""",
}
DRIVES = {
    "drives.csv": "participant,drive,order,task,start,offsets.table,ignore\np,a,1,word,0,0,eda\n",
    "study.toml": 'drives_file = "drives.csv"\nmodel_conditions = ["task"]',
    "p/car/a.csv": TABLE,
}
SAMPLES = {
    "raw": RAW,
    "raw keys": {"study.toml": ""} | RAW,
    "drives": DRIVES,
    "intervals": {"a.csv": "ibi\n0.8\n0.9\n"},
    "table": {"a.csv": TABLE},
    "dates": {"a.csv": "time;eda\n13.06.2024 12:00:00,5;1,5\n13.06.2024 12:00:01;2\n"},
    "long": {"a.csv": "participant,mobility,drive,time,vx\np,car,a,0,1\nq,car,a,0,1\n"},
    "spaces": {"a.dat": TABLE.replace(",", "  ")},
    "quoted": {"a.csv": TABLE.replace("road", '"road"')},
    "gzip": {"a.csv.gz": gzip.compress(TABLE.encode(), mtime=0)},
    "glasses": {"a.jsonl": GLASSES},
    "e4": {"EDA.csv": "1718280000.0\n4.0\n0.0\n1.5\n1.6\n"},
    "beats": {"IBI.csv": "1718280000.0, IBI\n1.5,0.8\n2.3,0.8\n"},
    "shimmer": {"a.csv": '"sep=;"\nS_Timestamp_Unix_CAL;S_GSR_CAL;\nms;kOhms;\n1.7E12;400;\n'},
    "tobii": {
        "a.tsv": "Recording timestamp\tGaze point X\tGaze point Y\tAOI hit [a]\n1\t2\t3\t1\n"
    },
    "toml": WHOLE,
    "takeovers": {"takeovers.csv": TAKEOVERS} | WHOLE,
    "dbc": {"c.dbc": CAN["c.dbc"]} | CAN,
    "candump": {"a.log": CAN["a.log"]} | CAN,
}
PIECES = [
    *b"""0 -1 1e308 -1e308 nan inf 1e-320 99999999999999999999 , ; " ' : [ ] { } * = \\ %""".split()
]
PIECES += [b"", b"\n", b"\r", b"\t", b"\x00", b"\xff", b"time", b"true", b'""', b"[]", b"12:00:00"]


def damage(data, rng):
    tokens = re.split(rb"([\w.]+)", data)
    for _ in range(rng.randint(1, 3)):
        tokens[rng.randrange(len(tokens))] = rng.choice([rng.choice(PIECES), rng.choice(tokens)])
    data = b"".join(tokens)
    return data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data


def well_formed_drives(opener, folder):
    try:
        drives = [recording.load() for recording in opener(folder).recordings]
    except InputError:
        return 0
    for time, values, *_ in (series for drive in drives for series in drive.channels.values()):
        assert time.dtype == values.dtype == np.float64
        assert time.shape == values.shape
        assert np.isfinite(time).all()
        assert (np.diff(time) >= 0).all()
        assert not np.isinf(values).any()
    return len(drives)


@pytest.mark.parametrize("sample", SAMPLES)
def test_damage_to_the_first_file(sample, write):
    folder, rng = write(SAMPLES[sample]), random.Random(sample)
    assert well_formed_drives(inspect_study, folder)
    path = folder / next(iter(SAMPLES[sample]))
    original = path.read_bytes()
    for _ in range(ROUNDS):
        path.write_bytes(damage(original, rng))
        assert well_formed_drives(open_study, folder) <= well_formed_drives(inspect_study, folder)
        with suppress(InputError):
            tomllib.loads(draft_study(folder))
