"""What all features have in common. They come in groups that are computed together."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from dualtake.core.arrays import Floats
from dualtake.core.channels import PEDALS, describe
from dualtake.extraction.grid import Grid
from dualtake.extraction.profile import Profile
from dualtake.signals.stream import SignalStream

if TYPE_CHECKING:
    from dualtake.extraction.history import History

_MODALITIES = {
    "beat_change": "heart",
    "input": "history",
    "earlier": "earlier_drives",
    "source": "source_profile",
    "lead": "scene",
    "position": "place",
    **dict.fromkeys(PEDALS, "pedals"),
}


def modality_of(signal: str) -> str:
    return _MODALITIES.get(signal) or describe(signal).modality


class FeatureColumn(NamedTuple):
    """One feature: its set, the signals that it is made of, and how many seconds it looks back.

    The sets are `paper`, `default`, `extended` (the rest of the catalogue), `series`, `physical`
    for the unscaled twins of normalised features, `map` for those that a model fills in from its
    map, and `support` for what a model consults but does not learn from. Unless a `modality` is
    given, the first signal decides it. What is remembered for the whole drive has no `seconds`.
    """

    name: str
    feature_set: str
    signals: tuple[str, ...]
    seconds: float = 0.0
    modality: str = ""

    @property
    def modalities(self) -> tuple[str, ...]:
        return (self.modality,) if self.modality else tuple(map(modality_of, self.signals))


class View(NamedTuple):
    """What a group may look at: everything up to the last of these window ends.

    `past` is what was known of the person before this drive on this `mobility`. A group keeps
    what it carries from one call to the next in `memory`, under a key of its own.
    """

    ends: Floats
    stream: SignalStream
    grid: Grid
    history: "History"
    past: Profile
    mobility: str
    memory: dict[str, Any]


class Group(NamedTuple):
    """`compute` gives one row a window and one column a feature.

    `rows` are those of the grid that it reads. Without any, it reads the raw samples.
    """

    columns: list[FeatureColumn]
    compute: Callable[[View], Floats]
    rows: Sequence[str] = ()
