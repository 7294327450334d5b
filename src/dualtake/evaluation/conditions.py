"""Takeovers and scores by the study's conditions, and contrasts between their levels."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from dualtake.core.channels import CONDITIONS
from dualtake.core.drive import Recording
from dualtake.dataset.table import DRIVE_KEYS, Windows
from dualtake.evaluation.differences import compare_means, holm
from dualtake.evaluation.protocol import Protocol, Run
from dualtake.evaluation.resampling import Resampling
from dualtake.evaluation.subsets import SubsetScores

MOST_LEVELS = 12
Levels = dict[str, pl.Series]  # for each condition, the level of each row of some table


def drive_levels(rows: pl.DataFrame, recordings: Sequence[Recording]) -> Levels:
    """The conditions of the drives that these rows belong to."""
    keys = [(r.participant, r.mobility, r.name) for r in recordings]
    drives = pl.DataFrame(keys, DRIVE_KEYS, orient="row").with_row_index("number")
    number = rows.select(DRIVE_KEYS).join(drives, DRIVE_KEYS, how="left", maintain_order="left")
    return {
        name: pl.Series([r.conditions.get(name) for r in recordings], dtype=pl.String).gather(
            number["number"]
        )
        for name in dict.fromkeys(name for r in recordings for name in r.conditions)
    }


def channel_levels(rows: pl.DataFrame) -> Levels:
    """The conditions that are channels, and so can change within a drive."""
    return {n: rows[n].round().cast(int).cast(str) for n in CONDITIONS if n in rows.columns}


def window_levels(windows: Windows, recordings: Sequence[Recording]) -> Levels:
    channels = windows.frame([c.name for c in windows.columns if c.name in CONDITIONS])
    levels = channel_levels(channels) | drive_levels(windows.index, recordings)
    return {name: own for name, own in levels.items() if own.null_count() < len(own)}


def in_order(levels: pl.Series) -> list[str]:
    """
    >>> in_order(pl.Series(["10 s", "9 s", None]))
    ['9 s', '10 s']
    """
    names = sorted(levels.drop_nulls().unique())
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name.casefold()))


def by_condition(protocol: Protocol, levels: Levels) -> pl.DataFrame:
    """Hours are those of labelled windows, and takeovers those that one of them precedes."""
    table, rows = _exposure(protocol), []
    for name, level in _each(levels):
        for group in table.filter(levels[name] == level).partition_by("mobility"):
            resampling = Resampling(group["unit"].rle_id().to_numpy(), protocol.random(4))
            labels, takeovers, hours = group.select("label", "takeovers", "hours").to_numpy().T
            rate = resampling.interval("rate", resampling.ratio(takeovers, hours))
            prevalence = resampling.ratio(labels, np.ones(len(labels)))
            rows.append(
                {"mobility": group["mobility"][0], "condition": name, "level": level}
                | {"people": group["participant"].n_unique(), "hours": hours.sum()}
                | {"takeovers": int(takeovers.sum())}
                | {end: np.maximum(value, 0.0) for end, value in rate.items()}
                | resampling.share_interval("prevalence", prevalence)
            )
    return pl.DataFrame(rows)


def scores_by_condition(scores: SubsetScores, levels: Levels, run: Run) -> pl.DataFrame:
    tested = {name: own.gather(scores.protocol.tested) for name, own in levels.items()}
    return pl.DataFrame(
        {"condition": name, "level": level}
        | scores.of(run, tested[name].eq_missing(level).to_numpy())
        for name, level in _each(tested)
    )


def person_rates(protocol: Protocol, levels: Levels) -> Iterator[pl.DataFrame]:
    """Each person's part in the rate at each level on the target, as `contrasts` takes it.

    Someone with seconds of eligible time has a wild rate of their own. These values are the
    delta method's: their mean is the rate of everyone together, and their spread its error.
    """
    table, takeovers, hours = _exposure(protocol), pl.col("takeovers"), pl.col("hours")
    rate = takeovers.sum() / hours.sum()
    for name, level in _each(levels):
        rows = table.filter(levels[name] == level, mobility=protocol.target)
        people = rows.group_by("unit", maintain_order=True).agg(takeovers.sum(), hours.sum())
        rates = people.select("unit", mean=rate + (takeovers - rate * hours) / hours.mean())
        names = {"kind": "all", "measure": "rate", "condition": name, "level": level}
        yield rates.with_columns(**{key: pl.lit(value) for key, value in names.items()})


def contrasts(means: pl.DataFrame) -> pl.DataFrame:
    """Every pair of levels. Holm's correction is over the pairs of one condition and measure."""
    keys, tables = ("condition", "kind", "measure"), []
    for names, group in means.drop_nulls("condition").group_by(keys, maintain_order=True):
        people = {
            level: dict(group.filter(level=level).select("unit", "mean").rows())
            for level in in_order(group["level"])
        }
        table = pl.DataFrame(
            dict(zip(keys, names, strict=True)) | {"first": first, "second": second} | test
            for first, second in combinations(people, 2)
            if (test := compare_means(people[first], people[second]))
        )
        if len(table):
            tables.append(table.with_columns(p_holm=holm(table["p"].to_numpy())))
    return pl.concat(tables) if tables else pl.DataFrame()


def unit_name(protocol: Protocol) -> pl.Expr:
    """Who a row belongs to, for comparisons: a person, or in a pilot a drive."""
    drive = pl.concat_str(DRIVE_KEYS, separator="/")
    return (drive if protocol.by_drive else pl.col("participant")).alias("unit")


def _each(levels: Levels) -> Iterator[tuple[str, str]]:
    return ((name, level) for name, own in levels.items() for level in in_order(own))


def _exposure(protocol: Protocol) -> pl.DataFrame:
    windows = protocol.windows
    first = (
        pl.struct(*DRIVE_KEYS, "takeover").is_first_distinct() & pl.col("takeover").is_not_null()
    )
    hours = windows.plan.settings.stride / 3600
    return windows.index.select(
        "participant", "mobility", "label", unit_name(protocol), takeovers=first * 1.0, hours=hours
    )
