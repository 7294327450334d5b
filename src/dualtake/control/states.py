"""An on/off channel as stretches of time, however often it is logged."""

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Array, Flags, Floats
from dualtake.support.kernels import kernel

PATIENCE = 2.5  # s without a sample, after which a channel that repeats itself is lost
INSTANT = 1e-5  # s for which a pulse lasts
_EVIDENCE = 0.9  # s of repeated samples that show that a channel is not logged on change
_PROMPT = 0.25  # s; a state that ends this soon needs no further evidence
_DOUBT = 5.0  # s of such evidence that one long silence cancels

_MEMORY = np.dtype(
    [
        *((n, "f8") for n in ("first", "latest", "evidence")),
        *((n, "?") for n in ("on", "pulses", "began_with_pulse")),
    ],
    align=True,
)


class StateLog:
    """Push samples in order. Each stands until the next, and NaN is no sample.

    `spans` has a row for each stretch that is on: its start, its end (infinite while it lasts),
    and the last moment at which it is known to have been on. `gaps` has the last sample before,
    and the first after, each loss of the channel. With `pulses`, a sample lasts only an instant
    until one has been off.

    >>> log = StateLog()
    >>> log.push(np.array([0.0, 20, 26]), np.array([0.0, 1, 0]))
    True
    >>> log.spans[:, :2]
    array([[20., 26.]])
    """

    def __init__(self, *, pulses: bool = False) -> None:
        self.spans: Floats = np.empty((0, 3))
        self.gaps: Floats = np.empty((0, 2))
        self._memory = np.array([(np.inf, -np.inf, 0.0, False, pulses, pulses)], _MEMORY)

    @property
    def first(self) -> float:
        return float(self._memory["first"][0])

    @property
    def pulses(self) -> bool:
        return bool(self._memory["pulses"][0])

    @property
    def began_with_pulse(self) -> bool:
        """Such a channel says by its silence, from the drive's start, that nothing happened."""
        return bool(self._memory["began_with_pulse"][0])

    def push(self, time: Floats, on: Floats) -> bool:
        """Whether a stretch began or ended. `on` is 1, 0 or NaN."""
        spans, gaps, changed = _read(
            time if time.flags.carray else time.copy(), on, self.spans, self._memory
        )
        if len(spans):
            self.spans = np.concatenate((self.spans, spans))
        if len(gaps):
            self.gaps = np.concatenate((self.gaps, gaps))
        return changed

    def lost(self, moments: Floats, seconds: float = PATIENCE) -> Flags:
        """Where the channel has been lost for at least so long."""
        return _recorded(self.gaps, self._memory, moments, max(seconds, PATIENCE), False)

    def watched(self, moments: Floats, seconds: float = PATIENCE) -> Flags:
        """Where the channel has begun, and has not been lost for so long."""
        return _recorded(self.gaps, self._memory, moments, max(seconds, PATIENCE), True)


@kernel
def _read(time: Floats, on: Floats, earlier: Floats, memory: Array) -> tuple[Floats, Floats, bool]:
    log = memory[0]
    spans, gaps = np.empty((len(time), 3)), np.empty((len(time), 2))
    count = lost = 0
    changed = False
    for i in range(len(time)):
        if np.isnan(on[i]):
            continue
        now, is_on, step = time[i], on[i] > 0, time[i] - log["latest"]
        repeats = log["evidence"] >= _EVIDENCE
        if repeats and step > PATIENCE:
            gaps[lost, 0], gaps[lost, 1] = log["latest"], now
            lost += 1
        log["pulses"] = log["pulses"] and is_on
        if log["first"] == np.inf:
            log["began_with_pulse"] = log["pulses"]
        if is_on and not log["on"]:
            spans[count, 0], spans[count, 2] = now, now
            spans[count, 1] = now + INSTANT if log["pulses"] else np.inf
            count += 1
        elif log["on"] and not is_on:
            span = spans[count - 1] if count else earlier[len(earlier) - 1]
            sampled = repeats or step <= (PATIENCE if log["latest"] > span[0] else _PROMPT)
            span[1], span[2] = now, log["latest"] if sampled else now - INSTANT
        elif log["first"] < np.inf:
            # A pedal that is logged on change repeats "on" at every depth, so that shows less.
            weight = 0.1 if is_on else 1.0
            log["evidence"] += weight * step if step <= PATIENCE else -_DOUBT
        changed |= is_on != log["on"]
        log["first"], log["latest"] = min(log["first"], now), now
        log["on"] = is_on and not log["pulses"]
    return spans[:count], gaps[:lost], changed


@kernel
def _recorded(gaps: Floats, memory: Array, moments: Floats, seconds: float, watched: bool) -> Flags:
    log = memory[0]
    silent_from = log["latest"] if log["evidence"] >= _EVIDENCE else np.inf
    result = np.empty(len(moments), dtype=np.bool_)
    gap = 0
    for row in range(len(moments)):
        while gap < len(gaps) and gaps[gap, 1] <= moments[row] + INSTANT:
            gap += 1
        since = gaps[gap, 0] if gap < len(gaps) else silent_from
        lost = moments[row] - since >= seconds - INSTANT
        begun = log["began_with_pulse"] or log["first"] <= moments[row] + TOLERANCE
        result[row] = begun and not lost if watched else lost
    return result
