"""The catalogue, and the one object that computes it for a whole drive or for one more second."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from dualtake.control.timeline import REST, Control
from dualtake.control.windows import SILENCE
from dualtake.core.arrays import Flags, Floats, Matrix
from dualtake.core.drive import Drive
from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import Settings
from dualtake.extraction.custom import Feature
from dualtake.extraction.grid import Grid
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.habits import habit_groups
from dualtake.extraction.history import SITUATIONS, History
from dualtake.extraction.paper import paper_groups
from dualtake.extraction.profile import Habits, Profile
from dualtake.extraction.scales import EVENT_SCALES, SCALES, scale_groups
from dualtake.extraction.series import series_groups
from dualtake.extraction.statistics import any_valid
from dualtake.signals.stream import LEVELS, SignalStream

KEY_COLUMNS = ("participant", "mobility", "drive", "time", "label")


@dataclass(frozen=True)
class FeaturePlan:
    """Which features to compute: those of these sets that these signals allow."""

    settings: Settings
    feature_sets: frozenset[str]
    signals: frozenset[str] = frozenset()
    custom: tuple[Feature, ...] = ()

    def __post_init__(self) -> None:
        usable = (*LEVELS, *self.settings.extra_channels)
        for feature in self.custom:
            if feature.channel not in usable:
                raise InputError(
                    f"feature {feature.name!r}",
                    f"{feature.channel!r} is no numeric channel, nor in extra_channels",
                    suggest(feature.channel, usable),
                )

    @classmethod
    def of_habits(cls, settings: Settings, signals: frozenset[str]) -> "FeaturePlan":
        """The least that keeps a person's habits."""
        return cls(settings, frozenset({"extended"}), signals & {"input", "events", "vx"})

    def having(self, signals: frozenset[str]) -> "FeaturePlan":
        return replace(self, signals=signals)

    def columns(self) -> list[FeatureColumn]:
        columns = Extractor(self, 0.0).columns
        names = Counter([*KEY_COLUMNS, *(column.name for column in columns)])
        name, count = names.most_common(1)[0]
        if count > 1:
            raise InputError(f"feature {name!r}", "two columns have this name", "Rename your own.")
        return columns


class Rows(NamedTuple):
    """`silent` has a column for each of `Extractor.sensors`. `blind` is where none has data."""

    features: Matrix
    silent: Flags
    blind: Flags


class Extractor:
    """Push samples into `stream`, then `advance` through the window ends, in order.

    `sensors` are the signals that can fall silent. The pedals alone are too little to predict
    from, so a window is blind unless one of `sighted_by` has data in it.
    """

    def __init__(
        self, plan: FeaturePlan, start: float, mobility: str = "", profile: Profile | None = None
    ) -> None:
        settings = self._settings = plan.settings
        levels = [s for s in (*LEVELS, *settings.extra_channels) if s in plan.signals]
        sampled = [*levels, *({"gaze_object"} & plan.signals)]
        watched = {"input"} & plan.signals if "events" not in plan.signals else set()
        self.sensors = [*sampled, *watched]
        self.stream = SignalStream(
            settings, plan.signals, Control(settings, start, events="events" in plan.signals)
        )
        self.sighted_by = sampled or self.sensors
        self._history = History()
        self._gridded = bool(plan.feature_sets & {"extended", "series"})
        self._grid = Grid(sampled, start, max(*SCALES, settings.window))
        self._lookback = max(
            *EVENT_SCALES,
            settings.window,
            settings.gaze_window,
            settings.horizon + REST,
            *(feature.seconds for feature in plan.custom),
        )
        pasts = {"source", "earlier"} if "input" in plan.signals else set()
        available = plan.signals | pasts
        self._groups = [
            group
            for group in self._catalogue(plan, levels, mobility, profile or Profile())
            if available.issuperset(group.columns[0].signals)
        ]
        self.columns = list(chain.from_iterable(group.columns for group in self._groups))
        # A failed sensor's extended features go all at once, as when it was never there.
        self._dependants = np.concatenate(
            [np.zeros((len(self.sensors), 0), dtype=bool)]
            + [self._depends_on_sensors(group) for group in self._groups],
            axis=1,
        )
        self._previous_end = -np.inf

    def advance(self, ends: Floats) -> Rows:
        self.stream.forget_before(self._previous_end - self._lookback - 1)
        self._previous_end = ends[-1]
        self.stream.advance(ends[-1])
        if self._gridded:
            self._grid.advance(self.stream, ends)
        view = View(ends, self.stream, self._grid)
        parts = [np.empty((len(ends), 0)), *(group.compute(view) for group in self._groups)]
        features = np.concatenate(parts, axis=1, dtype=np.float32)
        silent = ~self._heard(self.sensors, ends, SILENCE)
        blind: Flags = np.zeros(len(ends), dtype=bool)
        if silent.any():
            features[silent @ self._dependants] = np.nan
            blind = self._heard(self.sighted_by, ends, self._settings.window).sum(axis=1) == 0
        return Rows(features, silent, blind)

    def push_drive(self, drive: Drive) -> None:
        for channel, series in drive.channels.items():
            self.stream.push(channel, series)

    def habits(self) -> Habits:
        """The person's totals so far in this drive. Only the extended set keeps them."""
        return self._history.habits()

    def _heard(self, signals: list[str], ends: Floats, length: float) -> Flags:
        heard = np.empty((len(ends), len(signals)), dtype=bool)
        for index, signal in enumerate(signals):
            if signal == "input":
                heard[:, index] = self.stream.control.known(ends)
                continue
            recent = self.stream.recent[signal]
            heard[:, index] = any_valid(recent.time, recent.values, ends, length)
        return heard

    def _depends_on_sensors(self, group: Group) -> Flags:
        first = group.columns[0]
        needs = [first.feature_set == "extended" and s in first.signals for s in self.sensors]
        return np.array(needs, dtype=bool)[:, None].repeat(len(group.columns), axis=1)

    def _catalogue(
        self, plan: FeaturePlan, levels: list[str], mobility: str, profile: Profile
    ) -> Iterator[Group]:
        if "paper" in plan.feature_sets:
            yield from paper_groups(plan.settings, profile.norms)
        if "extended" in plan.feature_sets:
            continuous = [name for name in self._grid.row if name != "gaze_object"]
            yield from scale_groups(plan.settings, continuous)
            yield self._history.timing()
            yield from map(self._history.situation, SITUATIONS)
            yield self._history.similar_speeds()
            yield from habit_groups(profile, mobility)
            yield from (feature.group() for feature in plan.custom)
        if "series" in plan.feature_sets:
            yield from series_groups(plan.settings, levels, profile.norms)
