"""A whole drive's channels, cleaned and on one even clock."""

import math
from typing import NamedTuple

import numpy as np

from dualtake.control.timeline import Control, control_of
from dualtake.control.windows import TOLERANCE, count_until
from dualtake.core.arrays import Floats
from dualtake.core.channels import CHANNELS, CONDITIONS, INPUTS, Channel, describe
from dualtake.core.drive import Drive, Series
from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_TABLE_ROWS, Settings
from dualtake.signals.gaze_classes import class_indices
from dualtake.signals.heart import RATE_SOURCES, WAVEFORMS, Heart
from dualtake.signals.intervals import IntervalCleaner
from dualtake.signals.resampling import held_at, is_on_off, on_road, state_at, valid_samples

RATE = 10.0
_DERIVED = {
    "gaze_on_road": Channel("0 or 1", CHANNELS["gaze_object"].modality),
    "intervening": Channel("0 or 1", CHANNELS["brake"].modality),
}


class Synchronised(NamedTuple):
    """`time` steps by 1 / `rate`. The values of `gaze_object` are places in `gaze_classes`."""

    time: Floats
    values: dict[str, Floats]
    rate: float


def synchronised(drive: Drive, settings: Settings, rate: float = RATE) -> Synchronised:
    """Each channel's latest valid sample at each step, so that no value comes from later on.

    ECG and PPG give way to the `hr` that they yield. `gaze_on_road` and `intervening` are added.
    """
    first = math.ceil((drive.start - TOLERANCE) * rate)
    last = math.floor((drive.end + TOLERANCE) * rate)
    if (last - first) * len(drive.channels) > MAX_TABLE_ROWS:
        cause = f"{rate:g} Hz gives one drive more than {MAX_TABLE_ROWS:,} values"
        raise InputError("rate", cause, "Choose a lower one.")
    time = np.round(np.arange(first, last + 1) / rate, 6)
    channels = {
        name: valid_samples(drive, name) for name in drive.channels if name not in WAVEFORMS
    }
    if heart := {name: drive.channels[name] for name in RATE_SOURCES if name in drive.channels}:
        heart |= {"hr": channels["hr"]} if "hr" in channels else {}
        channels["hr"] = valid_samples(Drive(Heart().push(heart)), "hr")
    if "ibi" in channels:
        beats = Series(*IntervalCleaner().push(*drive.channels["ibi"][:2]))
        channels["ibi"] = valid_samples(Drive({"ibi": beats}), "ibi")
    values = {}
    for name in dict.fromkeys(name for name in (*CHANNELS, *channels) if name in channels):
        series = channels[name]
        if name == "gaze_object":
            classes = series._replace(values=class_indices(series, settings.gaze_classes))
            road = series._replace(values=on_road(series))
            values[name] = held_at(classes, time, settings.max_gap)
            values["gaze_on_road"] = held_at(road, time, settings.max_gap)
        elif name in CONDITIONS:
            values[name] = held_at(series, time, np.inf)
        elif name in (*INPUTS, "request"):
            values[name] = state_at(series, time, pulses=name in ("takeover", "request"))
        elif name not in CHANNELS and is_on_off(series):
            # One that is on from the start, and never off, is a state.
            begins_later = series.time.min(initial=np.inf) > drive.start + settings.max_gap
            values[name] = state_at(series, time, pulses=bool(begins_later))
        else:
            values[name] = held_at(series, time, settings.max_gap)
    control = control_of(drive, settings)
    if control.inputs:
        values["intervening"] = _intervening(control, time)
    return Synchronised(time, values, rate)


def describe_signal(name: str) -> Channel:
    return _DERIVED.get(name) or describe(name)


def _intervening(control: Control, time: Floats) -> Floats:
    found = control.interventions
    begun = count_until(found.start, time)
    active = np.append(-np.inf, found.until)[begun] > time + TOLERANCE
    return np.where(control.known(time), active | (np.diff(begun, prepend=0) > 0), np.nan)
