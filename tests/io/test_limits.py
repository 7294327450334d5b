"""Input past a limit is refused by the real command, in a process whose memory is capped."""

import gzip
import io
import json
import re
import struct
import subprocess
import sys
import zipfile
import zlib

import polars as pl
import pytest
import xlsxwriter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

CAP = 2**30
CAPPED = f"""
import contextlib, io, json, os, resource, sys
os.environ |= dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"], "1")
resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))
from dualtake.cli import main
outcomes = dict()
for name in os.listdir():
    sys.argv[1:] = ["features", name, "-o", name + ".csv", "--jobs", "1"]
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        try:
            main()
        except SystemExit as end:
            outcomes[name] = end.code, messages.getvalue()
print(json.dumps(outcomes))
"""
DRIVE = b"time,gaze_x,gaze_y,brake\n0,0.5,0.5,0\n1,0.5,0.5,0\n"


def gzip_bomb(path):
    rows = gzip.compress(b"0,0\n" * 2**22)
    path.write_bytes(gzip.compress(b"time,vx\n") + rows * (4 * CAP // 2**24))


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", bytes(2**26 + 1))


def parquet_bomb(path):
    columns = {name: pl.repeat(0, CAP // 32, dtype=pl.Int8) for name in ("time", "vx", "vy", "hr")}
    pl.select(**columns).write_parquet(path)


def stray_cell(path):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "vx"])
        sheet.write(10**6, 10**4, 1)
    path.write_bytes(buffer.getvalue())


def unsized_sheet(path):
    stray_cell(path)
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(rb"<dimension [^>]*>", b"", old.read(name)))


def shared_text(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["time", "gaze_object"])
        sheet.write_column(1, 1, ["x" * 32_000] * 5000)


def long_text(distinct):
    def make(path):
        names = pl.lit("x" * 2**20) + (pl.col("time") % distinct).cast(pl.String)
        rows = pl.select(time=pl.int_range(70)).with_columns(gaze_object=names)
        rows.write_parquet(path)

    return make


def endless_line(path):
    with path.open("wb") as file:
        file.write(b"time,vx\n0,")
        file.truncate(4 * CAP)


def huge_mask(path):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    study = path.parents[2]
    size = struct.pack(">II5B", 60_000, 60_000, 8, 0, 0, 0, 0)
    (study / "masks").mkdir()
    (study / "masks/0.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + size) + chunk(b"IDAT" + zlib.compress(b"\0"))
    )
    (study / "study.toml").write_text('masks = { path = "masks", scheme = "cityscapes", rate = 1 }')
    path.write_bytes(DRIVE)


def text(content):
    return lambda path: path.write_text(content)


CASES = {
    "gzip": ("a.csv.gz", gzip_bomb, "unpacks to more than 200 times"),
    "zip": ("a.zip", zip_bomb, "unpacks to more than 200 times"),
    "parquet": ("a.parquet", parquet_bomb, "rows, the most for a file of its size"),
    "workbook": ("a.xlsx", stray_cell, "stray cells"),
    "unsized sheet": ("a.xlsx", unsized_sheet, "stray cells"),
    "shared text": ("a.xlsx", shared_text, "unpacks to more than 200 times"),
    "packed text": ("a.parquet", long_text(70), "unpacks to more than 200 times"),
    "repeated text": ("a.parquet", long_text(1), "unpacks to more than 200 times"),
    "line": ("a.csv", endless_line, "line 2: is longer than"),
    "image": ("a.csv", huge_mask, "pixels a frame"),
    "rate": ("a.csv", text("time,vx\n0,1\n1e-6,1\n2e-6,1\n"), "20,000 samples a second"),
    "stated rate": ("a/EDA.csv", text("1718280000\n1e9\n1\n"), "line 2: is no sampling rate"),
    "span": ("a.csv", text("time,vx,brake\n0,1,0\n1,1,0\n1.7e9,1,0\n"), "spans 53.87 years"),
    "empty study": ("notes.md", text("Hello"), "are not read: notes.md. Lay them out"),
    "no time": ("a.csv", text("t,vx\n0,1\n"), "a.csv: has no time column. If it is 't', rename"),
    "backwards": ("a.csv", text("time,vx\n1,1\n0,1\n"), "a.csv, line 3: time runs backwards"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for study, (name, make, _) in CASES.items():
        path = folder / study / "p/car" / name
        path.parent.mkdir(parents=True)
        make(path)
    ended = subprocess.run([sys.executable, "-c", CAPPED], cwd=folder, capture_output=True)
    assert ended.returncode == 0, ended.stderr.decode()
    return json.loads(ended.stdout)


@pytest.mark.parametrize("case", CASES)
def test_the_command_exits_2_with_the_cause(case, outcomes):
    status, message = outcomes[case]
    assert status == 2
    assert CASES[case][2] in message
