"""Features from the person's earlier drives, on this mobility and on others."""

from collections.abc import Iterator

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.history import takeovers_at_speed
from dualtake.extraction.profile import Habits

_NO_NEW_TICKS = np.empty(0, dtype=np.int64)


def habit_groups() -> Iterator[Group]:
    yield _rate("source")
    yield _rate("earlier")
    column = FeatureColumn("earlier_takeover_rate_at_speed", "default", ("earlier", "vx"))
    yield Group([column], _rate_at_speed, ["vx"])


def _rate(past: str) -> Group:
    def compute(view: View) -> Floats:
        here = past == "earlier"
        chosen = [
            h for name, h in sorted(view.past.habits.items()) if (name == view.mobility) == here
        ]
        seconds = sum(habits.seconds for habits in chosen)
        rate = 60 * sum(habits.takeovers for habits in chosen) / seconds if seconds else np.nan
        return np.full((len(view.ends), 1), rate)

    return Group([FeatureColumn(f"{past}_takeover_rate", "default", (past,))], compute)


def _rate_at_speed(view: View) -> Floats:
    habits, grid = view.past.habits.get(view.mobility, _NONE), view.grid
    if not habits.seconds:
        return np.full((len(view.ends), 1), np.nan)
    if "by speed" not in view.memory:
        view.memory["by speed"] = np.array([habits.seconds_by_speed, habits.takeovers_by_speed])
    totals = view.memory["by speed"]
    return takeovers_at_speed(grid["vx"], grid.kept, _NO_NEW_TICKS, grid.at, totals)[:, 1:]


_NONE = Habits()
