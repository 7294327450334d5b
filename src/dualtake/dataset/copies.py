"""The same recording under two names, which would put one person on both sides of a fold."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Array, Floats
from dualtake.core.channels import INPUTS
from dualtake.core.drive import Drive

_SUMS = 32
_SAMPLES = 2**16  # of each channel, at most
_ALIKE = 0.05  # of a channel's spread; saving a file again rounds by less


class Signature(NamedTuple):
    """A few sums of each channel's standardised samples, under fixed random signs.

    Two channels' sums differ about as much as their samples do, whatever the unit or the clock.
    """

    seconds: float
    sums: dict[str, Floats]


def signature(drive: Drive) -> Signature:
    sums: dict[str, Array] = {}
    for name, series in drive.channels.items():
        values = series.values[np.isfinite(series.values)]
        values = values[:: len(values) // _SAMPLES + 1]
        if len(values) and not series.names:
            centred = values - values.mean() if np.ptp(values) else values * 0
            signed = centred * _signs()[: len(values)] / (np.linalg.norm(centred) or 1.0)
            sums[name] = np.bincount(np.arange(len(values)) % _SUMS, signed, _SUMS)
    return Signature(drive.end - drive.start if sums else 0.0, sums)


def find_copies(signatures: Mapping[str, Signature]) -> list[list[str]]:
    """Groups of names whose recordings agree in every channel that they share.

    A scripted vehicle gives different people the same signals, so the input must vary and agree.
    """
    by_length = sorted(signatures, key=lambda name: signatures[name].seconds)
    first_of: dict[str, str] = {}
    for index, name in enumerate(by_length):
        for before in range(index - 1, -1, -1):
            other = by_length[before]
            if signatures[name].seconds - signatures[other].seconds > 0.1:
                break
            if _alike(signatures[name].sums, signatures[other].sums):
                first_of[name] = first_of.get(other, other)
                break
    groups = defaultdict(list)
    for name, first in first_of.items():
        groups[first].append(name)
    return sorted(sorted([first, *names]) for first, names in groups.items())


def _alike(one: Mapping[str, Floats], other: Mapping[str, Floats]) -> bool:
    shared = one.keys() & other.keys()
    if not all((step := one[name] - other[name]) @ step < _ALIKE**2 for name in shared):
        return False
    varying = {name for name in shared if one[name].any()}
    return bool(varying - {*INPUTS}) and (len(varying) > 2 or not varying.isdisjoint(INPUTS))


@cache
def _signs() -> Floats:
    return np.random.default_rng(0).choice([-1.0, 1.0], _SAMPLES)
