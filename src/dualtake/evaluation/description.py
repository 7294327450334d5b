"""What the data holds: people, hours, takeovers, conditions and coverage."""

import numpy as np
import polars as pl

from dualtake.control.labels import WindowCounts
from dualtake.core.channels import CONDITIONS
from dualtake.dataset.table import DRIVE_KEYS, Windows
from dualtake.evaluation.resampling import Resampling

_LEVELS = {"aggressive": ("defensive", "aggressive"), "proactive": ("no audio", "proactive audio")}


def by_mobility(windows: Windows) -> pl.DataFrame:
    return (
        windows.drives.group_by("mobility")
        .agg(
            pl.col("participant").n_unique().alias("people"),
            pl.len().alias("drives"),
            (pl.sum("seconds") / 3600).alias("hours"),
            pl.sum(*WindowCounts._fields),
        )
        .with_columns(prevalence=pl.col("positive") / pl.col("labelled"))
        .sort("mobility")
    )


def by_condition(windows: Windows, random: np.random.Generator) -> pl.DataFrame:
    """Hours are those of labelled windows, and takeovers those that one of them precedes."""
    known = [column.name for column in windows.columns if column.name in CONDITIONS]
    table = windows.index.with_columns(*windows.frame(known), person=windows.person)
    rows = []
    for name in known:
        keys = ("mobility", name)
        states = table.drop_nulls(name).with_columns(pl.col(name).round().cast(int)).sort(keys)
        for (mobility, level), group in states.group_by(keys, maintain_order=True):
            resampling = Resampling(group["person"].to_numpy(), random)
            labels = np.array(group["label"], dtype=np.float64)
            rows.append(
                {
                    "mobility": mobility,
                    "condition": _LEVELS[name][level],
                    "people": resampling.people,
                    "hours": len(group) * windows.plan.settings.stride / 3600,
                    "takeovers": group.drop_nulls("takeover").n_unique([*DRIVE_KEYS, "takeover"]),
                }
                | resampling.share_interval(
                    "prevalence", resampling.ratio(labels, np.ones(len(labels)))
                )
            )
    return pl.DataFrame(rows)


def coverage(windows: Windows) -> pl.DataFrame:
    """For each mobility and signal, the share of labelled windows that have it."""
    first: dict[str, str] = {}
    for column in windows.columns:
        if column.signals[0] not in ("input", "source", "earlier", *CONDITIONS):
            first.setdefault(column.signals[0].replace("beat_change", "hrv"), column.name)
    rows = [
        (mobility, signal, float(np.isfinite(windows.take(rows, [name])).mean()))
        for mobility in windows.drives["mobility"].unique().sort()
        if len(rows := np.flatnonzero(windows.of(mobility)))
        for signal, name in first.items()
    ]
    return pl.DataFrame(rows, ["mobility", "signal", "coverage"], orient="row")
