"""What callers send, checked and cut into blocks that the monitor takes one at a time."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Generator, Mapping, Sequence
from numbers import Real
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from dualtake.core.errors import InputError, suggest

NAMED = "gaze_object"  # the one channel whose values are text
LEAP = 2.0  # s by which a timestamp may differ from the newest and still be believed at once
LONGEST_NAME = 100
_LATEST_TIME = 1e12

# A channel, its times, and its values: floats, or for `NAMED` text or None.
SampleColumn = tuple[str, Sequence[float], Sequence[Any]]


class Block(NamedTuple):
    """Samples that arrive together, from `first` to `last`, at so many distinct `moments`."""

    first: float
    last: float
    moments: int
    columns: Sequence[SampleColumn]


# A source yields at least every `POLL` seconds, if only an empty list.
BlockSource = Generator[list[Block], None, None]
POLL = 0.05


def read_blocks(samples: Sequence[Mapping[str, Any]], channels: Collection[str]) -> list[Block]:
    """Each sample has a `time` and some channels: one value each, or equally long sequences.

    >>> [(b.first, b.last) for b in read_blocks([{"time": [0, 1, 9], "vx": [5, 5, 6]}], ["vx"])]
    [(0.0, 1.0), (9.0, 9.0)]
    """
    if len(samples) != 1:
        return _blocks([_read(sample, channels) for sample in samples])
    times, columns = read = _read(samples[0], channels)
    return [Block(times[0], times[0], 1, columns)] if len(times) == 1 else _blocks([read])


def _blocks(read: Sequence[tuple[Sequence[float], list[SampleColumn]]]) -> list[Block]:
    moments = np.unique(np.concatenate([(), *(times for times, _ in read)]))
    columns = [column for _, more in read for column in more]
    leaps = np.flatnonzero(np.diff(moments) > LEAP) + 1
    if not len(moments):
        return []
    if not len(leaps):
        return [Block(moments.item(0), moments.item(-1), len(moments), columns)]
    columns = [_in_order(column) for column in columns if column[1]]
    return [_cut(columns, run.item(0), run.item(-1), len(run)) for run in np.split(moments, leaps)]


def _read(
    sample: Mapping[str, Any], channels: Collection[str]
) -> tuple[Sequence[float], list[SampleColumn]]:
    time = sample.get("time")
    if time is None or isinstance(time, bool):
        raise InputError("time", "is missing", 'Give each sample a "time" in seconds.')
    single = type(time) is float or isinstance(time, Real | str)
    times = (_number("time", time),) if single else _numbers("time", time)
    if not (abs(times[0]) < _LATEST_TIME if single else (np.abs(times) < _LATEST_TIME).all()):
        raise InputError("time", "is not finite, or too large", "Give seconds.")
    columns: list[SampleColumn] = []
    for name, value in sample.items():
        if name in channels:
            if single:
                values: Sequence[Any] = (_name(value) if name == NAMED else _number(name, value),)
            else:
                values = _sequence(name, value, len(times))
            columns.append((name, times, values))
        elif name != "time":
            raise InputError(repr(name), "is no channel", suggest(str(name), channels))
    return times, columns


def _number(channel: str, value: Any) -> float:
    if type(value) is float:
        return value if math.isfinite(value) else math.nan
    if value is None:
        return math.nan
    if not isinstance(value, int | Real | np.bool_):
        raise InputError(channel, f"{value!r:.40} is no number", "Send a number, or null if lost.")
    try:
        return _number(channel, float(value))
    except OverflowError:
        return math.nan


def _numbers(channel: str, given: Any) -> list[float]:
    try:
        values = np.asarray(given, dtype=np.float64)
        if values.ndim != 1:
            raise ValueError("not flat")
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(channel, "is no list of numbers", "Send one for each time.") from error
    numbers: list[float] = values.tolist()
    return numbers if math.isfinite(sum(numbers)) else [_number(channel, n) for n in numbers]


def _name(value: Any) -> str | None:
    if value is None or value == "" or (isinstance(value, float) and math.isnan(value)):
        return None
    if not (isinstance(value, str) and len(value) <= LONGEST_NAME and value.isprintable()):
        fix = f"Send text of up to {LONGEST_NAME} characters, or null if lost."
        raise InputError(NAMED, f"{value!r:.40} is no class name", fix)
    return value


def _sequence(channel: str, given: Any, count: int) -> Sequence[Any]:
    is_scalar = isinstance(given, str | Mapping) or getattr(given, "ndim", 1) == 0
    if is_scalar or not hasattr(given, "__len__") or len(given) != count:
        raise InputError(channel, f"is no list of {count} values", "Send one for each time.")
    return [_name(value) for value in given] if channel == NAMED else _numbers(channel, given)


def _in_order(column: SampleColumn) -> SampleColumn:
    name, times, values = column
    times, values = zip(*sorted(zip(times, values, strict=True), key=itemgetter(0)), strict=True)
    return name, times, values


def _cut(columns: Sequence[SampleColumn], first: float, last: float, moments: int) -> Block:
    cuts = [slice(bisect_left(t, first), bisect_right(t, last)) for _, t, _ in columns]
    parts = [(n, t[cut], v[cut]) for (n, t, v), cut in zip(columns, cuts, strict=True) if t[cut]]
    return Block(first, last, moments, parts)
