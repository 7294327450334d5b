"""What study.toml may hold, beside the method's settings."""
# ruff: noqa: RUF012 - Pydantic copies the defaults

import re
from collections.abc import Iterable
from datetime import date, datetime, time
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self, TypeVar

import polars as pl
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from dualtake.core.channels import CHANNELS
from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import MAX_SAMPLE_RATE, Name, Settings
from dualtake.intake.maps import AS_IT_IS, ColumnOrMap, Gaze, Rules, Section, Some, World
from dualtake.intake.names import simplify
from dualtake.io.masks.lookup import MaskSource
from dualtake.io.patterns import compile_pattern

NATIVE = "{participant}/{mobility}/{drive}"
TAKEOVERS = "takeovers"
# Conditions become columns beside these.
_RESULT_COLUMNS = re.compile(
    r"participant|mobility|drive|kind|requested|label|probability|alarm|state|fold|time|"
    r"|(request|takeover|automationoff|brake|throttle|steering|gaze)time"
)


def _pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


def zone_offset(zone: str) -> int | None:
    """The seconds by which a zone such as +05:30 is ahead of UTC. None for a zone's name."""
    found = re.fullmatch(r"(?:UTC|GMT)?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?", zone)
    return int(f"{found[1]}{3600 * int(found[2]) + 60 * int(found[3] or 0)}") if found else None


def _zone(zone: str) -> str:
    if zone_offset(zone) is not None:
        return zone
    try:
        pl.Series([datetime(2000, 1, 1)]).dt.replace_time_zone(zone)
    except pl.exceptions.PolarsError as error:
        raise ValueError(
            'is no time zone. Use a name such as "Europe/Berlin", or "+05:30".'
        ) from error
    return zone


def _encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise ValueError('is no encoding. Use one such as "cp1252" or "utf-16".') from error
    return encoding


def is_condition_name(name: str) -> bool:
    return 0 < len(name) <= 100 and not _RESULT_COLUMNS.fullmatch(simplify(name))


def _condition(name: str) -> str:
    if not is_condition_name(name):
        raise ValueError(f"cannot be a condition, as results have such a column. Rename {name!r}.")
    return name


def _level(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else _as_text(value)


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | date | time) else value


Model = TypeVar("Model", bound=BaseModel)
Condition = Annotated[Name, AfterValidator(_condition)]
Level = Annotated[Name, BeforeValidator(_level)]
Pattern = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_pattern)]
Zone = Annotated[str, Field(min_length=1), AfterValidator(_zone)]
# Seconds or a date. It is kept as text, because its time zone may be stated further up.
Moment = Annotated[str, BeforeValidator(_as_text)]


class Source(Section):
    """How some files are read. Without `files`, its name is that of a device."""

    files: Some[Pattern] = ()
    keys: dict[Literal["participant", "mobility", "drive"], str] = {}
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    separator: Annotated[str, Field(pattern=r"^[\t -!#-/:-~]$")] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    skip: Annotated[int, Field(ge=0, le=100_000)] = 0
    header: tuple[str, ...] = ()
    rows: Rules = {}

    time: str | None = None
    date: Annotated[Some[str], Field(max_length=2)] = ()
    time_unit: Literal["s", "ms", "us", "100ns", "ns", "min", "h", "days"] | None = None
    time_format: str | None = None
    timezone: Zone | None = None
    rate: Annotated[float, Field(ge=0.001, le=MAX_SAMPLE_RATE)] | None = None
    sort: bool = False
    offset: Moment | None = None
    marker: str | None = None
    sync: str | None = None

    channels: dict[str, ColumnOrMap] = {}
    ignore: Some[str] = ()
    gaze: Gaze | None = None
    world: World | None = None

    stream: str | None = None
    dbc: str | None = None
    bus: str | None = None
    duration: str | None = None

    @model_validator(mode="after")
    def _no_idle_key(self) -> Self:
        if self.time_unit and self.time_format and not self.date:
            raise ValueError("has `time_unit`, for numbers, and `time_format`, for text. Keep one.")
        objects = self.channels.get("gaze_object", AS_IT_IS)
        if idle := sorted(objects.model_fields_set - {"column", "valid"}):
            raise ValueError(f"gives gaze_object `{idle[0]}`, but it holds names. Delete the key.")
        if len(objects.column) > 1:
            raise ValueError("gives gaze_object several columns. Keep one, or use `gaze.areas`.")
        return self


class DriveEntry(Section):
    """Facts about every drive whose names fit these three, which may hold wildcards."""

    participant: str = "*"
    mobility: str = "*"
    drive: str = "*"
    aggressive: bool | None = None
    proactive: bool | None = None
    order: int | None = None
    baseline: bool | None = None
    exclude: bool | None = None
    route: str | None = None
    start: Moment | None = None
    end: Moment | None = None
    offsets: dict[str, Moment] = {}
    ignore: Some[str] = ()
    conditions: dict[Condition, Level] = {}

    _place: str = PrivateAttr("")

    @property
    def place(self) -> str:
        """Where the user wrote it."""
        return self._place

    def written_at(self, place: str) -> Self:
        self._place = place
        return self


class StudyFile(Section, Settings):
    layout: Some[Pattern] = (NATIVE,)
    mobility: Name | None = None
    exclude: Some[Pattern] = ()
    ignore: Some[str] = ()
    timezone: Zone | None = None
    prefer: dict[str, Some[str]] = {}
    sources: dict[str, Source] = {}
    takeovers: Source | None = None
    drives: tuple[DriveEntry, ...] = ()
    drives_file: str | None = None
    model_conditions: Some[Name] = ()
    masks: MaskSource | None = None

    @field_validator("takeovers", mode="before")
    @classmethod
    def _file_name(cls, value: Any) -> Any:
        return {"files": value} if isinstance(value, str | list) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if TAKEOVERS in self.sources or (self.takeovers and not self.takeovers.files):
            raise ValueError("needs takeover times as a table [takeovers] with `files`")
        if any(source.duration for source in self.sources.values()):
            raise ValueError("has a source with `duration`. Move that key to [takeovers].")
        for key in ("channels", "gaze", "world", "ignore") if self.takeovers else ():
            if getattr(self.takeovers, key):
                raise ValueError(
                    f"has `{key}` under [takeovers], which gives only times. Delete it."
                )
        try:
            self.sync_order  # noqa: B018
        except CycleError as error:
            raise ValueError(
                "has sources that `sync` in a circle. Let one keep its clock."
            ) from error
        return self

    @property
    def sync_order(self) -> list[str]:
        """The sources that follow another's clock, each after the one that it follows."""
        follows = {name: [s.sync] for name, s in self.all_sources.items() if s.sync}
        return [name for name in TopologicalSorter(follows).static_order() if name in follows]

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*CHANNELS, *self.extra_channels]))

    def channels_among(self, names: Iterable[str]) -> tuple[str, ...]:
        """A name that both a source and a channel have stands for the source."""
        return tuple(name for name in names if name in self.channels and name not in self.sources)

    @property
    def all_sources(self) -> dict[str, Source]:
        return {TAKEOVERS: self.takeovers, **self.sources} if self.takeovers else self.sources


def validate(model: type[Model], table: Any, place: object) -> Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        cause, _, fix = first["msg"].removeprefix("Value error, ").partition(". ")
        if first["type"] == "extra_forbidden":
            owner = MaskSource if first["loc"][:-1] == ("masks",) else model
            cause, fix = "is unknown", suggest(str(first["loc"][-1]), owner.model_fields)
        elif first["type"] == "string_type":
            cause, fix = "is not text", "Put it in quotes."
        raise InputError(
            f"{place}, key {key}" if key else place,
            cause[0].lower() + cause[1:].rstrip("."),
            fix or "See docs/formats.md for the keys.",
        ) from error


PLAIN = Source.model_construct()
