"""Whether a wholly empty `takeover` column means that nobody took over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from dualtake.control.timeline import has_events
from dualtake.core.drive import Drive, Recording, Series
from dualtake.core.errors import InputError

Loader = Callable[[], Drive]


def with_events(recordings: Sequence[Recording]) -> tuple[Recording, ...]:
    """It does where another drive marks its takeovers and leaves all other cells empty."""
    study = _Evidence(tuple(recording.load for recording in recordings))
    return tuple(replace(r, load=partial(_load, r.load, study)) for r in recordings)


@dataclass(frozen=True)
class _Evidence:
    loaders: tuple[Loader, ...]

    @cached_property
    def empty_means_none(self) -> bool:
        return any(map(_shows_events, self.loaders))


def _shows_events(load: Loader) -> bool:
    try:
        return has_events(load().channels)
    except InputError:
        return False  # it is reported in its own turn


def _load(load: Loader, study: _Evidence) -> Drive:
    drive = load()
    marks = drive.channels.get("takeover")
    if marks is None or not np.isnan(marks.values).all() or not study.empty_means_none:
        return drive
    return replace(drive, channels={**drive.channels, "takeover": Series(np.empty(0), np.empty(0))})
