"""Lines for standard output or error, where a reader that stalls or leaves holds up nothing."""

import errno
import os
import sys
from contextlib import suppress
from queue import Full, Queue
from threading import Event, Thread
from typing import TextIO

MOST_WAITING = 100_000  # lines
_PATIENCE = 1.0  # s


class Printer:
    """Call it with a line, from any thread. `error` says why the stream takes no more.

    `dropped` counts the lines that never reached a reader who had stalled.
    """

    def __init__(self, stream: TextIO | None, stop: Event) -> None:
        self.error: OSError | None = None
        self.dropped = 0
        self._stream, self._stop = stream, stop
        self._lines: Queue[str] = Queue(MOST_WAITING)
        self._stalled = False
        self._closed, self._thread = Event(), None
        # A notebook's stream never stalls, and its descriptor is not where it shows.
        is_own = any(stream is own for own in (sys.__stdout__, sys.__stderr__))
        if stream and is_own:
            stream.flush()
            self._thread = Thread(target=self._write, args=(stream,), daemon=True)
            self._thread.start()

    @property
    def was_left(self) -> bool:
        """Whether the pipe was closed, which Windows calls EINVAL, or the terminal hung up."""
        return self.error is not None and self.error.errno in (errno.EPIPE, errno.EINVAL, errno.EIO)

    def __call__(self, line: str) -> None:
        if self._thread is None:
            if self._stream:  # a program without a console has none
                print(f"{line}\n", end="", file=self._stream, flush=True)
            return
        try:
            self._lines.put(f"{line}\n", block=not self._stalled, timeout=_PATIENCE)
            self._stalled = False
        except Full:
            self._stalled = True
            self.dropped += 1

    def close(self) -> None:
        """Waits for the reader to take every line, but only briefly once `stop` is set."""
        self._closed.set()
        with suppress(Full):
            self._lines.put_nowait("")  # wakes the thread
        while self._thread and self._thread.is_alive():
            stopped = self._stop.is_set()
            self._thread.join(_PATIENCE)
            if stopped:
                self.dropped += self._lines.qsize()
                return

    def _write(self, stream: TextIO) -> None:
        # Unbuffered, because Python cannot exit while a thread holds the stream's lock.
        while not (self._closed.is_set() and self._lines.empty()):
            data = self._lines.get().encode(stream.encoding, "backslashreplace")
            try:
                while data and not self.error:
                    data = data[os.write(stream.fileno(), data) :]
            except OSError as error:
                self.error = error
