"""Which windows are at the same point of a route, and what knowing only that point predicts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from dualtake.core.arrays import Floats, Ints
from dualtake.dataset.table import DRIVE_KEYS
from dualtake.evaluation.protocol import Protocol

SCALES = (64, 16, 4, 1)  # in points: a point with few windows leans on the stretches around it
PRIOR_WINDOWS = 10
POINTS_A_STRIDE = 4  # so that the time within a point tells next to nothing


class Points(NamedTuple):
    """What a baseline `knows`, and a number for each tested window's stretch at each scale."""

    knows: str
    scales: list[Ints]

    @property
    def finest(self) -> Ints:
        return self.scales[-1]

    def baseline(self, protocol: Protocol, labels: Floats) -> Floats:
        """For each window, the share of positive windows that the other folds have at its point."""
        fold, rates = protocol.fold[protocol.tested], np.empty(len(labels))
        for held in (fold == index for index in range(protocol.folds)):
            rate = np.full(len(labels), labels.mean())
            for point in self.scales:
                positive, seen = (np.bincount(point, w * ~held)[point] for w in (labels, 1.0))
                rate = (positive + PRIOR_WINDOWS * rate) / (seen + PRIOR_WINDOWS)
            rates[held] = rate[held]
        return rates


def by_time(protocol: Protocol) -> list[Points]:
    """The ways in which drives may share a clock: as the study says, or by name, or all alike."""
    index = _with_elapsed(protocol)
    along = [_time_steps(protocol, "elapsed")]
    by_route = _points("route_time", index, along, [pl.coalesce("route", "drive")])
    if index["route"].null_count() < len(index):
        return [by_route]
    one_course = _points("time", index, along)
    return [one_course, by_route] if _is_shared(protocol, by_route) else [one_course]


def by_position(protocol: Protocol) -> Points | None:
    """Squares of half a stride's travel, and four directions. None unless drives share them.

    A window without a position goes by its time into the drive.
    """
    index = _with_elapsed(protocol)
    step = (pl.col("x").diff() ** 2 + pl.col("y").diff() ** 2).sqrt().over(DRIVE_KEYS)
    size = max(1.0, (index.select(step.filter(step > 0.1).median()).item() or 0.0) / 2)
    unplaced = pl.when(pl.col("x").is_null()).then(_time_steps(protocol, "elapsed"))
    direction = (pl.col("heading") / (np.pi / 2)).round() % 4
    along = [pl.col("x") / size, pl.col("y") / size, unplaced]
    points = _points("position", index, along, [pl.col("route"), direction.abs()])
    placed = index["x"].null_count() < len(index) / 2
    return points if placed and _is_shared(protocol, points) else None


def since_request(protocol: Protocol) -> Points:
    return _points("request", protocol.index, [_time_steps(protocol, "since_request")])


def _with_elapsed(protocol: Protocol) -> pl.DataFrame:
    starts = protocol.windows.drives.select(*DRIVE_KEYS, "start")
    index = protocol.index.join(starts, DRIVE_KEYS, how="left", maintain_order="left")
    return index.with_columns(elapsed=pl.col("time") - pl.col("start"))


def _time_steps(protocol: Protocol, column: str) -> pl.Expr:
    """Whole strides lie in the middle of a point, where no rounding can part them."""
    return pl.col(column) * POINTS_A_STRIDE / protocol.windows.plan.settings.stride + 0.5


def _points(
    knows: str, index: pl.DataFrame, along: list[pl.Expr], apart: list[pl.Expr] | None = None
) -> Points:
    def numbered(scale: int) -> Ints:
        keys = [*((step / scale).floor().cast(pl.Int64) for step in along), *(apart or ())]
        cell = pl.struct(key.alias(str(place)) for place, key in enumerate(keys))
        return np.array(index.select(cell.rank("dense")).to_series(), dtype=np.int64)

    return Points(knows, [numbered(scale) for scale in SCALES])


def _is_shared(protocol: Protocol, points: Points) -> bool:
    """Whether someone else came near at least half of the windows."""
    rows = pl.DataFrame({"near": points.scales[1], "unit": protocol.unit})
    return bool(rows.select((pl.col("unit").n_unique().over("near") > 1).mean() >= 0.5).item())
