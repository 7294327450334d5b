"""What would otherwise pass in silence: files that no key reads, and keys that fit no file."""

import tomllib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from dualtake.core.drive import Problem
from dualtake.core.errors import InputError
from dualtake.io.assembly.readers import Part, identify, unpack
from dualtake.io.files import EXCLUDE, File
from dualtake.io.patterns import match
from dualtake.io.schema import PLAIN, StudyFile
from dualtake.io.study.config import NAME, RIDE_SOURCE

_NAMED_FILES = 8
_OF_A_RIDE = ("mobility", "extra_channels")  # what the monitor writes beside each recording


def is_at_a_drive(path: str, config: StudyFile) -> bool:
    patterns = (*config.layout, *(p for source in config.sources.values() for p in source.files))
    return any(match(pattern, path) is not None for pattern in patterns)


def unread_files(root: Path, paths: Sequence[str]) -> Iterator[Problem]:
    """One problem for each folder."""
    folders = defaultdict(list)
    for path in paths:
        folder, _, name = path.rpartition("/")
        folders[folder].append(name)
    for folder, names in folders.items():
        more = f" and {len(names) - _NAMED_FILES:,} more" if len(names) > _NAMED_FILES else ""
        cause = f"these files are not read: {', '.join(names[:_NAMED_FILES])}{more}"
        fix = f"If one holds samples, save it as CSV. If not, {EXCLUDE}."
        yield Problem(str(root / folder), None, cause, fix)


def sources_without_files(toml: str, config: StudyFile, paths: Sequence[str]) -> Iterator[Problem]:
    for name, source in config.all_sources.items():
        if source.files and not _fit_any(source.files, paths):
            cause = f"no file fits {' or '.join(source.files)}, the `files` of {name!r}"
            yield Problem(toml, None, cause, "Correct the pattern.")


def unread_settings(
    root: Path, paths: Sequence[str], toml: Path | None, config: StudyFile
) -> Iterator[Problem]:
    """Files of our keys that would have no effect. Beside a study.toml, others are its variants."""
    used, of_a_ride = _table(toml) if toml else {}, tomllib.loads(RIDE_SOURCE)
    for path in paths:
        is_candidate = path.endswith(f"/{NAME}") if toml else path.lower().endswith(".toml")
        if not is_candidate or _fit_any(config.exclude, [path]):
            continue
        table = _table(root / path)
        idle = [
            key
            for key, value in table.items()
            if key not in _OF_A_RIDE and value not in (used.get(key), of_a_ride.get(key))
        ]
        if idle and table.keys() <= StudyFile.model_fields.keys():
            cause = f"is not read, so its `{idle[0]}` has no effect"
            fix = f"Put its keys into {root / NAME}, or move it out of the study."
            yield Problem(str(root / path), None, cause, fix)


def _table(path: Path) -> dict[str, Any]:
    with suppress(InputError, tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(File(path).text())
    return {}


def idle_keys(
    toml: str, config: StudyFile, paths: Sequence[str], parts: Sequence[Part]
) -> Iterator[Problem]:
    """Keys that have no effect on any file of the study."""
    for pattern in config.exclude:
        if not _fit_any([pattern], paths):
            yield Problem(
                toml, None, f"no file fits {pattern} in `exclude`", "Correct or delete it."
            )
    followed = {source.sync for source in config.all_sources.values()}
    for name, source in config.all_sources.items():
        if source.marker and not source.sync and name not in followed:
            cause = f"the `marker` of {name!r} has no effect, as no source has a `sync` for it"
            yield Problem(
                toml, None, cause, f'Give another source `sync = "{name}"`, or delete it.'
            )
    unseen = {name for name, source in config.sources.items() if not source.files}
    for part in parts:
        if unseen and not part.source:
            unseen -= _devices(part, config)
    for name in sorted(unseen):
        cause = f"[sources.{name}] has no effect, as no file is recognised as that device's"
        yield Problem(toml, None, cause, "Give the source `files`, or delete it.")


def _fit_any(patterns: Sequence[str], paths: Sequence[str]) -> bool:
    return any(match(pattern, path) is not None for pattern in patterns for path in paths)


def _devices(part: Part, config: StudyFile) -> set[str]:
    """A file that cannot be read could be any source's."""
    with suppress(InputError):
        files = unpack(File(part.path)) if part.path else []
        return {identify(file, config.sources.get("table", PLAIN)).device for file in files}
    return set(config.sources)
