"""Requested and self-initiated takeovers, scored apart."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags
from dualtake.evaluation.points import since_request
from dualtake.evaluation.protocol import Run
from dualtake.evaluation.scores import Row, ranking_scores
from dualtake.evaluation.subsets import SubsetScores


def by_request(scores: SubsetScores, runs: Sequence[Run]) -> pl.DataFrame:
    """Each kind's positive windows against all negative ones. Empty without any request."""
    index, labels = scores.protocol.index, scores.protocol.labels
    requested = index["requested"].fill_null(False).to_numpy()
    pending = index["since_request"].is_not_null().to_numpy()
    if not (requested.any() or pending.any()):
        return pl.DataFrame()
    table = []
    for kind, positive in (
        ("requested", requested),
        ("self_initiated", (labels == 1) & ~requested),
    ):
        if not positive.any():
            continue
        rows = positive | (labels == 0)
        for run in runs:
            hits = scores.alarms.outcomes(scores.outcome.alarms[run]).first_hits
            row = {"kind": kind} | scores.of(run, rows)
            row |= {
                "hits": positive[hits].sum(),
                "hits_after_request": (positive & pending)[hits].sum(),
            }
            table.append(row)
    frame = pl.DataFrame(table)
    if not requested.any():
        return frame
    baseline = pl.DataFrame(_against_the_request(scores, runs, requested, pending))
    return frame.join(baseline, ["kind", "model"], how="left", maintain_order="left")


def _against_the_request(
    scores: SubsetScores, runs: Sequence[Run], requested: Flags, pending: Flags
) -> list[Row]:
    protocol, points = scores.protocol, since_request(scores.protocol)
    rows, labels = requested | (protocol.labels == 0), requested.astype(float)
    resampling, asked = scores.resampling.within(rows), scores.resampling.within(rows & pending)
    baseline = np.where(pending, points.baseline(protocol, labels), 0.0)
    alone = resampling.ranking(baseline[rows], labels[rows])
    table = []
    for run in runs:
        probability = scores.outcome.scores[run]
        auc = resampling.ranking(probability[rows], labels[rows])[0]
        matched, _ = asked.matched_auc(
            *(x[rows & pending] for x in (probability, labels, points.finest))
        )
        table.append(
            {"kind": "requested", "model": run.model}
            | ranking_scores(resampling, alone, "baseline_")
            | resampling.interval("auc_change", auc - alone[0])
            | asked.share_interval("matched_auc", matched)
        )
    return table
