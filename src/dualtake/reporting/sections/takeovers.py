"""The takeovers themselves: how often, how quickly and how well, and under which conditions."""

from collections.abc import Iterator

import polars as pl
from matplotlib.axes import Axes

from dualtake.control.measures import MEASURES, QUALITY_SECONDS
from dualtake.evaluation.takeovers import FAR_COLLISION
from dualtake.reporting.blocks import (
    ALARMS,
    SCORES,
    Absent,
    Block,
    Folded,
    Table,
    interval,
    number,
    table_of,
    text,
)
from dualtake.reporting.charts import Chart
from dualtake.reporting.sections import courses
from dualtake.reporting.shapes import interval_rows, intervals_height
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import (
    KINDS,
    Row,
    counted,
    estimate,
    listing,
    p_clause,
    p_value,
    with_sizes,
)

MOST_ROWS = 24  # of a figure
_MEASURES = MEASURES | {"rate": ("takeover rate", "an hour")}
_TIMES = [name for name in MEASURES if name.endswith("_time")]
_QUALITY = [name for name in MEASURES if name not in _TIMES]


def findings(subject: Subject) -> Iterator[str]:
    """One measure is tested for the findings, since among many some would differ by chance."""
    times = subject.rows("measures", kind="requested", measure="takeover_time")
    for row in times.head(1).to_dicts():
        yield f"After a request, taking over took {estimate(row, 'mean', '.2f')} s on average."
    measure = "takeover_time" if len(times) else "rate"
    label, unit = _MEASURES[measure]
    tests, alike = subject.rows("contrasts", measure=measure), []
    for own in tests.partition_by("condition") if len(tests) else ():
        row = own.sort("p").row(0, named=True)
        if row["p_holm"] >= 0.05:
            alike.append(f"“{row['condition']}”")
            continue
        yield (
            f"The {label} differed by “{row['condition']}”: {_difference(row)} {unit} for "
            f"{row['second']} against {row['first']} (corrected {p_clause(row['p_holm'])})."
        )
    if alike:
        yield f"The {label} did not clearly differ by {listing(alike, 'or')}."


def blocks(subject: Subject) -> Iterator[Block]:
    if len(kinds := subject.rows("takeover_kinds")):
        counts = listing(counted(count, KINDS[kind]) for kind, count in kinds.rows())
        yield f"The {subject.facts.target} drives hold {counts}."
    rates, measures = subject.rows("conditions"), subject.rows("measures")
    if "conditions" in subject.facts.skipped:
        yield Absent("Some conditions", subject.facts.skipped["conditions"])
    elif not len(rates):
        yield Absent("Conditions", "The study gives none. Set them in study.toml.")
    if len(rates):
        caption = "Takeovers an hour of eligible time, by condition."
        yield _chart("conditions", caption, _labelled(rates), "rate", "mobility")
    if len(times := subject.rows("measures", measure="takeover_time")) > 1:
        caption = "The time from a request to the first input, by condition."
        yield _chart("takeover_times", caption, _labelled(times), "mean", "kind")
    if len(rates):
        yield Folded("The rates in numbers", [_rates(subject, _labelled(rates))])
    if len(measures):
        yield Folded(
            "The times from a request", [*_measures(subject, measures, "requested", _TIMES)]
        )
        quality = [
            block for kind in KINDS for block in _measures(subject, measures, kind, _QUALITY)
        ]
        yield Folded("The quality of the takeovers", quality)
    if len(tests := subject.rows("contrasts")):
        yield Folded("Contrasts between conditions", [*_contrasts(subject, tests)])
    if len(scores := subject.rows("condition_scores")):
        caption = f"The scores of {subject.name(subject.main)} under each condition."
        table = table_of(caption, _labelled(scores), {"Condition": text("label")}, SCORES | ALARMS)
        yield Folded("The model's score by condition", [table])
    yield Folded("The signals around a takeover", list(courses.blocks(subject)))


def _labelled(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(label=pl.format("{}: {}", "condition", "level").fill_null("all"))


def _chart(name: str, caption: str, rows: pl.DataFrame, value: str, series: str) -> Chart:
    labels = rows["label"].unique(maintain_order=True).to_list()
    if len(labels) > MOST_ROWS:
        caption += f" These are the first {MOST_ROWS} of {len(labels)} levels."
    shown = rows.filter(pl.col("label").is_in(labels[:MOST_ROWS]))

    def draw(axes: Axes, table: pl.DataFrame) -> None:
        interval_rows(axes, table, value, "label", series)
        axes.set_xlabel("Takeovers an hour" if value == "rate" else "Takeover time (s)")
        axes.set_xlim(0, None)

    height = intervals_height(shown["label"].n_unique(), shown[series].n_unique())
    return Chart(name, caption, shown, draw, height)


def _rates(subject: Subject, rates: pl.DataFrame) -> Table:
    names = {"Condition": text("label")} | (
        {"Mobility": text("mobility")} if subject.facts.sources else {}
    )
    columns = {
        "People": number("people"),
        "Hours": number("hours", ",.1f"),
        "Takeovers": number("takeovers"),
        "Takeovers an hour": interval("rate", ".1f"),
        "Prevalence": interval("prevalence", ".1%"),
    }
    caption = "Rates by condition. Hours and takeovers are those of the scored windows."
    return table_of(caption, rates, names, columns)


def _measures(
    subject: Subject, measures: pl.DataFrame, kind: str, names: list[str]
) -> Iterator[Block]:
    rows = _labelled(measures.filter(pl.col("measure").is_in(names), kind=kind))
    if not len(rows):
        return
    found = {(row["label"], row["measure"]): row for row in rows.to_dicts()}
    present = [name for name in names if ("all", name) in found]
    cells = [
        (label, *(_mean(found.get((label, name))) for name in present))
        for label in rows["label"].unique(maintain_order=True)
    ]
    what = (
        "Times from the request"
        if names == _TIMES
        else f"Time in control, and quality over the first {QUALITY_SECONDS:g} s,"
    )
    caption = (
        f"{what} of the {KINDS[kind]}s: the mean of the {subject.unit}s' own means, where n "
        "is the number of takeovers that have the measure."
    )
    if "min_time_to_collision" in present:
        caption += f" A time to collision counts only up to {FAR_COLLISION:g} s."
    yield Table(caption, ("Condition", *map(_title, present)), cells)


def _mean(row: Row | None) -> str:
    return f"{estimate(row, 'mean', '.2f')} (n = {row['takeovers']:,})" if row else "–"


def _title(measure: str) -> str:
    label, unit = _MEASURES[measure]
    return f"{label.capitalize()} ({unit})"


def _difference(row: Row) -> str:
    return estimate(row, "difference", "+.1f" if row["measure"] == "rate" else "+.2f")


def _contrasts(subject: Subject, tests: pl.DataFrame) -> Iterator[Block]:
    paired = "paired, so within people," if subject.unit == "participant" else "paired"
    yield (
        f"Each {subject.unit} gives one value a level, which for a rate counts by its eligible "
        f"time. A t-test is {paired} where the same {subject.unit}s had both levels, and Welch's "
        "where they differ; n counts them. Holm's correction covers all pairs of levels of one "
        "measure, and the intervals are not corrected. The tables show each level against the "
        "first, and any other pair that differs."
    )
    reference = pl.col("first") == pl.first("first").over("condition", "kind", "measure")
    for rows in tests.filter(reference | (pl.col("p_holm") < 0.05)).partition_by(
        "condition", "kind"
    ):
        first = rows.row(0, named=True)
        names = {
            "Measure": lambda row: _title(row["measure"]),
            "Levels": lambda row: f"{row['second']} − {row['first']}",
        }
        columns = {
            "Difference": _difference,
            "Test (n)": lambda r: with_sizes(r["test"], r["second_people"], r["first_people"]),
            "Corrected p": lambda row: p_value(row["p_holm"]),
        }
        what = f"the {KINDS[first['kind']]}s" if first["kind"] in KINDS else "the rate"
        yield table_of(f"Contrasts of {what} by “{first['condition']}”.", rows, names, columns)
