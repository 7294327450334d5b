"""What all features have in common. They come in groups that are computed together."""

from collections.abc import Callable
from typing import NamedTuple

from dualtake.core.arrays import Floats
from dualtake.core.channels import describe
from dualtake.extraction.grid import Grid
from dualtake.signals.stream import SignalStream

_MODALITIES = {
    "beat_change": "heart",
    "input": "history",
    "events": "history",
    "earlier": "earlier_drives",
    "source": "source_profile",
}


def modality_of(signal: str) -> str:
    return _MODALITIES.get(signal) or describe(signal).modality


class FeatureColumn(NamedTuple):
    """One feature: the first feature set that holds it, and the signals that it is made of.

    The sets are `paper`, `extended` (which adds to `paper`), `series`, and `physical` for the
    unscaled twins of normalised features. The first signal decides the feature's modality.
    """

    name: str
    feature_set: str
    signals: tuple[str, ...]

    @property
    def modalities(self) -> tuple[str, ...]:
        return tuple(modality_of(signal) for signal in self.signals)


class View(NamedTuple):
    """What a group may look at: everything up to the last of these window ends."""

    ends: Floats
    stream: SignalStream
    grid: Grid


class Group(NamedTuple):
    """`compute` gives one row a window and one column a feature, and may carry state."""

    columns: list[FeatureColumn]
    compute: Callable[[View], Floats]
