"""Features from the person's earlier drives, on this mobility and on others."""

from collections.abc import Iterator

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.history import takeovers_at_speed
from dualtake.extraction.profile import Habits

_NO_NEW_TICKS = np.empty(0, dtype=np.int64)


def habit_groups() -> Iterator[Group]:
    columns = [FeatureColumn(f"{p}_takeover_rate", "default", (p,)) for p in ("source", "earlier")]
    yield Group(columns, _rates)
    column = FeatureColumn("earlier_takeover_rate_at_speed", "default", ("earlier", "vx"))
    yield Group([column], _rate_at_speed, ["vx"])


def _rates(view: View) -> Floats:
    """Takeovers a minute on the other mobilities, and on this one."""
    if "rates" not in view.memory:
        habits = sorted(view.past.habits.items())
        pasts = (
            [h for name, h in habits if (name == view.mobility) == here] for here in (False, True)
        )
        totals = [(sum(h.takeovers for h in past), sum(h.seconds for h in past)) for past in pasts]
        view.memory["rates"] = np.array([[60 * n / s if s else np.nan for n, s in totals]])
    rates: Floats = view.memory["rates"].repeat(len(view.ends), axis=0)
    return rates


def _rate_at_speed(view: View) -> Floats:
    habits, grid = view.past.habits.get(view.mobility, _NONE), view.grid
    if not habits.seconds:
        return np.full((len(view.ends), 1), np.nan)
    if "by speed" not in view.memory:
        view.memory["by speed"] = np.array([habits.seconds_by_speed, habits.takeovers_by_speed])
    totals = view.memory["by speed"]
    return takeovers_at_speed(grid["vx"], grid.kept, _NO_NEW_TICKS, grid.at, totals)[:, 1:]


_NONE = Habits()
