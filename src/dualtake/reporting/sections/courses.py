"""Each signal's mean course around a takeover, against matched moments without one."""

from collections.abc import Iterator
from textwrap import fill

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dualtake.evaluation.takeovers import SIDED, SLOW
from dualtake.reporting.blocks import Absent, Block
from dualtake.reporting.charts import Chart
from dualtake.reporting.shapes import bounds, guide, legend, panels, series_style, short
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import KINDS, term, unit_of

PANELS = 6
NAMES = ("courses", "courses_2", "courses_3", "courses_4")


def blocks(subject: Subject) -> Iterator[Block]:
    if not len(courses := subject.rows("courses")):
        reason = "The results hold no takeover with a quiet stretch of its drive to compare with."
        yield Absent("Signals around a takeover", reason)
        return
    signals = _by_contrast(courses)
    left_out = len(signals) - PANELS * len(NAMES)
    yield (
        f"Each {KINDS[courses['kind'][0]]} is matched with a random moment of the same drive that "
        "has no intervention or request around it; one without such a moment is left out. Lines "
        f"are means of the {subject.unit}s' own means, and bands are 95% intervals. Signals that "
        "differ most before the takeover come first, and those that never vary are left out"
        f"{f', as are the last {left_out}' if left_out > 0 else ''}."
    )
    for name, first in zip(NAMES, range(0, len(signals), PANELS), strict=False):
        shown = signals[first : first + PANELS]
        rows = pl.concat(courses.filter(signal=signal) for signal in shown)
        caption = "Signals around a takeover, which is at 0 s" + (", continued." if first else ".")
        yield Chart(name, caption, rows, _courses, 0.6 + 1.5 * -(-len(shown) // 2))


def _by_contrast(courses: pl.DataFrame) -> list[str]:
    """By the largest gap before the takeover, in units of the signal's usual interval."""
    gaps = courses.group_by("signal", "lag").agg(
        gap=pl.max("mean") - pl.min("mean"),
        width=(pl.col("mean_high") - pl.col("mean_low")).fill_nan(None).mean(),
        low=pl.min("mean"),
        high=pl.max("mean"),
    )
    signals = gaps.group_by("signal").agg(
        size=(pl.col("gap").filter(pl.col("lag") < 0).max() / pl.mean("width")).round(6),
        varies=pl.max("high") > pl.min("low"),
    )
    ordered = signals.filter("varies").sort(
        -pl.col("size").fill_nan(None), "signal", nulls_last=True
    )
    return ordered["signal"].to_list()


def _courses(axes: Axes, table: pl.DataFrame) -> None:
    signals = table.partition_by("signal")
    strip, own = panels(axes, len(signals), min(2, len(signals)))
    for panel, rows in zip(own, signals, strict=True):
        for index, (moment, label) in enumerate((("takeover",) * 2, ("matched", "matched moment"))):
            course, style = rows.filter(moment=moment).sort("lag"), series_style(index)
            mean, low, high = bounds(course, "mean")
            panel.plot(course["lag"], mean, label=label, linewidth=1.2, **style)
            panel.fill_between(course["lag"], low, high, color=style["color"], alpha=0.15, lw=0)
        guide(panel, x=0)
        signal = rows["signal"][0]
        title = f"{'absolute ' * (signal in SIDED)}{term(signal)}{' change' * (signal in SLOW)}"
        panel.set_title(fill(short(title, 40), 20), fontsize=9)
        panel.set(ylabel=unit_of(signal), xticks=range(-10, 6, 5))
        panel.yaxis.set_major_locator(MaxNLocator(3))
    for panel in own[-2:]:
        panel.set_xlabel("Seconds")
    legend(strip, own[0])
