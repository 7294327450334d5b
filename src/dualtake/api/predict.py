"""Run a trained model over recorded drives."""

import sys
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from dualtake.api.opening import Output, StudySource, opened
from dualtake.control.timeline import has_events
from dualtake.control.windows import batches, window_ends
from dualtake.core.arrays import Flags, Floats
from dualtake.core.drive import Drive, Recording
from dualtake.core.errors import InputError
from dualtake.dataset.people import PersonByPerson
from dualtake.extraction.profile import Habits, Profile
from dualtake.prediction.model_file import as_predictor
from dualtake.prediction.predictor import Predictor
from dualtake.prediction.ride import Ride
from dualtake.signals.stream import signals_from
from dualtake.support.output_kinds import PREDICTIONS
from dualtake.support.outputs import check_table_path, write_table
from dualtake.support.workers import Workers


class _Predicted(NamedTuple):
    signals: frozenset[str]
    time: Floats
    probability: Floats
    alarm: Flags


def predict(
    model: Predictor | str | PathLike[str],
    study: StudySource,
    output: Output = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> pl.DataFrame:
    """A probability and an alarm for every window, under the model's own settings.

    The probability is null only where the person is intervening or no sensor has data.
    """
    predictor = as_predictor(model)
    settings = predictor.plan.settings
    if output is not None:
        check_table_path(Path(output))
    found = opened(study, settings.model_dump(), output, PREDICTIONS)
    roles = predictor.roles
    sources = tuple(m for m in found.mobilities if predictor.spelled(m) in roles.sources)
    for name in found.mobilities:
        if progress and predictor.spelled(name) not in roles.mobilities:
            print(f"{name!r} is new to the model, which is {predictor}", file=sys.stderr)
    walk = PersonByPerson(partial(_predict_drive, predictor), settings, sources)
    results = walk.over(found, Workers(jobs, scheduler, progress))
    if not results:
        raise InputError(found.place, "holds only baselines", "Add the drives.")
    predictor.require_sensors(frozenset().union(*(r.signals for _, r in results)), found.place)
    keys = [(r.participant, r.mobility, r.name) for r, _ in results]
    drives = pl.DataFrame(keys, schema=["participant", "mobility", "drive"], orient="row")
    table = drives[np.repeat(np.arange(len(keys)), [len(r.time) for _, r in results])].with_columns(
        pl.Series(name, np.concatenate([getattr(r, name) for _, r in results]), nan_to_null=True)
        for name in ("time", "probability", "alarm")
    )
    if output is not None:
        write_table(table, Path(output))
    return table


def _predict_drive(
    predictor: Predictor, recording: Recording, drive: Drive, past: Profile
) -> tuple[_Predicted, Habits]:
    settings = predictor.plan.settings
    ends = window_ends(drive.start, drive.end, settings)
    ride = Ride(predictor, drive.start, recording.mobility, past, has_events(drive.channels))
    ride.push(drive.channels)
    probability, alarm = np.empty(len(ends)), np.empty(len(ends), dtype=bool)
    for rows in batches(len(ends)):
        probability[rows], alarm[rows], *_ = ride.advance(ends[rows])
    measured = [name for name, s in drive.channels.items() if not np.isnan(s.values).all()]
    predicted = _Predicted(signals_from(measured, settings), ends, probability, alarm)
    return predicted, ride.extractor.habits()
