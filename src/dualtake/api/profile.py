"""A rider's profile from recorded drives, for live use."""

from dataclasses import replace
from pathlib import Path

from dualtake.api.opening import Output, StudySource, opened
from dualtake.control.windows import batches, window_ends
from dualtake.core.drive import Drive, Recording
from dualtake.core.errors import InputError, suggest
from dualtake.dataset.people import PersonByPerson, physiology, pooled_norms
from dualtake.extraction.extractor import Extractor, FeaturePlan
from dualtake.extraction.profile import Habits, Profile
from dualtake.signals.stream import signals_from
from dualtake.support.output_kinds import PROFILE
from dualtake.support.workers import Workers
from dualtake.training.roles import known_mobility


def profile(
    study: StudySource, participant: str, output: Output = None, *, mobility: str | None = None
) -> Profile:
    """The person's resting norms, and their habits over all their drives or one mobility's."""
    found = opened(study, {}, output, PROFILE)
    settings = found.settings
    theirs = [r for r in found.recordings if r.participant == participant]
    if not theirs:
        everyone = {r.participant for r in found.recordings}
        cause = f"has no participant {participant!r}"
        raise InputError(found.place, cause, suggest(participant, everyone))
    wanted = found.mobilities if mobility is None else (known_mobility(found, mobility),)

    def habits_of(recording: Recording, drive: Drive, past: Profile) -> tuple[Habits, Habits]:
        plan = FeaturePlan.of_habits(settings, signals_from(drive.channels, settings))
        extractor = Extractor(plan, drive.start)
        extractor.push_drive(drive)
        ends = window_ends(drive.start, drive.end, settings)
        for rows in batches(len(ends)):
            extractor.advance(ends[rows])
        return extractor.habits(), extractor.habits()

    drives = tuple(r for r in theirs if r.mobility in wanted and not r.baseline)
    results = PersonByPerson(habits_of, settings).over(
        replace(found, recordings=drives), Workers(1)
    )
    norms = pooled_norms(physiology(r.load(), settings) for r in theirs if r.baseline)
    result = Profile(norms=norms).after((r.mobility, habits) for r, habits in results)
    if output is not None:
        result.save(Path(output))
    return result
