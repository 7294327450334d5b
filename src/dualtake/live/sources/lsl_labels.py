"""An LSL stream as a table whose columns are its labels, as it would be in an XDF file."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from dualtake.core.arrays import Array, Floats
from dualtake.core.errors import InputError, suggest
from dualtake.intake.names import split_unit
from dualtake.live.faults import refusal
from dualtake.live.reading.layout import Layout
from dualtake.live.reading.reader import SampleReader


class Description(NamedTuple):
    name: str
    kind: str
    labels: Sequence[str]
    units: Sequence[str]


class StreamTable(NamedTuple):
    """`positions` has each column that is read, with its place in a sample."""

    layout: Layout
    positions: dict[str, int]

    @property
    def channels(self) -> list[str]:
        return [name for name in self.layout.origins if name not in self.layout.doubts]

    def message(self, times: Floats, samples: Array) -> dict[str, Any]:
        """`samples` has a row for each time, of numbers or of bytes."""
        columns = {key: samples[:, position].tolist() for key, position in self.positions.items()}
        if samples.dtype == object:
            columns = {
                key: [cell.decode(errors="replace") or None for cell in cells]
                for key, cells in columns.items()
            }
        return {"time": times} | columns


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


def label_stream(
    stream: Description, given: Sequence[str], reader: SampleReader
) -> tuple[StreamTable, list[str]]:
    """By the `given` names, else by label, else by the name or type of a one-channel stream.

    Beside the table come remarks on what cannot be used.
    """
    count = len(stream.labels)
    table = _table(stream, [*given, *[""] * count][:count] if given else stream.labels, reader)
    for label in (stream.name, stream.kind) if count == 1 and not given else ():
        table = table if table.layout.origins else _table(stream, [label], reader)
    remarks = [refusal(doubt) for doubt in table.layout.doubts.values()]
    if len(given) > count:
        remarks.append(f"has {count} channels, fewer than --stream names.")
    if not table.layout.origins:
        remarks.append("has no label that is a channel. Name them with --stream NAME=vx,brake.")
    return table, remarks


def _table(stream: Description, labels: Sequence[str], reader: SampleReader) -> StreamTable:
    """A channel without a label of its own goes by its number, from 1."""
    keys = ["time"]
    for number, label in enumerate(labels, start=1):
        keys.append(label if label and label not in keys else str(number))
    stated = zip(stream.units, stream.labels, strict=True)
    units = ("s", *(unit or split_unit(label)[1] for unit, label in stated))
    layout = reader.layout(tuple(keys), units=units, stream=stream.name)
    positions = {key: index for index, key in enumerate(keys[1:]) if key not in layout.unread}
    return StreamTable(layout, positions)
