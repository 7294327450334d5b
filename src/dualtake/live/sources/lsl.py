"""Lab Streaming Layer: streams of samples.

Each stream has a thread, so that one which hangs or reconnects holds up no other.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Event, Lock, Thread
from typing import Any, NamedTuple

import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as NoAnswer

from dualtake.core.arrays import Array, Floats
from dualtake.core.errors import InputError
from dualtake.live.faults import MALFORMED
from dualtake.live.monitor import Monitor
from dualtake.live.outputs.lsl_outlet import OUTLET_NAME
from dualtake.live.reading.samples import POLL, Block, BlockSource, to_blocks
from dualtake.live.sources.lsl_labels import Description, StreamTable, label_stream

_PATIENCE = 2.0  # s for a stream to answer
_SEARCH = 0.2  # s between looks for new streams
_FORGET = 5.0  # s after which a stream that no longer answers the search is taken for lost
_UNANSWERED = (
    "is listed, but does not answer requests for its clock or its samples, so it is not used until "
    "it does. Let TCP and UDP ports 16572 to 16604 through the firewall of its computer."
)


class _Chunk(NamedTuple):
    place: str
    table: StreamTable
    times: Floats
    samples: Array


class Streams:
    """`wanted` names the streams to use, each with its channels by position if it has no labels.

    If it is empty, any stream is used that has a channel of ours.
    """

    def __init__(
        self, wanted: Mapping[str, Sequence[str]], monitor: Monitor, say: Callable[[str], None]
    ) -> None:
        self._wanted, self._monitor, self._say = wanted, monitor, say
        self._chunks: Queue[_Chunk] = Queue(maxsize=1024)
        self._told: set[str] = set()
        self._stop, self._lock = Event(), Lock()
        self._taken: set[str] = set()
        self._present: Collection[str] = ()

    def read(self) -> BlockSource:
        search = Thread(target=self._search, daemon=True)
        search.start()
        try:
            while True:
                try:
                    yield self._blocks(self._chunks.get(timeout=POLL))
                except Empty:
                    yield []
        finally:
            self._stop.set()
            search.join()

    def _blocks(self, chunk: _Chunk) -> list[Block]:
        message = chunk.table.message(chunk.times, chunk.samples)
        try:
            return to_blocks([self._monitor.reader.read_as(chunk.table.layout, message)])
        except InputError as error:
            self._monitor.faults[MALFORMED, ""] += 1
            self._say_once(chunk.place, f", {error} Such chunks are skipped.", MALFORMED)
            return []

    def _say_once(self, place: str, message: str, about: str = "") -> None:
        """A stream that cannot be used is tried again and again."""
        if (key := place + (about or message)) not in self._told:
            self._told.add(key)
            self._say(place + message)

    def _search(self) -> None:
        resolver = pylsl.ContinuousResolver(forget_after=_FORGET)
        threads: dict[str, Thread] = {}
        while not self._stop.wait(_SEARCH):
            self._present = found = {info.uid(): info for info in resolver.results()}
            threads = {uid: thread for uid, thread in threads.items() if thread.is_alive()}
            for uid, info in found.items():
                if uid not in threads and (not self._wanted or info.name() in self._wanted):
                    threads[uid] = Thread(target=self._follow, args=(info,), daemon=True)
                    threads[uid].start()
        for thread in threads.values():
            thread.join()

    def _follow(self, info: Any) -> None:
        """Returning is how to reconnect: the search starts anew on a stream that is still there."""
        place, uid = f"LSL stream {info.name()!r}", info.uid()
        # liblsl itself recovers only streams that come back with the same source id.
        inlet = pylsl.StreamInlet(info, recover=False, processing_flags=pylsl.proc_clocksync)
        try:
            described = _describe(inlet.info(_PATIENCE))
            given = self._wanted.get(info.name(), ())
            table, remarks = label_stream(described, given, self._monitor.reader)
            for remark in remarks if info.name() != OUTLET_NAME else ():
                self._say_once(place, f": {remark}")
            if self._claim(place, uid, set(table.channels)):
                try:
                    self._pull(place, uid, inlet, table)
                finally:
                    with self._lock:
                        self._taken -= set(table.channels)
        except NoAnswer:
            self._say_once(place, f": {_UNANSWERED}")
        except InputError as error:
            self._say_once(place, f": {error.cause}. {error.fix}")
            self._claim(place, uid, set())  # waits for the stream to go
        except LostError:
            pass

    def _claim(self, place: str, uid: str, names: set[str]) -> bool:
        """Two streams never feed one channel: the second waits until the first is lost."""
        told = False
        while self._is_alive(uid):
            with self._lock:
                clash = names & self._taken
                if names and not clash:
                    self._taken |= names
                    return True
            if clash and not told:
                self._say(f"{place}: waits, as another gives {min(clash)}. Choose with --stream.")
                told = True
            self._stop.wait(_SEARCH)
        return False

    def _pull(self, place: str, uid: str, inlet: Any, table: StreamTable) -> None:
        inlet.time_correction(_PATIENCE)
        inlet.open_stream(_PATIENCE)
        self._say(f"{place}: connected, with {', '.join(table.channels)}")
        with suppress(LostError, NoAnswer):
            while self._is_alive(uid):
                samples, times = inlet.pull_chunk(_SEARCH, min_samples=1, as_numpy=True)
                if len(times):
                    self._put(_Chunk(place, table, times.copy(), samples.copy()))
        if not self._stop.is_set():
            self._say(f"{place}: lost. It is used again when it comes back.")

    def _put(self, chunk: _Chunk) -> None:
        while not self._stop.is_set():
            with suppress(Full):
                return self._chunks.put(chunk, timeout=_SEARCH)
        return None

    def _is_alive(self, uid: str) -> bool:
        return uid in self._present and not self._stop.is_set()


def _describe(info: Any) -> Description:
    # pylsl's own getters print to standard output, where our predictions go.
    labels, units = [], []
    node = info.desc().child("channels").child("channel")
    for _ in range(info.channel_count()):
        labels.append(node.child_value("label"))
        units.append(node.child_value("unit"))
        node = node.next_sibling()
    return Description(info.name(), info.type(), labels, units)
