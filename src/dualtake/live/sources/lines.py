"""JSON lines from a pipe or a file. A thread reads, so that silence can be noticed anywhere."""

import math
import os
import time
from queue import Empty, Queue
from threading import Event, Thread

from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_LINE_BYTES
from dualtake.live.reading.samples import POLL, Block, BlockSource
from dualtake.live.sources.messages import EXAMPLE, Messages

_READ_BYTES = 2**16
_LAST_CALL = 1.0  # s after a stop in which what was already sent is still read


class LineReader:
    """Turns bytes, cut anywhere, into blocks."""

    def __init__(self, messages: Messages) -> None:
        self._messages = messages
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
        return [block for line in lines for block in self._messages.from_json(line)]


def read_lines(descriptor: int, reader: LineReader, stop: Event) -> BlockSource:
    pieces: Queue[bytes | OSError] = Queue(maxsize=16)
    Thread(target=_pump, args=(descriptor, pieces), daemon=True).start()
    deadline = math.inf
    while time.monotonic() < deadline:
        if stop.is_set():
            deadline = min(deadline, time.monotonic() + _LAST_CALL)
        try:
            piece = pieces.get(timeout=POLL)
        except Empty:
            if stop.is_set():
                return
            yield []
            continue
        if isinstance(piece, OSError):
            if stop.is_set():  # the terminal has hung up
                return
            raise InputError("standard input", f"cannot be read ({piece.strerror})", EXAMPLE)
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
