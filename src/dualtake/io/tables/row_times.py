"""The time of each row of a table, checked for order, rate and the usual slips of unit."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.drive import Problem
from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_SAMPLE_RATE
from dualtake.intake.names import split_unit
from dualtake.io.schema import Source
from dualtake.io.streams import Stream
from dualtake.io.study.guesses import FRAMES, guess_columns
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
        time = _counted(stream, sheet, table, source)
    else:
        time = _stamped(stream, sheet, table, source, column)
    if source.date and len(table):
        dates = [sheet.need(name) for name in source.date]
        zero, stream.clock = read_dates(table, dates, source.time_format, source.timezone)
        time = (zero if column else zero[0]) + time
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


def _counted(stream: Stream, sheet: Sheet, table: Table, source: Source) -> Floats:
    """Rows at the source's `rate`. A column `time` beside it must not say otherwise."""
    rate = source.rate or 1.0
    idle = ["time_unit", "sort", *(() if source.date else ["time_format"])]
    note_idle_keys(stream, [key for key in idle if getattr(source, key)], "beside `rate` alone")
    with suppress(InputError):
        if column := sheet.find("time"):
            time = read_times(table, column, source.time_unit or sheet.unit(column)).seconds
            readings = (time, time / 1e3, time / 1e6, time / rate)
            if not any(_comes_at(reading, rate) for reading in readings):
                _contradicted(stream, time, rate)
    return np.arange(len(table)) / rate


def _stamped(stream: Stream, sheet: Sheet, table: Table, source: Source, column: str) -> Floats:
    """Beside a `rate`, whole numbers without a unit count frames."""
    unit = source.time_unit or sheet.unit(column)
    spelling = None if source.date else source.time_format
    time, stream.clock = read_times(table, column, unit, spelling, source.timezone)
    if source.time_unit and len(table) and ":" in table.first(column):
        note_idle_keys(stream, ["time_unit"], "on times that are no numbers")
    if stream.clock == "relative" and not source.date and len(table) and ":" in table.first(column):
        time = _past_midnight(time)
    named = FRAMES.fullmatch(split_unit(column)[0])
    whole = bool(named or source.rate) and not (unit or spelling or (time % 1).any())
    whole = whole and stream.clock == "relative"
    if not source.rate:
        if whole:
            fix = "Give its source their `rate` in Hz, or else a `time_unit`, in study.toml."
            stream.fault(None, f"its time, {column!r}, seems to count frames", fix)
        return time
    if whole and named:
        return time / source.rate
    if _comes_at(time, source.rate):
        return time
    if whole and not _comes_at(time / 1e3, source.rate) and np.median(np.diff(time)) >= 1:
        return time / source.rate
    _contradicted(stream, time, source.rate)
    return time


def _past_midnight(of_day: Floats) -> Floats:
    hours = np.diff(of_day, prepend=of_day[0]) / 3600
    return np.asarray(of_day + 86400 * (np.cumsum(hours < -23) - np.cumsum(hours > 23)))


def _comes_at(time: Floats, rate: float) -> bool:
    """By the usual step, which gaps do not spoil, or by the mean one, which jitter does not."""
    moved = np.flatnonzero(np.diff(time))
    if len(moved) < 3:
        return True
    usual = np.median(np.diff(time[moved]) / np.diff(moved))
    return any(abs(step * rate - 1) < 0.1 for step in (usual, np.ptp(time) / len(time)))


def _contradicted(stream: Stream, time: Floats, rate: float) -> None:
    cause = f"its times give {(len(time) - 1) / np.ptp(time):.4g} rows a second, not {rate:g}"
    fix = "Delete its source's `rate` in study.toml. If the times are not in s, give a `time_unit`."
    stream.fault(None, cause, fix)


def note_idle_keys(stream: Stream, keys: Sequence[str], where: str) -> None:
    for key in keys:
        fix = "Delete it, or keep it for a source whose `files` it is meant for."
        stream.note(None, f"`{key}` in study.toml has no effect {where}", fix)


def time_intervals(stream: Stream, table: Table, source: Source) -> None:
    """Beat intervals without times follow one another, unless each is repeated at a `rate`."""
    series = stream.channels["ibi"]
    if source.rate:
        changing = np.count_nonzero(np.diff(series.values)) > 0.8 * len(table) > 8
        if changing and source.rate < 2:  # faster than beats come, it is a resampled series
            cause = "holds one interval a beat, and beats come at no fixed `rate`"
            stream.fault("ibi", cause, "Delete `rate` in study.toml: the intervals add up to time.")
        return
    if (lost := ~(series.values > 0)).any():
        fix = "Give the file a time column, or keep only the rows above."
        raise InputError(
            table.at(int(lost.argmax())), "lacks the interval that times the rest", fix
        )
    stream.channels["ibi"] = series._replace(time=series.time[:1].sum() + np.cumsum(series.values))
    stream.clock = "own" if stream.clock == "relative" else stream.clock


def check_rate(stream: Stream, time: Floats, unit_stated: bool) -> None:
    if len(time) < 3 or (len(time) < 10 and time[0] == time[-1]):
        return
    dense = [s for name, s in stream.channels.items() if name in _DENSE]
    waveform = not {"ecg", "ppg"}.isdisjoint(stream.channels)
    moves = np.diff(time)
    moves = moves[moves > 0]
    step = np.partition(moves, len(moves) // 2)[len(moves) // 2] if len(moves) else 0.0
    # A waveform's samples often share the stamp of their packet, and are spaced evenly later.
    packets = waveform and len(moves) and (step <= 2 or stream.clock == "relative")
    if dense and not packets and _lost_digits(time[~np.isnan(dense[0].values)]):
        cause = "many samples share each timestamp, so the times have lost their last digits"
        stream.fault(None, cause, "A spreadsheet does this on saving: export the recording again.")
    elif len(time) - 1 > MAX_SAMPLE_RATE * 1.01 * (time[-1] - time[0]):
        cause = f"has more than {MAX_SAMPLE_RATE:,.0f} samples a second, so its time is not in s"
        raise InputError(stream.place, cause, f'{_UNIT} A spreadsheet\'s dates count "days".')
    elif len(time) >= 10 and dense and not unit_stated and stream.clock == "relative":
        step *= len(moves) / (len(time) - 1) if waveform else 1
        if step >= (0.4 if waveform else 4.0):
            stream.fault(None, f"samples are {step:.4g} apart, so time is likely ms, not s", _UNIT)


def _lost_digits(time: Floats) -> bool:
    steps = np.diff(time)
    moves = steps[steps > 0]
    return len(steps) >= 10 and len(moves) < 0.6 * len(steps) and bool((moves >= 1).all())
