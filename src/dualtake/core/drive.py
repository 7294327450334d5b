"""One recording of one person on one mobility, and a study as a list of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dualtake.core.arrays import Floats

KEYS = ("participant", "mobility", "drive")


class Series(NamedTuple):
    """One channel at its own rate: contiguous float64 arrays of equal length.

    `time` is finite and never falls, though it may repeat. A lost sample is NaN. For
    `gaze_object`, each value is an index into `names`. With `names_complete`, those are all the
    classes that the source can see, so the share of gaze on any other is unknown.
    """

    time: Floats
    values: Floats
    names: tuple[str, ...] = ()
    names_complete: bool = False


class Problem(NamedTuple):
    """Something that `check` lists. One that `stops` is refused by every other command."""

    place: str
    channel: str | None
    cause: str
    fix: str = ""
    stops: bool = False


@dataclass(frozen=True)
class Drive:
    channels: Mapping[str, Series]
    problems: tuple[Problem, ...] = ()

    @property
    def start(self) -> float:
        return min(float(s.time[0]) for s in self.channels.values() if len(s.time))

    @property
    def end(self) -> float:
        return max(float(s.time[-1]) for s in self.channels.values() if len(s.time))


@dataclass(frozen=True)
class Recording:
    """A drive's place in a study. Its samples are read only when `load` is called.

    `load` can be pickled, so that a worker reads the files itself. `order` is the drive's
    position among all of this person's drives, where the study gives one. A `baseline` is a
    rest: it sets the person's physiological norms and yields no windows. `conditions` are the
    study's own names for what sets this drive apart, such as its task.
    """

    participant: str
    mobility: str
    name: str
    load: Callable[[], Drive] = field(repr=False, compare=False)
    order: int | None = None
    baseline: bool = False
    route: str | None = None
    conditions: Mapping[str, str] = field(default_factory=dict, compare=False)
