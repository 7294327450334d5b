"""How scores develop over a new person's first minutes, and over the people in training."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from dualtake.reporting.blocks import (
    ALARMS,
    AUC,
    Block,
    Folded,
    interval,
    number,
    table_of,
    text,
)
from dualtake.reporting.charts import Chart
from dualtake.reporting.shapes import guide, legend, panels, plot_intervals, series_style
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import counted, estimate

_PANELS = {
    "auc": "AUC",
    "excess": "Excess probability",
    "false_alarms_per_hour": "False alarms an hour",
}
_COLUMNS = AUC | {
    "Excess probability": interval("excess", "+.3f"),
    "Calibration error": number("calibration_error", ".3f"),
    **ALARMS,
}


def findings(subject: Subject) -> Iterator[str]:
    """The first minute, and the fewest target participants that were tried."""
    for row in subject.rows("first_minutes", after=0).head(1).to_dicts():
        yield (
            f"In a person's first minute, {subject.name(row)} raised "
            f"{estimate(row, 'false_alarms_per_hour', '.0f')} false alarms an hour."
        )
    if not len(riders := subject.rows("riders")):
        return
    fewest = riders.filter(pl.col("participants") == pl.col("participants").replace(0, None).min())
    first, *others = fewest.to_dicts()
    yield (
        f"With only {counted(first['participants'], subject.facts.target + ' participant')} in "
        f"training, {subject.varied} scored an AUC of {estimate(first, 'auc')}"
        + "".join(f" with the sources, and {estimate(row, 'auc')} without" for row in others)
        + "."
    )


def blocks(subject: Subject) -> Iterator[Block]:
    facts, tables = subject.facts, []
    budget = facts.settings.false_alarms_per_hour
    minutes, riders = subject.rows("first_minutes"), subject.rows("riders")
    if len(minutes) or len(riders):
        yield (
            f"These figures show what to expect when a person or a study is new to {facts.target}. "
            "The excess probability is the mean predicted probability less the share of positive "
            "windows, so a calibrated model has none. Grey lines mark no excess, and the budget."
        )
    if len(minutes):
        rows = subject.named(minutes).with_columns(
            step=pl.format("{}–{}", "after", "until").fill_null(pl.format("{}+", "after")),
            budget=budget,
        )
        caption = (
            f"A person's first minutes on {facts.target}. Time runs on from drive to drive where "
            "the study gives their order, and else starts anew. Later minutes are also other "
            "stretches of road, and may have fewer people."
        )
        draw = partial(_development, "Minutes on the target so far")
        yield Chart("first_minutes", caption, rows, draw, _height(rows))
        names = {"Model": text("run"), "Minutes": text("step")}
        caption = "Scores by the minutes that a person has spent on the target."
        rows = pl.concat(rows.partition_by("run"))
        tables.append(table_of(caption, rows, names, {"People": number("people")} | _COLUMNS))
    if len(riders):
        # With no target participants, the run on the sources alone starts the curve that uses them.
        alone = "without the sources" if facts.sources else riders["model"][0]
        rows = riders.with_columns(
            run=pl.when(regime="target_only")
            .then(pl.lit(alone))
            .otherwise(pl.lit("with the sources")),
            step=pl.col("participants").cast(str),
            budget=budget,
        ).sort("participants", pl.col("regime") == "target_only")
        caption = (
            f"What more {facts.target} participants in training are worth, always tested on "
            f"others. Model: {facts.varied_model}."
        )
        draw = partial(_development, "Target participants in training")
        yield Chart("riders", caption, rows, draw, _height(rows))
        names = {"Model": text("run"), "Participants": text("step")}
        caption = "Scores by the number of target participants in training."
        tables.append(table_of(caption, rows.sort("run", maintain_order=True), names, _COLUMNS))
    else:
        yield subject.absent("Number of target participants", "riders")
    yield Folded("The same in numbers", [*tables])


def _measured(table: pl.DataFrame) -> list[str]:
    return [name for name in _PANELS if name in table]


def _height(table: pl.DataFrame) -> float:
    return 1.2 + 1.5 * len(_measured(table))


def _development(label: str, axes: Axes, table: pl.DataFrame) -> None:
    steps, runs = table["step"].unique(maintain_order=True).to_list(), table.partition_by("run")
    strip, own = panels(axes, len(_measured(table)))
    references = {"excess": 0, "false_alarms_per_hour": table["budget"][0]}
    for panel, name in zip(own, _measured(table), strict=True):
        for index, rows in enumerate(runs):
            shift = 0.1 * (index - (len(runs) - 1) / 2)
            places = np.array([steps.index(step) for step in rows["step"]]) + shift
            style = series_style(index, marked=True)
            plot_intervals(panel, places, rows, name, label=rows["run"][0], **style)
        guide(panel, y=references.get(name))
        panel.set_xticks(range(len(steps)), steps)
        panel.set(ylabel=_PANELS[name], xlim=(-0.5, len(steps) - 0.5))
        panel.grid(axis="y")
        if name == "false_alarms_per_hour":
            panel.set_ylim(0, None)
    own[-1].set_xlabel(label)
    legend(strip, own[0])
