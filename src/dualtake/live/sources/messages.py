"""Messages from any sender. A bad one is reported, counted and skipped."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pydantic_core import from_json

from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_LINE_BYTES
from dualtake.live.faults import MALFORMED
from dualtake.live.monitor import Monitor
from dualtake.live.reading.reader import Message
from dualtake.live.reading.samples import Block, BlockSource

MOST_REPORTS = 20
EXAMPLE = 'Send one object at a time, in UTF-8, such as {"time": 12.3, "vx": 5.1}.'


class Messages:
    """`word` is what a message is called, such as "line"."""

    def __init__(self, monitor: Monitor, say: Callable[[str], None], word: str) -> None:
        self._reader, self._faults = monitor.reader, monitor.faults
        self._say, self._word = say, word
        self._number = 0
        self._unread: set[str] = set()

    def from_json(self, text: bytes) -> list[Block]:
        self._number += 1
        try:
            return self._reader.read(_parse(text), self._ignore)
        except InputError as error:
            return self._skip(error)

    def from_python(self, item: Any) -> list[Block]:
        self._number += 1
        try:
            messages = item if isinstance(item, list | tuple) else [item]
            if not all(isinstance(message, Mapping) for message in messages):
                raise InputError("", "is no mapping", "Yield such as {'time': 12.3, 'vx': 5.1}.")
            return self._reader.read(messages, self._ignore)
        except InputError as error:
            return self._skip(error)

    def _ignore(self, key: str) -> None:
        if key not in self._unread and len(self._unread) < MOST_REPORTS:
            self._unread.add(key)
            cause = f"{key!r:.60} is no channel, and is ignored"
            self._say(f"{self._word} {self._number}: {cause}. {self._reader.fix_for(key)}")

    def _skip(self, error: InputError) -> list[Block]:
        self._faults[MALFORMED, ""] += 1
        count, word = self._faults[MALFORMED, ""], self._word
        if count <= MOST_REPORTS:
            place = ", ".join(filter(None, (f"{word} {self._number}", error.place)))
            self._say(f"{place}: {error.cause}, so the {word} is skipped. {error.fix}")
        if count == MOST_REPORTS:
            self._say(f"Further malformed {word}s are only counted.")
        return []


def read_items(items: Iterable[Any], messages: Messages) -> BlockSource:
    """A source of the caller's own, which yields None while it has nothing."""
    for item in items:
        yield [] if item is None else messages.from_python(item)


def _parse(text: bytes) -> Sequence[Message]:
    if len(text) > MAX_LINE_BYTES:
        raise InputError("", f"is longer than {MAX_LINE_BYTES:,} bytes", "Send smaller chunks.")
    try:
        # PowerShell starts what it pipes with a byte order mark.
        message = from_json(text.removeprefix(BOM_UTF8))
    except ValueError as error:
        if not text.strip():
            return ()
        raise InputError("", "is not valid JSON", EXAMPLE) from error
    if type(message) is not dict:
        raise InputError("", "is no JSON object", EXAMPLE)
    return (message,)
