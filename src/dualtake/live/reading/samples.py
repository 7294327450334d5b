"""What callers send, checked and cut into blocks that the monitor takes one at a time."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Generator, Mapping, Sequence
from functools import lru_cache
from numbers import Real
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from dualtake.core.arrays import Flags
from dualtake.core.drive import Series
from dualtake.core.errors import InputError
from dualtake.intake.codes import LOST

NAMED = "gaze_object"  # the one channel whose values are text
LEAP = 2.0  # s by which a timestamp may differ from the newest and still be believed at once
LONGEST_NAME = 100
LATEST_TIME = 9e11  # s; a larger number is Unix time in a smaller unit, or no time
_LISTS = (list, np.ndarray)  # known at once, where `isinstance` with `Real` is slow
_LOST = frozenset(LOST)

# A channel, its times, and its values: floats, or for `NAMED` text or None.
SampleColumn = tuple[str, Sequence[float], Sequence[Any]]
Samples = tuple[Sequence[float], list[SampleColumn]]


class Block(NamedTuple):
    """Samples that arrive together, from `first` to `last`, at so many distinct `moments`."""

    first: float
    last: float
    moments: int
    columns: Sequence[SampleColumn]


# A source yields at least every `POLL` seconds, if only an empty list.
BlockSource = Generator[list[Block], None, None]
POLL = 0.05


def to_blocks(read: Sequence[Samples]) -> list[Block]:
    """Samples that came together, cut wherever their times leap.

    >>> samples = read_samples({"time": [0, 1, 9], "vx": [5, 5, 6]})
    >>> [(block.first, block.last) for block in to_blocks([samples])]
    [(0.0, 1.0), (9.0, 9.0)]
    """
    if len(read) == 1 and len(read[0][0]) == 1:
        (time,), columns = read[0]
        return [Block(time, time, 1, columns)]
    moments = sorted(set().union(*(times for times, _ in read)))
    columns = [column for _, more in read for column in more]
    if not moments:
        return []
    if moments[-1] - moments[0] <= LEAP or not len(
        leaps := np.flatnonzero(np.diff(moments) > LEAP) + 1
    ):
        return [Block(moments[0], moments[-1], len(moments), columns)]
    columns = [_in_order(column) for column in columns if column[1]]
    return [
        _cut(columns, run.item(0), run.item(-1), len(run))
        for run in np.split(np.array(moments), leaps)
    ]


def read_samples(sample: Mapping[str, Any]) -> Samples:
    """A `time` and some of our channels: one value each, or equally long sequences."""
    time = sample.get("time")
    if time is None or isinstance(time, bool):
        raise InputError("time", "is missing", 'Give each sample a "time" in seconds.')
    single = type(time) is float or (type(time) not in _LISTS and isinstance(time, Real | str))
    times = (_number("time", time),) if single else _numbers("time", time)
    if not (abs(times[0]) < LATEST_TIME if single else _are_times(times)):
        raise InputError("time", "is not finite, or too large", "Give seconds.")
    columns: list[SampleColumn] = []
    for name, value in sample.items():
        if name == "time":
            continue
        if single:
            values: Sequence[Any] = (_name(value) if name == NAMED else _number(name, value),)
        else:
            values = _sequence(name, value, len(times))
        columns.append((name, times, values))
    return times, columns


def as_series(
    channel: str, times: Sequence[float], values: Sequence[Any], names: tuple[str, ...] = ()
) -> Series:
    if channel != NAMED:
        return Series(np.fromiter(times, float, len(times)), np.fromiter(values, float, len(times)))
    names = names or tuple(sorted(set(values) - {None}))
    codes = {name: float(index) for index, name in enumerate(names)}
    return Series(np.array(times), np.array([codes.get(v, np.nan) for v in values]), names)


def cells_of(channel: str, series: Series, part: slice | Flags = slice(None)) -> list[Any]:
    """The values as a `SampleColumn` holds them."""
    values: list[Any] = series.values[part].tolist()
    if channel == NAMED:
        return [series.names[int(code)] if code >= 0 else None for code in values]
    return values


def _are_times(times: Sequence[float]) -> bool:
    return not times or (max(map(abs, times)) < LATEST_TIME and not math.isnan(sum(times)))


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
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if not (isinstance(value, str) and len(value) <= LONGEST_NAME and value.isprintable()):
        fix = f"Send text of up to {LONGEST_NAME} characters, or null if lost."
        raise InputError(NAMED, f"{value!r:.40} is no class name", fix)
    return None if (name := value.strip()).lower() in _LOST else name


_known_name = lru_cache(1024)(_name)


def _sequence(channel: str, given: Any, count: int) -> Sequence[Any]:
    is_scalar = type(given) not in _LISTS and isinstance(given, str | Mapping)
    is_scalar = is_scalar or getattr(given, "ndim", 1) == 0
    if is_scalar or not hasattr(given, "__len__") or len(given) != count:
        raise InputError(channel, f"is no list of {count} values", "Send one for each time.")
    if channel != NAMED:
        return _numbers(channel, given)
    return [_known_name(value) if type(value) is str else _name(value) for value in given]


def _in_order(column: SampleColumn) -> SampleColumn:
    name, times, values = column
    times, values = zip(*sorted(zip(times, values, strict=True), key=itemgetter(0)), strict=True)
    return name, times, values


def _cut(columns: Sequence[SampleColumn], first: float, last: float, moments: int) -> Block:
    cuts = [slice(bisect_left(t, first), bisect_right(t, last)) for _, t, _ in columns]
    parts = [(n, t[cut], v[cut]) for (n, t, v), cut in zip(columns, cuts, strict=True) if t[cut]]
    return Block(first, last, moments, parts)
