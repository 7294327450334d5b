"""A study's takeovers as one table."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from dualtake.control.measures import QUALITY_SECONDS, Takeover, measure_takeovers
from dualtake.control.timeline import control_of
from dualtake.core.drive import KEYS, Drive, Recording
from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.dataset.people import PersonByPerson
from dualtake.extraction.profile import Habits, Profile
from dualtake.io.study.opening import Study
from dualtake.support.workers import Workers

Result = TypeVar("Result")
_SCHEMA = pl.Schema(Takeover.__annotations__)


def takeover_table(study: Study, workers: Workers, after: float = QUALITY_SECONDS) -> pl.DataFrame:
    """A row for each takeover and each unanswered request, as in docs/takeovers.md."""
    found = each_drive(study, workers, partial(_measured, study.settings, after))
    if all(rows is None for _, rows in found):
        raise InputError(
            study.place,
            f"no drive records any of {', '.join(study.settings.inputs)}, which show a takeover",
            "Run `dualtake check` to see which columns are read.",
        )
    return stacked([(r, takeover_frame(rows or [])) for r, rows in found], leading=4)


def _measured(settings: Settings, after: float, drive: Drive) -> list[Takeover] | None:
    return measure_takeovers(drive, settings, after) if control_of(drive, settings).inputs else None


def takeover_frame(rows: list[Takeover]) -> pl.DataFrame:
    return pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)


def each_drive(
    study: Study, workers: Workers, work: Callable[[Drive], Result]
) -> list[tuple[Recording, Result]]:
    """What `work` makes of each drive, in the order of their names. Rests are left out."""
    drives = replace(study, recordings=tuple(r for r in study.recordings if not r.baseline))
    if not drives.recordings:
        raise InputError(study.place, "holds only resting baselines", "Name a study with drives.")
    people: PersonByPerson[Result] = PersonByPerson(partial(_without_past, work), study.settings)
    return [(recording, result) for recording, result, _ in people.over(drives, workers)]


def _without_past(
    work: Callable[[Drive], Result], _: Recording, drive: Drive, past: Profile
) -> tuple[Result, Habits, Profile]:
    return work(drive), Habits(), past


def stacked(frames: list[tuple[Recording, pl.DataFrame]], leading: int = 0) -> pl.DataFrame:
    """The drives' frames as one: the drive's names, `leading` columns, its conditions, the rest.

    A condition that is named like a column gets `condition_` before its name.
    """
    table = pl.concat([frame for _, frame in frames], how="diagonal")
    drive = np.repeat(np.arange(len(frames)), [len(frame) for _, frame in frames])
    recordings = [recording for recording, _ in frames]
    keys = pl.DataFrame(
        [(r.participant, r.mobility, r.name) for r in recordings], list(KEYS), orient="row"
    )
    conditions = [
        pl.Series(
            f"condition_{name}" if name in table.columns else name,
            [r.conditions.get(name) for r in recordings],
            pl.String,
        )
        for name in dict.fromkeys(name for r in recordings for name in r.conditions)
    ]
    columns = table.get_columns()
    return pl.DataFrame(
        [
            *(column.gather(drive) for column in keys),
            *columns[:leading],
            *(column.gather(drive) for column in conditions),
            *columns[leading:],
        ]
    )
