"""What the alarms catch, how early, and at what cost."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dualtake.reporting.blocks import ALARMS, Absent, Block, Folded, number, table_of
from dualtake.reporting.charts import Chart
from dualtake.reporting.shapes import (
    COLOURS,
    GREY,
    guide,
    legend,
    lines,
    panels,
    percent,
    series_style,
    short,
)
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import counted, estimate


def findings(subject: Subject) -> Iterator[str]:
    main = subject.main
    lead = main["median_lead_time"]
    yield (
        f"With a budget of {subject.facts.settings.false_alarms_per_hour:g} false alarms an hour, "
        f"{subject.name(main)} caught {estimate(main, 'caught', '.0%')} of "
        f"{counted(main['takeovers'], 'takeover')}"
        f"{f', a median of {lead:.1f} s ahead,' if lead else ''} and raised "
        f"{estimate(main, 'false_alarms_per_hour', '.0f')} false alarms an hour."
    )


def blocks(subject: Subject) -> Iterator[Block]:
    tables, budget = subject.tables, subject.facts.settings.false_alarms_per_hour
    caption = (
        f"Alarms at a budget of {budget:g} false alarms an hour of eligible time. Only the "
        f"{counted(subject.main['takeovers'], 'takeover')} with a positive window can be caught."
    )
    columns = ALARMS | {"Median lead time (s)": number("median_lead_time", ".1f")}
    yield table_of(caption, subject.fullest, subject.run_column, columns)
    operating = tables["metrics"].select(
        "model", "regime", operating_rate="false_alarms_per_hour", operating_caught="caught"
    )
    curves = tables["trade_off"].join(operating, ["model", "regime"], maintain_order="left")
    caption = (
        "Lines show what each fixed threshold would catch. Large marks are the operating points: "
        "what the alarms really did, with thresholds that were not chosen in hindsight."
    )
    yield Chart("trade_off", caption, subject.named(curves).with_columns(budget=budget), _trade_off)
    run = subject.name(tables["lead_times"].row(0, named=True))
    if tables["lead_times"]["takeovers"].sum():
        yield Chart("lead_times", f"Lead times of {run}.", tables["lead_times"], _lead_times)
    else:
        yield Absent("Lead times", f"No takeover was caught by {run}.")
    caption = (
        f"Stretches of up to 3 minutes, for {run}. Of the stretches with the most takeovers, these "
        "rank at 10%, 50% and 90% by the share caught. The line breaks where windows have no score."
    )
    height = 0.9 + 1.4 * tables["timelines"]["example"].n_unique()
    examples = Chart("timelines", caption, tables["timelines"], _timelines, height)
    yield Folded("Examples from the drives", [examples])


def _trade_off(axes: Axes, table: pl.DataFrame) -> None:
    lines(axes, table, "false_alarms_per_hour", "caught")
    points = table.unique("run", maintain_order=True).select("operating_rate", "operating_caught")
    for index, point in enumerate(points.rows()):
        style = series_style(index, joined=False)
        axes.plot(*point, markersize=9, markeredgecolor="white", zorder=3, clip_on=False, **style)
    budget = table["budget"][0]
    guide(axes, x=budget, label="budget")
    axes.set(xlabel="False alarms an hour", ylabel="Takeovers caught", ylim=(0, 1))
    axes.set_xlim(0, max(4 * budget, 1.05 * points["operating_rate"].to_numpy().max()))
    axes.yaxis.set_major_formatter(percent())
    legend(axes)


def _lead_times(axes: Axes, table: pl.DataFrame) -> None:
    widths = table["up_to"] - table["over"]
    axes.bar(table["over"], table["takeovers"], widths, align="edge", color=COLOURS[0], ec="white")
    axes.set(xlabel="Lead time (s)", ylabel="Takeovers caught", ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def _timelines(axes: Axes, table: pl.DataFrame) -> None:
    examples = table.partition_by("example")
    strip, own = panels(axes, len(examples))
    top = min(1.05, 1.15 * np.nanmax(table.select("probability", "threshold").to_numpy()))
    for panel, rows in zip(own, examples, strict=True):
        _stretch(panel, rows)
        panel.set(ylabel="Probability", ylim=(0, top))
    own[-1].set_xlabel("Time on the drive's clock (s)")
    legend(strip, own[0])


def _stretch(axes: Axes, rows: pl.DataFrame) -> None:
    time = rows["time"].to_numpy()
    gaps = np.flatnonzero(np.diff(time) > 1.5 * np.diff(time).min(initial=np.inf)) + 1
    line = (np.insert(values, gaps, np.nan) for values in (time, rows["probability"].to_numpy()))
    axes.plot(*line, ".-", color=COLOURS[0], linewidth=1, markersize=1.5, label="probability")
    if rows["threshold"].null_count() < len(rows):
        axes.plot(time, rows["threshold"], "k--", linewidth=0.8, label="threshold")
    takeovers, height = rows["takeover"].drop_nulls().unique().sort(), axes.get_xaxis_transform()
    axes.vlines(takeovers, 0, 1, transform=height, color=GREY, linewidth=0.8, label="takeover")
    for label, name, marker, colour in ((1, "hit", "o", 2), (0, "false alarm", "X", 1)):
        alarms = rows.filter("alarm", label=label)
        marks: dict[str, Any] = {"color": COLOURS[colour], "markersize": 6, "label": name}
        axes.plot(alarms["time"], alarms["probability"], marker, **marks)
    caught = rows.filter("alarm", pl.col("takeover") > pl.col("time"))["takeover"].n_unique()
    drive = f"{short(rows['participant'][0], 12)}, {short(rows['drive'][0], 16)}"
    axes.set_title(f"{drive}: {caught} of {len(takeovers)} caught")
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.xaxis.set_major_locator(MaxNLocator(3 if abs(time[0]) > 1e5 else 6))
