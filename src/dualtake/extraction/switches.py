"""On/off states and pulses among a user's channels, and the requests to take over."""

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Floats
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.support.kernels import kernel

MODALITY = "states"
LONGEST = 60.0  # s, after which a change counts as long ago
RECENT = 30.0  # s
_ENDS = ("on", "since_on", "since_off", "count_30s", "share_30s", "since_on_before")
_WIDTH = len(_ENDS)


def switch_group(name: str) -> Group:
    def compute(view: View) -> Floats:
        log = view.stream.switches[name]
        return _switch(log.spans, -np.inf if log.began_with_pulse else log.first, view.ends)

    columns = [FeatureColumn(f"{name}_{e}", "default", (name,), 0.0, MODALITY) for e in _ENDS]
    return Group(columns, compute)


def request_group() -> Group:
    def compute(view: View) -> Floats:
        return np.minimum(view.stream.control.since_request(view.ends), LONGEST)[:, None]

    return Group([FeatureColumn("since_request", "default", ("request",))], compute)


@kernel
def _switch(spans: Floats, first: float, ends: Floats) -> Floats:
    """A state that is on at its `first` sample began long ago, not when the drive did."""
    result = np.empty((len(ends), _WIDTH))
    begun = len(spans)
    for row in range(len(ends) - 1, -1, -1):
        now = ends[row]
        while begun and spans[begun - 1, 0] > now + TOLERANCE:
            begun -= 1
        since_on = since_off = since_before = LONGEST
        if begun and spans[begun - 1, 0] > first:
            since_on = min(max(now - spans[begun - 1, 0], 0.0), LONGEST)
        if begun:
            since_off = min(max(now - spans[begun - 1, 1], 0.0), LONGEST)
        if begun > 1 and spans[begun - 2, 0] > first:
            since_before = min(now - spans[begun - 2, 0], LONGEST)
        count = seconds = 0.0
        span = begun - 1
        while span >= 0 and spans[span, 1] > now - RECENT:
            start = spans[span, 0] if spans[span, 0] > first else -np.inf
            count += start > now - RECENT
            seconds += max(min(spans[span, 1], now) - max(start, now - RECENT), 0.0)
            span -= 1
        result[row, 0] = begun > 0 and spans[begun - 1, 1] > now + TOLERANCE
        result[row, 1], result[row, 2], result[row, 3] = since_on, since_off, count
        result[row, 4], result[row, 5] = seconds / RECENT, since_before
    return result
