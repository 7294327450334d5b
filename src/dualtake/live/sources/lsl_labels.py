"""Which of an LSL stream's channels are ours, by name, and their values in our units."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dualtake.core.arrays import Array, Floats
from dualtake.core.errors import InputError, suggest
from dualtake.intake import units
from dualtake.intake.names import split_unit
from dualtake.live.samples import NAMED

_SYNONYMS = {"gsr": "eda", "bvp": "ppg", "heartrate": "hr"}


class Description(NamedTuple):
    name: str
    kind: str
    labels: Sequence[str]
    units: Sequence[str]


class Mapped(NamedTuple):
    position: int
    channel: str
    unit: str


def read_choices(choices: Iterable[str], channels: Collection[str]) -> dict[str, list[str]]:
    """
    >>> read_choices(["Wrist", "Sim=vx,,brake"], ["vx", "brake"])
    {'Wrist': [], 'Sim': ['vx', '', 'brake']}
    """
    wanted = {}
    for choice in choices:
        stream, _, listed = choice.partition("=")
        wanted[stream] = [name.strip() for name in listed.split(",")] if listed else []
        for name in wanted[stream]:
            if name and name not in channels:
                cause = f"{name!r} is no channel"
                raise InputError(f"stream {stream!r}", cause, suggest(name, channels))
    return wanted


def map_stream(
    stream: Description, given: Sequence[str], channels: Collection[str]
) -> tuple[list[Mapped], list[str]]:
    """By the `given` names, else by label, else by the name or type of a one-channel stream.

    Beside the channels come remarks on what cannot be used.
    """
    ours = _SYNONYMS | {split_unit(name)[0]: name for name in channels}
    mapped: dict[str, Mapped] = {}
    remarks = []
    if len(given) > len(stream.labels):
        remarks.append(f"has {len(stream.labels)} channels, fewer than --stream names.")
    for position, label in enumerate(stream.labels):
        names = [label, stream.name, stream.kind] if len(stream.labels) == 1 else [label]
        channel = _first_known(given[position : position + 1] if given else names, ours)
        unit = stream.units[position] or split_unit(label)[1]
        unit = "" if unit.casefold() in ("normalized", "normalised", "none", "-") else unit
        if channel and not units.is_known(channel, unit):
            known = ", ".join(units.UNITS[channel])
            remarks.append(f"{channel} is in {unit!r}, and is not used. Send one of: {known}.")
        elif channel:
            mapped.setdefault(channel, Mapped(position, channel, unit))
    if not mapped and not remarks:
        remarks.append("has no label that is a channel. Name them with --stream NAME=vx,brake.")
    return list(mapped.values()), remarks


def read_chunk(times: Floats, samples: Array, mapped: Sequence[Mapped]) -> dict[str, Any]:
    """`samples` has a row for each time, of numbers or of bytes."""
    chunk: dict[str, Any] = {"time": times}
    for position, channel, unit in mapped:
        cells = samples[:, position]
        if samples.dtype == object:
            cells = np.array([cell.decode(errors="replace") or None for cell in cells], object)
        if channel == NAMED:
            chunk[channel] = cells.tolist()
            continue
        try:
            chunk[channel] = units.convert(channel, cells.astype(np.float64), unit)
        except ValueError as error:
            raise InputError(channel, "has text that is no number", "Send numbers.") from error
    return chunk


def _first_known(names: Iterable[str], ours: Mapping[str, str]) -> str | None:
    return next(filter(None, (ours.get(split_unit(name)[0]) for name in names)), None)
