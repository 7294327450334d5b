"""What one file gives to a drive: channels on the file's own clock."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.drive import Problem, Series
from dualtake.core.errors import InputError
from dualtake.intake.doubts import Doubt

_MOST_LISTED = 30


@dataclass
class Stream:
    """A `fault` would give a wrong result, so it stops all but `check`. A `problem` would not.

    `clock` is "unix", "local" (dates in an unknown zone), "relative", or "own" where it is
    known to start with the recording. `wraps` marks gaze in a 360° frame. `guessed` are the
    channels whose columns, such as `x`, may mean something else.
    """

    place: str
    channels: dict[str, Series] = field(default_factory=dict)
    clock: str = "relative"
    markers: Floats = field(default_factory=lambda: np.empty(0))
    problems: list[Problem] = field(default_factory=list)
    faults: list[Problem] = field(default_factory=list)
    source: str = ""
    shared: bool = False
    wraps: bool = False
    zero: tuple[float, str] | None = None  # the date of time 0 and its clock, from a header
    shown_only: bool = False  # `check` shows it, but features have a better source
    guessed: set[str] = field(default_factory=set)

    def fault(self, channel: str | None, cause: str, fix: str) -> None:
        self.faults.append(Problem(self.place, channel, cause, fix))

    def note(self, channel: str | None, cause: str, fix: str = "") -> None:
        self.problems.append(Problem(self.place, channel, cause, fix))

    def report(self, doubts: Iterable[Doubt]) -> None:
        for channel, cause, fix, stops in doubts:
            (self.fault if stops else self.note)(channel, cause, fix)

    def drop(self, *channels: str) -> None:
        """Leave channels out, with all that was wrong with them."""
        for name in channels:
            self.channels.pop(name, None)
        self.faults = [fault for fault in self.faults if fault.channel not in channels]
        self.problems = [problem for problem in self.problems if problem.channel not in channels]

    def move(self, offset: float, drift: float = 0.0, since: float = 0.0) -> None:
        """Change to a clock that is `offset` ahead at `since`, and gains `drift` s a second."""

        def moved(time: Floats) -> Floats:
            return time + (offset + drift * (time - since))

        self.markers = moved(self.markers)
        self.channels = {n: s._replace(time=moved(s.time)) for n, s in self.channels.items()}

    def cut(self, start: float, end: float) -> None:
        for name, series in self.channels.items():
            part = slice(series.time.searchsorted(start), series.time.searchsorted(end, "right"))
            time, values = series.time[part].copy(), series.values[part].copy()
            self.channels[name] = series._replace(time=time, values=values)


def span(series: list[Series]) -> tuple[float, float] | None:
    times = [s.time for s in series if len(s.time)]
    if not times:
        return None
    return min(float(t[0]) for t in times), max(float(t[-1]) for t in times)


def stopping(fault: Problem) -> Problem:
    return fault._replace(stops=True)


def as_problem(error: InputError) -> Problem:
    return Problem(error.place, None, error.cause, error.fix)


def as_error(place: object, problems: list[Problem]) -> InputError:
    """One error that lists them all."""
    errors = [InputError(p.place, p.cause, p.fix) for p in dict.fromkeys(problems)]
    if len(errors) == 1:
        return errors[0]
    listed = "".join(f"\n  {error}" for error in errors[:_MOST_LISTED])
    if len(errors) > _MOST_LISTED:
        listed += f"\n  and {len(errors) - _MOST_LISTED:,} more, which `dualtake check` lists."
    return InputError(place, f"has {len(errors)} things to fix", f"They are:{listed}")
