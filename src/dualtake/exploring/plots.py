"""The plots of loaded drives and epochs. Each draws on the given axes, or on a new figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from dualtake.core.arrays import Floats
from dualtake.reporting.shapes import COLOURS, FULL, GREY, guide, rows_height, series_style
from dualtake.signals.synchronised import describe_signal

_MOST_LABELS = 40
_TAKEOVER: dict[str, Any] = {"color": COLOURS[1], "label": "takeover"}
_REQUEST: dict[str, Any] = {"color": COLOURS[6], "label": "request"}


def plot_drive(
    ax: Axes | None,
    title: str,
    time: Floats,
    signals: Mapping[str, Floats],
    takeovers: Floats,
    requests: Floats,
) -> Axes:
    ax = ax or _new_axes(max(rows_height(len(signals), 0.42), 3))
    if len(signals) == 1:
        ((name, values),) = signals.items()
        ax.plot(time, values, color=COLOURS[0], linewidth=1)
        ax.set_ylabel(_with_unit(name))
    else:
        labels = [_lane(ax, -row, time, *signal) for row, signal in enumerate(signals.items())]
        ax.set_yticks(-np.arange(len(labels)), labels, fontsize=8)
    for moments, style, dashes in ((takeovers, _TAKEOVER, "-"), (requests, _REQUEST, "--")):
        if len(moments):
            across = ax.get_xaxis_transform()
            ax.vlines(moments, 0, 1, transform=across, linestyle=dashes, linewidth=1, **style)
    ax.set_title(_plain(title), loc="left")
    ax.set_xlabel("time (s)")
    return _with_legend(ax)


def _lane(ax: Axes, level: int, time: Floats, name: str, values: Floats) -> str:
    """Draw one signal around a level, and give its label."""
    if np.isnan(values).all():
        return f"{_plain(name)}\nno data"
    low, high = np.nanmin(values), np.nanmax(values)
    scaled = (values - (low + high) / 2) / ((high - low) or 1)
    ax.plot(time, level + 0.8 * scaled, color=COLOURS[0], linewidth=0.8)
    limits = (
        np.format_float_positional(v + 0.0, 3, fractional=False, trim="-") for v in (low, high)
    )
    return f"{_with_unit(name)}\n{' to '.join(dict.fromkeys(limits))}"


def plot_events(ax: Axes | None, drives: Mapping[str, tuple[Floats, Floats, Floats]]) -> Axes:
    """`drives` has the clock, the takeovers and the requests of each."""
    ax = ax or _new_axes(rows_height(min(len(drives), _MOST_LABELS), 0.2) + 0.3)
    clocks = [events[0] for events in drives.values()]
    starts = [float(time[:1].sum()) for time in clocks]
    lengths = [float(time[-1:].sum()) - start for time, start in zip(clocks, starts, strict=True)]
    ax.hlines(range(len(drives)), 0, lengths, color=GREY, linewidth=0.6)
    for index, style, marker in ((1, _TAKEOVER, "o"), (2, _REQUEST, "|")):
        moments = [e[index] - start for e, start in zip(drives.values(), starts, strict=True)]
        if len(rows := np.repeat(np.arange(len(drives)), list(map(len, moments)))):
            ax.plot(np.concatenate(moments), rows, marker, markersize=4, **style)
    every = len(drives) // (_MOST_LABELS + 1) + 1
    ax.set_yticks(range(0, len(drives), every), [*map(_plain, drives)][::every], fontsize=8)
    ax.set(ylim=(len(drives), -1), xlabel="time from the drive's start (s)")
    return _with_legend(ax)


def plot_course(
    ax: Axes | None, course: pl.DataFrame, signal: str, by: str | None, around: str, relative: bool
) -> Axes:
    ax = ax or _new_axes(3.6)
    groups = course.partition_by(by, as_dict=True) if by else {(around,): course}
    for index, ((level,), group) in enumerate(groups.items()):
        for (matched,), line in group.partition_by("matched", as_dict=True).items():
            lag, mean, se = (np.array(line[n], dtype=np.float64) for n in ("lag", "mean", "se"))
            style = series_style(index)
            label = f"{by}: {level}" if by else around
            if matched:
                style |= {"linestyle": ":", "linewidth": 1}
                label = f"{label}, matched" if by else "matched moment"
            ax.plot(lag, mean, label=_plain(label), **style)
            ax.fill_between(
                lag, mean - se, mean + se, color=style["color"], alpha=0.15, linewidth=0
            )
    guide(ax, x=0)
    ax.set(
        xlabel=f"time from the {around} (s)", ylabel="change in " * relative + _with_unit(signal)
    )
    ax.legend(frameon=False, fontsize=8)
    return ax


def _new_axes(height: float) -> Axes:
    from matplotlib import pyplot  # only now, since it chooses a backend

    return pyplot.figure(figsize=(FULL, height), layout="constrained").add_subplot()


def _with_legend(ax: Axes) -> Axes:
    if ax.get_legend_handles_labels()[0]:
        place: dict[str, Any] = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        ax.legend(frameon=False, fontsize=8, ncols=2, **place)
    return ax


def _with_unit(signal: str) -> str:
    unit = describe_signal(signal).unit
    # Units such as "0 or 1" and "any" say nothing that the axis does not.
    is_physical = unit != "any" and not any(map(str.isdigit, unit))
    return _plain(f"{signal} ({unit})" if is_physical else signal)


def _plain(text: str) -> str:
    return text.replace("$", r"\$")
