"""Running a predictor over rows of the windows table, drive by drive, as a `Ride` would."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dualtake.control.windows import batches
from dualtake.core.arrays import Ints, Matrix
from dualtake.dataset.table import DRIVE_KEYS, Windows
from dualtake.prediction.predictor import Evidence, Predictor
from dualtake.prediction.scoring import Scores, Scoring

# Changes features in place, given the positions of their rows among all that are scored.
Alteration = Callable[[Matrix, Ints], None]


class Turn(NamedTuple):
    """A drive's `rows` among those scored. It is `carried` on from the turn before it."""

    rows: slice
    carried: bool


def columns_of(predictor: Predictor, windows: Windows, rows: Ints) -> Matrix:
    return windows.take(rows, [column.name for column in predictor.plan.columns()])


def inputs_of(predictor: Predictor, windows: Windows, rows: Ints, mobility: str) -> Matrix:
    columns = columns_of(predictor, windows, rows)
    return predictor.inputs(columns, mobility, predictor.distrusted(columns, mobility))


def evidence_of(
    predictor: Predictor,
    windows: Windows,
    rows: Ints,
    mobility: str,
    alter: Alteration | None = None,
) -> Evidence:
    parts = []
    for batch in batches(len(rows)):
        columns = columns_of(predictor, windows, rows[batch])
        features = predictor.inputs(columns, mobility, predictor.distrusted(columns, mobility))
        if alter:
            alter(features, np.arange(len(rows))[batch])
        parts.append(predictor.evidence(features, mobility, columns))
    return Evidence(*map(np.concatenate, zip(*parts, strict=True)))


def turns(windows: Windows, rows: Ints) -> list[Turn]:
    """Sorted `rows` of one mobility, as drives in the order in which their person rode them."""
    borders = [0, *(np.flatnonzero(np.diff(windows.timeline.drive[rows])) + 1).tolist(), len(rows)]
    keys = windows.index[rows[borders[:-1]]].select(DRIVE_KEYS).rows()
    parts = dict(zip(keys, (slice(*pair) for pair in pairwise(borders)), strict=True))
    return list(_in_turn(parts, windows.follows))


def _in_turn(
    parts: dict[tuple[str, ...], slice], follows: dict[tuple[str, ...], str | None]
) -> Iterator[Turn]:
    def chain(key: tuple[str, ...]) -> list[slice]:
        """This drive and those that it is carried from, the earliest first."""
        keys = [key]
        while (before := follows[keys[-1]]) is not None:
            keys.append((*key[:2], before))
        return [parts[each] for each in reversed(keys) if each in parts]

    # Drives of equal order share a past, which is then ridden again for each of them.
    followed = {(*key[:2], before) for key, before in follows.items()}
    for key in follows:
        if key not in followed:
            yield from (Turn(rows, index > 0) for index, rows in enumerate(chain(key)))


def scores_of(
    predictor: Predictor, windows: Windows, rows: Ints, mobility: str, evidence: Evidence
) -> Scores:
    _, time, label = windows.timeline.take(rows)
    whole = Scores(*(np.empty(len(rows), kind) for kind in (float, bool, float, bool, float)))
    scoring = Scoring(predictor, mobility)
    for part, carried in turns(windows, rows):
        scoring.next_drive(carried=carried)
        scores = scoring.advance(time[part], evidence.take(part), label[part], np.inf)
        for column, values in zip(whole, scores, strict=True):
            column[part] = values
    return whole
