"""Gathering parts into drives, with what study.toml says of each drive."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from dualtake.core.drive import KEYS, Problem
from dualtake.core.errors import InputError
from dualtake.io.assembly.readers import Part
from dualtake.io.files import EXCLUDE
from dualtake.io.schema import TAKEOVERS, DriveEntry, StudyFile
from dualtake.io.study.discovery import Fields, Found

Key = tuple[str, str, str]
UNNAMED = "unnamed"


class Layout(NamedTuple):
    """`unused` are the parts and entries that belong to no drive."""

    parts: dict[Key, list[Part]]
    facts: dict[Key, DriveEntry]
    unused: list[Problem]


def lay_out(found: Sequence[Found], config: StudyFile, place: str) -> Layout:
    placed = [(part, _completed(fields or {}, part, config)) for part, fields in found]
    keys = _drives(placed, config)
    _check_spelling(keys, place)
    people = _by_person(keys)
    parts: dict[Key, list[Part]] = {key: [] for key in keys}
    named: dict[Key, Fields] = defaultdict(dict)
    unused = []
    for part, fields in placed:
        candidates = people.get(fields["participant"], []) if "participant" in fields else keys
        drives = [key for key in candidates if _agrees(fields, key)]
        long = "drive" not in fields and "drive" in _all_fields(config) and part.source != TAKEOVERS
        for key in drives:
            parts[key].append(part._replace(shared=long or len(drives) > 1))
            named[key] |= {name: fields[name] for name in ("order", "route") if name in fields}
        if not drives:
            unused.append(_belongs_nowhere(part, fields))
    facts = {key: DriveEntry.model_validate(named[key]) for key in keys}
    for entry in config.drives:
        candidates = people.get(entry.participant, keys)
        drives = [key for key in candidates if all(map(_fits, key, _selector(entry)))]
        for key in drives:
            facts[key] = _updated(facts[key], entry, config)
        if not drives:
            cause = f"{'/'.join(_selector(entry))} fits no drive"
            unused.append(Problem(entry.place, None, cause, "Correct its names, or delete it."))
    facts = {key: entry for key, entry in facts.items() if not entry.exclude}
    parts = {key: parts[key] for key in facts}
    _check_levels(facts.values(), place)
    return Layout(parts, facts, unused)


def _all_fields(config: StudyFile) -> set[str]:
    patterns = [*config.layout, *(p for s in config.sources.values() for p in s.files)]
    return {key for key in KEYS if any(f"{{{key}}}" in pattern for pattern in patterns)}


def _completed(fields: Fields, part: Part, config: StudyFile) -> Fields:
    """A pattern may name a drive by its order or its route alone."""
    if "drive" not in fields and (names := [fields[n] for n in ("route", "order") if n in fields]):
        fields = fields | {"drive": "-".join(names)}
    if "drive" in fields and config.mobility and part.source != TAKEOVERS:
        fields = {"mobility": config.mobility} | fields
    return fields


def _drives(placed: Sequence[tuple[Part, Fields]], config: StudyFile) -> list[Key]:
    """Those that files name, else those that entries cut, else one for each long recording."""
    sampled = [(part, fields) for part, fields in placed if part.source != TAKEOVERS]
    keys = {_key(f) for _, f in sampled if all(key in f for key in KEYS)}
    default = {"mobility": config.mobility} if config.mobility else {}
    owners = {
        (fields["participant"], fields.get("mobility")): (part, default | fields)
        for part, fields in sampled
        if "participant" in fields and "drive" not in fields
    }
    cuts = [e for e in config.drives if (e.start or e.end) and not _is_wild(e.drive)]
    for entry in cuts:
        for (participant, mobility), (_, fields) in owners.items():
            mobility = mobility or (
                fields.get("mobility") if _is_wild(entry.mobility) else entry.mobility
            )
            if (
                mobility
                and _fits(participant, entry.participant)
                and _fits(mobility, entry.mobility)
            ):
                keys.add((participant, mobility, entry.drive))
    if not keys:
        keys = {_key(f | {"drive": "drive"}) for _, f in owners.values() if "mobility" in f}
    if not keys and (unnamed := [part for part, f in sampled if "participant" in f]):
        raise InputError(
            unnamed[0].place,
            "has no mobility",
            'Set `mobility = "car"` in study.toml, or add {mobility} to its `layout`.',
        )
    return sorted(keys)


def _check_spelling(keys: Sequence[Key], place: str) -> None:
    """A slip of case would split one person in two, on both sides of a fold."""
    seen: dict[object, str] = {}
    for key in keys:
        for kind, name in zip(KEYS, key, strict=True):
            _spelled_once(seen, kind, name, place, key[:2] if kind == "drive" else ())


def _check_levels(facts: Iterable[DriveEntry], place: str) -> None:
    seen: dict[object, str] = {}
    for name, level in sorted({pair for entry in facts for pair in entry.conditions.items()}):
        _spelled_once(seen, "condition", name, place)
        _spelled_once(seen, name, level, place)


def _spelled_once(
    seen: dict[object, str], kind: str, name: str, place: str, within: object = ()
) -> None:
    plain = unicodedata.normalize("NFKC", name).casefold().strip(" .")
    if (first := seen.setdefault((kind, within, plain), name)) != name:
        cause = f"has the {kind} {first!r} and the {kind} {name!r}"
        raise InputError(place, cause, "Spell them alike, or make them differ by more.")


def _by_person(keys: Iterable[Key]) -> dict[str, list[Key]]:
    people = defaultdict(list)
    for key in keys:
        people[key[0]].append(key)
    return dict(people)


def _key(fields: Fields) -> Key:
    return fields["participant"], fields["mobility"], fields["drive"]


def _agrees(fields: Fields, key: Key) -> bool:
    return all(fields.get(name, value) == value for name, value in zip(KEYS, key, strict=True))


def _selector(entry: DriveEntry) -> Key:
    return entry.participant, entry.mobility, entry.drive


def _is_wild(name: str) -> bool:
    return "*" in name or "?" in name


def _fits(name: str, selector: str) -> bool:
    return fnmatchcase(name, selector) if _is_wild(selector) else name == selector


def _updated(facts: DriveEntry, entry: DriveEntry, config: StudyFile) -> DriveEntry:
    """Offsets, conditions and ignored channels add up. Other keys are replaced."""
    stated = {name: getattr(entry, name) for name in entry.model_fields_set - {*KEYS}}
    stated["offsets"] = facts.offsets | entry.offsets
    stated["conditions"] = facts.conditions | entry.conditions
    if entry.ignore:
        channels = config.channels_among(facts.ignore)
        only_channels = config.channels_among(entry.ignore) == entry.ignore
        stated["ignore"] = (*(facts.ignore if only_channels else channels), *entry.ignore)
    return facts.model_copy(update=stated)


def _belongs_nowhere(part: Part, fields: Fields) -> Problem:
    whose = ", ".join(f"{key} {fields[key]!r}" for key in KEYS if key in fields)
    return Problem(
        part.place,
        None,
        f"belongs to no drive ({whose or 'it names none'})",
        f"Correct the name, list its drives under [[drives]], or {EXCLUDE}.",
    )
