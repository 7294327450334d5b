"""The time of each row of a table, checked for order, rate and the usual slips of unit."""

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.drive import Problem
from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_SAMPLE_RATE
from dualtake.io.schema import Source
from dualtake.io.streams import Stream
from dualtake.io.study.guesses import guess_columns
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.times import read_dates, read_times

_DENSE = {"eda", "ecg", "ppg", "gaze_x", "gaze_y", "steering", "vx", "vy", "yaw_rate"}
_UNIT = "Give its source the right `time_unit` in study.toml."


def time_column(sheet: Sheet, source: Source) -> str | None:
    """None where the rows come at a stated rate."""
    if source.time:
        return sheet.need(source.time)
    if source.rate:
        return None
    if column := sheet.find("time"):
        return column
    fix = "Name one `time`, or give its source a `time` column or a `rate` in Hz in study.toml."
    if guess := guess_columns(sheet.columns).get("time"):
        fix = f"If it is {guess!r}, rename it `time`, or run `dualtake init` to map it."
    raise InputError(sheet.place, "has no time column", fix)


def timed_rows(
    stream: Stream, sheet: Sheet, table: Table, source: Source, jitter: float
) -> tuple[Table, Floats]:
    """The rows in order, and their times. A step back of up to `jitter` s is held still."""
    column = time_column(sheet, source)
    if column is None:
        return table, np.arange(len(table)) / (source.rate or 1)
    unit = source.time_unit or sheet.unit(column)
    spelling = None if source.date else source.time_format
    time, stream.clock = read_times(table, column, unit, spelling, source.timezone)
    if source.date and len(table):
        dates = [sheet.need(name) for name in source.date]
        zero, stream.clock = read_dates(table, dates, source.time_format, source.timezone)
        time = zero + time
    latest = np.maximum.accumulate(time)
    back = latest - time > jitter
    if source.sort or back.any():
        if not source.sort:
            row = int(back.argmax())
            cause = f"time runs backwards: the clock jumps back by {latest[row] - time[row]:.6g} s"
            fix = (
                "If a new drive begins there, split the file. If only the order is off, "
                "sort the rows, or give its source `sort = true` in study.toml."
            )
            stream.faults.append(Problem(table.at(row), None, cause, fix))
        order = np.argsort(time, kind="stable")
        return table.keep(order), time[order]
    return table, latest


def check_rate(stream: Stream, time: Floats, unit_stated: bool) -> None:
    if len(time) < 3 or (len(time) < 10 and time[0] == time[-1]):
        return
    steps = np.diff(time)
    dense = [s for name, s in stream.channels.items() if name in _DENSE]
    if dense and _lost_digits(time[~np.isnan(dense[0].values)]):
        cause = "many samples share each timestamp, so the times have lost their last digits"
        stream.fault(None, cause, "A spreadsheet does this on saving: export the recording again.")
    elif len(time) - 1 > MAX_SAMPLE_RATE * 1.01 * (time[-1] - time[0]):
        cause = f"has more than {MAX_SAMPLE_RATE:,.0f} samples a second, so its time is not in s"
        raise InputError(stream.place, cause, f'{_UNIT} A spreadsheet\'s dates count "days".')
    elif len(time) >= 10 and dense and not unit_stated and stream.clock == "relative":
        slowest = 0.5 if {"ecg", "ppg"} & set(stream.channels) else 4.0
        if np.count_nonzero(steps >= slowest) > np.count_nonzero(steps) / 2:
            step = np.median(steps[steps > 0])
            stream.fault(None, f"samples are {step:.4g} apart, so time is likely ms, not s", _UNIT)


def _lost_digits(time: Floats) -> bool:
    steps = np.diff(time)
    moves = steps[steps > 0]
    return len(steps) >= 10 and len(moves) < 0.6 * len(steps) and bool((moves >= 1).all())
