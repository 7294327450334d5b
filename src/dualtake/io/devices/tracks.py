"""Files that hold many signals. A track is those of them that share their times."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dualtake.core.arrays import Floats
from dualtake.core.channels import CHANNELS, POSITION
from dualtake.core.errors import InputError, suggest
from dualtake.intake.maps import AS_IT_IS
from dualtake.io.devices.device import Device, Hint, Request
from dualtake.io.devices.labels import label_channels, nearest
from dualtake.io.devices.sheets import distinct
from dualtake.io.files import EXCLUDE, File, reading
from dualtake.io.schema import PLAIN, Source
from dualtake.io.streams import Stream
from dualtake.io.study.guesses import guess_columns
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.columns import DEVICE_JITTER, read_stream
from dualtake.io.tables.gaze import gaze_columns
from dualtake.io.tables.world import world_columns

KEYS = ("channels", "gaze", "world", "marker", "rows", "sort")
EVENTS = "events"
TIMED = {"time": "time", "time_unit": "s"}


class Signal(NamedTuple):
    label: str
    unit: str
    load: Callable[[], Any]


@dataclass(frozen=True)
class Track:
    """`found` maps channels to columns. Those `unsure` yield to any other file's.

    `clock` has the keys that time its rows. Each row of a track of `events` is a marker.
    """

    name: str
    sheet: Sheet
    found: Mapping[str, str] = field(default_factory=dict)
    unsure: frozenset[str] = frozenset()
    clock: Mapping[str, Any] = field(default_factory=lambda: TIMED)
    events: bool = False

    @property
    def labels(self) -> list[str]:
        return [column for column in self.sheet.columns if column != self.clock.get("time")]

    def has(self, columns: Sequence[str]) -> bool:
        return all(map(self.sheet.find, columns))


@dataclass
class Contents:
    """A file's tracks. `whole` has its problems, and the `clock` and `zero` of all its tracks.

    Streams that are `decoded` already have used up the source's keys.
    """

    whole: Stream
    tracks: list[Track] = field(default_factory=list)
    decoded: list[Stream] = field(default_factory=list)
    hints: Callable[[File, Sequence[str]], Iterable[Hint]] | None = None


Opener = Callable[[File, Request], AbstractContextManager[Contents]]


def container(name: str, recognise: Callable[[File], bool], opener: Opener, **more: Any) -> Device:
    """The device for a format whose `opener` gives tracks."""
    plain = Request(PLAIN, tuple(CHANNELS), Path())

    def read(file: File, request: Request) -> list[Stream]:
        with opener(file, request) as contents:
            return _Reading(contents, request).streams()

    def channels(file: File) -> list[str]:
        with opener(file, plain) as contents:
            return [n for track in contents.tracks for n in track.found if n not in POSITION]

    def hints(file: File, paths: Sequence[str]) -> list[Hint]:
        with opener(file, plain) as contents:
            own = contents.hints(file, paths) if contents.hints else ()
            return [*own, *(hint for track in contents.tracks for hint in _hints(track))]

    return Device(name, recognise, read, channels=channels, hints=hints, **{"keys": KEYS, **more})


def lazy_sheet(place: str, signals: Sequence[Signal]) -> Sheet:
    """Only the signals that are asked for are loaded."""
    loaders = {signal.label: signal.load for signal in signals}

    def read(columns: Sequence[str]) -> Table:
        with reading(place, "a signal"):
            frame = pl.DataFrame([pl.Series(column, loaders[column]()) for column in columns])
        return Table(place, frame, np.arange(1, len(frame) + 1), None, "sample")

    return Sheet(place, tuple(loaders), read, tuple(signal.unit for signal in signals))


def regular_tracks(
    file: File,
    request: Request,
    signals: Sequence[tuple[float, int, Signal]],
    times: Callable[[float, int], Floats],
) -> list[Track]:
    """A recorder's signals, each after its rate in Hz and its number of samples."""
    labels = distinct([signal.label.strip() for *_, signal in signals], ["time", EVENTS])
    found = label_channels(labels, [signal.unit for *_, signal in signals], request.channels)
    groups = defaultdict(list)
    for label, (rate, count, signal) in zip(labels, signals, strict=True):
        groups[rate, count].append(signal._replace(label=label))
    tracks = []
    for (rate, count), group in groups.items():
        sheet = lazy_sheet(str(file), [Signal("time", "s", partial(times, rate, count)), *group])
        mine = {name: labels[at] for name, at in found.items() if labels[at] in sheet.columns}
        tracks.append(Track("", sheet, mine))
    return tracks


def event_tracks(file: File, events: Sequence[tuple[float, str]]) -> list[Track]:
    frame = pl.DataFrame(sorted(events), {"time": pl.Float64, EVENTS: pl.String}, orient="row")
    return [Track("", Sheet.of_frame(str(file), frame), events=True)] if events else []


def _hints(track: Track) -> Iterator[Hint]:
    if track.events:
        yield Hint("marker", EVENTS, "to `sync` by its annotations")
        return
    if not track.clock:
        time = guess_columns(track.sheet.columns).get("time", "NAME")
        yield Hint("time", time, "TODO: with its `time_unit`, or else a `rate` in Hz")
    for name, column in track.found.items():
        yield Hint(f"channels.{name}", column, "read with no setting")
    if others := [label for label in track.labels if label not in track.found.values()]:
        remark = f"CHECK: not read unless mapped: {', '.join(map(repr, others[:40]))}"
        yield Hint(
            "channels.NAME", others[0], remark + (f", in {track.name!r}" if track.name else "")
        )


def named_columns(source: Source) -> set[str]:
    maps = source.channels.values()
    columns = {column for spec in maps for column in (*spec.column, *spec.valid)}
    gaze = gaze_columns(source.gaze) if source.gaze else ()
    world = world_columns(source.world) if source.world else ()
    return columns | {*gaze, *world, *source.rows, *filter(None, [source.marker])}


class _Reading:
    """Share a source's keys out among the tracks that hold their columns."""

    def __init__(self, contents: Contents, request: Request) -> None:
        self.contents, self.whole, self.source = contents, contents.whole, request.source
        self.sharing = request.sharing or (request.source,)
        self.chosen = [t for t in contents.tracks if self.source.stream in (None, t.name)]
        if self.source.stream and not self.chosen:
            fix = suggest(self.source.stream, [track.name for track in contents.tracks])
            raise InputError(self.whole.place, f"has no stream {self.source.stream!r}", fix)
        self.parts: dict[int, dict[str, Any]] = defaultdict(lambda: {"channels": {}})

    def streams(self) -> list[Stream]:
        source, streams = self.source, self.contents.decoded
        if not streams:
            self._share_keys()
        # One of the sources that name streams also answers for those that none of them names.
        claimed = {other.stream for other in self.sharing}
        answers = not source.stream or (
            None not in claimed and self.sharing[0].stream == source.stream
        )
        for track in self.contents.tracks:
            if track.name == source.stream:
                streams += self._read(track, claimed=True)
            elif answers and track.name not in claimed:
                streams += self._read(track, claimed=not source.stream)
        if not (streams or source.stream or source.ignore or self.whole.faults or self.sharing[1:]):
            cause = "holds no channel that DualTake knows" if self.chosen else "holds no streams"
            fix = f"Map its signals in study.toml, which `dualtake init` drafts, or {EXCLUDE}."
            self.whole.fault(None, cause, fix)
        for stream in streams:
            if self.whole.clock == "own":
                stream.clock, stream.zero = "own", self.whole.zero
        self.whole.clock, self.whole.zero = "relative", None
        return [self.whole, *streams]

    def _share_keys(self) -> None:
        source = self.source
        for name, spec in source.channels.items():
            by_label = [t for t in self.chosen if name in t.found and spec.column in ((), (name,))]
            for track in by_label or self._holders([*(spec.column or [name]), *spec.valid]):
                column = (track.found[name],) if by_label else spec.column
                self.parts[id(track)]["channels"][name] = spec.model_copy(update={"column": column})
        for track in self._holders(gaze_columns(source.gaze)) if source.gaze else ():
            self.parts[id(track)]["gaze"] = source.gaze
        for track in self._holders(world_columns(source.world)) if source.world else ():
            self.parts[id(track)]["world"] = source.world
        for track in self._holders([source.marker]) if source.marker else ():
            self.parts[id(track)]["marker"] = source.marker
        for track in self._holders(list(source.rows)) if source.rows else ():
            self.parts[id(track)]["rows"] = source.rows

    def _holders(self, columns: Sequence[str]) -> list[Track]:
        """A stream that was restarted is several tracks of one name."""
        place, holders = self.whole.place, [t for t in self.chosen if t.has(columns)]
        if len(names := sorted({track.name for track in holders})) > 1:
            cause = f"has {columns[0]!r} in the streams {', '.join(map(repr, names))}"
            raise InputError(place, cause, "Give its source one of them as `stream` in study.toml.")
        for column in () if holders else columns:
            if not any(track.has([column]) for track in self.chosen):
                labels = [label for track in self.chosen for label in track.labels]
                raise InputError(place, f"has no column {column!r}", nearest(column, labels))
        if not holders:
            cause = f"samples {' and '.join(map(repr, columns))} at different times"
            raise InputError(place, cause, "Make each channel from signals of one stream and rate.")
        return holders

    def _read(self, track: Track, claimed: bool) -> list[Stream]:
        """A track that is not `claimed` by the source gives what it can, and stops nothing."""
        part, source = self.parts[id(track)], self.source
        readers = [other for other in self.sharing if other.stream in (None, track.name)]
        taken = {track.sheet.find(c) for other in readers for c in named_columns(other)}
        settled = {name for other in self.sharing for name in other.channels} | {*source.ignore}
        settled |= {"gaze_x", "gaze_y"} if "gaze" in part else set()
        found = {n: c for n, c in track.found.items() if n not in settled and c not in taken}
        part["channels"] |= {
            n: AS_IT_IS.model_copy(update={"column": (c,)}) for n, c in found.items()
        }
        wanted = bool(part["channels"] or part.keys() & {"gaze", "world", "marker"})
        ignored = {track.found.get(name) for name in source.ignore}
        used = taken | ignored | {c for spec in part["channels"].values() for c in spec.column}
        unread = [label for label in track.labels if label not in used]
        if unread and not track.events and not (wanted and source.channels and claimed):
            self._list(track, unread)
        if not wanted:
            return []
        keys: dict[str, Any] = dict.fromkeys(
            ("gaze", "world", "marker", "stream", "dbc", "bus")
        ) | {"rows": {}}
        own = source.model_copy(update=keys | dict(track.clock) | part)
        if not len(table := track.sheet.read(track.sheet.columns[:1])):
            self.whole.note(None, f"the stream {track.name or track.labels[0]!r} is empty")
            return []
        stream = read_stream(track.sheet, own, jitter=DEVICE_JITTER)
        if track.events and own.marker:
            stream.markers = table.numbers("time")
        stream.guessed = {n for n in found if not claimed or n in (*POSITION, *track.unsure)}
        for fault in () if claimed else list(stream.faults):
            stream.drop(*([fault.channel] if fault.channel else stream.channels))
            stream.faults = [other for other in stream.faults if other.channel]
            stream.note(None, f"is not read, as {fault.cause}", "To use it, give it a source.")
        return [stream]

    def _list(self, track: Track, labels: Sequence[str]) -> None:
        more = f" and {len(labels) - 12} more" if len(labels) > 12 else ""
        of = f" of the stream {track.name!r}" if track.name else ""
        cause = f"these signals{of} are not read: {', '.join(labels[:12])}{more}"
        self.whole.note(None, cause, "To use one, map it under `channels` in study.toml.")
