"""Kernels load at their first call. Calling them early keeps the first prediction on time."""

import numpy as np

from dualtake.core.channels import CHANNELS
from dualtake.core.drive import Series
from dualtake.extraction.profile import Profile
from dualtake.prediction.predictor import Predictor
from dualtake.prediction.ride import Ride
from dualtake.signals.heart import WAVEFORMS
from dualtake.signals.packets import WaveformBeats

_LOST = Series(np.zeros(1), np.full(1, np.nan))


def warm_up(predictor: Predictor, mobility: str, profile: Profile) -> None:
    plan = predictor.plan
    ends = np.array([plan.settings.window])
    ride = Ride(predictor, 0.0, mobility, profile)
    ride.push(dict.fromkeys(CHANNELS.keys() - WAVEFORMS, _LOST))
    ride.advance(ends)


def warm_up_channel(predictor: Predictor, channel: str) -> None:
    """Beat detection is the slowest to load, so it waits until a waveform shows up."""
    for kind in WAVEFORMS:
        if kind == channel and "hr" in predictor.plan.signals:
            WaveformBeats(kind).push(_LOST.time, _LOST.values)
