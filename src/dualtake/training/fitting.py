"""Fitting one recipe on some rows. `predictors` turns such fits into a finished predictor."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dualtake.core.arrays import Flags, Floats, Ints, Matrix
from dualtake.core.errors import InputError
from dualtake.dataset.table import Windows
from dualtake.extraction.group import FeatureColumn
from dualtake.extraction.support import MAP_FEATURES, POSE
from dualtake.models.adaptation import Adaptation
from dualtake.models.calibration import logit
from dualtake.models.place_map import PlaceMap, count_places
from dualtake.models.scorers import Carried, Scorer, Trees
from dualtake.prediction.predictor import OperatingPoint, Predictor, Roles, Variant
from dualtake.training.folds import has_both_classes
from dualtake.training.recipes import Recipe, Sample

MOST_STATES = 20  # that the adaptation follows, since its cost grows with their square
VALIDATION_ROWS = 8000


class Fitted(NamedTuple):
    """A predictor that is not yet tuned, and the estimator behind it."""

    predictor: Predictor
    estimator: Any


@dataclass(frozen=True)
class Training:
    """`without` names modalities to leave out. A `base` is a model to carry on."""

    windows: Windows
    recipe: Recipe
    roles: Roles
    without: frozenset[str] = frozenset()
    base: Predictor | None = None

    @cached_property
    def columns(self) -> list[FeatureColumn]:
        columns = self.recipe.columns(self.windows.columns)
        chosen = [column for column in columns if self.without.isdisjoint(column.modalities)]
        return list(dict.fromkeys([*(self.base.columns if self.base else ()), *chosen]))

    @cached_property
    def mobilities(self) -> list[str]:
        """Those with a role that the study has. A carried model's earlier ones are not there."""
        return [name for name in self.roles.mobilities if name in self.windows.mobility]

    def fittable(self, rows: Ints) -> bool:
        labels = self.windows.timeline.label
        return any(has_both_classes(labels[self.own(rows, name)]) for name in self.mobilities)

    def own(self, rows: Ints, mobility: str) -> Ints:
        return rows[self.windows.mobility[mobility][rows]]

    def fit(
        self, rows: Ints, failure: str = "", validation: Ints | None = None, trees: int = 0
    ) -> Fitted:
        """The model takes all inputs, but never sees those that go with the `failure`."""
        self._require_material(rows)
        predictor = self.untrained(rows)
        blank = predictor.failures[failure] if failure else np.zeros(len(self.columns), bool)
        sample = self._sample(predictor, rows, blank)._replace(trees=trees)
        if validation is not None and has_both_classes(self.windows.timeline.label[validation]):
            sample = sample._replace(validation=self._validation(predictor, validation, blank))
        scorer: Scorer
        if self.base is None:
            scorer = (estimator := self.recipe.fit(sample)).scorer_
        else:
            scorer, estimator = self._carry(self.base, sample, failure)
        adaptation = None
        if self.recipe.adaptive and self._uses("history"):
            adaptation = Adaptation(states=self._followed_states(scorer))
            adaptation = adaptation if self._uses("place") else adaptation._replace(place=0.0)
        main = Variant(scorer, {}, OperatingPoint())
        return Fitted(replace(predictor, main=main, adaptation=adaptation), estimator)

    def _uses(self, modality: str) -> bool:
        return modality in (self.windows.plan.modalities or {modality}) - self.without

    def untrained(self, rows: Ints) -> Predictor:
        used = {signal for column in self.columns for signal in column.signals}
        consulted = [
            c.name
            for c in self.windows.columns
            if c.feature_set == "support" and c.signals[0] in used
        ]
        features = tuple(column.name for column in self.columns)
        # A person's own places are learnt as they ride, even if training had no position.
        placed = self.recipe.adaptive and self._uses("place")
        plan = replace(
            self.windows.plan,
            feature_sets=frozenset(),
            signals=self.windows.plan.signals | {*(("position",) if placed else ())},
            names=frozenset((*features, *consulted, *(POSE if placed else ()))),
            modalities=frozenset(),
            custom=tuple(f for f in self.windows.plan.custom if f.name in features),
        )
        maps = dict(self.base.maps) if self.base else {}
        for mobility in self.mobilities if MAP_FEATURES[0] in features else ():
            own = self.own(rows, mobility)
            # One person's map would be their track, and could not be left out for themselves.
            if len(np.unique(self.windows.person[own])) > 1 and (found := self._map(own)):
                maps[mobility] = found
        nothing: Any = None
        return Predictor(self.recipe.name, plan, self.roles, features, nothing, maps=maps)

    def _map(self, rows: Ints, cell: float | None = None) -> PlaceMap | None:
        return count_places(self._pose(rows), self.windows.timeline.label[rows], cell)

    def _pose(self, rows: Ints) -> Floats:
        return self.windows.take(rows, POSE).astype(np.float64)

    def _sample(self, predictor: Predictor, rows: Ints, blank: Flags) -> Sample:
        windows, seed = self.windows, self.windows.plan.settings.seed
        labels, random = windows.timeline.label, np.random.default_rng([seed, 2])
        has_target = self.roles.target is not None and windows.of(self.roles.target)[rows].any()
        picked, weights = {}, []
        for mobility in self.mobilities:
            own, beside = self.own(rows, mobility), has_target and mobility != self.roles.target
            kept, weight = self.recipe.sampler(labels[own], bool(beside), random)
            picked[mobility] = own[kept]
            weights.append(weight)
        chosen = np.concatenate(list(picked.values()))
        features, first = windows.take(chosen, predictor.features), 0
        for mobility, own in picked.items():
            self._fill_from_map(predictor, mobility, features[first : first + len(own)], own, rows)
            first += len(own)
        features[:, blank] = np.nan
        domains = np.repeat([*map(self.roles.domain, picked)], [*map(len, picked.values())])
        people = windows.person[chosen]
        return Sample(
            features, self.columns, labels[chosen], np.concatenate(weights), domains, people, seed
        )

    def _validation(self, predictor: Predictor, rows: Ints, blank: Flags) -> Sample:
        mobility = self.mobilities[-1]
        rows = rows[:: len(rows) // VALIDATION_ROWS + 1]
        features = self.windows.take(rows, predictor.features)
        self._fill_from_map(predictor, mobility, features, rows, rows[:0])
        features[:, blank] = np.nan
        labels, domains = (
            self.windows.timeline.label[rows],
            np.full(len(rows), self.roles.domain(mobility)),
        )
        return Sample(features, self.columns, labels, np.ones(len(rows)), domains, rows, 0)

    def _fill_from_map(
        self, predictor: Predictor, mobility: str, features: Matrix, rows: Ints, mapped: Ints
    ) -> None:
        """Each person gets the map without what their own `mapped` rows gave it."""
        if (whole := predictor.maps.get(mobility)) is None:
            return
        person, mapped = self.windows.person, self.own(mapped, mobility)
        is_new = self.base is None or whole is not self.base.maps.get(mobility)
        for each in np.unique(person[rows]).tolist():
            places = np.flatnonzero(person[rows] == each)
            own = self._map(mapped[person[mapped] == each], whole.cell) if is_new else None
            features[np.ix_(places, predictor.map_positions)] = whole.features(
                self._pose(rows[places]), own
            )

    def _carry(self, base: Predictor, sample: Sample, failure: str) -> tuple[Carried, Any]:
        mobility, sources = self.mobilities[-1], self.roles.sources
        scorer: Any = base.fallback_models.get(failure, base.main).scorer
        before = scorer.probability(
            sample.rows[:, : len(base.features)], self.roles.domain(mobility)
        )
        estimator = self.recipe.fit(sample._replace(offset=logit(before)))
        domain = (*sources, mobility).index(mobility)
        return Carried(scorer, estimator.scorer_, domain, mobility not in sources), estimator

    def _followed_states(self, scorer: Scorer) -> tuple[str, ...]:
        """The on/off channels that the trees use most."""
        trees = scorer.added if isinstance(scorer, Carried) else scorer
        uses = dict.fromkeys(self.windows.plan.states | self.windows.plan.pulses, 0)
        if isinstance(trees, Trees):
            splits = np.bincount(trees.nodes["feature"] + 1, minlength=len(self.columns) + 1)[1:]
            for column, count in zip(self.columns, splits.tolist(), strict=False):
                if column.signals[0] in uses:
                    uses[column.signals[0]] += count
        ranked = sorted((name for name in uses if uses[name]), key=lambda name: (-uses[name], name))
        return tuple(ranked[:MOST_STATES])

    def _require_material(self, rows: Ints) -> None:
        if not self.columns:
            raise InputError(
                self.windows.place,
                f"has none of the channels that the model {self.recipe.name!r} uses",
                "See what is read with `dualtake check`, or choose another model.",
            )
        if not self.fittable(rows):
            raise InputError(
                self.windows.place,
                "the training windows have only one class",
                "Add participants with takeovers, or use fewer folds.",
            )
