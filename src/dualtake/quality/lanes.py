"""A drive at a glance, at a size that does not grow with its length."""

from typing import NamedTuple

import numpy as np

from dualtake.control.timeline import Control
from dualtake.core.arrays import Array, Flags, Floats
from dualtake.core.channels import PEDALS
from dualtake.core.drive import Series
from dualtake.quality.channel import Stretches, usable

STEPS = 300
MARKS = ("gap", "flat", "saturated", "implausible")


class Lane(NamedTuple):
    """A channel in `STEPS` equal parts of its drive.

    `lows` and `highs` are each part's extremes, from 0 to 1 over `scale`, or NaN without a value.
    `marks` says which parts each kind of stretch touches.
    """

    scale: tuple[float, float]
    lows: Array
    highs: Array
    marks: dict[str, Flags]


def lane(name: str, series: Series, stretches: Stretches, span: tuple[float, float]) -> Lane:
    marks = {k: _touched(rows, span) for k in MARKS if len(rows := getattr(stretches, k))}
    good = usable(name, series.values)
    steps, values = _step_of(series.time[good], span), series.values[good]
    if name == "gaze_object":
        values = np.ones(len(values))
    # A part begins with the value before it, so that the trace is unbroken and states hold.
    held = np.append(np.nan, values)[steps.searchsorted(np.arange(STEPS))]
    held[_touched(stretches.blank, span)] = np.nan
    lows, highs = held.copy(), held
    np.fmin.at(lows, steps, values)
    np.fmax.at(highs, steps, values)
    low, high = _scale(name, values)
    shares = ((extremes / 2 - low / 2) / (high / 2 - low / 2) for extremes in (lows, highs))
    lows, highs = (share.astype(np.float16) for share in shares)
    return Lane((low, high), lows, highs, marks)


def control_lane(control: Control, span: tuple[float, float]) -> dict[str, Flags]:
    """The parts in which the person intervenes, a request is on, and a takeover begins."""
    found, takeovers = control.interventions, control.takeovers().time
    stretches = {
        "intervening": np.column_stack([found.start, found.until]),
        "request": control.requests(),
        "takeover": np.column_stack([takeovers, takeovers]),
    }
    return {kind: _touched(rows, span) for kind, rows in stretches.items() if len(rows)}


def _scale(name: str, values: Floats) -> tuple[float, float]:
    """A pedal and a constant are drawn from 0, so that their level shows."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    if name in PEDALS or low / 2 == high / 2:
        low, high = min(low, 0.0), max(high, 0.0)
    return (low, high) if high / 2 > low / 2 else (0.0, 1.0)


def _step_of(time: Floats, span: tuple[float, float]) -> Array:
    share = (time - span[0]) / ((span[1] - span[0]) or 1)
    return np.clip(share * STEPS, 0, STEPS - 1).astype(np.int64)


def _touched(stretches: Floats, span: tuple[float, float]) -> Flags:
    first, last = _step_of(stretches, span).T
    steps = np.arange(STEPS)
    return np.asarray(first.searchsorted(steps, "right") > last.searchsorted(steps))
