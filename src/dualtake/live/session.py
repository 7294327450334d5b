"""The loop from a source to the outputs. Predictions go out first, and all else after them."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from dualtake.live.account import Account, DriveLog
from dualtake.live.live_drive import Chunk
from dualtake.live.monitor import Monitor
from dualtake.live.notices import Notices
from dualtake.live.prediction import Prediction
from dualtake.live.reading.samples import BlockSource

Output = Callable[[Sequence[Prediction]], None]


class Observer(Protocol):
    def add(self, drive: int, chunks: Sequence[Chunk], lines: Sequence[Prediction]) -> None: ...
    def end_drive(self) -> None: ...


@dataclass
class Summary:
    """What `monitor` returns. As text, it is the command's closing summary.

    Attributes:
        states: The number of predictions in each state.
        alarms: The number of alarms.
        faults: The faults of the input, by kind.
        account: What became of the alarms and the takeovers, over all drives.
        distrusted: For each channel that was not used at the end, the cause and its fix.
    """

    states: Counter[str] = field(default_factory=Counter)
    alarms: int = 0
    faults: Counter[str] = field(default_factory=Counter)
    account: Account = field(default_factory=Account)
    distrusted: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        text = f"{self.states.total():,} lines ({_listed(self.states)}), {self.alarms:,} alarms."
        text += f" Faults in the input: {_listed(+self.faults)}."
        unused = f" Not used: {', '.join(self.distrusted)}." if self.distrusted else ""
        return f"{text}{unused}\n{self.account}"


class Session:
    """`settled` is where the monitor's `on_samples` leaves its samples.

    `log` is the present drive's, and `earlier` is the account of the drives before it.
    """

    def __init__(
        self, monitor: Monitor, settled: list[tuple[int, Chunk]], say: Callable[[str], None]
    ) -> None:
        self.monitor, self.say = monitor, say
        self.outputs: list[Output] = []
        self.observers: list[Observer] = []
        self.summary, self.earlier = Summary(), Account()
        self.log = DriveLog(1, monitor.predictor.plan.settings)
        self._settled, self._notices = settled, Notices(monitor, say)

    def run(self, source: BlockSource, is_over: Callable[[], bool], *, real_time: bool) -> None:
        """With `real_time`, a clock that stands still is noticed by the wall clock."""
        monitor = self.monitor
        # Only time spent waiting counts as quiet: a delay of our own says nothing of the source.
        quiet, waiting_since = 0.0, time.monotonic()
        try:
            for blocks in source:
                quiet += time.monotonic() - waiting_since
                clock = monitor.clock
                for block in blocks:
                    if (lines := monitor.take(block)) or self._settled:
                        self._publish(lines)
                if monitor.clock != clock:
                    quiet = 0.0
                elif real_time:
                    self._publish(monitor.idle(quiet))
                if is_over():
                    break
                waiting_since = time.monotonic()
        except BaseException:
            self.outputs.clear()  # one of them may be what failed, but the recording is finished
            raise
        finally:
            self._publish(monitor.flush())
            self.summary.account = self._end_drive()
            self.summary.faults, self.summary.distrusted = monitor.counts, monitor.distrusted

    def _publish(self, lines: list[Prediction]) -> None:
        try:
            for output in self.outputs if lines else ():
                output(lines)
        finally:
            for drive in sorted({*(n for n, _ in self._settled), *(line.drive for line in lines)}):
                chunks = [chunk for number, chunk in self._settled if number == drive]
                self._keep(drive, chunks, [line for line in lines if line.drive == drive])
            self._settled.clear()
        self._notices.give(lines)

    def _keep(self, drive: int, chunks: list[Chunk], lines: list[Prediction]) -> None:
        if drive != self.log.number:
            self.earlier = self._end_drive()
            self.log = DriveLog(drive, self.monitor.predictor.plan.settings)
        if drive == self.monitor.drive.number:
            self.log.drive = self.monitor.drive
        for line in lines:
            self.log.add(line)
            self.summary.states[line.state] += 1
            self.summary.alarms += line.alarm
        for observer in self.observers:
            observer.add(drive, chunks, lines)

    def _end_drive(self) -> Account:
        """The account of all drives so far."""
        self.log.label()
        for observer in self.observers:
            observer.end_drive()
        return self.earlier + self.log.outcomes().account


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common()) or "none"
