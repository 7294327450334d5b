"""JSON lines from a pipe or a file. A thread reads, so that silence can be noticed anywhere."""

import os
from codecs import BOM_UTF8
from collections.abc import Callable, Collection
from queue import Empty, Queue
from threading import Thread

from pydantic_core import from_json

from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import MAX_LINE_BYTES
from dualtake.live.samples import POLL, Block, BlockSource, read_blocks

MOST_REPORTS = 20
_READ_BYTES = 2**16
_LABELS = ("time", "participant", "mobility", "drive")
_EXAMPLE = 'Send one object a line, in UTF-8, such as {"time": 12.3, "vx": 5.1}.'


class LineReader:
    """Turns bytes, cut anywhere, into blocks. A bad line is reported, counted and skipped."""

    def __init__(self, channels: Collection[str], say: Callable[[str], None]) -> None:
        self.malformed = 0
        self._channels, self._say = channels, say
        self._keys = frozenset((*channels, "time"))
        self._ignored = set(_LABELS)
        self._number = 0
        self._rest = b""
        self._skipping = False

    def feed(self, data: bytes) -> list[Block]:
        if self._skipping:
            _, newline, data = data.partition(b"\n")
            self._skipping = not newline
        *lines, self._rest = (self._rest + data).split(b"\n")
        if len(self._rest) > MAX_LINE_BYTES:
            lines.append(self._rest)
            self._rest, self._skipping = b"", True
        blocks = []
        for line in lines:
            self._number += 1
            try:
                blocks += self._parse(line)
            except InputError as error:
                self._report(error)
        return blocks

    def _parse(self, line: bytes) -> list[Block]:
        if len(line) > MAX_LINE_BYTES:
            raise InputError("", f"is longer than {MAX_LINE_BYTES:,} bytes", "Send smaller chunks.")
        try:
            # PowerShell starts what it pipes with a byte order mark.
            sample = from_json(line.removeprefix(BOM_UTF8))
        except ValueError as error:
            if not line.strip():
                return []
            raise InputError("", "is not valid JSON", _EXAMPLE) from error
        if type(sample) is not dict:
            raise InputError("", "is no JSON object", _EXAMPLE)
        if not self._keys.issuperset(sample):
            for key in sample.keys() - self._keys:
                self._ignore(key)
                del sample[key]
        return read_blocks((sample,), self._channels)

    def _ignore(self, key: str) -> None:
        if key not in self._ignored and len(self._ignored) < MOST_REPORTS + len(_LABELS):
            self._ignored.add(key)
            fix = suggest(key[:100], self._keys)
            self._say(f"line {self._number}: {key!r:.60} is no channel, and is ignored. {fix}")

    def _report(self, error: InputError) -> None:
        self.malformed += 1
        if self.malformed <= MOST_REPORTS:
            place = ", ".join(filter(None, (f"line {self._number}", error.place)))
            self._say(f"{place}: {error.cause}, so the line is skipped. {error.fix}")
        if self.malformed == MOST_REPORTS:
            self._say("Further malformed lines are only counted.")


def read_lines(descriptor: int, reader: LineReader) -> BlockSource:
    pieces: Queue[bytes | OSError] = Queue(maxsize=16)
    Thread(target=_pump, args=(descriptor, pieces), daemon=True).start()
    while True:
        try:
            piece = pieces.get(timeout=POLL)
        except Empty:
            yield []
            continue
        if isinstance(piece, OSError):
            raise InputError("standard input", f"cannot be read ({piece.strerror})", _EXAMPLE)
        yield reader.feed(piece or b"\n")
        if not piece:
            return


def _pump(descriptor: int, pieces: Queue[bytes | OSError]) -> None:
    # Unbuffered, because Python cannot exit while a thread holds the lock of `sys.stdin`.
    try:
        while piece := os.read(descriptor, _READ_BYTES):
            pieces.put(piece)
        pieces.put(b"")
    except OSError as error:
        pieces.put(error)
