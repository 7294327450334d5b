"""Each figure of the report, drawn from one table."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dualtake.reporting.charts import COLOURS, GREY, guide, name_rows, plot_intervals, series_style
from dualtake.reporting.wording import p_value, run_name, term

REGIMES = ("transfer", "pooled", "target_only", "source_only")
MOST_NAMED = 50  # participants, above which their names no longer fit
PANELS_ACROSS = 4


def conditions(figure: Figure, table: pl.DataFrame) -> None:
    axes = figure.subplots()
    _grouped_rows(axes, table, "prevalence", "condition", "mobility", str)
    axes.set(xlabel="Windows followed by a takeover", xlim=(0, None))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _legend_above(figure, axes)


def roc(figure: Figure, table: pl.DataFrame) -> None:
    axes = _lines(figure, table, "false_positive_rate", "true_positive_rate")
    axes.plot((0, 1), (0, 1), color=GREY, linewidth=0.8)
    axes.set(xlabel="False positive rate", ylabel="True positive rate", xlim=(0, 1), ylim=(0, 1))
    _legend_above(figure, axes, 2)


def precision_recall(figure: Figure, table: pl.DataFrame) -> None:
    axes = _lines(figure, table, "recall", "precision")
    guide(axes, y=table["prevalence"][0], label="guessing")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
    _legend_above(figure, axes, 2)


def calibration(figure: Figure, table: pl.DataFrame) -> None:
    axes = _lines(figure, table, "predicted", "observed", marked=True)
    top = 1.1 * table.select("predicted", "observed").to_numpy().max()
    axes.plot((0, top), (0, top), color=GREY, linewidth=0.8, zorder=1)
    axes.set(xlabel="Predicted probability", ylabel="Observed share", xlim=(0, top), ylim=(0, top))
    _legend_above(figure, axes, 2)


def people(figure: Figure, table: pl.DataFrame) -> None:
    """The people stand in the order of the first model's scores."""
    axes, runs = figure.subplots(), table.drop_nulls("auc").partition_by("model")
    names = runs[0].sort("auc", "participant")["participant"].to_list() if runs else []
    for index, rows in enumerate(runs):
        places = rows["participant"].replace_strict(names, range(len(names)))
        style = series_style(index, joined=False)
        style |= {"markerfacecolor": "none"} if index else {"zorder": 3}
        axes.plot(places, rows["auc"], label=run_name(rows.row(0, named=True)), **style)
    guide(axes, y=0.5)
    named = len(names) <= MOST_NAMED
    axes.set_xticks(range(len(names)) if named else [], names if named else [], rotation=90)
    axes.set(xlabel="Participant", ylabel="AUC")
    axes.grid(axis="y")
    _legend_above(figure, axes, 3)


def trade_off(figure: Figure, table: pl.DataFrame) -> None:
    axes = _lines(figure, table, "false_alarms_per_hour", "caught")
    budget = table["budget"][0]
    guide(axes, x=budget, label="budget")
    axes.set(xlabel="False alarms an hour", ylabel="Takeovers caught")
    axes.set(xlim=(0, 4 * budget), ylim=(0, 1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend_above(figure, axes, 2)


def lead_times(figure: Figure, table: pl.DataFrame) -> None:
    axes = figure.subplots()
    widths = table["up_to"] - table["over"]
    axes.bar(table["over"], table["takeovers"], widths, align="edge", color=COLOURS[0], ec="white")
    axes.set(xlabel="Lead time (s)", ylabel="Takeovers caught", ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def timelines(figure: Figure, table: pl.DataFrame) -> None:
    examples = table.partition_by("example")
    panels = figure.subplots(len(examples), squeeze=False, sharey=True)[:, 0]
    for axes, rows in zip(panels, examples, strict=True):
        time, probability = rows["time"].to_numpy(), rows["probability"].to_numpy()
        gaps = np.flatnonzero(np.diff(time) > 1.5 * np.diff(time).min(initial=np.inf)) + 1
        line = (np.insert(values, gaps, np.nan) for values in (time, probability))
        axes.plot(*line, ".-", color=COLOURS[0], linewidth=1, markersize=2, label="probability")
        takeovers = rows["takeover"].drop_nulls().unique().sort()
        height = axes.get_xaxis_transform()
        axes.vlines(takeovers, 0, 1, transform=height, color=GREY, linewidth=0.8, label="takeover")
        for label, name, style in (
            (1, "hit", {"marker": "o", "color": COLOURS[2]}),
            (0, "false alarm", {"marker": "X", "color": COLOURS[1]}),
        ):
            alarms = rows.filter("alarm", label=label)
            marks: dict[str, Any] = style | {"linestyle": "none", "markersize": 7}
            axes.plot(alarms["time"], alarms["probability"], label=name, **marks)
        first = rows.row(0, named=True)
        title = f"A {first['example']} stretch: {first['participant']}, {first['drive']}"
        axes.set_title(title, loc="left")
        axes.set(ylabel="Probability", ylim=(0, 1.15 * table["probability"].to_numpy().max()))
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    panels[-1].set_xlabel("Time on the drive's clock (s)")
    _legend_above(figure, panels[0])


def regimes(figure: Figure, table: pl.DataFrame) -> None:
    panels = figure.subplots(1, 2, sharey=True)
    order = pl.col("regime").replace_strict(REGIMES, range(len(REGIMES)))
    models = table["model"].unique(maintain_order=True).to_list()
    for axes, name in zip(panels, ("auc", "average_precision"), strict=True):
        _grouped_rows(axes, table.sort(order), name, "model", "regime", term, models)
    guide(panels[0], x=0.5)
    guide(panels[1], x=table["prevalence"][0])
    panels[0].set_xlabel("AUC")
    panels[1].set_xlabel("Average precision")
    _legend_above(figure, panels[0])


def riders(figure: Figure, table: pl.DataFrame) -> None:
    axes = figure.subplots()
    # With no target participants, the run on the sources alone starts the curve that uses them.
    series = table.sort("participants").with_columns(alone=pl.col("regime") == "target_only")
    for (alone,), rows in sorted(series.partition_by("alone", as_dict=True).items()):
        style = series_style(alone, marked=True)
        label = "target only" if alone else "with the sources"
        plot_intervals(axes, rows["participants"] + 0.05 * alone, rows, "auc", label=label, **style)
    axes.set_xticks(table["participants"].unique())
    axes.set(xlabel="Target participants in training", ylabel="AUC")
    axes.grid(axis="y")
    _legend_above(figure, axes, 2)


def rounds(figure: Figure, table: pl.DataFrame) -> None:
    weights, scores = figure.subplots(2, sharex=True)
    for index, rows in enumerate(table.partition_by("model")):
        for fold in rows.partition_by("fold"):
            name = f"{rows['model'][0]}: " if fold["fold"][0] == 1 else ""
            for offset, (domain, share) in enumerate(
                (("target", fold["target_weight"]), ("source", 1 - fold["target_weight"]))
            ):
                style = series_style(2 * index + offset) | {"linewidth": 0.9}
                weights.plot(fold["round"], share, label=name and name + domain, **style)
            scores.plot(fold["round"], fold["auc"], linewidth=0.9, **series_style(2 * index))
    weights.set(ylabel="Sum of weights", ylim=(0, 1))
    scores.set(xlabel="Round", ylabel="AUC on the test fold")
    scores.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend_above(figure, weights, 2)


def changes(figure: Figure, table: pl.DataFrame) -> None:
    """Changes in AUC, by what was taken away and how."""
    axes = figure.subplots()
    ways = {"without": "never fitted", "lost": "lost after training", "shuffled": "shuffled"}
    named = table.with_columns(pl.Series("name", [term(name) for name in table["detail"]]))
    names = named.sort("auc_change")["name"].unique(maintain_order=True).to_list()
    _grouped_rows(axes, named, "auc_change", "name", "experiment", ways.__getitem__, names)
    guide(axes, x=0)
    axes.set_xlabel("Change in AUC")
    axes.xaxis.set_major_locator(MaxNLocator(4))
    _legend_above(figure, axes)


def differences(figure: Figure, table: pl.DataFrame) -> None:
    """One panel a feature, one point a person, and a line where a person used both."""
    features = table.partition_by("feature", "source")
    down = -(-len(features) // PANELS_ACROSS)
    for number, rows in enumerate(features, 1):
        axes, first = figure.add_subplot(down, PANELS_ACROSS, number), rows.row(0, named=True)
        sides = [rows.filter(pl.col("is_target") == side) for side in (False, True)]
        both = sides[0].join(sides[1], on="participant").select("mean", "mean_right").to_numpy()
        if len(both):
            axes.plot((0, 1), both.T, color="#c9cfd6", linewidth=0.5, zorder=1)
        for place, side in enumerate(sides):
            spread = np.linspace(-0.15, 0.15, len(side)) * (not len(both))
            style = series_style(place, joined=False)
            axes.plot(place + spread, side["mean"], alpha=0.7, markersize=2.5, **style)
            axes.hlines(side["mean"].to_numpy().mean(), place - 0.28, place + 0.28, "black")
        axes.set_xticks((0, 1), [side["mobility"][0] for side in sides])
        p = p_value(first["p_holm"])
        result = f"g = {first['effect_size']:.2f}, p {p if '<' in p else f'= {p}'}"
        axes.set(title=f"{first['feature']}\n{result}".replace("-", "−"), xlim=(-0.5, 1.5))


def sweep(figure: Figure, table: pl.DataFrame) -> None:
    varied = table.partition_by("varied")
    for axes, rows in zip(figure.subplots(1, len(varied), squeeze=False)[0], varied, strict=True):
        name = rows["varied"][0]
        plot_intervals(axes, rows[name], rows, "auc", **series_style(0, marked=True))
        axes.set(xlabel=f"{name.capitalize()} (s)", ylabel="AUC", xticks=rows[name])
        axes.grid(axis="y")


def _lines(figure: Figure, table: pl.DataFrame, x: str, y: str, *, marked: bool = False) -> Axes:
    axes = figure.subplots()
    for index, rows in enumerate(table.partition_by("model")):
        label = run_name(rows.row(0, named=True))
        axes.plot(rows[x], rows[y], label=label, **series_style(index, marked=marked))
    return axes


def _grouped_rows(
    axes: Axes,
    table: pl.DataFrame,
    value: str,
    row: str,
    series: str,
    label: Callable[[str], str],
    names: list[str] | None = None,
) -> None:
    """A row for each name, and in it a point with its interval for each series."""
    names = names or table[row].unique(maintain_order=True).to_list()
    parts = table.partition_by(series)
    for index, rows in enumerate(parts):
        shift = 0.7 * (index + 0.5) / len(parts) - 0.35
        places = np.array([names.index(name) for name in rows[row]]) + shift
        style = series_style(index, joined=False)
        plot_intervals(
            axes, places, rows, value, across=True, label=label(rows[series][0]), **style
        )
    name_rows(axes, names)
    for border in np.arange(len(names) - 1) + 0.5:
        axes.axhline(border, color="#e3e6ea", linewidth=0.6)


def _legend_above(figure: Figure, axes: Axes, columns: int = 4) -> None:
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside upper center", ncols=columns)
