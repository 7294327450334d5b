"""The same recording under two names, which would put one person on both sides of a fold."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import INPUTS
from dualtake.core.drive import Drive

_SUMS = 32
_SAMPLES = 2**16  # of each channel, at most
_FEWEST_CHANGES = 8  # that must agree, since a few can do so by chance
_NEIGHBOURS = 60
_OPENING = 32  # samples
_SAME_LENGTH = 0.1  # s
_ALIKE = 0.05  # of a channel's spread; saving a file again rounds by less


class ChannelSums(NamedTuple):
    """A few sums of a channel's standardised samples under fixed random signs, and its changes.

    Two channels' sums differ about as much as their samples do, whatever the unit or the clock.
    `opening` has the samples themselves, from the first change on.
    """

    whole: Floats
    opening: Floats
    changes: int


class Signature(NamedTuple):
    seconds: float
    channels: dict[str, ChannelSums]


def signature(drive: Drive) -> Signature:
    channels = {}
    for name, series in drive.channels.items():
        values = series.values[np.isfinite(series.values)]
        if len(values) and not series.names:
            changes = np.flatnonzero(values[1:] != values[:-1])
            opening = values[changes[0] if len(changes) else 0 :][:_OPENING]
            whole = values[:: len(values) // _SAMPLES + 1]
            channels[name] = ChannelSums(_sums(whole), np.resize(opening, _OPENING), len(changes))
    return Signature(drive.end - drive.start if channels else 0.0, channels)


def _sums(values: Floats) -> Floats:
    centred = values - values[0]
    centred -= centred.sum() / len(centred)
    # Padded to whole rows, whose sum is far quicker than `bincount` on a long channel.
    signed = np.zeros(-(-len(values) // _SUMS) * _SUMS)
    np.multiply(centred, _signs()[: len(values)], out=signed[: len(values)])
    # Not a dot product, which leaves the threads of BLAS spinning beside the workers.
    size = math.sqrt(np.square(centred).sum())
    sums: Floats = signed.reshape(-1, _SUMS).sum(axis=0) / (size or 1.0)
    return sums


def find_copies(signatures: Mapping[str, Signature]) -> list[list[str]]:
    """Groups of names whose recordings agree in every channel that they share.

    A script gives different people the same signals. So a signal is no evidence if it begins the
    same way in a drive that is no copy.
    """
    group_of: dict[str, set[str]] = {}
    for name, other in _equally_long(signatures):
        one = signatures[name]
        if _agree(one, signatures[other]):
            shared = one.channels.keys() & signatures[other].channels.keys()
            rivals = [each for each in signatures.values() if not _agree(one, each)]
            own = [n for n in shared if n in INPUTS or not _is_scripted(n, one, rivals)]
            if sum(one.channels[n].changes for n in own) >= _FEWEST_CHANGES:
                joined = group_of.get(name, {name}) | group_of.get(other, {other})
                group_of |= dict.fromkeys(joined, joined)
    return sorted(map(list, {tuple(sorted(group)) for group in group_of.values()}))


def _agree(one: Signature, other: Signature) -> bool:
    """In length, in every shared channel, and in some input that is not constant."""
    shared = one.channels.keys() & other.channels.keys()
    return (
        abs(one.seconds - other.seconds) <= _SAME_LENGTH
        and any(one.channels[name].changes for name in shared & {*INPUTS})
        and all(_alike(one.channels[name].whole, other.channels[name].whole) for name in shared)
    )


def _is_scripted(name: str, one: Signature, rivals: Sequence[Signature]) -> bool:
    own = one.channels[name].opening
    openings = (each.channels[name].opening for each in rivals if name in each.channels)
    return any(np.abs(own - each).max() <= _ALIKE * np.ptp(own) for each in openings)


def _alike(one: Floats, other: Floats) -> bool:
    return bool((one - other) @ (one - other) < _ALIKE**2)


def _equally_long(signatures: Mapping[str, Signature]) -> Iterator[tuple[str, str]]:
    """Pairs of drives. Where very many are equally long, those whose sums sort close together."""

    def place(name: str) -> tuple[float, float]:
        found = signatures[name]
        return round(found.seconds), sum(
            c.whole[0] for n, c in found.channels.items() if n in INPUTS
        )

    names = sorted(signatures, key=place)
    for index, name in enumerate(names):
        for other in names[max(index - _NEIGHBOURS, 0) : index]:
            if abs(signatures[name].seconds - signatures[other].seconds) <= _SAME_LENGTH:
                yield other, name


@cache
def _signs() -> Floats:
    return np.random.default_rng(0).choice([-1.0, 1.0], _SAMPLES)
