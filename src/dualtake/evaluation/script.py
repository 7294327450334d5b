"""What the script of a study predicts, and each model's skill beyond it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dualtake.evaluation import points
from dualtake.evaluation.protocol import Protocol, Run
from dualtake.evaluation.scores import ranking_scores
from dualtake.evaluation.subsets import SubsetScores

SQUARES_ACROSS = 50  # of the map, at most
FEWEST_ON_MAP = 3  # people in a square, so that the map shows nobody's own track


def script_tables(scores: SubsetScores, runs: Sequence[Run]) -> dict[str, pl.DataFrame]:
    """The first baseline is the one whose points the models are compared at."""
    protocol, resampling, labels = scores.protocol, scores.resampling, scores.protocol.labels
    position = points.by_position(protocol)
    scored = [
        (way, resampling.ranking(way.baseline(protocol, labels), labels))
        for way in ([position] if position else []) + points.by_time(protocol)
    ]
    # Of the ways to share a clock, the one that predicts best is the hardest to beat.
    clock = max(scored[bool(position) :], key=lambda pair: pair[1][0, 0])
    baselines = [scored[0], clock] if position else [clock]
    # Events that are set by a timer happen at different places, so the clock is their script.
    if resampling.interval("gain", clock[1][0] - scored[0][1][0])["gain_low"] > 0:
        baselines.reverse()
    way, alone = baselines[0]
    rows = []
    for run in runs:
        probability = scores.outcome.scores[run]
        auc = resampling.ranking(probability, labels)[0]
        matched, compared = resampling.matched_auc(probability, labels, way.finest)
        rows.append(
            {"model": run.model, "regime": run.regime, "compared": compared}
            | resampling.share_interval("auc", auc)
            | resampling.interval("auc_change", auc - alone[0])
            | resampling.share_interval("matched_auc", matched)
        )
    return {
        "script": pl.DataFrame(rows),
        "script_baselines": pl.DataFrame(
            {"knows": way.knows} | ranking_scores(resampling, draws) for way, draws in baselines
        ),
        "hot_spots": hot_spots(protocol) if position else pl.DataFrame(),
    }


def hot_spots(protocol: Protocol) -> pl.DataFrame:
    """The share of positive windows in each square, by its centre."""
    placed = protocol.index.with_columns(unit=protocol.unit).drop_nulls(["x", "y"])
    # Percentiles, since one stray position would make the squares huge.
    low, high = np.percentile(placed.select("x", "y"), [1, 99], axis=0)
    size = float(np.ceil(max(2.0, *(high - low) / SQUARES_ACROSS)))
    squares = placed.group_by(((pl.col("x", "y") / size).floor() + 0.5) * size).agg(
        people=pl.n_unique("unit"), windows=pl.len(), prevalence=pl.mean("label")
    )
    fewest = min(FEWEST_ON_MAP, placed["unit"].n_unique())
    return squares.filter(pl.col("people") >= fewest).with_columns(size=size).sort("x", "y")
