"""Which of a study's extra channels are only ever on or off."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from random import Random
from typing import Literal

import numpy as np

from dualtake.core.channels import CHANNELS
from dualtake.core.drive import Drive, Recording
from dualtake.core.errors import InputError
from dualtake.extraction.plan import FeaturePlan

# A channel, and something that a drive has shown of its values.
Sign = tuple[str, Literal["any", "off", "other", "mostly_empty"]]


def undecided(plan: FeaturePlan) -> frozenset[str]:
    """The kinds of a carried model's signals stay as its plan has them."""
    extra = frozenset(plan.settings.extra_channels)
    return extra - {*CHANNELS, *plan.settings.inputs} - plan.signals


def signs_in(drive: Drive, names: Collection[str]) -> frozenset[Sign]:
    signs: set[Sign] = set()
    for name in drive.channels.keys() & names:
        values = drive.channels[name].values
        known = values[~np.isnan(values)]
        if len(known):
            signs.add((name, "any"))
        if (known == 0).any():
            signs.add((name, "off"))
        if ((known != 0) & (known != 1)).any():
            signs.add((name, "other"))
        if 1 < len(known) < len(values) / 2:
            signs.add((name, "mostly_empty"))
    return frozenset(signs)


def first_signs(recordings: Iterable[Recording], names: Collection[str]) -> frozenset[Sign]:
    """Those of some drives, read until each channel has had a value."""
    drives = [recording for recording in recordings if not recording.baseline]
    Random(0).shuffle(drives)  # a channel may be logged in only one part of a study
    signs: frozenset[Sign] = frozenset()
    for recording in drives:
        if all((name, "any") in signs for name in names):
            break
        try:
            signs |= signs_in(recording.load(), names)
        except InputError:
            continue  # it is reported with the others when the features are computed
    return signs


def with_switches(plan: FeaturePlan, signs: Collection[Sign]) -> FeaturePlan:
    """One that is never 0 is a pulse if it has empty cells, and else a state that stays on."""
    switches = {name for name, _ in signs if (name, "other") not in signs}
    pulses = {n for n in switches if (n, "mostly_empty") in signs and (n, "off") not in signs}
    return replace(plan, states=plan.states | (switches - pulses), pulses=plan.pulses | pulses)
