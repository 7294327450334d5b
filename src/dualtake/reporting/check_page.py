"""The page of `check`: one file, with a timeline of each drive."""

import numpy as np

from dualtake.core.arrays import Array
from dualtake.quality.assessment import Quality
from dualtake.quality.lanes import STEPS
from dualtake.reporting import check_tables
from dualtake.reporting.pages import render

_TRACE_POINTS = 600_000  # on the whole page, so that a large study still opens
_HEIGHT = 20


def check_page(quality: Quality) -> str:
    lanes = sum(len(drive.lanes) for drive in quality.drives)
    thinning = min(10, 1 + lanes * STEPS // _TRACE_POINTS)
    return render(
        "check.html",
        quality=quality,
        tables=check_tables,
        box=f"0 0 {STEPS} {_HEIGHT}",
        height=_HEIGHT,
        blocks=_blocks,
        line=lambda trace: _line(trace, thinning),
    )


def _blocks(marked: Array) -> str:
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    return "".join(f"M{start} 0H{end}v{_HEIGHT}H{start}z" for start, end in edges.tolist())


def _line(trace: Array, thinning: int) -> str:
    steps = np.flatnonzero(np.isfinite(trace))[::thinning]
    heights = np.rint(_HEIGHT - 2 - (_HEIGHT - 4) * trace[steps]).astype(int)
    return " ".join(map(str, np.column_stack([steps, heights]).ravel().tolist()))
