"""The loop from a source to the outputs. Predictions go out first, and all else after them."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol

from dualtake.live.faults import EXPLANATIONS
from dualtake.live.live_drive import Chunk
from dualtake.live.monitor import Monitor
from dualtake.live.prediction import Prediction
from dualtake.live.samples import BlockSource


class Observer(Protocol):
    def add_samples(self, drive: int, chunk: Chunk) -> None: ...
    def add_prediction(self, line: Prediction) -> None: ...


@dataclass
class Summary:
    """Predictions by state, alarms, and the faults of the input by kind."""

    states: Counter[str] = field(default_factory=Counter)
    alarms: int = 0
    faults: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        text = f"{self.states.total():,} lines ({_listed(self.states)}), {self.alarms:,} alarms."
        return f"{text} Faults in the input: {_listed(+self.faults)}."


@dataclass
class Session:
    """`settled` is where the monitor's `on_samples` leaves its samples."""

    monitor: Monitor
    settled: list[tuple[int, Chunk]]
    say: Callable[[str], None]
    outputs: list[Callable[[Prediction], None]]
    observers: list[Observer] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    _explained: set[tuple[str, str]] = field(default_factory=set)

    def run(self, source: BlockSource, stop: Event, *, real_time: bool) -> None:
        """With `real_time`, a clock that stands still is noticed by the wall clock."""
        monitor = self.monitor
        # Only time spent waiting counts as quiet: a delay of our own says nothing of the source.
        quiet, waiting_since = 0.0, time.monotonic()
        try:
            for blocks in source:
                quiet += time.monotonic() - waiting_since
                clock = monitor.clock
                for block in blocks:
                    if (lines := monitor.take(block)) or self.settled:
                        self._publish(lines)
                if monitor.clock != clock:
                    quiet = 0.0
                elif real_time:
                    self._publish(monitor.idle(quiet))
                if stop.is_set():
                    break
                waiting_since = time.monotonic()
            self._publish(monitor.flush())
        finally:
            self.summary.faults = monitor.counts

    def _publish(self, lines: list[Prediction]) -> None:
        for line in lines:
            for output in self.outputs:
                output(line)
            self.summary.states[line.state] += 1
            self.summary.alarms += line.alarm
        for observer in self.observers:
            self._show(observer, lines)
        self.settled.clear()
        for kind, channel in sorted(self.monitor.faults.keys() - self._explained):
            self._explained.add((kind, channel))
            self.say(f"{channel or 'time'}: {EXPLANATIONS[kind]}")

    def _show(self, observer: Observer, lines: list[Prediction]) -> None:
        for drive in sorted({*(n for n, _ in self.settled), *(line.drive for line in lines)}):
            for number, chunk in self.settled:
                if number == drive:
                    observer.add_samples(drive, chunk)
            for line in lines:
                if line.drive == drive:
                    observer.add_prediction(line)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common()) or "none"
