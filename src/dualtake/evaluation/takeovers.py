"""The takeovers on the target: their times and quality, and the signals around them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from dualtake.control.epochs import cut_epochs, matched_moments
from dualtake.control.measures import MEASURES, UNANSWERED, Takeover, measure_takeovers
from dualtake.control.timeline import control_of
from dualtake.core.arrays import Floats
from dualtake.core.channels import CONDITIONS, POSITION
from dualtake.core.drive import Drive, Recording
from dualtake.core.settings import Settings
from dualtake.dataset.table import DRIVE_KEYS
from dualtake.dataset.takeovers import each_drive, takeover_frame
from dualtake.evaluation.conditions import channel_levels, drive_levels, in_order, unit_name
from dualtake.evaluation.differences import mean_of_people
from dualtake.evaluation.protocol import Protocol
from dualtake.io.study.opening import Study
from dualtake.signals.synchronised import Synchronised, synchronised
from dualtake.support.workers import Workers

BEFORE, AFTER, RATE = 10.0, 5.0, 4.0  # s, s and Hz of a signal's course
SIDED = ("steering", "vy", "yaw_rate", "lane_offset")  # left and right would cancel in a mean
SLOW = ("eda", "hr")  # people's levels would swamp a course, so it shows the change
FAR_COLLISION = 20.0  # s: a gap that barely closes gives hundreds, which would decide a mean
_NO_COURSE = ("gaze_object", "ibi", "intervening", "automation", "takeover", "request")


class _Found(NamedTuple):
    """One drive. For each signal, `epochs` has the takeovers' and the matched moments' rows."""

    takeovers: list[Takeover]
    conditions: dict[str, Floats]
    lags: Floats
    epochs: dict[str, Floats]


class TakeoverTables:
    """Reads each drive of the target once more, since windows hold neither of these."""

    def __init__(self, study: Study, protocol: Protocol, workers: Workers) -> None:
        own = tuple(r for r in study.recordings if r.mobility == protocol.target)
        found = each_drive(replace(study, recordings=own), workers, partial(_find, study.settings))
        self._recordings: Sequence[Recording] = own
        self._found = [drive for _, drive in found if drive.takeovers]
        keys = [(r.participant, r.mobility, r.name) for r, d in found for _ in d.takeovers]
        rows = takeover_frame([row for drive in self._found for row in drive.takeovers])
        kind = pl.when("requested").then(pl.lit("requested")).otherwise(pl.lit("self_initiated"))
        self._rows = (
            pl.DataFrame(keys, dict.fromkeys(DRIVE_KEYS, pl.String), orient="row")
            .hstack(rows)
            .with_columns(
                unit_name(protocol),
                *(self._condition(name) for name in CONDITIONS),
                kind=pl.when(kind=UNANSWERED).then("kind").otherwise(kind),
            )
        )

    def counts(self) -> pl.DataFrame:
        """How many are requested or self-initiated, and how many requests went unanswered."""
        return self._rows.group_by("kind").len("count").sort("kind")

    def person_means(self, conditions: Sequence[str]) -> pl.DataFrame:
        """Each person's mean of each measure: over all (a null `condition`), and at each level."""
        levels = channel_levels(self._rows) | drive_levels(self._rows, self._recordings)
        keys = ["kind", "unit", "condition", "level"]
        everything = pl.lit(None, pl.String)
        parts = [self._rows.with_columns(condition=everything, level=everything)] + [
            self._rows.filter(levels[name] == level).with_columns(
                condition=pl.lit(name), level=pl.lit(level)
            )
            for name in conditions
            if name in levels
            for level in in_order(levels[name])
        ]
        collision = pl.col("min_time_to_collision")
        rows = pl.concat(parts).filter(pl.col("kind") != UNANSWERED)
        rows = rows.with_columns(pl.when(collision <= FAR_COLLISION).then(collision))
        values = rows.unpivot(list(MEASURES), index=keys, variable_name="measure").drop_nulls(
            "value"
        )
        return values.group_by(*keys, "measure", maintain_order=True).agg(
            mean=pl.mean("value"), takeovers=pl.len()
        )

    def courses(self) -> pl.DataFrame:
        """Each signal's mean by lag, around the commoner kind of takeover and matched moments."""
        kinds = self.counts().filter(pl.col("kind") != UNANSWERED).sort("count", "kind")["kind"]
        if not len(kinds) or not (parts := list(self._person_courses(kinds[-1]))):
            return pl.DataFrame()
        means = pl.concat(parts).drop_nans("mean")
        return mean_of_people(means, ["signal", "moment", "lag"]).with_columns(
            kind=pl.lit(kinds[-1])
        )

    def _person_courses(self, kind: str) -> Iterator[pl.DataFrame]:
        epochs: dict[tuple[str, str], list[Floats]] = {}
        first = 0
        for drive in self._found:
            rows = self._rows[first : first + len(drive.takeovers)]
            first += len(rows)
            for signal, values in drive.epochs.items():
                own = values[:, (rows["kind"] == kind).to_numpy()]
                epochs.setdefault((signal, rows["unit"][0]), []).append(own)
        for (signal, _), parts in epochs.items():
            values, lags = np.concatenate(parts, axis=1), self._found[0].lags
            counts = np.isfinite(values).sum(axis=1)
            means = np.nansum(values, axis=1) / np.where(counts, counts, np.nan)
            moments = np.repeat(["takeover", "matched"], len(lags))
            yield pl.DataFrame(
                {
                    "signal": signal,
                    "moment": moments,
                    "lag": np.tile(lags, 2),
                    "mean": means.ravel(),
                }
            )

    def _condition(self, name: str) -> pl.Series:
        values = (d.conditions.get(name, np.full(len(d.takeovers), np.nan)) for d in self._found)
        return pl.Series(name, np.concatenate([np.empty(0), *values]), nan_to_null=True)


def measures(person_means: pl.DataFrame) -> pl.DataFrame:
    """No measure can be negative, and so neither can its interval."""
    keys = ["kind", "condition", "level", "measure"]
    takeovers = person_means.group_by(keys, maintain_order=True).agg(pl.sum("takeovers"))
    table = mean_of_people(person_means, keys)
    return table.with_columns(pl.col("mean_low").clip(0), takeovers["takeovers"])


def _find(settings: Settings, drive: Drive) -> _Found:
    if not (takeovers := measure_takeovers(drive, settings)):
        return _Found([], {}, np.empty(0), {})
    signals, times = synchronised(drive, settings, RATE), np.array([row.time for row in takeovers])
    at_takeover = cut_epochs(signals, times, 0, 0)[1]
    conditions = {name: at_takeover[name][:, 0] for name in CONDITIONS if name in at_takeover}
    matched = matched_moments(
        control_of(drive, settings), signals.time, times, BEFORE, AFTER, settings
    )
    pairs = np.where(np.isnan(times + matched), np.nan, [times, matched])
    shown = {
        name: np.abs(values) if name in SIDED else values
        for name, values in signals.values.items()
        if name not in (*_NO_COURSE, *POSITION, *CONDITIONS)
    }
    lags, cut = cut_epochs(Synchronised(signals.time, shown, RATE), pairs.ravel(), BEFORE, AFTER)
    cut |= {name: cut[name] - cut[name][:, :1] for name in SLOW if name in cut}
    epochs = {name: values.reshape(2, len(times), -1) for name, values in cut.items()}
    return _Found(takeovers, conditions, lags, epochs)
