"""A rider's profile from recorded drives, for live use."""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from dualtake.api.opening import Output, StudySource, opened
from dualtake.control.timeline import has_events
from dualtake.control.windows import batches, window_ends
from dualtake.core.drive import Drive, Recording
from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import Settings
from dualtake.dataset.people import PersonByPerson, physiology, resting_profile
from dualtake.extraction.extractor import Extractor
from dualtake.extraction.plan import FeaturePlan
from dualtake.extraction.profile import Habits, Profile
from dualtake.prediction.drives import predict_drives, ridden_as
from dualtake.prediction.model_file import as_predictor
from dualtake.prediction.predictor import Predictor
from dualtake.signals.stream import signals_from
from dualtake.support.output_kinds import PROFILE
from dualtake.support.workers import Workers
from dualtake.training.roles import known_mobility


def profile(
    study: StudySource,
    participant: str,
    output: Output = None,
    *,
    mobility: str | None = None,
    model: Predictor | str | PathLike[str] | None = None,
) -> Profile:
    """Sum up a person's recorded drives, so that a `Monitor` knows them from the start.

    Args:
        study: A study's folder, a drive, or a long table as a file or a frame.
        participant: Whose drives and rests to use.
        output: A .json file to write as well.
        mobility: The only mobility whose drives to use. By default, all.
        model: A model, or its file. The profile then also holds what this model learns of the
            person over their drives, in the study's `order`.

    Returns:
        The person's resting norms and habits, and with a model its beliefs.

    Raises:
        InputError: The study cannot be read or lacks the person, or the output would replace
            another kind of file.

    Example:
        >>> import dualtake
        >>> study = dualtake.simulate("study", participants=1, minutes=2)
        >>> sorted(dualtake.profile(study, "P01").habits)
        ['car', 'scooter']
    """
    predictor = None if model is None else as_predictor(model)
    found = opened(
        study, predictor.plan.settings.model_dump() if predictor else {}, output, PROFILE
    )
    settings = found.settings
    theirs = [r for r in found.recordings if r.participant == participant]
    if not theirs:
        everyone = {r.participant for r in found.recordings}
        cause = f"has no participant {participant!r}"
        raise InputError(found.place, cause, suggest(participant, everyone))
    wanted = found.mobilities if mobility is None else (known_mobility(found, mobility),)
    found = replace(
        found, recordings=tuple(r for r in theirs if r.baseline or r.mobility in wanted)
    )
    done = PersonByPerson(partial(_habits, settings), settings).over(found, Workers(1))
    rests = [(r.mobility, physiology(r.load(), settings)) for r in theirs if r.baseline]
    result = resting_profile(rests).after((r.mobility, habits) for r, habits, _ in done)
    if predictor:
        mobilities = ridden_as(predictor, found)
        ridden = predict_drives(predictor, found, Workers(1), mobilities)
        for recording, predicted, _ in sorted(ridden, key=lambda each: each.recording.order or 0):
            name = mobilities[recording.mobility]
            if belief := predicted.profile.beliefs.get(predictor.identity, {}).get(name):
                result = result.believing(predictor.identity, name, belief)
    if output is not None:
        result.save(Path(output))
    return result


def _habits(
    settings: Settings, recording: Recording, drive: Drive, past: Profile
) -> tuple[Habits, Habits, Profile]:
    signals = signals_from(drive.channels, settings) & {"input", "vx"}
    signals |= {"events"} if has_events(drive.channels) else set()
    extractor = Extractor(FeaturePlan(settings, frozenset(), signals), drive.start)
    extractor.push(drive.channels)
    ends = window_ends(drive.start, drive.end, settings)
    for rows in batches(len(ends)):
        extractor.advance(ends[rows])
    return extractor.habits(), extractor.habits(), past
