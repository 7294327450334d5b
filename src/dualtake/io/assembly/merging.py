"""One series for each channel, from several files of one sensor or from rival sensors."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from dualtake.core.channels import CONDITIONS, POSITION
from dualtake.core.drive import Series
from dualtake.intake.motion import VEHICLE, is_position
from dualtake.io.files import EXCLUDE
from dualtake.io.streams import Stream

_PAUSE = 10.0  # s between plain tables that still continue each other
_SEAM = 1.0  # s by which a device's next file may begin before its last one ends


def settle_guesses(streams: Sequence[Stream], listed: Collection[str]) -> None:
    """Drop each guessed channel that is doubtful, or that another kind of file gives too.

    Those that study.toml has `listed` are no guess.
    """
    for stream in sorted(streams, key=lambda s: not VEHICLE.isdisjoint(s.channels)):
        guessed = stream.guessed.difference(listed)
        wrong = {fault.channel for fault in stream.faults} & {*POSITION}
        if guessed & {"x", "y"} and not is_position(stream.channels, stream.place):
            wrong |= {"x", "y"}
        for other in streams if guessed else ():
            if other.channels.keys() != stream.channels.keys() or other.guessed != stream.guessed:
                wrong |= other.channels.keys()
        if dropped := sorted(guessed & wrong):
            stream.drop(*dropped)
            cause = f"its {' and '.join(dropped)} may mean something else, and are not read"
            stream.note(None, cause, "To use one, map it under `channels` in study.toml.")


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
            pieces.append(series._replace(time=series.time[later], values=series.values[later]))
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
    return pieces[0]._replace(
        time=np.concatenate([piece.time for piece in pieces]),
        values=np.concatenate([renumber(piece, names).values for piece in pieces]),
        names=names,
    )


def _same(one: Series, other: Series) -> bool:
    """As when an archive lies beside its unpacked copy."""
    pairs = ((one.time, other.time), (one.values, other.values))
    return one.names == other.names and all(np.array_equal(*p, equal_nan=True) for p in pairs)


def renumber(series: Series, names: tuple[str, ...]) -> Series:
    if not series.names:
        return series
    codes = np.array([*map(names.index, series.names), np.nan])
    values = codes[np.nan_to_num(series.values, nan=-1).astype(int)]
    return series._replace(values=values, names=names)
