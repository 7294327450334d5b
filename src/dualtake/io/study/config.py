"""Reading study.toml."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import Settings
from dualtake.io.devices import DEVICES
from dualtake.io.files import File
from dualtake.io.schema import TAKEOVERS, StudyFile, validate
from dualtake.io.study.drives_table import read_drives
from dualtake.io.study.misplaced_keys import refuse_misplaced_keys
from dualtake.io.tables.times import read_moment

NAME = "study.toml"
# Of a recorded ride. As one source, its files need not overlap in time to pass for one drive.
RIDE_SOURCE = '\n[sources.live]\nfiles = ["*.csv"]\ntime_unit = "s"\n'
_MISNAMED = re.compile(r"study( ?\(\d+\))?\.(toml|tml)(\.txt|\.toml|\.rtf)? *", re.IGNORECASE)
_CONDITIONS = "model_conditions"


def find_config(path: Path) -> Path | None:
    """The nearest study.toml here or above, so that one drive reads as it does in its study."""
    for folder in [path, *path.parents][:7]:
        if (folder / NAME).is_file():
            return folder / NAME
        names: list[str] = []
        with suppress(OSError):
            names = sorted(filter(_MISNAMED.fullmatch, os.listdir(folder)))  # noqa: PTH208
        if names and names[0] != NAME:
            fix = f"Rename it {NAME}, or move it away."
            raise InputError(folder / names[0], "would not be read under that name", fix)
    return None


def read_config(path: Path) -> StudyFile:
    try:
        table = tomllib.loads(File(path).text())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(path, f"is not valid TOML ({error})", "Correct it.") from error
    if "takeovers" in table:
        table.setdefault("inputs", ["takeover"])
    refuse_misplaced_keys(table, path)
    config = validate(StudyFile, table, path)
    listed = path.parent / config.drives_file if config.drives_file else None
    if listed and not os.path.exists(listed):  # noqa: PTH110 - Path.exists raises on a long name
        raise InputError(listed, "does not exist", f"Correct `drives_file` in {NAME}.")
    rows = read_drives(File(listed)) if listed else []
    entries = (
        entry.written_at(f"{path}, entry {number} of the drives")
        for number, entry in enumerate(config.drives, start=1)
    )
    exclude = tuple(_within(path.parent, pattern) for pattern in config.exclude)
    config = config.model_copy(update={"drives": (*rows, *entries), "exclude": exclude})
    _check_names(config, path)
    return config


def _within(folder: Path, pattern: str) -> str:
    """Messages name a file by its whole path, which may be pasted as it is."""
    if Path(pattern).parent.is_relative_to(folder):
        return Path(pattern).relative_to(folder).as_posix()
    return pattern


def settings_of(config: StudyFile) -> Settings:
    return Settings(**config.model_dump(include=set(Settings.model_fields), exclude_unset=True))


def changed(config: StudyFile, changes: Mapping[str, Any]) -> StudyFile:
    """With a caller's keywords. None changes nothing, and `extra_channels` add to the study's."""
    given = {name: value for name, value in changes.items() if value is not None}
    for name in given.keys() - {*Settings.model_fields, _CONDITIONS}:
        fix = suggest(name, [*Settings.model_fields, _CONDITIONS])
        raise InputError(f"settings, key {name}", "is unknown", fix)
    conditions = validate(StudyFile, {_CONDITIONS: given.pop(_CONDITIONS, ())}, "settings")
    if more := given.pop("extra_channels", ()):
        more = validate(Settings, {"extra_channels": more}, "settings").extra_channels
        given["extra_channels"] = tuple(dict.fromkeys([*config.extra_channels, *more]))
    own = settings_of(config).model_dump(exclude_unset=True)
    checked = validate(Settings, own | given, "settings").model_dump(exclude_unset=True)
    if changes.get(_CONDITIONS) is not None:
        checked[_CONDITIONS] = conditions.model_conditions
    return config.model_copy(update=checked)


def _check_names(config: StudyFile, path: Path) -> None:
    channels, sources = config.channels, (*config.sources, *DEVICES)
    for name, source in config.all_sources.items():
        if not source.files and name not in DEVICES:
            raise InputError(path, f"has a source {name!r} that is no device", "Give it `files`.")
        _known(path, "channel", [*source.channels, *source.ignore], channels)
        _known(path, "source", [source.sync] if source.sync else [], sources)
    _known(path, "channel", [*config.prefer, *config.ignore], channels)
    _known(path, "source", [name for names in config.prefer.values() for name in names], sources)
    for entry in config.drives:
        if entry.offsets or entry.ignore:
            _known(entry.place, "source", entry.offsets, (*sources, TAKEOVERS))
            _known(entry.place, "source or channel", entry.ignore, (*sources, *channels, "masks"))
        for moment in filter(None, (entry.start, entry.end, *entry.offsets.values())):
            read_moment(entry.place, moment, config.timezone)


def _known(place: object, kind: str, names: Iterable[str], choices: Collection[str]) -> None:
    for name in names:
        if name not in choices:
            fix = suggest(name, set(choices))
            raise InputError(place, f"names the unknown {kind} {name!r}", fix)
