"""The window itself as a short time series, for the recurrent and attention networks."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import CONDITIONS
from dualtake.core.settings import Settings
from dualtake.extraction import paper
from dualtake.extraction.grid import RATE
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.profile import Norm

STEPS = 20


def series_groups(
    settings: Settings, levels: Sequence[str], norms: Mapping[str, Norm]
) -> Iterator[Group]:
    """`STEPS` columns for each series in turn, the oldest first."""
    back = np.round(np.arange(STEPS)[::-1] * settings.window * RATE / STEPS).astype(np.int64)

    def sampled(view: View, signal: str) -> Floats:
        values: Floats = view.grid.values[view.grid.row[signal]][view.grid.at[:, None] - back]
        return values

    def level(signal: str) -> Group:
        norm = paper.Normaliser(signal, norms.get(signal))

        def compute(view: View) -> Floats:
            centre, scale = norm.at(view) if signal in paper.PHYSIOLOGY else (0.0, 1.0)
            return (sampled(view, signal) - centre) / scale

        return Group(_columns(signal, signal), compute)

    def gaze_on(index: int, name: str) -> Group:
        def compute(view: View) -> Floats:
            objects = sampled(view, "gaze_object")
            unknown = np.isnan(objects) | (index in view.stream.unseen_classes)
            return np.where(unknown, np.nan, objects == index)

        return Group(_columns(f"gaze_on_{name}", "gaze_object"), compute)

    def condition(signal: str) -> Group:
        current = paper.condition(signal).compute
        return Group(_columns(signal, signal), lambda view: current(view).repeat(STEPS, axis=1))

    yield from map(level, levels)
    yield from (gaze_on(index, name) for index, name in enumerate(settings.gaze_classes))
    yield from map(condition, CONDITIONS)


def _columns(name: str, signal: str) -> list[FeatureColumn]:
    return [FeatureColumn(f"{name}_step{step}", "series", (signal,)) for step in range(STEPS)]
