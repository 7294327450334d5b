"""What a device's file must state, so that the rest of the package needs no word about it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from dualtake.io.files import File
from dualtake.io.schema import Source
from dualtake.io.streams import Stream
from dualtake.io.tables.cells import Sheet


class Request(NamedTuple):
    """What to read from a file. Paths in `source` start at `root`.

    `zone` is the source's time zone, or else the study's. `sharing` are all the sources whose
    `files` name this file, in their order in study.toml.
    """

    source: Source
    channels: tuple[str, ...]
    root: Path
    zone: str | None = None
    sharing: tuple[Source, ...] = ()


class Declared(NamedTuple):
    """The keys of study.toml that read a device's table.

    `shift` moves the export's times to Unix time. An `own_clock` starts with the recording, at
    the date `start` if the file has one. `others` are the keys that differ for each further
    sensor with rows in the same table. `sheet` stands in for the table as it was opened.
    Of the columns that are `signals`, those that give no channel are listed.
    """

    source: dict[str, Any]
    shift: float = 0.0
    own_clock: bool = False
    others: tuple[dict[str, Any], ...] = ()
    sheet: Sheet | None = None
    start: str | None = None
    signals: Sequence[str] = ()


class Companion(NamedTuple):
    """Files without samples, whose `names` are a regular expression.

    With a `main`, they count only where that file lies `up` folders higher and holds `mark`.
    """

    names: str
    main: str = ""
    up: int = 0
    mark: bytes = b""


class Hint(NamedTuple):
    """A line for `init` to draft. One that is not `active` is written as a comment."""

    key: str
    value: object
    remark: str
    active: bool = False


@dataclass(frozen=True)
class Device:
    """There are three kinds of export.

    A format of its own has `recognise` and `read`. A table that only its device can open has
    `recognise` and `open`. An ordinary table has `declare`, which gives None for another's.
    """

    name: str
    recognise: Callable[[File], bool] = lambda file: False
    read: Callable[[File, Request], list[Stream]] = lambda file, request: []
    open: Callable[[File, Source], Declared] | None = None
    declare: Callable[[Sheet, File | None], Declared | None] = lambda sheet, file: None

    # The keys of a source that `read` follows, beside those that apply to every file.
    keys: tuple[str, ...] = ()
    # The endings that promise samples, beyond those of tables.
    suffixes: tuple[str, ...] = ()
    companions: tuple[Companion, ...] = ()
    # The columns that say whose each row is.
    key_columns: Mapping[str, str] = field(default_factory=dict)
    # The names of the areas of interest in a table.
    areas: Callable[[Sheet], Iterable[str]] = lambda sheet: ()
    # The export is a folder with a file for each signal, so one file is no drive.
    file_per_signal: bool = False
    # The export has files of other signals, which are listed and stop nothing.
    has_other_signals: bool = False

    # For `init`: what a file gives with no setting, and the keys that it may need.
    # `hints` is also given the paths of all the study's files.
    channels: Callable[[File], Iterable[str]] = lambda file: ()
    hints: Callable[[File, Sequence[str]], Iterable[Hint]] = lambda file, paths: ()
    # A wristband's files belong together, and its signals yield to those of other sensors.
    wristband: bool = False
    vehicle: bool = False
