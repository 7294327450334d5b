"""What a device's file must state, so that the rest of the package needs no word about it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dualtake.io.files import File
from dualtake.io.streams import Request, Stream
from dualtake.io.tables.cells import Sheet


class Declared(NamedTuple):
    """The keys of study.toml that read a device's table.

    `shift` moves the export's times to Unix time. An `own_clock` starts with the recording.
    `others` are the keys that differ for each further sensor with rows in the same table.
    """

    source: dict[str, Any]
    shift: float = 0.0
    own_clock: bool = False
    others: tuple[dict[str, Any], ...] = ()


class Companion(NamedTuple):
    """Files without samples, whose `names` are a regular expression.

    They count as such only where the file `main` lies `up` folders higher and holds `mark`.
    """

    names: str
    main: str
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
    """A format of its own has `recognise` and `read`. A table has `declare`."""

    name: str
    recognise: Callable[[File], bool] = lambda file: False
    read: Callable[[File, Request], list[Stream]] = lambda file, request: []
    declare: Callable[[Sheet, File | None], Declared | None] = lambda sheet, file: None

    # The endings that promise samples, beyond those of tables.
    suffixes: tuple[str, ...] = ()
    companions: tuple[Companion, ...] = ()
    # The columns that say whose each row is.
    key_columns: Mapping[str, str] = field(default_factory=dict)
    # The names of the areas of interest in a table.
    areas: Callable[[Sheet], Iterable[str]] = lambda sheet: ()
    # The export is a folder with a file for each signal, so one file is no drive.
    file_per_signal: bool = False

    # For `init`: what a file gives with no setting, and the keys that it may need.
    # `hints` is also given the paths of all the study's files.
    channels: Callable[[File], Iterable[str]] = lambda file: ()
    hints: Callable[[File, Sequence[str]], Iterable[Hint]] = lambda file, paths: ()
    # A wristband's files belong together, and its signals yield to those of other sensors.
    wristband: bool = False
    vehicle: bool = False


def first_column(sheet: Sheet, *patterns: str) -> str | None:
    found = (c for p in patterns for c in sheet.columns if re.fullmatch(p, c, re.IGNORECASE))
    return next(found, None)
