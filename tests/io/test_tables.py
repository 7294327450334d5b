import gzip
import io
import json
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

CLEAN = "time,vx,gaze_object\n0.5,1.25,road\n1.0,,sky\n1.5,-2.5,\n"
ROWS = [[0.5, 1.25, "road"], [1.0, None, "sky"], [1.5, -2.5, None]]
FRAME = pl.DataFrame(ROWS, ["time", "vx", "gaze_object"], orient="row")


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(index, 0, row)
    return buffer.getvalue()


def archive(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return buffer.getvalue()


SAVED = {
    "clean.csv": CLEAN,
    "excel.CSV": "\ufeffsep=;\r\n"
    + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "tabs.txt": CLEAN.replace(",", "\t"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "lfcr.csv": CLEAN.replace("\n", "\n\r"),
    "doubled.csv": CLEAN.replace("\n", "\r\r\n"),
    "unicode.txt": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "western.csv": ("Fahrt über 5 km\n" + CLEAN.replace(",,", ",#N/A,")).encode("cp1252"),
    "block.csv": "Field,time,vx,gaze_object\nType,Double,Double,Text\n#DATA\n" + CLEAN,
    "long block.csv": "".join(f"setting {i},on\n" for i in range(300)) + CLEAN,
    "title.csv": "Drive report,,\nTime,10:32\n# by hand\n\n"
    + CLEAN.replace("sky\n", "sky\n\n,,\n"),
    "words.csv": "Time (s), VX , Gaze Object,\n0.5, 1.25, road,\n1, #N/A, sky,\n1.5, −2.5, NA,\n",
    "units.csv": "time,vx,gaze_object\nms,km/h,\n500,4.5,road\n1000,inf,sky\n1500,-9,\n",
    "quoted.csv": 'time,vx,gaze_object\n"0,5","1,25","road"\n"1","","sky"\n"1,5","-2,5",""\n',
    "aligned.dat": " time   vx gaze_object\n  0.5 1.25 road \n    1  nan sky\n  1.5 -2.5 NA\n",
    "windows.csv": CLEAN.replace(",,", ",-nan(ind),"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "packed.zip": archive({"a/log.csv": CLEAN, "__MACOSX/a/._log.csv": "x"}),
    "odd [1].parquet": parquet(FRAME),
    "lines.jsonl": "\n".join(json.dumps(row) for row in FRAME.to_dicts()),
    "array.json": json.dumps(FRAME.to_dicts(), indent=1),
    "powershell.json": json.dumps(FRAME.to_dicts()).encode("utf-16"),
    "book.xlsx": workbook(Notes=[["Hello"]], Data=[["A title"], [], FRAME.columns, *ROWS]),
}


def assert_clean(drive):
    vx, objects = drive.channels["vx"], drive.channels["gaze_object"]
    np.testing.assert_allclose(vx.time, [0.5, 1, 1.5])
    np.testing.assert_allclose(vx.values, [1.25, np.nan, -2.5])
    np.testing.assert_array_equal(objects.values, [0, 1, np.nan])
    assert objects.names == ("road", "sky")
    assert not drive.problems


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(name, write, load):
    assert_clean(load(write({f"p/car/{name}": SAVED[name]})))


@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(FRAME.to_dicts()).set_index("time")])
def test_data_frames_read_like_files(frame, drives):
    assert_clean(*drives(frame).values())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("time,vx\n", "a header but no samples"),
        ("vx,brake\n1,0\n", "has no time column"),
        ("time,vx\n0,1\n\n2,1\n1,1\n", "line 5: time runs backwards"),
        ("time,vx\n0,1\n1,fast\n", "line 3, column 'vx': 'fast' is no number"),
        ("time,vx\n0,1\n,2\n", "line 3, column 'time': an empty cell is no time"),
        ("time,vx\n0,1\nTotal,2\n", "'Total' is no number"),
        ("time,vx\n0,1\n1,2,5\n", "line 3: has more cells"),
        ("time\tvx\n0\t1,234\n", "'1,234' could be a whole number or a fraction"),
        ("time,vx,VX \n0,1,2\n".replace(",vx", ",Vx"), "both stand for 'vx'"),
        ("time,vx,vx\n0,1,2\n", "both stand for 'vx'"),
        ('time,vx,note\n0,1,"a\n1,1,\n2,1,b"\n', "line 2: opens a quotation"),
        ("time,vx\n45376.60417,1\n45376.60418,1\n45376.60419,1\n", 'dates count "days"'),
        ("time (s) vx vy\n0 1 2\n", "line 2: has fewer cells"),
        ("time,gaze_object\n", "a header but no samples"),
        ("time,speed\n0,1\n", "holds no channel"),
        (b"time,vx\n0,\x81\n", "is not UTF-8, UTF-16 or Windows-1252 text"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(content, message, write, refusal):
    assert message in refusal(write({"p/car/a.csv": content}))


@pytest.mark.parametrize("note", ['5" screen', '"two\nlines"', '"a, ""b"""'])
def test_a_note_costs_no_samples(note, write, load):
    drive = load(write({"a.csv": f"time,note,vx\n0,{note},1\n1,,2\n2,{note},3\n"}))
    assert drive.channels["vx"].values.tolist() == [1, 2, 3]


def test_the_user_settles_what_a_file_leaves_open(write, load):
    toml = '[sources.table]\nencoding = "utf-16"\ndecimal = ","\nheader = ["time", "vx"]'
    folder = write({"a.csv": "0\t1,234\n".encode("utf-16"), "study.toml": toml})
    assert load(folder).channels["vx"].values == [1.234]


@pytest.mark.parametrize("row", ["1.234,5;0,5", "1 234,5;0,5", '"1,234.5";0.5'])
def test_thousands_are_not_taken_for_fractions(row, write, load):
    assert load(write({"a.csv": f"time;vx\n{row}\n"})).start == 1234.5


def test_a_workbook_keeps_the_fractions_of_its_dates(write, load):
    rows = [["time", "vx"], [datetime(2024, 1, 1, 0, 0, 1, 250_000), 1]]
    assert load(write({"a.xlsx": workbook(Data=rows)})).start == 1704067201.25


def test_two_sheets_of_samples_need_a_choice(write, load, refusal):
    folder = write({"a.xlsx": workbook(A=[["time", "vx"], [0, 1]], B=[["time", "vx"], [0, 2]])})
    assert "`sheet`" in refusal(folder)
    write({"study.toml": 'sources.table.sheet = "B"'})
    assert load(folder).channels["vx"].values == [2]


def test_an_empty_row_without_times_is_ambiguous(write, refusal):
    folder = write({"a.csv": "ECG\n1\n\n2\n", "study.toml": "sources.table.rate = 100"})
    assert "line 3: is empty" in refusal(folder)


@pytest.mark.parametrize(
    ("name", "message"), [("a.h5", "a format that DualTake does not"), ("a.mp4", "or a video")]
)
def test_what_is_no_table_is_named(name, message, write, refusal):
    assert message in refusal(write({name: "?"}) / name)
