"""Which of a study's sources describes a live message. Files go by name, and messages by key."""

from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path

from dualtake.core.errors import InputError, suggest
from dualtake.intake.gaze import number_columns
from dualtake.intake.names import split_unit
from dualtake.io.devices import DEVICES
from dualtake.io.schema import PLAIN, Source, StudyFile
from dualtake.io.study.config import NAME, find_config, read_config
from dualtake.io.study.guesses import FRAMES
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.world import world_columns

SOURCE_KEY = "source"  # by which a message may name its source
_TIME_KEYS = ("time", "date", "time_unit", "time_format", "rate")
_VALUE_KEYS = ("rows", "channels", "ignore", "gaze", "world", "offset", "timezone")


def open_config(study: str | PathLike[str]) -> StudyFile:
    path = Path(study)
    is_config = path.is_file() and path.suffix == ".toml"
    found = path if is_config else find_config(path.absolute()) if path.exists() else None
    if found is None:
        fix = "Name a study's folder or its .toml file. `dualtake init` drafts one."
        raise InputError(study, f"has no {NAME}", fix)
    return read_config(found)


def named_columns(source: Source) -> list[str]:
    """The columns that a source takes values from."""
    return [column for _, columns in _parts(source) for column in columns]


def source_for(header: Sheet, config: StudyFile, name: str | None, stream: str | None) -> Source:
    """The source of that `name`, or else the one that fits best, cut down to the header.

    An LSL `stream` has its own clock, so a source's keys for time do not apply to it.
    """
    if name is not None and name not in config.sources:
        raise InputError(SOURCE_KEY, f"{name!r:.60} is unknown", suggest(name, config.sources))
    fits = {n: _fit(header, n, s, stream) for n, s in config.sources.items() if name in (None, n)}
    best = max([(False, 0, False, True), *fits.values()])
    names = [n for n, fit in fits.items() if fit == best or n == name]
    chosen = [_cut_down(config.sources[n], header, config, stream) for n in names]
    if any(other != chosen[0] for other in chosen):
        cause = f"fits the sources {' and '.join(names)} of the study, which read it differently"
        raise InputError("", cause, f'Add "{SOURCE_KEY}": "{names[0]}" to say which it is.')
    return chosen[0] if chosen else _cut_down(PLAIN, header, config, stream)


def _fit(
    header: Sheet, name: str, source: Source, stream: str | None
) -> tuple[bool, int, bool, bool]:
    """By stream, then by columns, then by time. Last come sources that apply to any table."""
    if stream is not None and source.stream not in (None, stream):
        return False, -1, False, False
    columns = named_columns(source)
    own_time = (source.time or "time").casefold() != "time"
    takes_any = name == "table" or not (columns or own_time or source.stream or name in DEVICES)
    return (
        stream is not None and source.stream == stream,
        sum(header.find(column) is not None for column in columns),
        own_time and header.find(source.time or "") is not None,
        takes_any or any(map(header.find, columns)),
    )


def _parts(source: Source) -> Iterator[tuple[str, Sequence[str]]]:
    for channel, spec in source.channels.items():
        yield channel, spec.column or [channel]
    if source.gaze:
        yield "gaze", number_columns(source.gaze)
    if source.world:
        yield "world", world_columns(source.world)


def _cut_down(source: Source, header: Sheet, config: StudyFile, stream: str | None) -> Source:
    """A message leaves out the sensors that have nothing new."""
    present = {part for part, columns in _parts(source) if any(map(header.find, columns))}
    keys = {key: getattr(source, key) for key in _VALUE_KEYS}
    if stream is None and header.find(source.time or "time"):
        keys |= {key: getattr(source, key) for key in _TIME_KEYS}
        keys["rate"] = _frame_rate(source, header)
    keys |= {part: None for part in ("gaze", "world") if part not in present}
    keys["channels"] = {name: spec for name, spec in source.channels.items() if name in present}
    keys["rows"] = {column: rule for column, rule in source.rows.items() if header.find(column)}
    keys["ignore"] = (*source.ignore, *config.ignore)
    keys["timezone"] = source.timezone or config.timezone
    return PLAIN.model_copy(update=keys)


def _frame_rate(source: Source, header: Sheet) -> float | None:
    """Beside a `rate`, a file's steps show whether its time counts frames. One row cannot."""
    if not (source.rate and source.time) or source.time_unit or source.time_format:
        return None
    if FRAMES.fullmatch(split_unit(source.time)[0]):
        return source.rate
    if header.unit(header.need(source.time)):
        return None
    fix = 'Send frames under the key "Frame", as the source\'s `time`, or give it a `time_unit`.'
    raise InputError(source.time, "may count frames or seconds", fix)
