"""Predictions as a Lab Streaming Layer stream."""

import math
import uuid
from collections.abc import Sequence

import pylsl

from dualtake.live.prediction import STATES, Prediction

OUTLET_NAME = "DualTake"


class Outlet:
    """With `on_lsl_clock`, a sample is stamped with its window's end, and else as it is sent."""

    def __init__(self, stride: float, on_lsl_clock: bool) -> None:
        # An inlet that loses its stream takes any with the same source id, even another rig's.
        source_id = f"dualtake-{uuid.uuid4()}"
        rate = 1 / stride if on_lsl_clock else 0
        info = pylsl.StreamInfo(OUTLET_NAME, "Predictions", 4, rate, "double64", source_id)
        info.set_channel_labels(["time", "probability", "alarm", "state"])
        states = info.desc().append_child("states")
        for state in STATES:
            states.append_child_value("state", state)
        self._outlet, self._on_lsl_clock = pylsl.StreamOutlet(info), on_lsl_clock

    def send(self, lines: Sequence[Prediction]) -> None:
        for line in lines:
            probability = math.nan if line.probability is None else line.probability
            sample = [line.time, probability, float(line.alarm), float(STATES.index(line.state))]
            stamp = line.time if self._on_lsl_clock else pylsl.local_clock()
            self._outlet.push_sample(sample, stamp)
