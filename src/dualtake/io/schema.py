"""What study.toml may hold, beside the method's settings."""
# ruff: noqa: RUF012 - Pydantic copies the defaults

from datetime import date, datetime, time
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    field_validator,
    model_validator,
)

from dualtake.core.channels import CHANNELS
from dualtake.core.errors import suggest
from dualtake.core.settings import MAX_SAMPLE_RATE, Name, Settings
from dualtake.intake.maps import ChannelMap, Factor, Positive, Rules, Section, Some
from dualtake.io.masks.lookup import MaskSource
from dualtake.io.patterns import compile_pattern

NATIVE = "{participant}/{mobility}/{drive}"
TAKEOVERS = "takeovers"
DEVICES = (
    *("table", "e4", "embraceplus", "shimmer", "tobii", "glasses3"),
    *("pupil_core", "pupil_cloud", "varjo", "xdf", "can"),
)


def _pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


def _zone(zone: str) -> str:
    try:
        pl.Series([datetime(2000, 1, 1)]).dt.replace_time_zone(zone)
    except pl.exceptions.PolarsError as error:
        raise ValueError('is no time zone. Use a name such as "Europe/Berlin" or "UTC".') from error
    return zone


def _encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError as error:
        raise ValueError('is no encoding. Use one such as "cp1252" or "utf-16".') from error
    return encoding


Pattern = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_pattern)]
Zone = Annotated[str, Field(min_length=1), AfterValidator(_zone)]
# Seconds or a date. It is kept as text, because its time zone may be stated further up.
Moment = Annotated[
    str, BeforeValidator(lambda v: str(v) if isinstance(v, int | float | date | time) else v)
]
Side = Literal["left", "right"]
Axis = Literal["right", "left", "up", "down", "forward", "back"]


class Gaze(Section):
    x: Some[str] = ()
    y: Some[str] = ()
    size: tuple[Positive, Positive] | None = None
    origin: Literal["top-left", "bottom-left", "centre"] = "top-left"
    segment: str | None = None
    segments: dict[str, tuple[Factor, Factor, Positive, Positive]] = {}
    direction: tuple[str, str, str] | None = None
    axes: tuple[Axis, Axis, Axis] = ("right", "up", "forward")
    head_angles: tuple[str, str, str] | None = None
    head_turns: tuple[Side, Literal["up", "down"], Side] = ("right", "down", "left")
    head_quaternion: tuple[str, str, str, str] | None = None
    heading: Factor = 0.0
    projection: Literal["flat", "360"] = "flat"
    fov: Some[Annotated[float, Field(ge=1, le=360)]] = ()
    areas: dict[str, Some[str]] = {}
    missing: Some[float] | None = None
    valid: Rules = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        pairs = ({"right", "left"}, {"up", "down"}, {"forward", "back"})
        if any(pair.isdisjoint(self.axes) for pair in pairs):
            raise ValueError("needs `axes` to run sideways, vertically and lengthways, one each")
        if len(self.fov) not in (0, 2) or (
            self.projection == "flat" and max((0, *self.fov)) >= 180
        ):
            raise ValueError("needs `fov` as [width, height] in degrees, under 180 in a flat frame")
        if self.head_angles and self.head_quaternion:
            raise ValueError("has both `head_angles` and `head_quaternion`. Keep one.")
        if bool(self.segment) != bool(self.segments):
            raise ValueError("needs `segment` and `segments` together")
        return self


class Source(Section):
    """How some files are read. Without `files`, its name is that of a device."""

    files: Some[Pattern] = ()
    keys: dict[Literal["participant", "mobility", "drive"], str] = {}
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    separator: Annotated[str, Field(pattern=r"^[\t -!#-/:-~]$")] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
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

    channels: dict[
        str,
        Annotated[
            ChannelMap, BeforeValidator(lambda v: v if isinstance(v, dict) else {"column": v})
        ],
    ] = {}
    ignore: Some[str] = ()
    gaze: Gaze | None = None

    stream: str | None = None
    dbc: str | None = None
    bus: str | None = None
    duration: str | None = None


class DriveEntry(Section):
    """Facts about every drive whose names fit these three, which may hold wildcards."""

    participant: str = "*"
    mobility: str = "*"
    drive: str = "*"
    aggressive: bool | None = None
    proactive: bool | None = None
    order: int | None = None
    baseline: bool | None = None
    route: str | None = None
    start: Moment | None = None
    end: Moment | None = None
    offsets: dict[str, Moment] = {}
    ignore: Some[str] = ()


class StudyFile(Section, Settings):
    layout: Some[Pattern] = (NATIVE,)
    mobility: Name | None = None
    exclude: Some[Pattern] = ()
    timezone: Zone | None = None
    prefer: dict[str, Some[str]] = {}
    sources: dict[str, Source] = {}
    takeovers: Source | None = None
    drives: tuple[DriveEntry, ...] = ()
    drives_file: str | None = None
    masks: MaskSource | None = None

    @field_validator("takeovers", mode="before")
    @classmethod
    def _file_name(cls, value: Any) -> Any:
        return {"files": value} if isinstance(value, str | list) else value

    @model_validator(mode="after")
    def _known_names(self) -> Self:
        channels, sources = self.channels, (*self.sources, *DEVICES)
        if TAKEOVERS in self.sources or (self.takeovers and not self.takeovers.files):
            raise ValueError("needs takeover times as a table [takeovers] with `files`")
        for name, source in self.all_sources.items():
            if not source.files and name not in DEVICES:
                raise ValueError(f"has a source {name!r} that is no device. Give it `files`.")
            _known("channel", [*source.channels, *source.ignore], channels)
            _known("source", [source.sync] if source.sync else [], sources)
        _known("channel", self.prefer, channels)
        _known("source", [name for names in self.prefer.values() for name in names], sources)
        _known("source", [n for e in self.drives for n in e.offsets], (*sources, TAKEOVERS))
        _known("source", [n for e in self.drives for n in e.ignore], (*sources, "masks"))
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
        return (*CHANNELS, *self.extra_channels)

    @property
    def all_sources(self) -> dict[str, Source]:
        return {TAKEOVERS: self.takeovers, **self.sources} if self.takeovers else self.sources


def _known(kind: str, names: Any, choices: tuple[str, ...]) -> None:
    for name in names:
        if name not in choices:
            raise ValueError(f"names the unknown {kind} {name!r}. {suggest(name, set(choices))}")


PLAIN = Source.model_construct()
