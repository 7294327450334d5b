"""One series for each channel, from several files of one sensor or from rival sensors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from dualtake.core.channels import CONDITIONS
from dualtake.core.drive import Series
from dualtake.io.files import EXCLUDE
from dualtake.io.streams import Stream

_PAUSE = 10.0  # s between plain tables that still continue each other
_SEAM = 1.0  # s by which a device's next file may begin before its last one ends


def merge(streams: Sequence[Stream], prefer: Mapping[str, Sequence[str]]) -> dict[str, Series]:
    """What cannot be settled becomes a fault of the stream that is left out."""
    givers: dict[str, list[Stream]] = defaultdict(list)
    for stream in streams:
        for name, series in stream.channels.items():
            if len(series.time):
                givers[name].append(stream)
    return {name: _channel(name, found, prefer.get(name, ())) for name, found in givers.items()}


def _channel(name: str, streams: list[Stream], preferred: Sequence[str]) -> Series:
    if len(streams) > 1:
        streams = [s for s in streams if not np.isnan(s.channels[name].values).all()] or streams[:1]
    sources = list(dict.fromkeys(stream.source for stream in streams))
    chosen = next((source for source in preferred if source in sources), sources[0])
    if name in CONDITIONS:
        return next(s for s in streams if s.source == chosen).channels[name]
    if len(sources) > 1 and chosen not in preferred:
        listed = ", ".join(f'"{source}"' for source in sources)
        next(s for s in streams if s.source != chosen).fault(
            name,
            f"{name} comes from {' and from '.join(sources)}",
            f"Put the better sensor first in `prefer.{name} = [{listed}]` in study.toml.",
        )
    return _joined(name, [stream for stream in streams if stream.source == chosen])


def _joined(name: str, streams: list[Stream]) -> Series:
    streams.sort(key=lambda stream: stream.channels[name].time[0])
    pieces, last = [streams[0].channels[name]], streams[0]
    for stream in streams[1:]:
        series, end = stream.channels[name], pieces[-1].time[-1]
        if series.time[0] > end + _PAUSE and stream.source == "table":
            stream.fault(
                name,
                f"gives {name} long after {last.place} ends, so it may be another drive",
                "If so, correct `layout` in study.toml; if not, give both files one source.",
            )
        elif series.time[0] >= end:
            pieces.append(series)
        elif _same(series, last.channels[name]):
            continue
        elif series.time[-1] > end and end - series.time[0] <= _SEAM and stream.clock == "unix":
            later = series.time > end
            pieces.append(Series(series.time[later], series.values[later], series.names))
        else:
            stream.fault(
                name,
                f"gives {name} for the same times as {last.place}",
                f"If they are two drives, correct `layout`; else `ignore` it or {EXCLUDE}.",
            )
            continue
        last = stream
    if len(pieces) == 1:
        return pieces[0]
    names = tuple(dict.fromkeys(name for piece in pieces for name in piece.names))
    return Series(
        np.concatenate([piece.time for piece in pieces]),
        np.concatenate([renumber(piece, names).values for piece in pieces]),
        names,
    )


def _same(one: Series, other: Series) -> bool:
    """As when an archive lies beside its unpacked copy."""
    pairs = ((one.time, other.time), (one.values, other.values))
    return one.names == other.names and all(np.array_equal(*p, equal_nan=True) for p in pairs)


def renumber(series: Series, names: tuple[str, ...]) -> Series:
    if not series.names:
        return series
    codes = np.array([*map(names.index, series.names), np.nan])
    return Series(series.time, codes[np.nan_to_num(series.values, nan=-1).astype(int)], names)
