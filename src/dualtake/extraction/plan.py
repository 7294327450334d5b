"""The catalogue of features, and the choice of those to compute."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Flags, Ints
from dualtake.core.channels import CHANNELS, LEAD
from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import Settings
from dualtake.extraction.custom import Feature
from dualtake.extraction.grid import derived_rows
from dualtake.extraction.group import FeatureColumn, Group
from dualtake.extraction.habits import habit_groups
from dualtake.extraction.history import history_groups
from dualtake.extraction.paper import paper_groups
from dualtake.extraction.scales import scale_groups
from dualtake.extraction.series import series_groups
from dualtake.extraction.spells import spell_group
from dualtake.extraction.support import MOTION, POSE, support_groups
from dualtake.extraction.switches import request_group, switch_group
from dualtake.signals.stream import level_names

KEY_COLUMNS = ("participant", "mobility", "drive", "time", "label")
PAPER = frozenset({"paper"})
DEFAULT = frozenset({"default", "map"})
EXTENDED = frozenset({"paper", "default", "extended"})
SERIES = frozenset({"series"})
_COMES_WITH = {"source": "input", "earlier": "input"} | dict.fromkeys(LEAD, "lead")


@dataclass(frozen=True)
class FeaturePlan:
    """Which features to compute: of those that the `signals` allow, the sets and the `names`.

    The signal `events` says that takeovers come as a list of moments. `states` and `pulses` are
    the extra channels that are only ever on or off; a pulse is never logged as off. `modalities`,
    if any, are the only ones to use. For `counts_start`, see `History`.
    """

    settings: Settings
    feature_sets: frozenset[str]
    signals: frozenset[str] = frozenset()
    custom: tuple[Feature, ...] = ()
    names: frozenset[str] = frozenset()
    states: frozenset[str] = frozenset()
    pulses: frozenset[str] = frozenset()
    modalities: frozenset[str] = frozenset()
    counts_start: bool = False

    def __post_init__(self) -> None:
        usable = (*level_names(self.settings), *LEAD)
        for feature in self.custom:
            for name in feature.channels:
                if name not in usable:
                    cause = f"{name!r} is no numeric signal, nor in extra_channels"
                    raise InputError(f"feature {feature.name!r}", cause, suggest(name, usable))

    def having(self, signals: frozenset[str]) -> "FeaturePlan":
        return replace(self, signals=signals)

    @property
    def layout(self) -> "Layout":
        return _layout(self)

    def columns(self) -> list[FeatureColumn]:
        return self.layout.columns

    def offers(self, signal: str) -> bool:
        return signal in self.signals or _COMES_WITH.get(signal) in self.signals

    def wants(self, column: FeatureColumn) -> bool:
        if column.name in self.names:
            return True
        chosen = not self.modalities or self.modalities.issuperset(column.modalities)
        return chosen and column.feature_set in self.feature_sets


class Layout(NamedTuple):
    """How a plan is computed: of all that the `groups` give, the `columns` at `picked`.

    `sensors` are the signals that can fall silent, and `dependants` says for each which columns
    go with it. The pedals alone are too little to predict from, so a window is blind unless one
    of `sighted_by` has data. The look-backs are in seconds.
    """

    groups: list[Group]
    columns: list[FeatureColumn]
    picked: Ints
    sensors: list[str]
    sighted_by: list[str]
    dependants: Flags
    grid_rows: list[str]
    grid_lookback: float
    raw_lookback: float


@lru_cache(maxsize=256)
def _layout(plan: FeaturePlan) -> Layout:
    groups = [
        group
        for group in _catalogue(plan)
        if all(map(plan.offers, group.columns[0].signals)) and any(map(plan.wants, group.columns))
    ]
    computed = [column for group in groups for column in group.columns]
    picked = [index for index, column in enumerate(computed) if plan.wants(column)]
    columns = [computed[index] for index in picked]
    name, count = Counter([*KEY_COLUMNS, *(c.name for c in columns)]).most_common(1)[0]
    if count > 1:
        raise InputError(f"feature {name!r}", "two columns have this name", "Rename your own.")
    used = {s for c in columns if c.feature_set != "support" for s in c.signals} - plan.pulses
    sampled = [s for s in (*level_names(plan.settings), "gaze_object") if s in used & plan.signals]
    sensors = [*sampled, *({"input"} & plan.signals)]
    # A failed sensor's features go all at once, as when it was never there. The paper's stay.
    going = [c.signals if c.feature_set in ("default", "extended") else () for c in columns]
    dependants = np.array([[sensor in signals for signals in going] for sensor in sensors], bool)
    lookbacks = [(bool(g.rows), max(column.seconds for column in g.columns)) for g in groups]
    return Layout(
        groups,
        columns,
        np.array(picked, dtype=np.int64),
        sensors,
        sampled or sensors,
        dependants.reshape(len(sensors), len(columns)),
        [*(row for group in groups for row in group.rows), *({"vx"} & plan.signals)],
        max([1.0, *(seconds for on_grid, seconds in lookbacks if on_grid)]),
        max([0.0, *(seconds for on_grid, seconds in lookbacks if not on_grid)]),
    )


def _catalogue(plan: FeaturePlan) -> Iterator[Group]:
    settings, switches = plan.settings, plan.states | plan.pulses
    levels = [s for s in level_names(settings) if s in plan.signals and s not in switches]
    derived = derived_rows(settings.extra_channels)
    rows: dict[str, tuple[str, ...]] = {name: (name,) for name in levels}
    rows |= {name: row.signals for name, row in derived.items() if name not in POSE}
    yield from paper_groups(settings)
    yield from scale_groups(
        settings, {n: s for n, s in rows.items() if all(map(plan.offers, s))}, plan.wants
    )
    yield from map(switch_group, (name for name in settings.extra_channels if name in switches))
    yield request_group()
    yield from history_groups()
    yield spell_group()
    yield from habit_groups()
    yield from (feature.group() for feature in plan.custom)
    yield from series_groups(settings, levels)
    motion = [name for name in levels if name in MOTION]
    yield from support_groups([*motion, *(name for name in levels if name not in CHANNELS)], motion)
