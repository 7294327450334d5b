"""Features from the person's earlier drives, on this mobility and on others."""

from collections.abc import Iterator

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.history import takeovers_at_speed
from dualtake.extraction.profile import Habits, Profile

_NO_NEW_TICKS = np.empty(0, dtype=np.int64)


def habit_groups(profile: Profile, mobility: str) -> Iterator[Group]:
    others = [habits for name, habits in sorted(profile.habits.items()) if name != mobility]
    here = profile.habits.get(mobility, Habits())
    yield _rate("source", sum(others[1:], others[0]) if others else Habits())
    yield _rate("earlier", here)
    yield _rate_at_speed(here)


def _rate(past: str, habits: Habits) -> Group:
    rate = 60 * habits.takeovers / habits.seconds if habits.seconds else np.nan

    def compute(view: View) -> Floats:
        return np.full((len(view.ends), 1), rate)

    return Group([FeatureColumn(f"{past}_takeover_rate", "extended", (past,))], compute)


def _rate_at_speed(habits: Habits) -> Group:
    totals = np.array([habits.seconds_by_speed, habits.takeovers_by_speed], dtype=np.float64)

    def compute(view: View) -> Floats:
        if not habits.seconds:
            return np.full((len(view.ends), 1), np.nan)
        grid = view.grid
        speed = grid.values[grid.row["vx"]]
        return takeovers_at_speed(speed, grid.kept, _NO_NEW_TICKS, grid.at, totals)[:, 1:]

    return Group(
        [FeatureColumn("earlier_takeover_rate_at_speed", "extended", ("earlier", "vx"))], compute
    )
