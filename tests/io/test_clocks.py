import numpy as np
import pytest

NOON = 1718280000  # 2024-06-13 12:00 UTC


def log(channel, start, seconds=20, marks=()):
    rows = (f"{start + i},1,{int(i in marks)}\n" for i in range(seconds))
    return f"time,{channel},sync\n" + "".join(rows)


@pytest.mark.parametrize(
    ("cell", "keys", "seconds"),
    [
        (f"{NOON}250", "", NOON + 0.25),
        (f"{NOON}250000", "", NOON + 0.25),
        (f"{NOON}250000000", "", NOON + 0.25),
        ("638538768002500000", "", NOON + 0.25),
        ("638538840002500000", 'timezone = "Europe/Berlin"', NOON + 0.25),
        ("45456.5", 'time_unit = "days"', NOON),
        ("1500", 'time_unit = "ms"', 1.5),
        ("2024-06-13T12:00:00.25Z", "", NOON + 0.25),
        ("2024-06-13 17:30:00+05:30", 'timezone = "Asia/Tokyo"', NOON),
        ("2024/06/13 14:00:00.250", 'timezone = "Europe/Berlin"', NOON + 0.25),
        ("2024-06-13 14:00:00", 'timezone = "+02:00"', NOON),
        ("13.06.2024 12:00:00,25", "", NOON + 0.25),
        ("13/06/2024 12:00:00", "", NOON),
        ("6/13/2024 12:00:00 PM", "", NOON),
        ("13 Jun 2024 12:00:00", "", NOON),
        ("06/01/2024 12:00:00.5", 'time_format = "%m/%d/%Y %H:%M:%S.%f"', NOON - 12 * 86400 + 0.5),
        ("01:00:02.5", "", 3602.5),
        ("0 days 01:00:02.500000", "", 3602.5),
        ("1:00:02 PM", "", 46802),
        ("01h02", 'time_format = "%Hh%M"', 3720),
        ("2", "offset = 2024-06-13T12:00:00Z", NOON + 2),
        ("2", "offset = -0.5", 1.5),
    ],
)
def test_times_in_any_spelling(cell, keys, seconds, write, load):
    folder = write({"a.csv": f"time;vx\n{cell};1\n", "study.toml": f"[sources.table]\n{keys}"})
    assert load(folder).start == seconds


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("01/02/2024 10:00:00", "could have the day or the month first"),
        ("01/02/24 10:00:00", "`time_format`"),
        ("51:15.3", "cannot be undone"),
        ("2024-10-27 02:30:00", "when the clocks change"),
    ],
)
def test_unclear_times_are_refused(cell, message, write, refusal):
    files = {"a.csv": f"time,vx\n{cell},1\n", "study.toml": 'timezone = "Europe/Berlin"'}
    assert message in refusal(write(files))


def test_a_column_of_dates_carries_times_of_day_past_midnight(write, load):
    csv = "Day,Time,vx\n06/01/2024,23:59:59.5,1\n06/02/2024,00:00:00,1\n"
    toml = 'sources.table = { date = "Day", time_format = "%m/%d/%Y", timezone = "UTC" }'
    time = load(write({"a.csv": csv, "study.toml": toml})).channels["vx"].time
    assert time.tolist() == [NOON - 11.5 * 86400 - 0.5, NOON - 11.5 * 86400]


def test_times_rounded_by_a_spreadsheet_are_refused(write, refusal):
    assert "lost their last digits" in refusal(write({"a.csv": "time,vx\n" + "1.7E+12,1\n" * 20}))


def test_a_clock_off_by_a_time_zone_is_reported_with_the_distance(write, load, refusal):
    folder = write({"car.csv": log("brake", NOON), "skin.csv": log("eda", NOON + 7219)})
    assert "skin.csv: does not overlap" in refusal(folder)
    assert "2.00 h (7200 s) after that ends, which a time zone" in refusal(folder)
    drive = load(folder, lenient=True)
    assert set(drive.channels) == {"brake", "eda"}
    assert "does not overlap" in drive.problems[0].cause


def test_local_dates_beside_unix_time_need_a_zone_even_if_they_overlap(write, load, refusal):
    folder = write({"a.csv": log("brake", NOON), "b.csv": "time,eda\n2024-06-13 12:00:05,1\n"})
    assert "`timezone`" in refusal(folder)
    write({"study.toml": 'timezone = "UTC"'})
    assert load(folder).channels["eda"].time == [NOON + 5]


SYNCED = """
[sources.car]
files = "car.csv"
marker = "sync"
[sources.skin]
files = "skin.csv"
marker = "sync"
sync = "car"
"""


def test_markers_give_offset_and_drift(write, load):
    skin = log("eda", 5000, 2100, marks=(3, 50, 2051))  # the first was pressed by mistake
    car = log("brake", 0, 2100, marks=(10, 2010))
    eda = load(write({"car.csv": car, "skin.csv": skin, "study.toml": SYNCED})).channels["eda"]
    np.testing.assert_allclose(eda.time[[50, 2051]], [10, 2010])


@pytest.mark.parametrize(("marks", "how"), [((2, 5), "in no way"), ((1, 6, 11), "in several ways")])
def test_markers_that_do_not_pair_up_are_refused(marks, how, write, refusal):
    files = {"car.csv": log("brake", 0, marks=(2, 7)), "skin.csv": log("eda", 0, marks=marks)}
    assert how in refusal(write(files | {"study.toml": SYNCED}))


def test_check_lists_a_clock_that_jumps_back(write, load):
    drive = load(write({"a.csv": "time,vx\n5,1\n6,2\n2,3\n"}), lenient=True)
    assert drive.channels["vx"].time.tolist() == [2, 5, 6]
    assert "jumps back by 4 s" in drive.problems[0].cause
