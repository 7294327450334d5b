"""Lab Streaming Layer: streams in, predictions out.

Each stream has a thread, so that one which hangs or reconnects holds up no other.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Event, Lock, Thread
from typing import Any

import pylsl
from pylsl.util import LostError
from pylsl.util import TimeoutError as NoAnswer

from dualtake.core.errors import InputError
from dualtake.live.prediction import STATES, Prediction
from dualtake.live.samples import POLL, Block, BlockSource, read_blocks
from dualtake.live.sources.lsl_labels import Description, Mapped, map_stream, read_chunk

OUTLET_NAME = "DualTake"
_PATIENCE = 2.0  # s for a stream to answer
_SEARCH = 0.2  # s between looks for new streams
_FORGET = 5.0  # s after which a stream that no longer answers the search is taken for lost


class Streams:
    """`wanted` names the streams to use, each with its channels by position if it has no labels.

    If it is empty, any stream is used that has a channel of ours.
    """

    def __init__(
        self,
        wanted: Mapping[str, Sequence[str]],
        channels: Collection[str],
        say: Callable[[str], None],
    ) -> None:
        self._wanted, self._channels, self._say = wanted, channels, say
        self._blocks: Queue[list[Block]] = Queue(maxsize=1024)
        self._stop, self._lock = Event(), Lock()
        self._taken: set[str] = set()
        self._present: Collection[str] = ()

    def read(self) -> BlockSource:
        search = Thread(target=self._search, daemon=True)
        search.start()
        try:
            while True:
                try:
                    yield self._blocks.get(timeout=POLL)
                except Empty:
                    yield []
        finally:
            self._stop.set()
            search.join()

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
        with suppress(LostError, NoAnswer):
            described = _describe(inlet.info(_PATIENCE))
            given = self._wanted.get(info.name(), ())
            mapped, remarks = map_stream(described, given, self._channels)
            for remark in remarks if info.name() != OUTLET_NAME else ():
                self._say(f"{place}: {remark}")
            names = {entry.channel for entry in mapped}
            if self._claim(place, uid, names):
                try:
                    self._pull(place, uid, inlet, mapped)
                finally:
                    with self._lock:
                        self._taken -= names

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

    def _pull(self, place: str, uid: str, inlet: Any, mapped: Sequence[Mapped]) -> None:
        inlet.time_correction(_PATIENCE)
        inlet.open_stream(_PATIENCE)
        self._say(f"{place}: connected, with {', '.join(entry.channel for entry in mapped)}")
        told = False
        with suppress(LostError, NoAnswer):
            while self._is_alive(uid):
                samples, times = inlet.pull_chunk(_SEARCH, min_samples=1, as_numpy=True)
                try:
                    if len(times):
                        self._put(read_blocks([read_chunk(times, samples, mapped)], self._channels))
                except InputError as error:
                    if not told:
                        self._say(f"{place}, {error} Such chunks are skipped.")
                    told = True
        if not self._stop.is_set():
            self._say(f"{place}: lost. It is used again when it comes back.")

    def _put(self, blocks: list[Block]) -> None:
        while not self._stop.is_set():
            with suppress(Full):
                return self._blocks.put(blocks, timeout=_SEARCH)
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


class Outlet:
    """With `on_lsl_clock`, a sample is stamped with its window's end, and else as it is sent."""

    def __init__(self, stride: float, on_lsl_clock: bool) -> None:
        info = pylsl.StreamInfo(
            OUTLET_NAME, "Predictions", 4, 1 / stride if on_lsl_clock else 0, "double64", "dualtake"
        )
        info.set_channel_labels(["time", "probability", "alarm", "state"])
        states = info.desc().append_child("states")
        for state in STATES:
            states.append_child_value("state", state)
        self._outlet, self._on_lsl_clock = pylsl.StreamOutlet(info), on_lsl_clock

    def send(self, line: Prediction) -> None:
        probability = math.nan if line.probability is None else line.probability
        sample = [line.time, probability, float(line.alarm), float(STATES.index(line.state))]
        self._outlet.push_sample(sample, line.time if self._on_lsl_clock else pylsl.local_clock())
