"""Which mobilities are sources and which is the target, from what the user said."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from dualtake.core.errors import InputError, suggest
from dualtake.io.study.opening import Study
from dualtake.prediction.predictor import Roles


def choose_roles(
    study: Study, source: str | Sequence[str] | None, target: str | None, *, need_target: bool
) -> Roles:
    """With neither given, the target is the mobility with the fewest drives.

    With a target alone, all others are sources. With sources alone there is no target, unless
    one is needed: then it is the one mobility that is left.
    """
    given = [source] if isinstance(source, str) else source or ()
    sources = tuple(dict.fromkeys(known_mobility(study, name) for name in given))
    rest = [name for name in study.mobilities if name not in sources]
    if target is not None:
        target = known_mobility(study, target)
    elif not sources:
        drives = Counter(r.mobility for r in study.recordings if not r.baseline)
        if not drives:
            raise InputError(study.place, "holds only baselines", "Add the drives.")
        target = min(reversed(rest), key=drives.__getitem__)
    elif need_target:
        if len(rest) > 1 or (not rest and len(sources) > 1):
            raise InputError(study.place, "the target is unclear", "Name it with --target.")
        target = (rest or sources)[0]
    if sources == (target,):
        return Roles((), target)
    if target in sources:
        raise InputError(study.place, f"{target!r} is source and target", "Make it one of them.")
    return Roles(sources or tuple(name for name in rest if name != target), target)


def known_mobility(study: Study, name: str) -> str:
    matches = [m for m in study.mobilities if m.casefold() == name.casefold()]
    if name not in matches and len(matches) != 1:
        raise InputError(study.place, f"has no mobility {name!r}", suggest(name, study.mobilities))
    return name if name in matches else matches[0]


def only(study: Study, roles: Roles) -> Study:
    """Leave out the drives of mobilities that have no role."""
    used = [r for r in study.recordings if r.baseline or r.mobility in roles.mobilities]
    return replace(study, recordings=tuple(used))
