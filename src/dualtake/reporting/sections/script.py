"""How much of the score is owed to takeovers coming at the same points for everyone."""

import math
from collections.abc import Iterator

import polars as pl
from matplotlib.axes import Axes

from dualtake.reporting.blocks import AUC, SCORES, Block, Folded, interval, table_of
from dualtake.reporting.charts import Chart
from dualtake.reporting.shapes import guide, interval_rows, intervals_height
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import Row, change, direction, estimate

SCRIPTED = 0.8  # AUC of the script alone, from which the findings call the study scripted
_KNOWS = {
    "position": "the position and direction",
    "route_time": "the route and the time into the drive",
    "time": "the time into the drive",
}
_VERDICTS = {
    1: "so it has skill beyond the script",
    0: "which shows no clear skill beyond the script",
    -1: "which shows no skill beyond the script",
}


def findings(subject: Subject) -> Iterator[str]:
    baseline = subject.tables["script_baselines"].row(0, named=True)
    knows, auc = _KNOWS[baseline["knows"]], estimate(baseline, "auc")
    if baseline["auc"] < SCRIPTED:
        yield f"The script alone, a baseline that knows only {knows}, scores an AUC of {auc}."
    else:
        kind, alone = ("places", "map") if baseline["knows"] == "position" else ("times", "clock")
        yield (
            f"Takeovers come at much the same {kind} for everyone: the {alone} alone, a baseline "
            f"that knows only {knows}, scores an AUC of {auc}."
        )
    for row in subject.rows("script").head(1).to_dicts():
        yield _verdict(subject, row)


def _verdict(subject: Subject, row: Row) -> str:
    if math.isnan(row["matched_auc"]):
        return (
            f"No two {subject.unit}s differ in what they do at the same point, so this study "
            "cannot show skill beyond the script."
        )
    verdict = _VERDICTS[direction(row, "matched_auc", 0.5)]
    if math.isnan(row["matched_auc_low"]):
        verdict = "though these data give it no interval"
    elif "requests" in subject.tables and direction(row, "matched_auc", 0.5) > 0:
        verdict += ", though noticing a request counts as such skill"
    return (
        f"Among windows of different {subject.unit}s at the same point, where the script gives "
        f"0.5, {subject.name(row)} scores {estimate(row, 'matched_auc')}, {verdict}."
    )


def blocks(subject: Subject) -> Iterator[Block]:
    baselines = subject.tables["script_baselines"]
    yield (
        "A model can learn the script from any signal that follows it, such as the speed, even "
        "without a clock or a map among its inputs. A baseline shows how far the script alone "
        f"goes. It gives each point the share of positive windows that other {subject.unit}s had "
        "there."
    )
    knows = {"The baseline knows only": lambda row: _KNOWS[row["knows"]]}
    alone = table_of("What the script alone scores.", baselines, knows, SCORES)
    if not len(rows := subject.rows("script")):
        yield alone
        return
    first = baselines.row(0, named=True)
    caption = (
        f"Skill beyond the script. The last column compares only windows of different "
        f"{subject.unit}s that agree in {_KNOWS[first['knows']]}, so the script gives 0.5 there. "
        f"Of the positive windows, {rows['compared'][0]:.0%} have another to be compared with."
    )
    columns = {"AUC less the script's": change, "AUC at the same point": interval("matched_auc")}
    beyond = table_of(caption, rows, subject.run_column, AUC | columns)
    runs, ends = subject.named(rows), ("", "_low", "_high")
    matched = (pl.col(f"matched_auc{end}").alias(f"auc{end}") for end in ends)
    everywhere = pl.concat(
        (baselines[0].with_columns(run=pl.lit("script alone")), runs), how="diagonal"
    )
    points = pl.concat(
        (
            everywhere.select("run", "^auc(_low|_high)?$", among=pl.lit("all windows")),
            runs.select("run", *matched, among=pl.lit("the same point")),
        )
    )
    caption = (
        f"The AUC among all windows, and among those of different {subject.unit}s at the same "
        "point. At the same point the script alone is no better than guessing, the grey line."
    )
    yield Chart("script", caption, points, _script, intervals_height(len(everywhere), 2))
    yield Folded("The same in numbers", [alone, beyond])


def _script(axes: Axes, table: pl.DataFrame) -> None:
    interval_rows(axes, table, "auc", "run", "among")
    guide(axes, x=0.5)
    axes.set_xlabel("AUC")
