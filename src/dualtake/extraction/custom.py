"""Features that users write themselves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.statistics import bounds


@dataclass(frozen=True)
class Feature:
    """`function(time, values)` of one channel's valid samples in the last `seconds`.

    Times are relative to the window's end. The function sees nothing later, so the feature is
    causal and runs live. It joins the extended set.

    >>> Feature("vx_range", "vx", lambda time, values: np.ptp(values), seconds=5).name
    'vx_range'
    """

    name: str
    channel: str
    function: Callable[[Floats, Floats], float]
    seconds: float = 10.0

    def group(self) -> Group:
        return Group([FeatureColumn(self.name, "extended", (self.channel,))], self._compute)

    def _compute(self, view: View) -> Floats:
        recent = view.stream.recent[self.channel]
        valid = ~np.isnan(recent.values)
        time, values = recent.time[valid], recent.values[valid]
        result = np.full((len(view.ends), 1), np.nan)
        for row, (first, stop) in enumerate(
            zip(*bounds(time, view.ends, float(self.seconds)), strict=True)
        ):
            if stop > first:
                window = slice(first, stop)
                result[row] = self.function(time[window] - view.ends[row], values[window].copy())
        return np.where(np.isfinite(result), result, np.nan)
