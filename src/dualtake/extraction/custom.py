"""Features that users write themselves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.errors import InputError
from dualtake.extraction.grid import HOLD, latest
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.statistics import bounds


@dataclass(frozen=True)
class Feature:
    """A feature of your own, which is causal and runs live, since it sees nothing later.

    Args:
        name: The name of its column.
        channel: A numeric channel, or several. Others than ours belong in `extra_channels`.
        function: Called as `function(time, values)`, with one more array for each further
            channel, and returns a number. It gets the first channel's valid samples, and each
            other channel's latest value at those times. Times are in seconds before the window's
            end, as negative numbers.
        seconds: How far it looks back.

    Raises:
        InputError: It has no channel, or `seconds` is out of range. A call that is given a
            feature also raises if the model would not use it.

    Example:
        >>> Feature("vx_range", "vx", lambda time, values: np.ptp(values), seconds=5).name
        'vx_range'
        >>> Feature("turn", ("vx", "yaw_rate"), lambda time, vx, yaw: abs(vx * yaw).max()).channels
        ('vx', 'yaw_rate')
    """

    name: str
    channel: str | Sequence[str]
    function: Callable[..., float]
    seconds: float = 10.0

    def __post_init__(self) -> None:
        if not isinstance(self.channel, str):
            object.__setattr__(self, "channel", tuple(self.channel))
        if not (self.channels and 0 < self.seconds <= 600):
            cause = "needs a channel, and `seconds` above 0 and up to 600"
            raise InputError(f"feature {self.name!r}", cause, "Correct it.")

    @property
    def channels(self) -> tuple[str, ...]:
        return (self.channel,) if isinstance(self.channel, str) else tuple(self.channel)

    def group(self) -> Group:
        column = FeatureColumn(self.name, "default", self.channels, self.seconds)
        return Group([column], self._compute)

    def _compute(self, view: View) -> Floats:
        first, *others = (view.stream.recent[name] for name in self.channels)
        values = np.array(
            [first.values, *(latest(o.time, o.values, first.time, HOLD) for o in others)]
        )
        valid = ~np.isnan(values).any(axis=0)
        time, values = first.time[valid], values[:, valid]
        result = np.full((len(view.ends), 1), np.nan)
        for row, edges in enumerate(
            zip(*bounds(time, view.ends, float(self.seconds)), strict=True)
        ):
            if len(times := time[window := slice(*edges)]):
                result[row] = self.function(times - view.ends[row], *values[:, window].copy())
        return np.where(np.isfinite(result), result, np.nan)
