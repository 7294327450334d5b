"""Which sensors and features the first model needs, and which window and horizon."""

from collections.abc import Iterator

import polars as pl
from matplotlib.axes import Axes

from dualtake.reporting.blocks import CHANGES, SCORES, Block, Folded, number, table_of, text
from dualtake.reporting.charts import Chart
from dualtake.reporting.shapes import (
    guide,
    interval_rows,
    intervals_height,
    panels,
    plot_intervals,
    series_style,
)
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import change, direction, estimate, term

MOST_ROWS = 20  # of a figure, which shows the largest losses
_WAYS = {"without": "never fitted", "lost": "lost after training", "shuffled": "shuffled"}


def findings(subject: Subject) -> Iterator[str]:
    if not len(rows := subject.experiments("without")):
        return
    worst = rows.sort("auc_change").row(0, named=True)
    if direction(worst) < 0:
        yield (
            f"The modality that mattered most was “{term(worst['detail'])}”: without it, the AUC "
            f"of {subject.varied} changed by {change(worst)}."
        )


def blocks(subject: Subject) -> Iterator[Block]:
    varied = subject.experiments(*_WAYS)
    if len(varied):
        reference = subject.experiments("reference").row(0, named=True)
        varied = varied.with_columns(
            label=pl.Series([term(name) for name in varied["detail"]]),
            way=pl.col("experiment").replace_strict(_WAYS),
        )
        yield (
            f"Changes are from an AUC of {estimate(reference, 'auc')} with everything. Model: "
            f"{subject.facts.varied_model}. Signals that carry the same information cover for "
            "each other, so a small change does not show that a signal is uninformative."
        )
    caption = (
        "The cost of doing without each modality. Never fitted is a model trained without it. "
        "Lost after training is the full model when that sensor fails."
    )
    yield _chart(subject, "ablation", caption, varied.filter(pl.col("experiment") != "shuffled"))
    caption = "The cost of shuffling each signal's features among the tested windows."
    yield _chart(subject, "importance", caption, varied.filter(experiment="shuffled"))
    if len(varied):
        names = {"Signals": text("label"), "How": text("way")}
        rows = varied.sort("way", "auc_change")
        table = table_of("Paired changes from the model with everything.", rows, names, CHANGES)
        yield Folded("The same in numbers", [table])
    if len(rows := subject.rows("sweep")):
        caption = "Other windows and horizons. A horizon changes the labels, and so the task."
        yield Chart("sweep", caption, rows, _sweep, 0.4 + 2 * rows["varied"].n_unique())
        lengths = {"Window (s)": number("window", "g"), "Horizon (s)": number("horizon", "g")}
        once = rows.unique(["window", "horizon"], maintain_order=True)
        caption = f"Scores by window and horizon. Model: {subject.facts.varied_model}."
        yield table_of(caption, once, lengths, {"Prevalence": number("prevalence", ".1%")} | SCORES)


def _chart(subject: Subject, question: str, caption: str, rows: pl.DataFrame) -> Block:
    if not len(rows):
        return subject.absent(question.capitalize(), question)
    count = rows["label"].n_unique()
    if count > MOST_ROWS:
        caption += f" These are the {MOST_ROWS} largest losses of {count}."
    height = intervals_height(min(count, MOST_ROWS), rows["way"].n_unique())
    return Chart(question, caption, rows, _changes, height)


def _changes(axes: Axes, table: pl.DataFrame) -> None:
    names = table.sort("auc_change")["label"].unique(maintain_order=True).to_list()[:MOST_ROWS]
    rows = table.filter(pl.col("label").is_in(names))
    interval_rows(axes, rows, "auc_change", "label", "way", names)
    guide(axes, x=0)
    axes.set_xlabel("Change in AUC")


def _sweep(axes: Axes, table: pl.DataFrame) -> None:
    varied = table.partition_by("varied")
    for panel, rows in zip(panels(axes, len(varied))[1], varied, strict=True):
        name = rows["varied"][0]
        plot_intervals(panel, rows[name], rows, "auc", **series_style(0, marked=True))
        panel.set(xlabel=f"{name.capitalize()} (s)", ylabel="AUC", xticks=rows[name])
        panel.grid(axis="y")
