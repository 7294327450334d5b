"""The timelines of `check` as SVG paths, in a box of `STEPS` by `HEIGHT`."""

import numpy as np

from dualtake.core.arrays import Array, Flags
from dualtake.quality.lanes import Lane

HEIGHT = 30
_MOST_TICKS = 6


def envelope(lane: Lane) -> str:
    """The outline of all that lies between each step's extremes.

    >>> envelope(Lane((0, 1), np.array([0, 0, 0, np.nan]), np.array([0, 1, 1, np.nan]), {}))
    'M0 30h1V0h2V30h-3z'
    """
    outlines = []
    for start, end in _runs(~np.isnan(lane.lows)):
        top, bottom = _edge(lane.highs[start:end], 1), _edge(lane.lows[start:end][::-1], -1)
        outlines.append(f"M{start} {top}V{bottom}z")
    return "".join(outlines)


def bars(marked: Flags, top: int, height: int) -> str:
    return "".join(f"M{start} {top}H{end}v{height}H{start}z" for start, end in _runs(marked))


def scale_labels(lane: Lane) -> list[str]:
    """The top and the bottom, with enough digits to tell them apart.

    >>> scale_labels(Lane((48.1371, 48.1392), np.empty(0), np.empty(0), {}))
    ['48.139', '48.137']
    """
    tried = ([f"{end + 0:.{digits}g}" for end in lane.scale[::-1]] for digits in range(4, 18))
    return next(labels for labels in tried if labels[0] != labels[1])


def ticks(duration: float) -> list[tuple[str, float]]:
    """Round numbers of seconds, each with its place in per cent.

    >>> ticks(125)
    [('0', 0.0), ('50', 40.0), ('100', 80.0)]
    """
    if duration <= 0:
        return []
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(duration / _MOST_TICKS))
    times = np.arange(0, 0.93 * duration, steps[steps >= duration / _MOST_TICKS][0]).tolist()
    return [(f"{time:,.10g}", round(100 * time / duration, 2)) for time in times]


def _edge(shares: Array, direction: int) -> str:
    heights = np.rint(HEIGHT * (1 - shares)).astype(int)
    starts = np.flatnonzero(np.diff(heights, prepend=-1))
    lengths = direction * np.diff(starts, append=len(heights))
    return "V".join(map("{}h{}".format, heights[starts].tolist(), lengths.tolist()))


def _runs(flags: Flags) -> list[list[int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(edges.reshape(-1, 2).tolist())
