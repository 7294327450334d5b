"""Results of an earlier format, in the shape of today's. What was not measured stays absent."""

from typing import Any

import polars as pl

Tables = dict[str, pl.DataFrame]


def from_format_1(facts: dict[str, Any], tables: Tables) -> tuple[dict[str, Any], Tables]:
    facts = facts | {
        "by_drive": False,
        "follows_outcomes": False,
        "modalities": {},
        "look_back": {},
    }
    changed = {"script_baselines": pl.DataFrame({"knows": "time", "auc": facts.pop("clock_auc")})}
    # These two showed the run with the highest AUC, and did not name it.
    metrics = tables["metrics"]
    best = metrics.select("model", "regime")[int(metrics["auc"].to_numpy().argmax())]
    changed["lead_times"] = tables["lead_times"].join(best, how="cross", maintain_order="left")
    timelines = tables["timelines"].join(best, how="cross", maintain_order="left")
    changed["timelines"] = timelines.with_columns(threshold=pl.lit(None, pl.Float64))
    if "conditions" in tables:
        changed["conditions"] = _named_by_channel(tables["conditions"])
    if "experiments" in tables and len(riders := tables["experiments"].filter(experiment="riders")):
        changed["riders"] = riders.with_columns(participants=pl.col("detail").cast(int))
    return facts, tables | changed


def _named_by_channel(conditions: pl.DataFrame) -> pl.DataFrame:
    """Format 1 gave the two channels' values the meaning that they have in the paper."""
    name, unknown = pl.col("condition"), pl.lit(None, pl.Float64)
    return conditions.with_columns(
        condition=pl.when(name.str.ends_with("audio"))
        .then(pl.lit("proactive"))
        .otherwise(pl.lit("aggressive")),
        level=name.is_in(["aggressive", "proactive audio"]).cast(int).cast(str),
        rate=pl.col("takeovers") / pl.col("hours"),
        rate_low=unknown,
        rate_high=unknown,
    )
