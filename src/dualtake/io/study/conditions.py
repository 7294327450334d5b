"""The conditions of drives, as on/off channels for the model."""

import re
from collections.abc import Collection, Mapping, Sequence

from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import Settings
from dualtake.io.schema import StudyFile, validate

Conditions = Mapping[str, str]


def level_channel(condition: str, level: str) -> str:
    """
    >>> level_channel("Age group", "18-25")
    'age_group_18_25'
    """
    return "_".join(re.sub(r"\W+", "_", word.lower()).strip("_") for word in (condition, level))


def with_level_channels(config: StudyFile, drives: Sequence[Conditions], place: str) -> StudyFile:
    """Each level of the `model_conditions` joins the `extra_channels`."""
    stated = {name for conditions in drives for name in conditions}
    levels: dict[str, str] = {}
    for name in config.model_conditions:
        if name not in stated:
            fix = suggest(name, stated) if stated else "Give the drives their conditions first."
            raise InputError(place, f"has no condition {name!r} for `model_conditions`", fix)
        for level in sorted({conditions[name] for conditions in drives if name in conditions}):
            channel = level_channel(name, level)
            if levels.setdefault(channel, level) != level:
                cause = f"the levels {levels[channel]!r} and {level!r} would both be {channel!r}"
                raise InputError(place, cause, "Rename one of them.")
    if not levels:
        return config
    channels = {"extra_channels": tuple(dict.fromkeys([*config.extra_channels, *levels]))}
    validate(Settings, channels, "model_conditions")
    return config.model_copy(update=channels)


def level_states(conditions: Conditions, channels: Collection[str]) -> dict[str, float]:
    """A drive's value of each of `channels` that is named after one of its conditions.

    They may be a model's, and name levels that this study lacks.
    """
    states: dict[str, float] = {}
    for name in sorted(conditions, key=len):
        own, prefix = level_channel(name, conditions[name]), level_channel(name, "")
        states |= {c: float(c == own) for c in channels if c.startswith(prefix)}
    return states
