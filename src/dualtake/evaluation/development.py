"""Scores over a new person's first minutes, and over the number of people in training."""

from itertools import zip_longest

import numpy as np
import polars as pl

from dualtake.core.arrays import Floats
from dualtake.dataset.table import DRIVE_KEYS
from dualtake.evaluation.protocol import MODELS, Protocol
from dualtake.evaluation.subsets import SubsetScores

MINUTES = (0, 1, 2, 5, 10, 20, 40)  # where each step begins


def minutes_so_far(protocol: Protocol) -> Floats:
    """For each tested window, the time on the target: in this drive, and in those before it."""
    drives = protocol.windows.drives.filter(mobility=protocol.target)
    orders = drives.drop_nulls("order").group_by("participant", "order").agg(pl.sum("seconds"))
    before = orders.sort("order").select(
        "participant",
        "order",
        before=(pl.cum_sum("seconds") - pl.col("seconds")).over("participant"),
    )
    starts = drives.join(before, ["participant", "order"], how="left")
    rows = protocol.index.join(starts, DRIVE_KEYS, how="left", maintain_order="left")
    seconds = rows["time"] - rows["start"] + rows["before"].fill_null(0)
    return np.array(seconds / 60, dtype=np.float64)


def first_minutes(scores: SubsetScores, model: str) -> pl.DataFrame:
    """The model in each regime, by step of time. A step that few people reach is left out."""
    minutes, unit = minutes_so_far(scores.protocol), scores.protocol.unit
    runs = [run for run in scores.outcome.alarms if (run.model, run.experiment) == (model, MODELS)]
    table = []
    for after, until in zip_longest(MINUTES, MINUTES[1:]):
        rows = (minutes > after) & (minutes <= (until or np.inf))
        if len(np.unique(unit[rows])) >= max(2, scores.resampling.people / 4):
            table += [{"after": after, "until": until} | scores.of(run, rows) for run in runs]
    return pl.DataFrame(table)


def riders(scores: SubsetScores) -> pl.DataFrame:
    everything = np.ones(len(scores.protocol.labels), dtype=bool)
    return pl.DataFrame(
        {"participants": int(run.detail)} | scores.of(run, everything)
        for run in scores.outcome.alarms
        if run.experiment == "riders"
    )
