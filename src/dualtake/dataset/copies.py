"""The same recording under two names, which would put one person on both sides of a fold."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Array, Floats
from dualtake.core.channels import INPUTS
from dualtake.core.drive import Drive

_SUMS = 32
_SAMPLES = 2**16  # of each channel, at most
_FEWEST_CHANGES = 12  # that must agree, since a few can do so by chance
_NEIGHBOURS = 60
_ALIKE = 0.05  # of a channel's spread; saving a file again rounds by less


class Signature(NamedTuple):
    """A few sums of each channel's standardised samples, under fixed random signs.

    Two channels' sums differ about as much as their samples do, whatever the unit or the clock.
    """

    seconds: float
    sums: dict[str, Floats]
    changes: dict[str, int]


def signature(drive: Drive) -> Signature:
    sums: dict[str, Array] = {}
    changes = {}
    for name, series in drive.channels.items():
        values = series.values[np.isfinite(series.values)]
        values = values[:: len(values) // _SAMPLES + 1]
        if len(values) and not series.names:
            changes[name] = int(np.count_nonzero(np.diff(values)))
            centred = (values - values.mean()) * bool(changes[name])
            signed = centred * _signs()[: len(values)] / (np.linalg.norm(centred) or 1.0)
            sums[name] = np.bincount(np.arange(len(values)) % _SUMS, signed, _SUMS)
    return Signature(drive.end - drive.start if sums else 0.0, sums, changes)


def find_copies(signatures: Mapping[str, Signature]) -> list[list[str]]:
    """Groups of names whose recordings agree in every channel that they share.

    A script gives different people the same signals. So a channel is no evidence for a drive if
    another drive has it too and yet differs elsewhere.
    """
    scripted: dict[str, set[str]] = defaultdict(set)
    agreeing = []
    for name, other in _equally_long(signatures):
        one, two = signatures[name].sums, signatures[other].sums
        shared = one.keys() & two.keys()
        alike = {n for n in shared if (step := one[n] - two[n]) @ step < _ALIKE**2}
        if alike == shared:
            agreeing.append((name, other, alike))
        else:
            scripted[name] |= alike
            scripted[other] |= alike
    group_of: dict[str, set[str]] = {}
    for name, other, alike in agreeing:
        changes = signatures[name].changes
        evidence = sum(changes[channel] for channel in alike - scripted[name])
        if evidence >= _FEWEST_CHANGES and any(changes[channel] for channel in alike & {*INPUTS}):
            joined = group_of.get(name, {name}) | group_of.get(other, {other})
            group_of |= dict.fromkeys(joined, joined)
    return sorted(map(list, {tuple(sorted(group)) for group in group_of.values()}))


def _equally_long(signatures: Mapping[str, Signature]) -> Iterator[tuple[str, str]]:
    """Pairs of drives. Where very many are equally long, those whose sums sort close together."""

    def place(name: str) -> tuple[float, float]:
        found = signatures[name]
        return round(found.seconds), sum(sums[0] for n, sums in found.sums.items() if n in INPUTS)

    names = sorted(signatures, key=place)
    for index, name in enumerate(names):
        for other in names[max(index - _NEIGHBOURS, 0) : index]:
            if abs(signatures[name].seconds - signatures[other].seconds) <= 0.1:
                yield other, name


@cache
def _signs() -> Floats:
    return np.random.default_rng(0).choice([-1.0, 1.0], _SAMPLES)
