"""A predictor over every recorded drive of a study, each person's in turn."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from dualtake.control.timeline import has_events
from dualtake.control.windows import batches, window_ends
from dualtake.core.arrays import Arrays
from dualtake.core.drive import Drive, Recording
from dualtake.core.errors import InputError
from dualtake.dataset.people import Done, PersonByPerson
from dualtake.extraction.profile import Habits, Profile
from dualtake.io.study.opening import Study
from dualtake.prediction.limits import SPEED
from dualtake.prediction.predictor import Predictor
from dualtake.prediction.ride import Distrust, Ride
from dualtake.signals.stream import signals_from
from dualtake.support.workers import Workers

COLUMNS = {"time": float, "probability": float, "alarm": bool, "calibrating": bool}
_MOST_OF_A_DRIVE = 0.25  # of its windows, past which a stuck signal is no mere standstill


class Predicted(NamedTuple):
    """A drive's `COLUMNS`, its measured and its distrusted signals, and the profile after it."""

    columns: Arrays
    signals: frozenset[str]
    findings: dict[str, Distrust]
    profile: Profile


def ridden_as(predictor: Predictor, study: Study, mobility: str | None = None) -> dict[str, str]:
    """What the model takes each of the study's mobilities for."""
    return {
        name: predictor.assumed(name)
        if name == study.guessed and not mobility
        else predictor.spelled(mobility or name)
        for name in study.mobilities
    }


def predict_drives(
    predictor: Predictor,
    study: Study,
    workers: Workers,
    mobilities: Mapping[str, str],
    withheld: Collection[str] = (),
) -> list[Done[Predicted]]:
    sources = tuple(name for name, own in mobilities.items() if own in predictor.roles.sources)
    work = partial(_predict_drive, predictor, mobilities, withheld)
    return PersonByPerson(work, predictor.plan.settings, sources).over(study, workers)


def _predict_drive(
    predictor: Predictor,
    mobilities: Mapping[str, str],
    withheld: Collection[str],
    recording: Recording,
    drive: Drive,
    past: Profile,
) -> tuple[Predicted, Habits, Profile]:
    settings = predictor.plan.settings
    ends = window_ends(drive.start, drive.end, settings)
    ride = Ride(
        predictor, drive.start, mobilities[recording.mobility], past, has_events(drive.channels)
    )
    ride.withheld.update(withheld)
    ride.push(drive.channels)
    columns = {name: np.empty(len(ends), kind) for name, kind in COLUMNS.items()} | {"time": ends}
    for rows in batches(len(ends)):
        steps = ride.advance(ends[rows])
        for name in columns.keys() - {"time"}:
            columns[name][rows] = getattr(steps, name)
    measured = [name for name, s in drive.channels.items() if not np.isnan(s.values).all()]
    profile = ride.profile()
    return (
        Predicted(columns, signals_from(measured, settings), ride.findings, profile),
        ride.habits(),
        profile,
    )


def judge_findings(done: Sequence[Done[Predicted]]) -> Iterator[str]:
    """Refuse speed in a wrong unit, and any fault of most of a mobility's drives. Name the rest."""
    drives = Counter(each.recording.mobility for each in done)
    groups: dict[tuple[str, str], list[tuple[InputError, bool]]] = defaultdict(list)
    for recording, result, _ in done:
        for name, found in result.findings.items():
            place = f"{recording.participant}/{recording.mobility}/{recording.name}"
            error = InputError(place, found.cause, found.fix)
            if name == SPEED and not found.stuck:
                raise error
            lasting = not found.stuck or found.windows > _MOST_OF_A_DRIVE * len(
                result.columns["time"]
            )
            groups[recording.mobility, name].append((error, lasting))
    for (mobility, name), errors in groups.items():
        if len(serious := [error for error, lasting in errors if lasting]) > drives[mobility] / 2:
            raise serious[0]
        first = errors[0][0]
        yield (
            f"{first.place}: {first.cause}. The model does without {name} for those windows, "
            f"in {len(errors)} of the {drives[mobility]} {mobility} drives."
        )
