"""What the data holds: people, hours, takeovers and coverage."""

import numpy as np
import polars as pl

from dualtake.control.labels import WindowCounts
from dualtake.core.channels import CONDITIONS
from dualtake.dataset.table import Windows


def by_mobility(windows: Windows) -> pl.DataFrame:
    return (
        windows.drives.group_by("mobility")
        .agg(
            pl.col("participant").n_unique().alias("people"),
            pl.len().alias("drives"),
            (pl.sum("seconds") / 3600).alias("hours"),
            pl.sum(*WindowCounts._fields, "blind"),
        )
        .with_columns(prevalence=pl.col("positive") / pl.col("labelled"))
        .sort("mobility")
    )


def coverage(windows: Windows) -> pl.DataFrame:
    """For each mobility and signal, the share of scored windows that have it."""
    first: dict[str, str] = {}
    for column in windows.columns:
        if column.signals[0] not in ("input", "source", "earlier", "request", *CONDITIONS):
            first.setdefault(column.signals[0].replace("beat_change", "hrv"), column.name)
    rows = [
        (mobility, signal, float(np.isfinite(windows.take(rows, [name])).mean()))
        for mobility in windows.drives["mobility"].unique().sort()
        if len(rows := np.flatnonzero(windows.of(mobility)))
        for signal, name in first.items()
    ]
    return pl.DataFrame(rows, ["mobility", "signal", "coverage"], orient="row")
