"""One file in, streams out: tell what it is, find its source in study.toml, and read it."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dualtake.core.errors import InputError
from dualtake.intake.names import SAMPLED, split_unit
from dualtake.io.devices import DEVICES, has_data_suffix, is_companion
from dualtake.io.devices.device import Declared, Device, Request
from dualtake.io.devices.sheets import head_lines
from dualtake.io.devices.tracks import named_columns
from dualtake.io.files import File, may_be_data
from dualtake.io.patterns import match
from dualtake.io.schema import PLAIN, TAKEOVERS, Source, StudyFile, validate
from dualtake.io.streams import Stream
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.columns import DEVICE_JITTER, read_stream, read_takeovers
from dualtake.io.tables.opening import open_table
from dualtake.io.tables.row_times import note_idle_keys
from dualtake.io.tables.times import read_moment

_FOR_EVERY_FILE = ("files", "ignore", "offset", "sync", "timezone")


class Part(NamedTuple):
    """A file, or those `rows` of one that belong to a drive.

    `source` is the one in study.toml whose `files` match. A `shared` part runs over several drives.
    """

    path: Path | None
    source: str | None = None
    rows: Sheet | None = None
    shared: bool = False

    @property
    def place(self) -> str:
        return self.rows.place if self.rows else str(self.path)


class Identity(NamedTuple):
    device: str
    sheet: Sheet | None = None
    declared: Declared | None = None


def identify(file: File | None, source: Source = PLAIN, sheet: Sheet | None = None) -> Identity:
    """`source` is the one whose `files` name the file, or else the one for plain tables."""
    if sheet is None:
        assert file
        device = next((device for device in DEVICES.values() if device.recognise(file)), None)
        if device and not device.open:
            return Identity(device.name)
        if device and device.open and not _names_every_column(source, file):
            opened = device.open(file, source)
            if _is_mapped_as_table(source, opened.sheet):
                return Identity("table", opened.sheet)
            return Identity(device.name, opened.sheet, opened)
        sheet = open_table(file, source)
    if not any(split_unit(column)[0] == "time" for column in sheet.columns):
        for device in DEVICES.values():
            if declared := device.declare(sheet, file):
                return Identity(device.name, sheet, declared)
    return Identity("table", sheet)


def _names_every_column(source: Source, file: File) -> bool:
    if not source.header or source.files:
        return bool(source.header)
    row = [line for line in head_lines(file, source) if line.strip()][-2:][0]
    return len(re.split("[\t;,]", row.rstrip("\t;, "))) == len(source.header)


def _is_mapped_as_table(source: Source, sheet: Sheet | None) -> bool:
    """A source for plain tables that names this device's own columns is meant for it."""
    columns = [*filter(None, [source.time]), *named_columns(source)]
    timed = source.time or source.rate
    return bool(
        sheet and timed and source.channels and not source.files and all(map(sheet.find, columns))
    )


def is_archive(file: File) -> bool:
    return not file.member and file.name.lower().endswith(".zip")


def unpack(file: File) -> list[File]:
    """The file itself, or the members of an archive that hold samples."""
    if not is_archive(file):
        return [file]
    return [
        member
        for member in file.members()
        if not is_companion(member)
        and (has_data_suffix(member.name) or (may_be_data(member.name) and holds_samples(member)))
    ]


def holds_samples(file: File) -> bool:
    """Whether a file that no pattern names is a recording, rather than notes or a summary."""
    try:
        if _is_mostly_digits(file):
            return True
        if is_archive(file):
            return any(map(holds_samples, unpack(file)))
        device, sheet, _ = identify(file)
    except InputError:
        return has_data_suffix(file.name)
    return device != "table" or bool(sheet and _sampled(sheet))


def _is_mostly_digits(file: File) -> bool:
    """So that a log which cannot be read, or has columns of its own, is not taken for notes."""
    if not file.name.lower().endswith((".txt", ".log", ".dat")):
        return False
    text = file.head[:20_000].translate(None, b"\0 \t\r")
    return text.count(b"\n") > 1 and len(text.translate(None, b"0123456789")) < len(text) * 2 / 3


def sensor_columns(file: File) -> set[str]:
    """The channels that a table's columns are named after, conditions aside."""
    try:
        sheet = identify(file).sheet
    except InputError:
        return set()
    return _sampled(sheet) - {"time"} if sheet else set()


def _sampled(sheet: Sheet) -> set[str]:
    return {split_unit(column)[0] for column in sheet.columns} & {"time", *SAMPLED}


def read_part(part: Part, config: StudyFile, root: Path) -> Iterator[Stream | InputError]:
    """An unreadable member of an archive does not hide the others."""
    try:
        files: Sequence[File | None] = unpack(File(part.path)) if part.path else [None]
    except InputError as error:
        yield error
        return
    if part.path and is_archive(archive := File(part.path)):
        others = [m.name for m in archive.members() if m not in files and not is_companion(m)]
        if others:
            yield _unread(Stream(str(archive), source=part.source or ""), "files", others)
    for file in files:
        try:
            yield from _read(part, file, config, root)
        except InputError as error:
            yield error


def _unread(stream: Stream, kind: str, names: Sequence[str], fix: str = "") -> Stream:
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    stream.note(None, f"these {kind} are not read: {', '.join(names[:12])}{more}", fix)
    return stream


def _read(part: Part, file: File | None, config: StudyFile, root: Path) -> list[Stream]:
    sources = config.all_sources
    device, sheet, declared = identify(file, sources.get(part.source or "table", PLAIN), part.rows)
    name = part.source or device
    source = sources.get(name, PLAIN)
    if not part.source and source.files:
        source = PLAIN  # named after this device, but meant for other files
    request = Request(source, config.channels, root, source.timezone or config.timezone)
    if request.zone:
        source = source.model_copy(update={"timezone": request.zone})
    if sheet is None:
        assert file
        sharing = _sharing(file, config, root) if part.source else ()
        streams = _read_format(DEVICES[device], file, request._replace(sharing=sharing))
    elif name == TAKEOVERS:
        streams = [read_takeovers(sheet, source)]
    elif declared:
        streams = _read_declared(DEVICES[device], declared.sheet or sheet, declared, source)
    else:
        streams = [read_stream(sheet, source, config.channels)]
    for stream in streams:
        stream.source, stream.shared = name, part.shared
        stream.channels = {n: s for n, s in stream.channels.items() if n not in source.ignore}
    return streams


def _sharing(file: File, config: StudyFile, root: Path) -> tuple[Source, ...]:
    path = file.path.relative_to(root).as_posix()
    sources = config.sources.values()
    return tuple(s for s in sources if any(match(pattern, path) is not None for pattern in s.files))


def _read_format(device: Device, file: File, request: Request) -> list[Stream]:
    """The reader sees only the keys that it follows, and the others are listed."""
    given = request.source.model_dump(exclude_defaults=True)
    idle = [key for key in given if key not in (*_FOR_EVERY_FILE, *device.keys)]
    source = request.source.model_copy(update={key: getattr(PLAIN, key) for key in idle})
    whole = Stream(str(file))
    note_idle_keys(whole, idle, "on a file of this format")
    return [*device.read(file, request._replace(source=source)), whole]


def _read_declared(device: Device, sheet: Sheet, declared: Declared, own: Source) -> list[Stream]:
    """The user's keys override the device's, down to single keys of a channel or of gaze."""
    base = {k: v for k, v in declared.source.items() if not (k == "rate" and own.time)}
    keys = _overlay(base, own.model_dump(exclude_unset=True))
    first = validate(Source, keys, sheet.place)
    mapping = "To use one, map it under `channels` in study.toml."
    unread = [column for column in declared.signals if column not in named_columns(first)]
    if device.has_other_signals and not (first.channels or first.gaze or first.marker):
        return [_unread(Stream(sheet.place), "columns", unread or sheet.columns[:-1], mapping)]
    streams = []
    for source in (first, *(validate(Source, keys | o, sheet.place) for o in declared.others)):
        stream = read_stream(sheet, source, jitter=DEVICE_JITTER)
        if not (own.time or own.date):
            _place_in_time(stream, declared, own.timezone)
        streams.append(stream)
    if unread and not (own.channels or own.gaze or streams[0].faults):
        _unread(streams[0], "columns", unread, mapping)
    return streams


def _place_in_time(stream: Stream, declared: Declared, zone: str | None) -> None:
    if declared.shift:
        stream.move(declared.shift)
        stream.clock = "unix"
    if declared.own_clock:
        stream.clock = "own"
    if declared.start:
        stream.zero = read_moment(stream.place, declared.start, zone)


def _overlay(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = base | over
    for key, value in over.items():
        whole = key in ("valid", "rows", "areas") or "column" in (
            value if type(value) is dict else ()
        )
        if isinstance(value, dict) and isinstance(base.get(key), dict) and not whole:
            merged[key] = _overlay(base[key], value)
    return merged
