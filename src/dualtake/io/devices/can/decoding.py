"""Frames and a DBC in, channels out. A channel's column is MESSAGE.SIGNAL."""

from typing import Any

import numpy as np
import polars as pl

from dualtake.core.arrays import Floats, Ints
from dualtake.core.errors import InputError
from dualtake.io.devices.can.dbc import id_of, wanted_messages
from dualtake.io.devices.can.frames import EXTENDED, UNNAMED, Frames
from dualtake.io.devices.can.signals import decode_signal, end_byte
from dualtake.io.schema import Source
from dualtake.io.streams import Stream
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.columns import DEVICE_JITTER, read_stream

_LONGEST_FRAME = 64  # bytes
_OTHER_BUS = -2  # in place of an id


def decode_frames(whole: Stream, frames: Frames, database: Any, source: Source) -> list[Stream]:
    """A stream for each message that the source maps. All that is skipped is noted on `whole`."""
    wanted = wanted_messages(database, source)
    ids = frames.ids
    if source.bus is not None:
        if source.bus not in frames.buses:
            fix = f"Give `bus` as the log names it: {', '.join(map(repr, frames.buses[:12]))}."
            raise InputError(whole.place, f"has no frame on the bus {source.bus!r}", fix)
        ids = np.where(frames.bus == frames.buses.index(source.bus), ids, _OTHER_BUS)
    seen, counts = pl.Series(ids).value_counts(sort=True).to_numpy().T.astype(np.int64)
    unknown = _note_unknown(whole, database, seen, counts)
    for kind, count in frames.skipped.items():
        if count:
            whole.note(None, f"{count:,} {kind} were skipped")
    streams, reasons = [], []
    for message, part in wanted.items():
        senders = _senders(message, seen)
        if not senders:
            reasons.append(f"has no {message.name} frame")
            whole.note(None, f"{reasons[-1]}, so no {', '.join(part.channels) or 'marker'}")
            continue
        options = [_Message(message, part, frames, np.flatnonzero(ids == s)) for s in senders]
        best = max(range(len(options)), key=lambda index: options[index].usable)
        if len(senders) > 1:
            _note_senders(whole, message, senders, best)
        reasons += options[best].report(whole)
        if options[best].fitting:
            streams.append(
                read_stream(options[best].sheet(whole.place), part, jitter=DEVICE_JITTER)
            )
    if not streams:
        cause = f"has no frame of the mapped signals that {source.dbc} decodes"
        fix = "Check that the DBC and `bus` are those of this vehicle."
        raise InputError(whole.place, f"{cause} ({'; '.join([*reasons[:3], *unknown])})", fix)
    return streams


def _group_of(ids: Ints) -> Ints:
    """J1939 names a message without its priority, its sender and its addressee, if it has one."""
    addressed = (ids >> 16 & 0xFF) < 240
    return np.asarray(ids & (EXTENDED | np.where(addressed, 0x3FF0000, 0x3FFFF00)))


def _is_j1939(message: Any) -> bool:
    return bool(message.protocol == "j1939" and message.is_extended_frame)


def _senders(message: Any, seen: Ints) -> list[int]:
    """The log's ids that are this message. The DBC's own id goes before others of its group."""
    own = id_of(message)
    if own in seen:
        return [own]
    alike = (seen >= 0) & (_group_of(seen) == _group_of(np.array(own)))
    return sorted(seen[alike].tolist()) if _is_j1939(message) else []


def _note_senders(whole: Stream, message: Any, senders: list[int], best: int) -> None:
    listed = ", ".join(f"0x{sender ^ EXTENDED:X}" for sender in senders)
    cause = (
        f"{message.name} comes under the ids {listed}, and 0x{senders[best] ^ EXTENDED:X} is read"
    )
    whole.note(None, cause, "To read another, give the message that id in the DBC.")


def _note_unknown(whole: Stream, database: Any, seen: Ints, counts: Ints) -> list[str]:
    known = np.array([id_of(message) for message in database.messages], dtype=np.int64)
    groups = _group_of(known[[_is_j1939(message) for message in database.messages]])
    unknown = ~np.isin(seen, [*known, _OTHER_BUS]) & ~np.isin(_group_of(seen), groups)
    if not unknown.any():
        return []
    most = ", ".join(
        f"{'a name' if id_ == UNNAMED else f'0x{id_ & ~EXTENDED:X}'} × {count}"
        for id_, count in sorted(
            zip(seen[unknown], counts[unknown], strict=True), key=lambda p: (-p[1], p[0])
        )[:8]
    )
    cause = (
        f"{counts[unknown].sum()} frames with {unknown.sum()} ids unknown to the DBC were skipped"
    )
    whole.note(None, f"{cause} (most often {most})")
    extended = seen[unknown & (seen >= EXTENDED)]
    if np.isin(_group_of(extended), _group_of(known)).any():
        return ["its ids differ from the DBC's by their source address, which only J1939PG may"]
    return [f"its commonest unknown ids are {most}"]


class _Message:
    """The signals that a source maps, in some frames of one id."""

    def __init__(self, message: Any, part: Source, frames: Frames, rows: Ints) -> None:
        self._name, self._time = message.name, frames.time[rows]
        self._buses = [frames.buses[code] for code in np.flatnonzero(np.bincount(frames.bus[rows]))]
        mapped: dict[str, list[str]] = {c: [] for c in (*part.rows, *filter(None, [part.marker]))}
        for name, spec in part.channels.items():
            mapped |= {
                c: [*mapped.get(c, ()), *spec.values]
                for c in (*(spec.column or [name]), *spec.valid)
            }
        signals = {c: message.get_signal_by_name(c.partition(".")[2]) for c in mapped}
        selectors = [signal for signal in message.signals if signal.is_multiplexer]
        size = min(max(map(end_byte, [*signals.values(), *selectors])), _LONGEST_FRAME)
        data, lengths = frames.payload(rows, max(size, 1))
        self._needed = min(map(end_byte, signals.values()))
        self._fits = lengths >= self._needed
        self._short = int(np.count_nonzero(lengths < max(map(end_byte, signals.values()))))
        self._units = [signal.unit or "" for signal in signals.values()]
        self._values: dict[str, Floats] = {}
        self._lost: dict[str, int] = {}
        for column, signal in signals.items():
            self._values[column], lost = decode_signal(
                message, signal, data, lengths, mapped[column]
            )
            self._lost[column] = int(lost.sum())
        self.fitting = bool(self._fits.any())
        self.usable = sum(np.count_nonzero(~np.isnan(v)) for v in self._values.values())

    def report(self, whole: Stream) -> list[str]:
        """Note what was left out, and return the reason if that is all."""
        if len(self._buses) > 1:
            cause = f"has frames with the id of {self._name} on the buses {', '.join(self._buses)}"
            whole.fault(None, cause, "Give its source one of them as `bus` in study.toml.")
        for column, count in self._lost.items():
            if count:
                whole.note(
                    None, f'{column} is "not available" in {count:,} frames, and missing there'
                )
        short = (
            f"{self._short} {self._name} frames do not fit the DBC, as their length is too short"
        )
        if self._short:
            whole.note(None, short)
        return [] if self.fitting else [short]

    def sheet(self, place: str) -> Sheet:
        table = pl.DataFrame({"time": self._time, **self._values}).filter(self._fits)
        return Sheet.of_frame(f"{place}, {self._name}", table, ("s", *self._units))
