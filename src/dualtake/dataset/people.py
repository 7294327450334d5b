"""Going through a study person by person, so that each drive knows only that person's past."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Generic, TypeVar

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
Work = Callable[[Recording, Drive, Profile], tuple[Result, Habits]]
Levels = dict[str, Floats]


@dataclass(frozen=True)
class PersonByPerson(Generic[Result]):
    """Calls `work` on each drive with the person's profile as of that drive.

    Earlier drives count where the study gives the order. Where it does not, drives of a source
    mobility count for the other mobilities. With `as_published`, all of a person's data sets
    their norms.
    """

    work: Work[Result]
    settings: Settings
    sources: tuple[str, ...] = ()
    as_published: bool = False

    def over(self, study: Study, workers: Workers) -> list[tuple[Recording, Result]]:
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
        results = [pair for done, _ in outcomes for pair in done]
        return sorted(results, key=lambda r: (r[0].participant, r[0].mobility, r[0].name))

    def _person(
        self, recordings: Sequence[Recording]
    ) -> tuple[list[tuple[Recording, Result]], list[InputError]]:
        errors: dict[Recording, InputError] = {}
        load = partial(_load, errors)
        resting = [
            (r, physiology(drive, self.settings))
            for r in recordings
            if (r.baseline or self.as_published) and (drive := load(r))
        ]
        drives = sorted((r for r in recordings if not r.baseline), key=self._turn)
        results = []
        ordered = unordered_sources = all_sources = Profile()
        for _, together in groupby(drives, key=self._turn):
            finished = []
            for recording in together:
                if (drive := load(recording)) is None:
                    continue
                past = Profile() if recording.order is None else ordered
                if recording.mobility not in self.sources:
                    sources = all_sources if recording.order is None else unordered_sources
                    past = past.after(sources.habits.items())
                else:
                    # A test person's source drives reach fits, so they know nothing of the target.
                    allowed = {m: h for m, h in past.habits.items() if m in self.sources}
                    past = Profile(habits=allowed)
                norms = pooled_norms(self._rests_for(recording, resting))
                result, habits = self.work(
                    recording, drive, past.model_copy(update={"norms": norms})
                )
                results.append((recording, result))
                finished.append((recording, habits))
            ordered = ordered.after((r.mobility, h) for r, h in finished if r.order is not None)
            from_source = [(r, h) for r, h in finished if r.mobility in self.sources]
            all_sources = all_sources.after((r.mobility, h) for r, h in from_source)
            unordered_sources = unordered_sources.after(
                (r.mobility, h) for r, h in from_source if r.order is None
            )
        return results, list(errors.values())

    def _turn(self, recording: Recording) -> tuple[int, int]:
        if recording.order is not None:
            return 1, recording.order
        return (0 if recording.mobility in self.sources else 2), 0

    def _rests_for(self, drive: Recording, resting: list[tuple[Recording, Levels]]) -> list[Levels]:
        if self.as_published:
            return [levels for _, levels in resting]
        past = [
            (rest, levels)
            for rest, levels in resting
            if rest.order is None or drive.order is None or rest.order <= drive.order
        ]
        here = [levels for rest, levels in past if rest.mobility == drive.mobility]
        return here or [levels for _, levels in past]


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
