"""How well each model tells the windows before a takeover from the others."""

from collections.abc import Iterator

import polars as pl
from matplotlib.axes import Axes

from dualtake.reporting.blocks import (
    CHANGES,
    SCORES,
    Absent,
    Block,
    Folded,
    Table,
    number,
    table_of,
    text,
)
from dualtake.reporting.charts import Chart
from dualtake.reporting.shapes import GREY, guide, legend, lines, series_style, short
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import change, counted, direction, estimate

FEW_PEOPLE = 10
MOST_NAMED = 30  # participants, above which their names no longer fit in a figure
# Accuracy and AUC as the paper prints them, on its private recordings, by the run that matches.
PUBLISHED = pl.DataFrame(
    [
        ("forest", "source_only", "0.787", "0.595"),
        ("dnn", "source_only", "0.856", "0.741"),
        ("tradaboost", "transfer", "0.861", "0.767"),
        ("lstm", "source_only", "0.738", "0.541"),
    ],
    ["model", "regime", "their_accuracy", "their_auc"],
    orient="row",
)


def findings(subject: Subject) -> Iterator[str]:
    facts, main = subject.facts, subject.main
    drives = f"{facts.target} drives" if facts.sources else "drives"
    tested = f"{counted(main['people'], 'participant')} whose {drives}"
    yield (
        f"On {'drives that' if facts.by_drive else tested} it had not seen, the model "
        f"{subject.name(main)} scored an AUC of {estimate(main, 'auc')} and an average precision "
        f"of {estimate(main, 'average_precision')}, where guessing gives 0.5 and "
        f"{main['prevalence']:.3f}."
    )
    yield from _ranking(subject)
    if 1 < main["people"] < FEW_PEOPLE:
        yield f"With only {main['people']} participants, the intervals themselves are rough."


def _ranking(subject: Subject) -> Iterator[str]:
    """The main run against its closest rival, or against the run that beat it."""
    behind, main = subject.rows("comparisons", question="best"), subject.main
    if not len(behind):
        return
    if len(own := behind.filter(model=main["model"], regime=main["regime"])):
        row = own.row(0, named=True)
        yield (
            f"By AUC the best model was {subject.name(row, 'other_')}, and {subject.name(row)} "
            f"was {'' if direction(row) else 'not clearly '}behind it: {change(row)}."
        )
        return
    for row in behind.filter(pl.col("model") != main["model"]).top_k(1, by="auc_change").to_dicts():
        yield (
            f"By AUC the best model was {subject.name(main)}, and the next, {subject.name(row)}, "
            f"was {'' if direction(row) else 'not clearly '}behind it: {change(row)}."
        )


def scores_table(subject: Subject) -> Table:
    columns = {
        "Mean AUC of a person": number("mean_person_auc", ".3f"),
        "Calibration error": number("calibration_error", ".3f"),
    }
    caption = (
        "Scores over all tested windows together. That AUC also rewards telling people who often "
        "take over from those who do not; the mean of each person's own AUC does not."
    )
    return table_of(caption, subject.fullest, subject.run_column, SCORES | columns)


def blocks(subject: Subject) -> Iterator[Block]:
    tables, main = subject.tables, subject.main
    yield (
        f"The report follows the first model, {subject.name(main)}, unless it names another. It "
        f"is {subject.facts.models[main['model']]}. The methods describe the others."
    )
    yield scores_table(subject)
    if "speed" not in subject.facts.models:
        yield Absent("Speed-only baseline", "The study has no speed channel.")
    caption = "ROC curves: what each threshold flags. The diagonal is guessing."
    yield Chart("roc", caption, subject.named(tables["roc"]), _roc)
    curves = subject.named(tables["precision_recall"]).with_columns(prevalence=main["prevalence"])
    caption = "How often a flagged window is positive, as the threshold falls."
    yield Chart("precision_recall", caption, curves, _precision_recall)
    yield Folded("Calibration, and each person's score", list(_calibration_and_people(subject)))
    yield Folded("Accuracy, and paired differences", list(_comparisons(subject)))


def _calibration_and_people(subject: Subject) -> Iterator[Block]:
    caption = "Calibration, in ten groups of windows of equal size. The diagonal is perfect."
    yield Chart("calibration", caption, subject.named(subject.tables["calibration"]), _calibration)
    caption = "Each person's AUC, in the first model's order. Someone without takeovers has none."
    yield Chart("people", caption, subject.named(subject.tables["people"]), _people)


def _comparisons(subject: Subject) -> Iterator[Block]:
    metrics = subject.tables["metrics"]
    accuracy = {
        "Accuracy": number("accuracy", ".3f"),
        "Majority rate": number("majority_rate", ".3f"),
    }
    caption = (
        "Accuracy at a probability of 0.5. It says little, since always giving the commoner "
        "answer is right at the majority rate."
    )
    yield table_of(caption, metrics, subject.run_column, accuracy)
    if len(behind := subject.rows("comparisons", question="best")):
        best = subject.name(behind.row(0, named=True), "other_")
        caption = f"Paired differences from {best}, which has the highest AUC."
        yield table_of(caption, behind, subject.run_column, CHANGES)
    if len(rows := metrics.join(PUBLISHED, ["model", "regime"], maintain_order="left")):
        caption = (
            "These results beside those in the paper's Table 2. Its recordings are private and "
            "its labels differ, so compare the order of the models and not the levels."
        )
        theirs = {"Paper's accuracy": text("their_accuracy"), "Paper's AUC": text("their_auc")}
        columns = accuracy | {"AUC": number("auc", ".3f")} | theirs
        yield table_of(caption, rows, subject.run_column, columns)
    else:
        yield Absent("The published scores", "They need the paper's models and two mobilities.")


def _roc(axes: Axes, table: pl.DataFrame) -> None:
    lines(axes, table, "false_positive_rate", "true_positive_rate")
    axes.plot((0, 1), (0, 1), color=GREY, linewidth=0.8)
    axes.set(xlabel="Share of other windows flagged", ylabel="Share of positive windows flagged")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    legend(axes)


def _precision_recall(axes: Axes, table: pl.DataFrame) -> None:
    lines(axes, table, "recall", "precision")
    guide(axes, y=table["prevalence"][0], label="guessing")
    axes.set(xlabel="Share of positive windows flagged (recall)", ylabel="Precision")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    legend(axes)


def _calibration(axes: Axes, table: pl.DataFrame) -> None:
    lines(axes, table, "predicted", "observed", marked=True)
    top = 1.1 * table.select("predicted", "observed").to_numpy().max()
    axes.plot((0, top), (0, top), color=GREY, linewidth=0.8, zorder=1)
    axes.set(xlabel="Predicted probability", ylabel="Share of positive windows")
    axes.set(xlim=(0, top), ylim=(0, top))
    legend(axes)


def _people(axes: Axes, table: pl.DataFrame) -> None:
    runs = table.drop_nulls("auc").partition_by("run")
    names = runs[0].sort("auc", "participant")["participant"].to_list() if runs else []
    for index, rows in enumerate(runs):
        places = rows["participant"].replace_strict(names, range(len(names)))
        style = series_style(index, joined=False)
        style |= {"markerfacecolor": "none", "markersize": 3.5} if index else {"zorder": 3}
        axes.plot(places, rows["auc"], label=rows["run"][0], **style)
    guide(axes, y=0.5)
    shown = [short(name, 14) for name in names] if len(names) <= MOST_NAMED else []
    axes.set_xticks(range(len(shown)), shown, rotation=90, fontsize=8)
    axes.set(xlabel="Participant", ylabel="AUC")
    axes.grid(axis="y")
    legend(axes)
