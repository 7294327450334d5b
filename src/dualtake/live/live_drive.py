"""One drive on one clock: samples settle in order, and windows are predicted as they close."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from dualtake.control.timeline import Control, has_events
from dualtake.control.windows import TOLERANCE, batches, first_step, last_step, step_times
from dualtake.core.arrays import Floats
from dualtake.core.drive import Drive, Series
from dualtake.core.settings import MAX_SAMPLE_RATE
from dualtake.extraction.profile import Profile
from dualtake.live.clock_jump import LONGEST_GAP
from dualtake.live.faults import Faults
from dualtake.live.inbox import Inbox
from dualtake.live.prediction import Prediction, State
from dualtake.live.reading.samples import LEAP, NAMED, Block, as_series
from dualtake.live.screen import Origin, Screen
from dualtake.live.warm_up import warm_up_channel
from dualtake.prediction.predictor import Predictor
from dualtake.prediction.ride import Ride
from dualtake.signals.stream import signals_from

SETTLE = 0.25  # s of samples released at a time, which bounds what a recording can lose
OLDEST, EARLIEST = 60.0, 10.0  # s behind and ahead of the clock, past which a sample is stray
PAUSE = 0.4  # s of quiet past the tolerance, after which nothing more is waited for
STALE = 2.0  # s of quiet past the tolerance, after which lines say so

Chunk = Mapping[str, Series]


@dataclass(frozen=True)
class Setup:
    """What all drives of one monitor share."""

    predictor: Predictor
    mobility: str
    tolerance: float
    replayed: Drive | None
    origins: Mapping[str, Origin]
    faults: Faults
    on_samples: Callable[[int, Chunk], None] | None


class LiveDrive:
    """`clock` is the time of the newest sample that is believed."""

    def __init__(self, setup: Setup, profile: Profile, number: int) -> None:
        self.number, self.past = number, profile
        self.start, self.clock = math.inf, -math.inf
        self.slack = LEAP + setup.tolerance
        self._setup, self._settings = setup, setup.predictor.plan.settings
        self._inboxes: dict[str, Inbox] = {}
        self._allowance = MAX_SAMPLE_RATE * (self._settings.stride + setup.tolerance + 1)
        # The ride is made at the first window, since an earlier sample can still move the start.
        self._ride: Ride | None = None
        origins = None if setup.replayed else setup.origins  # a file has been judged as a whole
        self.screen = Screen(self._settings, origins, setup.faults)
        self._step: int | None = None  # of the latest window that has closed
        self._stale_until = -math.inf  # the latest step that was called stale by the wall clock
        self._settled_until = self._due = -math.inf
        self._quiet = 0.0

    def control(self) -> tuple[Control, float] | None:
        """A copy with the samples since the latest window too, and the time that it reaches."""
        if self._ride is None:
            return None
        control = deepcopy(self._ride.control)
        waiting = (column for column in self.screen.waiting() if column[0] != NAMED)
        control.push({column[0]: as_series(*column) for column in waiting})
        return control, self._settled_until

    def reaches(self, block: Block) -> bool:
        """A leap is no surprise if as much time has passed on the wall clock."""
        return self.clock == -math.inf or (
            self.clock - self.slack <= block.last
            and block.first <= self.clock + self.slack + self._quiet
        )

    def is_rewound_by(self, block: Block) -> bool:
        """Unlike a delayed sensor's backlog, which goes on from where it stopped."""
        inboxes = (self._inboxes[name] for name, _, _ in block.columns if name in self._inboxes)
        return block.last < self.start - OLDEST or any(i.newest > block.last for i in inboxes)

    def accept(self, block: Block) -> list[Prediction]:
        self._queue(block)
        if block.first < self.start and self._ride is None:
            self.start = block.first
        if block.last <= self.clock:
            return []
        if self._quiet:
            # A clock that was only paused has yet to reach the windows that were called stale.
            self._stale_until = min(self._stale_until, last_step(block.first, self._settings))
            self._quiet = 0.0
        self.clock = block.last
        complete = self.clock - self._setup.tolerance
        return self._close(complete) if complete + TOLERANCE >= self._due else []

    def accept_aside(self, block: Block) -> None:
        """Use samples that are off the clock, if only by a sensor's delay, and leave the clock."""
        if self.clock - OLDEST <= block.last and block.first <= self.clock + EARLIEST:
            self._queue(block)
        else:
            for name, times, _ in block.columns:
                self._setup.faults["stray", name] += len(times)

    def idle(self, seconds: float) -> list[Prediction]:
        waited = seconds - self._setup.tolerance
        if self.clock == -math.inf or waited < PAUSE:
            return []
        self._quiet = min(seconds, LONGEST_GAP - self.slack)
        lines = self.flush()
        if waited >= STALE:
            now, settings = self.clock + waited, self._settings
            done = max(last_step(max(self.clock, now - LONGEST_GAP), settings), self._stale_until)
            self._stale_until = max(done, last_step(now, settings))
            times = step_times(int(done) + 1, int(self._stale_until), settings).tolist()
            lines += [Prediction(time, "stale", drive=self.number) for time in times]
        return lines

    def flush(self) -> list[Prediction]:
        return self._close(self.clock) if self.clock > -math.inf else []

    def profile(self) -> Profile:
        return self._ride.profile() if self._ride else self.past

    def _queue(self, block: Block) -> None:
        for name, times, values in block.columns:
            inbox = self._inboxes.get(name) or self._open(name)
            if len(inbox.times) + inbox.released < self._allowance:
                inbox.add(times, values)
            else:
                self._setup.faults["too_fast", name] += len(times)

    def _open(self, channel: str) -> Inbox:
        setup = self._setup
        warm_up_channel(setup.predictor, channel)
        self._inboxes[channel] = Inbox(channel, setup.faults, keep_repeats=bool(setup.replayed))
        return self._inboxes[channel]

    def _close(self, moment: float) -> list[Prediction]:
        settings = self._settings
        self._settle(moment)
        done = last_step(self.start, settings) if self._step is None else self._step
        last = max(done, last_step(moment, settings))
        self._due = min((last + 1) * settings.stride, moment + SETTLE)
        if last == done:
            return []
        self._step = last
        for inbox in self._inboxes.values():
            inbox.released = 0
        full = max(done + 1, first_step(self.start, settings))
        early = (
            step_times(done + 1, min(full - 1, last), settings).tolist() if full > done + 1 else []
        )
        lines = [Prediction(time, "warming_up", drive=self.number) for time in early]
        ends = step_times(full, last, settings)
        for rows in batches(len(ends)):
            lines += self._predict(ends[rows])
        return lines[int(max(self._stale_until - done, 0)) :]

    def _settle(self, moment: float) -> None:
        stride = self._settings.stride
        predicted = -math.inf if self._ride is None else (self._step or 0) * stride + TOLERANCE
        limits = (moment + TOLERANCE, predicted, self._settled_until - OLDEST)
        self._settled_until = max(self._settled_until, moment)
        columns = [found for inbox in self._inboxes.values() if (found := inbox.release(*limits))]
        for column in columns:
            self.screen.add(*column)
        if columns and self._setup.on_samples:
            self._setup.on_samples(self.number, {c[0]: as_series(*c) for c in columns})

    def _predict(self, ends: Floats) -> Iterator[Prediction]:
        ride = self._ride or self._begin()
        columns, verdicts = self.screen.release(ends.tolist())
        ride.push({column[0]: self._series(*column) for column in columns})
        first = 0
        for refused, alike in groupby(verdicts):
            stop = first + len(list(alike))
            yield from self._advance(ride, ends[first:stop], refused)
            first = stop

    def _advance(self, ride: Ride, ends: Floats, refused: dict[str, str]) -> Iterator[Prediction]:
        ride.withheld, lacking = self._withheld(refused) if refused else (set(), ())
        steps = ride.advance(ends)
        for row, time in enumerate(ends.tolist()):
            missing = tuple(dict.fromkeys((*steps.missing[row], *lacking)))
            distrusted = {n: why for n, why in ride.distrusted.items() if n in missing} | refused
            if math.isnan(probability := steps.probability.item(row)):
                state: State = "stale" if steps.eligible[row] else "intervening"
                yield Prediction(
                    time, state, missing=missing, drive=self.number, distrusted=distrusted
                )
                continue
            yield Prediction(
                time,
                "degraded" if missing else "ok",
                probability,
                steps.alarm.item(row),
                missing,
                self.number,
                steps.features[row],
                steps.threshold.item(row),
                steps.calibrating.item(row),
                distrusted,
            )

    def _withheld(self, refused: Collection[str]) -> tuple[set[str], tuple[str, ...]]:
        """The refused channels that no other stands in for, and those that the model would use."""
        gives = {name: signals_from([name], self._settings) for name in self.screen.channels}
        others = frozenset().union(*(gives[name] for name in gives if name not in refused))
        used = self._setup.predictor.plan.signals
        alone = {name for name in refused if gives[name].isdisjoint(others)}
        return alone, tuple(name for name in refused if gives[name] & used)

    def _series(self, channel: str, times: Sequence[float], values: Sequence[Any]) -> Series:
        if channel == NAMED and self._setup.replayed:
            whole = self._setup.replayed.channels[NAMED]  # says which classes its source can see
            series = as_series(channel, times, values, whole.names)
            return series._replace(names_complete=whole.names_complete)
        return as_series(channel, times, values)

    def _begin(self) -> Ride:
        setup = self._setup
        events = has_events(setup.replayed.channels) if setup.replayed else None
        self._ride = Ride(setup.predictor, self.start, setup.mobility, self.past, events)
        return self._ride
