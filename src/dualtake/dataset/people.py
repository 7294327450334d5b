"""Going through a study person by person, so that each drive knows only that person's past."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from dualtake.control.timeline import Control
from dualtake.core.arrays import Floats
from dualtake.core.drive import Drive, Recording
from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.extraction.paper import PHYSIOLOGY
from dualtake.extraction.profile import Habits, Norm, Profile
from dualtake.io.study.opening import Study
from dualtake.signals.stream import SignalStream
from dualtake.support.workers import Workers

Result = TypeVar("Result")
# Gives its result, the drive's habits, and the profile as a model has left it.
Work = Callable[[Recording, Drive, Profile], tuple[Result, Habits, Profile]]
Span = tuple[float, float]
Levels = dict[str, Floats]
_UNIX = 1e9  # s; times past this are dates
_SLACK = 1.0  # s by which one recording may run into the next


class Done(NamedTuple, Generic[Result]):
    """`follows` names the person's drive on this mobility that came just before, if one did."""

    recording: Recording
    result: Result
    follows: str | None


class _Finished(NamedTuple):
    recording: Recording
    span: Span
    habits: Floats
    profile: Profile


@dataclass(frozen=True)
class PersonByPerson(Generic[Result]):
    """Calls `work` on each drive with the person's profile as of that drive.

    Earlier drives count where the study gives the order. Where it does not, drives of a source
    mobility count for the other mobilities. What the timestamps put later never counts. With
    `as_published`, all of a person's data sets their norms.
    """

    work: Work[Result]
    settings: Settings
    sources: tuple[str, ...] = ()
    as_published: bool = False

    def over(self, study: Study, workers: Workers) -> list[Done[Result]]:
        """Sorted by participant, mobility and drive. One error lists every unreadable file."""
        people = defaultdict(list)
        for recording in study.recordings:
            people[recording.participant].append(recording)
        outcomes = workers.map("Reading drives", self._person, list(people.values()))
        errors = [error for _, failures in outcomes for error in failures]
        if len(errors) == 1:
            raise errors[0]
        if errors:
            listing = "\n".join(f"  {text}" for text in dict.fromkeys(map(str, errors)))
            raise InputError(
                study.place,
                f"{len(errors)} drives cannot be read",
                f"Fix these, or exclude them in study.toml:\n{listing}",
            )
        results = [each for done, _ in outcomes for each in done]
        return sorted(results, key=lambda r: (r[0].participant, r[0].mobility, r[0].name))

    def _person(
        self, recordings: Sequence[Recording]
    ) -> tuple[list[Done[Result]], list[InputError]]:
        errors: dict[Recording, InputError] = {}
        load = partial(_load, errors)
        resting = [
            (r, (drive.start, drive.end), physiology(drive, self.settings))
            for r in recordings
            if (r.baseline or self.as_published) and (drive := load(r))
        ]
        results: list[Done[Result]] = []
        finished: list[_Finished] = []
        for recording in sorted((r for r in recordings if not r.baseline), key=self._turn):
            if (drive := load(recording)) is None:
                continue
            span = drive.start, drive.end
            past = [f for f in finished if self._is_past(f.recording, f.span, recording, span)]
            rests = [
                (rest.mobility, levels)
                for rest, when, levels in resting
                if self.as_published or not _came_later(rest, when, recording, span)
            ]
            before = [f for f in past if f.recording.mobility == recording.mobility][-1:]
            totals: dict[str, Floats] = {}
            for each in past:
                name = each.recording.mobility
                totals[name] = totals.get(name, 0.0) + each.habits
            profile = resting_profile(rests, by_mobility=not self.as_published).model_copy(
                update={
                    "habits": {name: Habits.from_array(total) for name, total in totals.items()},
                    "beliefs": before[0].profile.beliefs if before else {},
                }
            )
            result, habits, after = self.work(recording, drive, profile)
            results.append(Done(recording, result, before[0].recording.name if before else None))
            finished.append(_Finished(recording, span, habits.to_array(), after))
        return results, list(errors.values())

    def _turn(self, recording: Recording) -> tuple[int, int]:
        if recording.order is not None:
            return 1, recording.order
        return (0 if recording.mobility in self.sources else 2), 0

    def _is_past(self, other: Recording, when: Span, drive: Recording, span: Span) -> bool:
        is_source = other.mobility in self.sources
        # A test person's source drives reach fits, so they know nothing of the target.
        if drive.mobility in self.sources and not is_source:
            return False
        if other.order is None or drive.order is None:
            counts = is_source and drive.mobility not in self.sources
        else:
            counts = other.order < drive.order
        return counts and not _came_later(other, when, drive, span)


def _came_later(other: Recording, when: Span, drive: Recording, span: Span) -> bool:
    if min(when[0], span[0]) > _UNIX and when[1] > span[0] + _SLACK:
        return True
    if other.order is not None and drive.order is not None:
        return other.order > drive.order
    return (when[0] > _UNIX) == (span[0] > _UNIX) and when[0] >= span[1]


def resting_profile(rests: Sequence[tuple[str, Levels]], *, by_mobility: bool = True) -> Profile:
    """Each rest is its mobility and its levels."""
    names = {mobility for mobility, _ in rests} if by_mobility else set()
    own = {name: pooled_norms(levels for m, levels in rests if m == name) for name in sorted(names)}
    return Profile(norms=pooled_norms(levels for _, levels in rests), rests=own)


def physiology(drive: Drive, settings: Settings) -> Levels:
    """The valid samples of each physiological signal."""
    stream = SignalStream(settings, frozenset(PHYSIOLOGY), Control(settings, 0.0))
    for channel, series in drive.channels.items():
        stream.push(channel, series)
    stream.advance(np.inf)
    values = {name: stream.recent[name].values for name in PHYSIOLOGY}
    return {name: samples[~np.isnan(samples)] for name, samples in values.items()}


def pooled_norms(rests: Iterable[Levels]) -> dict[str, Norm]:
    """A rest that is flat gives no scale, so the drive so far stands in for it."""
    parts = list(rests)
    if not parts:
        return {}
    pooled = {name: np.concatenate([levels[name] for levels in parts]) for name in PHYSIOLOGY}
    return {
        name: Norm(mean=values.mean(), std=values.std())
        for name, values in pooled.items()
        if len(values) and np.ptp(values) > 0
    }


def _load(errors: dict[Recording, InputError], recording: Recording) -> Drive | None:
    try:
        return recording.load()
    except InputError as error:
        errors[recording] = error
        return None
