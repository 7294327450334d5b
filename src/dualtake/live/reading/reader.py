"""The one way in for live samples, from a pipe, a socket, LSL or a call."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from os import PathLike
from typing import Any

import polars as pl

from dualtake.core.channels import CHANNELS
from dualtake.core.drive import KEYS
from dualtake.core.errors import InputError, suggest
from dualtake.io.schema import StudyFile
from dualtake.io.tables.cells import Sheet
from dualtake.live.faults import WRONG_UNIT, Faults, refusal
from dualtake.live.reading.layout import Layout
from dualtake.live.reading.samples import Block, Samples, read_samples, to_blocks
from dualtake.live.reading.study import SOURCE_KEY, named_columns, open_config, source_for
from dualtake.live.screen import Origin

MOST_KEYS, LONGEST_KEY = 1000, 200
_MOST_LAYOUTS = 256

Message = Mapping[str, Any]


class SampleReader:
    """`origins` says how each converted channel was made, and `refused` why one was not."""

    def __init__(
        self, extra_channels: Iterable[str], study: str | PathLike[str] | None, faults: Faults
    ) -> None:
        self._has_study = study is not None
        self._config = StudyFile.model_construct() if study is None else open_config(study)
        self.channels = tuple(
            dict.fromkeys((*CHANNELS, *extra_channels, *self._config.extra_channels))
        )
        self.origins: dict[str, Origin] = {}
        self.refused: dict[str, str] = {}
        self._faults = faults
        self._our_keys = frozenset(("time", *self.channels))
        self._nested = {
            column: column.split(".")
            for source in self._config.sources.values()
            for column in (*named_columns(source), *source.rows, source.time or "")
            if "." in column
        }
        self._layout = lru_cache(_MOST_LAYOUTS)(self.layout)

    def read(
        self, messages: Sequence[Message], on_unread: Callable[[str], None] | None = None
    ) -> list[Block]:
        """`on_unread` gets each key that is not read. Without it or a study, that is an error."""
        if len(messages) == 1:
            return to_blocks((self._read(messages[0], on_unread),))
        return to_blocks([self._read(message, on_unread) for message in messages])

    def layout(
        self,
        keys: tuple[str, ...],
        source: str | None = None,
        units: tuple[str, ...] = (),
        stream: str | None = None,
    ) -> Layout:
        """It changes no state, so another thread may call it."""
        header = Sheet.of_frame("", pl.DataFrame(schema=dict.fromkeys(keys, pl.Null)), units)
        return Layout(header, source_for(header, self._config, source, stream), self.channels)

    def read_as(self, layout: Layout, message: Message) -> Samples:
        times, columns = layout.read(message)
        self.origins |= layout.origins
        for channel, doubt in layout.doubts.items():
            self.refused[channel] = refusal(doubt)
            self._faults[WRONG_UNIT, channel] += len(times)
        return times, [column for column in columns if column[0] not in layout.doubts]

    def _read(self, message: Message, on_unread: Callable[[str], None] | None) -> Samples:
        if self._has_study or not self._our_keys.issuperset(message):
            return self._read_any(message, on_unread)
        try:
            return read_samples(message)
        except InputError:
            # A table also takes words such as "on", dates, and Unix time in ms.
            with suppress(InputError):
                if len(message) > 1:
                    return self._read_any(message, on_unread)
            raise

    def _read_any(self, message: Message, on_unread: Callable[[str], None] | None) -> Samples:
        if len(message) > MOST_KEYS or not all(
            isinstance(key, str) and len(key) <= LONGEST_KEY for key in message
        ):
            cause = f"has over {MOST_KEYS:,} keys, or one that is no text of up to {LONGEST_KEY}"
            raise InputError("", f"{cause} characters", "Send only what is needed.")
        if self._nested:
            message = self._flattened(message)
        source = message.get(SOURCE_KEY) if self._has_study else None
        layout = self._layout(tuple(message), source if isinstance(source, str) else None)
        for key in layout.unread:
            if on_unread and key not in (*KEYS, SOURCE_KEY):
                on_unread(key)
            elif not (on_unread or self._has_study):
                raise InputError(repr(key), "is no channel", self.fix_for(key))
        return self.read_as(layout, message)

    def fix_for(self, key: str) -> str:
        return (
            "To use it, map it in study.toml." if self._has_study else suggest(key, self.channels)
        )

    def _flattened(self, message: Message) -> Message:
        """As in a JSON file, the column `speed.x` is the key `x` of the object `speed`."""
        found = {}
        for column, path in self._nested.items():
            with suppress(LookupError, TypeError, ValueError):
                value: Any = message
                for step in path:
                    value = value[int(step) if isinstance(value, list) else step]
                found[column] = value
        opened = {self._nested[column][0] for column in found}
        return {key: value for key, value in message.items() if key not in opened} | found
