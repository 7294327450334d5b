"""How people's signals differ between the target and each source."""

from collections.abc import Iterator
from textwrap import fill

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from dualtake.reporting.blocks import Absent, Block, Folded, number, table_of, text
from dualtake.reporting.charts import Chart
from dualtake.reporting.shapes import FAINT, panels, series_style, short
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import (
    Row,
    feature_label,
    figure_text,
    p_clause,
    p_value,
    with_sizes,
)

PAPER_PANELS = ("hr_mean", "eda_max", "gaze_y_min", "gaze_on_person")
PANELS = 6


def blocks(subject: Subject) -> Iterator[Block]:
    facts = subject.facts
    if not len(tests := subject.rows("differences")):
        reason = "Too few people, or no feature that varies in both mobilities."
        yield Absent(
            "Differences between mobilities", reason if facts.sources else "There is one mobility."
        )
        return
    tests = tests.sort(-pl.col("effect_size").abs(), maintain_order=True)
    yield (
        f"{(tests['p_holm'] < 0.05).sum()} of {len(tests)} comparisons of the paper's features "
        "differ at 0.05 after Holm's correction. Each person gives one mean a mobility. The test "
        "is paired where the same people used both, and Welch's where they differ. The effect "
        f"size g is {facts.target} minus source, in standard deviations (of the differences, if "
        "paired)."
    )
    shown = tests.sort(~pl.col("feature").is_in(PAPER_PANELS), maintain_order=True).head(PANELS)
    points = (
        shown.select("feature", "source", "effect_size", "p_holm")
        .join(subject.tables["person_means"], on="feature", maintain_order="left_right")
        .with_columns(is_target=pl.col("mobility") == facts.target)
        .filter(pl.col("is_target") | (pl.col("mobility") == pl.col("source")))
    )
    caption = (
        "The features of the paper's Figure 4 where the study has them, then the largest effects. "
        "Points are people, bars are means, and p is corrected."
    )
    chart = Chart("differences", caption, points, _differences, 1.9 * -(-len(shown) // 2))
    names = {"Feature": _with_unit, "Source": text("source")}
    columns = {
        "Test (people)": lambda r: with_sizes(r["test"], r["source_people"], r["target_people"]),
        "Source mean": number("source_mean", ".3g"),
        "Target mean": number("target_mean", ".3g"),
        "g": number("effect_size", ".2f"),
        "t": number("t", ".1f"),
        "Corrected p": lambda row: p_value(row["p_holm"]),
    }
    table = table_of("Every comparison, the largest effect first.", tests, names, columns)
    yield Folded("The largest differences", [chart])
    yield Folded(f"All {len(tests)} comparisons", [table])


def _with_unit(row: Row) -> str:
    name, unit = feature_label(row["feature"])
    return f"{name} ({unit})" if unit else name


def _differences(axes: Axes, table: pl.DataFrame) -> None:
    """One panel a feature, one point a person, and a line where a person used both."""
    features = table.partition_by("feature", "source")
    for panel, rows in zip(panels(axes, len(features), 2)[1], features, strict=True):
        sides = [rows.filter(pl.col("is_target") == side) for side in (False, True)]
        both = sides[0].join(sides[1], on="participant", maintain_order="left")
        pairs = np.pad(both.select("mean", "mean_right"), ((0, 0), (0, 1)), constant_values=np.nan)
        panel.plot(np.resize([0, 1, 1], pairs.size), pairs.ravel(), color=FAINT, linewidth=0.5)
        for place, side in enumerate(sides):
            spread = np.linspace(-0.15, 0.15, len(side)) * (not len(both))
            style = series_style(place, joined=False)
            panel.plot(place + spread, side["mean"], alpha=0.7, markersize=2.5, **style)
            panel.hlines(side["mean"].to_numpy().mean(), place - 0.28, place + 0.28, "black")
        panel.set_xticks((0, 1), [short(side["mobility"][0], 9) for side in sides])
        first = rows.row(0, named=True)
        name, unit = feature_label(first["feature"])
        result = f"g = {figure_text(first['effect_size'], '.2f')}, {p_clause(first['p_holm'])}"
        panel.set_title(f"{fill(name.capitalize(), 22, max_lines=2)}\n{result}", fontsize=9)
        panel.set(ylabel=unit, xlim=(-0.5, 1.5))
