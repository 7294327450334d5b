"""One file in, streams out: tell what it is, find its source in study.toml, and read it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dualtake.core.errors import InputError
from dualtake.intake.names import SAMPLED, split_unit
from dualtake.io.devices import DEVICES, has_data_suffix, is_companion
from dualtake.io.devices.device import Declared
from dualtake.io.files import File, may_be_data
from dualtake.io.schema import PLAIN, TAKEOVERS, Source, StudyFile, validate
from dualtake.io.streams import Request, Stream
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.columns import DEVICE_JITTER, read_stream, read_takeovers
from dualtake.io.tables.opening import open_table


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
    if sheet is None:
        assert file
        for device in DEVICES.values():
            if device.recognise(file):
                return Identity(device.name)
        sheet = open_table(file, source)
    if not any(split_unit(column)[0] == "time" for column in sheet.columns):
        for device in DEVICES.values():
            if declared := device.declare(sheet, file):
                return Identity(device.name, sheet, declared)
    return Identity("table", sheet)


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
        files = []
        yield error
    for file in files:
        try:
            yield from _read(part, file, config, root)
        except InputError as error:
            yield error


def _read(part: Part, file: File | None, config: StudyFile, root: Path) -> list[Stream]:
    sources = config.all_sources
    device, sheet, declared = identify(file, sources.get(part.source or "table", PLAIN), part.rows)
    name = part.source or device
    source = sources.get(name, PLAIN)
    if not part.source and source.files:
        source = PLAIN  # named after this device, but meant for other files
    if config.timezone and not source.timezone:
        source = source.model_copy(update={"timezone": config.timezone})
    if sheet is None:
        assert file
        streams = DEVICES[device].read(file, Request(source, config.channels, root))
    elif name == TAKEOVERS:
        streams = [read_takeovers(sheet, source)]
    elif declared:
        streams = _read_declared(sheet, declared, source)
    else:
        streams = [read_stream(sheet, source, config.channels)]
    for stream in streams:
        stream.source, stream.shared = name, part.shared
        stream.channels = {n: s for n, s in stream.channels.items() if n not in source.ignore}
    return streams


def _read_declared(sheet: Sheet, declared: Declared, own: Source) -> list[Stream]:
    """The user's keys override the device's, down to single keys of a channel or of gaze."""
    keys = _overlay(declared.source, own.model_dump(exclude_unset=True))
    streams = []
    for sensor in (keys, *(keys | other for other in declared.others)):
        stream = read_stream(sheet, validate(Source, sensor, sheet.place), jitter=DEVICE_JITTER)
        if declared.shift and not (own.time or own.date):
            stream.move(declared.shift)
            stream.clock = "unix"
        elif declared.own_clock and not (own.time or own.date):
            stream.clock = "own"
        streams.append(stream)
    return streams


def _overlay(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    merged = base | over
    for key, value in over.items():
        whole = key in ("valid", "rows", "areas") or "column" in (
            value if type(value) is dict else ()
        )
        if isinstance(value, dict) and isinstance(base.get(key), dict) and not whole:
            merged[key] = _overlay(base[key], value)
    return merged
