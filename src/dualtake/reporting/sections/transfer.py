"""What the source mobilities, and knowing the person from them, add on the target."""

from collections.abc import Iterator
from functools import partial

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dualtake.reporting.blocks import (
    ALARMS,
    CHANGES,
    SCORES,
    Absent,
    Block,
    Folded,
    number,
    table_of,
)
from dualtake.reporting.charts import Chart
from dualtake.reporting.sections.roads import against_first
from dualtake.reporting.shapes import (
    guide,
    interval_rows,
    intervals_height,
    legend,
    panels,
    series_style,
)
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import change, direction, listing, term

REGIMES = ("transfer", "pooled", "target_only", "source_only")
_VERDICTS = {1: "helped", 0: "made no clear difference", -1: "did harm"}


def findings(subject: Subject) -> Iterator[str]:
    sources = subject.facts.sources
    for row in subject.rows("comparisons", question="sources").head(1).to_dicts():
        yield (
            f"Adding {listing(sources)} drives {_VERDICTS[direction(row)]}: the AUC of "
            f"{subject.name(row)} differed by {change(row)} from {subject.name(row, 'other_')}."
        )
    for row in subject.rows("comparisons", question="boosting").head(1).to_dicts():
        yield (
            f"Reweighting them by TrAdaBoost {_VERDICTS[direction(row)]}: the AUC of "
            f"{subject.name(row)} differed by {change(row)} from {subject.name(row, 'other_')}."
        )


def blocks(subject: Subject) -> Iterator[Block]:
    facts, metrics = subject.facts, subject.tables["metrics"]
    if not facts.sources:
        yield Absent("Transfer", "There is one mobility, so nothing to transfer.")
        return
    if facts.follows_outcomes:
        yield (
            f"A model that never saw {facts.target} calibrates itself to each person as they go, "
            "even one that otherwise does not adapt. That can lift source only above other regimes."
        )
    height = intervals_height(len(facts.models), 3)
    caption = "Each model's AUC in each regime, on the same folds. The grey line is guessing."
    yield Chart("regimes", caption, metrics, partial(_regimes, "auc"), height)
    caption = "The same for the average precision."
    draw = partial(_regimes, "average_precision")
    yield Chart("regimes_precision", caption, metrics, draw, height)
    yield Folded("Every regime in numbers", list(_numbers(subject)))
    yield Folded("Knowing the person from a source", [_stranger(subject)])
    if "rounds" in subject.tables:
        caption = (
            "TrAdaBoost by round, one line a fold (the paper's Figure 5). Weight moves to the "
            "target even between identical mobilities, so it is no evidence that those rows matter."
        )
        rounds = Chart("rounds", caption, subject.tables["rounds"], _rounds, 4.2)
        yield Folded("TrAdaBoost by round", [rounds])
    else:
        yield Absent("Weights by round", "TrAdaBoost was not among the models.")


def _numbers(subject: Subject) -> Iterator[Block]:
    columns = SCORES | {"Calibration error": number("calibration_error", ".3f")}
    yield table_of("Scores in each regime.", subject.tables["metrics"], subject.run_column, columns)
    yield table_of("Alarms in each regime.", subject.tables["metrics"], subject.run_column, ALARMS)
    if len(rows := subject.rows("comparisons")) and len(
        pairs := rows.filter(pl.col("question") != "best")
    ):
        names = {"Model": subject.name, "Against": lambda row: subject.name(row, "other_")}
        yield table_of("What the sources add, as paired differences.", pairs, names, CHANGES)


def _stranger(subject: Subject) -> Block:
    if not len(subject.experiments("stranger")):
        return subject.absent("Known person against stranger", "stranger")
    caption = (
        "A known person's own source drives are in training and give their profile. A stranger "
        f"has neither. The change is what personalisation is worth. Model: "
        f"{subject.facts.varied_model}."
    )
    person = {"Person": lambda row: row["experiment"].replace("reference", "known")}
    rows = subject.experiments("reference", "stranger")
    return against_first(table_of(caption, rows, person, SCORES | CHANGES))


def _regimes(score: str, axes: Axes, table: pl.DataFrame) -> None:
    models = table["model"].unique(maintain_order=True).to_list()
    rows = table.sort(pl.col("regime").replace_strict(REGIMES, range(len(REGIMES))))
    rows = rows.with_columns(pl.col("regime").replace({name: term(name) for name in REGIMES}))
    interval_rows(axes, rows, score, "model", "regime", models)
    guide(axes, x=0.5 if score == "auc" else table["prevalence"][0])
    axes.set_xlabel("AUC" if score == "auc" else "Average precision")


def _rounds(axes: Axes, table: pl.DataFrame) -> None:
    strip, (weights, scores) = panels(axes, 2)
    for index, rows in enumerate(table.partition_by("model")):
        style = series_style(index)
        for fold in rows.partition_by("fold"):
            label = rows["model"][0] if fold["fold"][0] == 1 else ""
            weights.plot(fold["round"], fold["target_weight"], label=label, lw=0.9, **style)
            scores.plot(fold["round"], fold["auc"], lw=0.9, **style)
    weights.set(ylabel="Target's share of weight", ylim=(0, 1))
    scores.set(xlabel="Round", ylabel="AUC on the test fold")
    for panel in (weights, scores):
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(strip, weights)
