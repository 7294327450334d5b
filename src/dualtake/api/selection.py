"""Choosing some of a study's participants, mobilities or modalities by name."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from dualtake.core.errors import InputError, suggest
from dualtake.io.study.opening import Study

Names = str | Iterable[str] | None


def chosen_names(argument: str, wanted: Names, known: Collection[str]) -> list[str]:
    """The wanted names, each of which must be known. None stands for all.

    >>> chosen_names("mobilities", "car", ["car", "scooter"])
    ['car']
    """
    if wanted is None:
        return list(known)
    listed = wanted if isinstance(wanted, Iterable) and not isinstance(wanted, str) else [wanted]
    names = list(dict.fromkeys(map(str, listed)))
    if not names:
        raise InputError(argument, "is empty", "Name at least one, or leave it out for all.")
    for name in names:
        if name not in known:
            raise InputError(argument, f"there is no {name!r}", suggest(name, known))
    return names


def chosen_drives(study: Study, participants: Names = None, mobilities: Names = None) -> Study:
    """The study with only these people's drives on these mobilities, and all their rests."""
    people = chosen_names("participants", participants, {r.participant for r in study.recordings})
    study = replace(study, recordings=tuple(r for r in study.recordings if r.participant in people))
    kept = chosen_names("mobilities", mobilities, study.mobilities)
    return replace(
        study, recordings=tuple(r for r in study.recordings if r.baseline or r.mobility in kept)
    )
