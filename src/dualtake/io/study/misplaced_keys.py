"""Keys of study.toml that exist, but stand in the wrong table."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from dualtake.core.channels import CHANNELS
from dualtake.core.errors import InputError
from dualtake.intake.maps import ChannelMap
from dualtake.io.schema import DriveEntry, Source, StudyFile

_SOURCE = "its source, which is [sources.table] for plain tables"
_HOMES: tuple[tuple[Collection[str], str], ...] = (
    (StudyFile.model_fields, "Move it to the top, above the first line in square brackets."),
    (Source.model_fields, f"Move it under {_SOURCE}."),
    (CHANNELS, f"Write it as `channels.{{key}}` under {_SOURCE}."),
    (
        ChannelMap.model_fields,
        f"Write it with its channel, as in `channels.vx.{{key}}`, under {_SOURCE}.",
    ),
    (DriveEntry.model_fields, "Move it under [[drives]]."),
)


def refuse_misplaced_keys(table: Mapping[str, Any], place: object) -> None:
    for where, section, known in _sections(table):
        for key in section if isinstance(section, Mapping) else ():
            fix = next((fix for keys, fix in _HOMES if key in keys), None)
            if fix and key not in known:
                raise InputError(place, f"has `{key}` {where}", fix.format(key=key))


def _sections(table: Mapping[str, Any]) -> Iterator[tuple[str, Any, Collection[str]]]:
    yield "at the top", table, StudyFile.model_fields
    drives = table.get("drives")
    for entry in drives if isinstance(drives, list) else ():
        yield "under [[drives]]", entry, DriveEntry.model_fields
    sources = table.get("sources")
    for name, source in sources.items() if isinstance(sources, Mapping) else ():
        yield f"under [sources.{name}]", source, Source.model_fields
        channels = source.get("channels") if isinstance(source, Mapping) else None
        own = table.get("extra_channels")
        known = (*CHANNELS, *(own if isinstance(own, list) else [own]))
        yield f"under [sources.{name}.channels]", channels, tuple(map(str, known))
