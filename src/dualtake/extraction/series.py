"""The window itself as a short time series, for the recurrent and attention networks."""

from collections.abc import Iterator, Sequence

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import CONDITIONS
from dualtake.core.settings import Settings
from dualtake.extraction import paper
from dualtake.extraction.grid import RATE
from dualtake.extraction.group import FeatureColumn, Group, View

STEPS = 20


def series_groups(settings: Settings, levels: Sequence[str]) -> Iterator[Group]:
    """`STEPS` columns for each series in turn, the oldest first."""
    back = np.round(np.arange(STEPS)[::-1] * settings.window * RATE / STEPS).astype(np.int64)

    def columns(name: str, signal: str) -> list[FeatureColumn]:
        names = (f"{name}_step{step}" for step in range(STEPS))
        return [FeatureColumn(name, "series", (signal,), settings.window) for name in names]

    def sampled(view: View, signal: str) -> Floats:
        values: Floats = view.grid[signal][view.grid.at[:, None] - back]
        return values

    def level(signal: str) -> Group:
        def compute(view: View) -> Floats:
            if signal not in paper.PHYSIOLOGY:
                return sampled(view, signal)
            centre, scale = paper.norm(view, signal, f"{signal} series")
            return (sampled(view, signal) - centre) / scale

        return Group(columns(signal, signal), compute, [signal])

    def gaze_on(index: int, name: str) -> Group:
        def compute(view: View) -> Floats:
            objects = sampled(view, "gaze_object")
            unknown = np.isnan(objects) | (index in view.stream.unseen_classes)
            return np.where(unknown, np.nan, objects == index)

        return Group(columns(f"gaze_on_{name}", "gaze_object"), compute, ["gaze_object"])

    def condition(signal: str) -> Group:
        current = paper.condition(signal).compute
        return Group(columns(signal, signal), lambda view: current(view).repeat(STEPS, axis=1))

    yield from map(level, levels)
    yield from (gaze_on(index, name) for index, name in enumerate(settings.gaze_classes))
    yield from map(condition, CONDITIONS)
