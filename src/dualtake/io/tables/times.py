"""A column of times, in any unit or spelling, as seconds."""

import re
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from dualtake.core.arrays import Floats
from dualtake.core.errors import InputError
from dualtake.intake.names import simplify_unit
from dualtake.io.schema import zone_offset
from dualtake.io.tables.cells import Table

# Counts in one second.
TIME_UNITS = {"s": 1, "ms": 10**3, "us": 10**6, "100ns": 10**7, "ns": 10**9}
TIME_UNITS_SLOW = {"min": 60.0, "h": 3600.0, "days": 86400.0}
# From these, .NET counts ticks and spreadsheets count days, both in local time.
_YEAR_1, _YEAR_1900 = -62_135_596_800, -2_209_161_600
_UNIX = (9e8, 4e9)  # 1998 to 2096

_OF_DAY, _OF_HALF_DAY = "%H:%M:%S%.f", "%I:%M:%S%.f %p"
_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%d-%b-%Y", "%B %d, %Y", "%d.%m.%Y")
_YEAR_LAST = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
_STATE_FORMAT = 'Give its source a `time_format` such as "%d/%m/%Y %H:%M:%S%.f" in study.toml.'


class Times(NamedTuple):
    """`clock` is "local" for dates whose time zone is unknown, which are then read as UTC."""

    seconds: Floats
    clock: Literal["unix", "local", "relative"]


def clock_of(seconds: Floats) -> Times:
    return Times(seconds, "unix" if len(seconds) and seconds[0] > _UNIX[0] else "relative")


def read_times(
    table: Table, column: str, unit: str = "", spelling: str | None = None, zone: str | None = None
) -> Times:
    """Dates become Unix time. Unix time needs no `unit`, as its size tells it."""
    cells = table.frame.get_column(column)
    if cells.dtype == pl.Duration:
        times = Times(cells.dt.total_nanoseconds().to_numpy() / 1e9, "relative")
    elif cells.dtype == pl.Datetime:
        times = _from_dates(table, column, cells, zone)
    elif spelling or (not cells.dtype.is_numeric() and ":" in table.first(column)):
        times = _from_text(table, column, spelling, zone)
    else:
        times = _from_counts(table, column, simplify_unit(unit), zone)
    fix = "Give the row a time, or delete it."
    table.refuse(column, ~(np.abs(times.seconds) < 1e12), "is no time", fix)
    return times


def read_dates(table: Table, columns: list[str], spelling: str | None, zone: str | None) -> Times:
    """Each row's moment, from a column of dates and perhaps one of times of day."""
    cells = pl.DataFrame([table.text(column) for column in columns])
    text = cells.select(pl.concat_str(pl.all(), separator=" ")).to_series()
    if ":" not in table.first(columns[-1]):
        text, spelling = text + " 00:00", spelling and f"{spelling} %H:%M"
    return _from_text(replace(table, frame=text.to_frame()), text.name, spelling, zone)


def read_moment(place: object, moment: object, zone: str | None = None) -> tuple[float, str]:
    """One number of seconds or one date, and its kind of clock."""
    table = Table(str(place), pl.DataFrame({"time": [str(moment)]}), np.ones(1, np.int64), ".")
    try:
        seconds, clock = read_times(table, "time", "s", zone=zone)
    except InputError as error:
        fix = "Give seconds, or a date such as 2024-05-31 14:30:00."
        raise InputError(place, error.cause, fix) from error
    return float(seconds[0]), clock


def from_local(seconds: Floats, zone: str | None) -> Times:
    """Seconds that a wall clock counted from 1970."""
    if zone and (offset := zone_offset(zone)) is not None:
        return Times(seconds - offset, "unix")
    if zone and len(seconds) and 0 < seconds[0] < _UNIX[1]:
        first = pl.Series([int(seconds[0] * 1e3)]).cast(pl.Datetime("ms"))
        zoned = first.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        shift = (first.dt.epoch("ms") - zoned.dt.epoch("ms")).to_numpy()[0] / 1e3
        return Times(seconds - shift, "unix")
    return Times(seconds, "local")


def _from_counts(table: Table, column: str, unit: str, zone: str | None) -> Times:
    counts = table.numbers(column)
    first = counts[0] if len(counts) else 0.0
    if unit in ("", "100ns") and 6.3e17 < first < 6.6e17:
        return from_local(_divided(table, column, counts, 10**7, _YEAR_1), zone)
    if unit in TIME_UNITS_SLOW:
        seconds = np.round(np.clip(counts, -1e13, 1e13) * TIME_UNITS_SLOW[unit], 5)
        dated = unit == "days" and first > 1000
        return from_local(seconds + _YEAR_1900, zone) if dated else clock_of(seconds)
    unit = unit or next((u for u, n in TIME_UNITS.items() if _UNIX[0] < first / n < _UNIX[1]), "s")
    if unit not in TIME_UNITS:
        raise InputError(
            f"{table.place}, column {column!r}",
            f"{unit!r} is no unit of time",
            'Give its source a `time_unit` in study.toml, such as "ms".',
        )
    return clock_of(_divided(table, column, counts, TIME_UNITS[unit]))


def _divided(table: Table, column: str, counts: Floats, per_second: int, epoch: int = 0) -> Floats:
    """Nanoseconds since 1970 have more digits than a float, so split them as integers."""
    if per_second > 10**6:
        whole = table.text(column).cast(pl.Int64, strict=False)
        if not whole.has_nulls():
            seconds, rest = np.divmod(whole.to_numpy(), per_second)
            return np.asarray((seconds + epoch) + rest / per_second)
    return counts / per_second + epoch


def _from_text(table: Table, column: str, spelling: str | None, zone: str | None) -> Times:
    text = table.text(column).str.replace(r"(:\d\d),(\d)", "$1.$2")
    if spelling:
        text, spelling = _with_decimal_fraction(text, spelling)
        if not re.search(r"%[YyFDs+]", spelling):
            text, spelling = "1970-01-01 " + text, f"%Y-%m-%d {spelling}"
            return Times(_from_dates(table, column, _parse(text, spelling), None)[0], "relative")
        return _from_dates(table, column, _parse(text, spelling), zone)
    first = table.first(column)
    if re.fullmatch(r"\d+:\d\d([.,]\d*)?", first):
        raise InputError(
            f"{table.at(0)}, column {column!r}",
            f"{first!r} has lost its date and hour, as times do when a spreadsheet saves the file",
            "That cannot be undone: export the recording again.",
        )
    if re.fullmatch(r"(0 days )?\d+:\d\d:\d\d([.,]\d*)?", first):
        parts = text.str.extract_groups(r"^(?:0 days )?(\d+):(\d\d):(\d\d(?:\.\d*)?)$")
        counts = parts.struct.unnest().cast(pl.Float64, strict=False).to_numpy()
        return Times(counts @ [3600.0, 60.0, 1.0], "relative")
    if re.fullmatch(r"[\d:.,]+ [AP]M", first, re.IGNORECASE):
        return _from_text(table, column, _OF_HALF_DAY, zone)
    text = text.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r" ?(UTC|GMT)$", "Z")
    return _from_dates(table, column, _guess_dates(table, column, text), zone)


def _with_decimal_fraction(text: pl.Series, spelling: str) -> tuple[pl.Series, str]:
    """To people, %f is a fraction of a second. Polars would count it in nanoseconds."""
    if not (found := re.search(r"(%\w|.)?%f", spelling)):
        return text, spelling
    if found[1] is None or len(found[1]) > 1:
        fix = "Write %3f for three digits, or %6f for six."
        raise InputError("time_format", "does not say where the fraction %f begins", fix)
    if found[1] not in ".,":
        after = spelling[found.end() :].count(found[1])
        mark = pl.escape_regex(found[1])
        text = text.str.replace(rf"^(.*){mark}(\d+(?:.*{mark}){{{after}}})", "${1}.${2}")
    return text, spelling.replace(found[0], "%.f")


def _guess_dates(table: Table, column: str, text: pl.Series) -> pl.Series:
    first = text.drop_nulls().head(1)
    of_day = [_OF_DAY, f"{_OF_DAY}%#z", _OF_HALF_DAY, "%H:%M"]
    dates = _YEAR_FIRST + _YEAR_LAST if first.str.contains(r"\b\d{4}[-/ ]").any() else ()
    spellings = [f"{date} {time}" for date in dates for time in of_day]
    readings = [_parse(text, s) for s in spellings if not _parse(first, s).has_nulls()]
    readings = [r for r in readings if (r.dt.year() > 1000).all()]
    readings.sort(key=pl.Series.null_count)
    table.refuse(column, np.array([not readings]), "is no date that DualTake knows", _STATE_FORMAT)
    if len(readings) > 1 and not readings[1].has_nulls():
        cause = "could have the day or the month first"
        table.refuse(column, readings[0] != readings[1], cause, _STATE_FORMAT)
    return readings[0]


def _parse(text: pl.Series, spelling: str) -> pl.Series:
    try:
        return text.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        raise InputError("time_format", f"{spelling!r} is no format", _STATE_FORMAT) from error


def _from_dates(table: Table, column: str, dates: pl.Series, zone: str | None) -> Times:
    table.refuse(column, dates.is_null(), "is no time", f"Correct the cell. {_STATE_FORMAT}")
    known = bool(getattr(dates.dtype, "time_zone", None))
    offset = zone_offset(zone) if zone and not known else None
    if zone and not known and offset is None:
        dates = dates.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
        cause = f"falls in the hour when the clocks change in {zone}"
        table.refuse(column, dates.is_null(), cause, 'State the zone as an offset, like "+02:00".')
    return Times(
        dates.dt.epoch("us").to_numpy() / 1e6 - (offset or 0), "unix" if known or zone else "local"
    )
