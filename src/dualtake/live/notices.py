"""What the experimenter is told during a ride, once for each change."""

import math
from collections.abc import Callable, Sequence

from dualtake.live.faults import EXPLANATIONS
from dualtake.live.monitor import Monitor
from dualtake.live.prediction import Prediction

_NOTABLE = 1.25  # the factor by which the threshold must have moved


class Notices:
    def __init__(self, monitor: Monitor, say: Callable[[str], None]) -> None:
        self._monitor, self._say = monitor, say
        self._explained: set[tuple[str, str]] = set()
        self._distrusted: dict[str, str] = {}
        self._threshold, self._calibrating = math.nan, False

    def give(self, lines: Sequence[Prediction]) -> None:
        for kind, channel in sorted(self._monitor.faults.keys() - self._explained):
            self._explained.add((kind, channel))
            if kind in EXPLANATIONS:
                self._say(f"{channel or 'time'}: {EXPLANATIONS[kind]}")
        distrusted = self._monitor.distrusted
        for channel in sorted(distrusted.keys() - self._distrusted.keys()):
            self._say(f"{channel} is not used: {distrusted[channel]}")
        for channel in sorted(self._distrusted.keys() - distrusted.keys()):
            self._say(f"{channel} is used again.")
        self._distrusted = distrusted
        for line in lines:
            if line.threshold is not None:
                self._follow(line, line.threshold)

    def _follow(self, line: Prediction, threshold: float) -> None:
        if line.calibrating != self._calibrating:
            self._calibrating = line.calibrating
            guess = "calibrating. The level of the probabilities is a guess until more is ridden."
            self._say(f"At {line.time:.0f} s: {guess if line.calibrating else 'calibrated.'}")
        if not self._threshold / _NOTABLE <= threshold <= self._threshold * _NOTABLE:
            self._threshold = threshold
            self._say(f"At {line.time:.0f} s: alarms are raised above {threshold:.3f}.")
