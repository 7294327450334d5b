"""The questions that an evaluation asks, each as the trials that answer it."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags, Ints
from dualtake.evaluation.protocol import SOURCE_ONLY, Protocol, Run
from dualtake.evaluation.trials import Fit, Probe, Trial, feature_group
from dualtake.training.recipes import Recipe

ROUTE_GROUPS = 3
CURVE_POINTS = 2  # between no target participants and all of them


class Unsupported(Exception):
    """Why the data cannot answer a question, in one line."""


def compare_models(protocol: Protocol, recipes: Sequence[Recipe]) -> Iterator[Trial]:
    for recipe in recipes:
        for regime in protocol.regimes(recipe):
            for fold in range(protocol.folds):
                probe = Probe(Run(recipe.name, regime), protocol.test_rows(fold))
                yield _fit(protocol, recipe, fold, regime)._replace(tuned=True), probe


def _fit(protocol: Protocol, recipe: Recipe, fold: int, regime: str) -> Fit:
    rows = protocol.training_rows(fold, regime)
    return Fit(recipe, protocol.roles(regime), rows, without=protocol.hidden(regime))


class Experiments:
    """Variations on one model. Each is compared with `reference`, on the same folds."""

    def __init__(self, protocol: Protocol, recipe: Recipe) -> None:
        self._protocol, self._recipe = protocol, recipe.lighter or recipe
        self._fit = partial(_fit, protocol, self._recipe)
        self._regime = protocol.regimes(recipe)[0]
        windows = protocol.windows
        measured = windows.measured(protocol.tested)
        self._columns = [c for c in recipe.columns(windows.columns) if c.name in measured]

    def reference(self) -> Iterator[Trial]:
        for fold, fit in self._fits():
            yield fit, self._probe(fold, "reference")

    def ablation(self) -> Iterator[Trial]:
        """Without each modality: once never fitted, and once lost after training."""
        modalities = dict.fromkeys(name for c in self._columns for name in c.modalities)
        if len(modalities) < 2:
            raise Unsupported("The model uses only one modality, so none can be left out.")
        for modality in modalities:
            for fold, fit in self._fits():
                without = fit._replace(without=frozenset({modality}))
                yield without, self._probe(fold, "without", modality)
                yield fit, self._probe(fold, "lost", modality)._replace(lost=modality)

    def importance(self) -> Iterator[Trial]:
        for group in dict.fromkeys(map(feature_group, self._columns)):
            for fold, fit in self._fits():
                yield fit, self._probe(fold, "shuffled", group)._replace(shuffled=group)

    def stranger(self) -> Iterator[Trial]:
        protocol = self._protocol
        if not protocol.sources:
            raise Unsupported("There is no source mobility to know anyone from.")
        if not protocol.known_people:
            raise Unsupported(
                f"Nobody used both {protocol.target} and a source mobility, "
                "so everyone tested is a stranger."
            )
        for fold, fit in self._fits():
            tested = np.isin(protocol.windows.person, self._people(protocol.test_rows(fold)))
            probe = self._probe(fold, "stranger")._replace(lost="source_profile")
            yield fit._replace(rows=fit.rows & ~tested), probe

    def riders(self) -> Iterator[Trial]:
        """More and more target participants, with and without the sources."""
        protocol = self._protocol
        windows, sources = protocol.windows, ~protocol.on_target
        positive = protocol.on_target & (windows.timeline.label == 1)
        candidates = [self._people(fit.rows & positive) for _, fit in self._fits()]
        fewest = min(map(len, candidates))
        if fewest < 3:
            raise Unsupported("Too few participants take over to vary their number.")
        counts = {round(n) for n in np.geomspace(2, fewest, CURVE_POINTS + 1)[:-1]} - {fewest}
        regimes = [r for r in protocol.regimes(self._recipe) if r != SOURCE_ONLY]
        for fold in range(protocol.folds):
            drawn = protocol.random(1, fold).permutation(candidates[fold])
            if SOURCE_ONLY in protocol.regimes(self._recipe):
                yield (
                    self._fit(fold, SOURCE_ONLY)._replace(tuned=True),
                    self._probe(fold, "riders", "0"),
                )
            for regime in regimes:
                fit = self._fit(fold, regime)._replace(tuned=True)
                for count in sorted(counts):
                    rows = fit.rows & (sources | np.isin(windows.person, drawn[:count]))
                    yield fit._replace(rows=rows), self._probe(fold, "riders", str(count), regime)
                everyone = len(self._people(protocol.on_target))
                count = round(everyone * (1 - 1 / protocol.folds))
                yield fit, self._probe(fold, "riders", str(count), regime)

    def routes(self) -> Iterator[Trial]:
        """New people on routes that a fit never saw, and on others that the same fits did see."""
        group, count = self._route_groups()
        for fold, fit in self._fits():
            for left_out in range(count):
                unaware = fit._replace(rows=fit.rows & (group != left_out))
                for detail, tested in (("known", (left_out + 1) % count), ("new", left_out)):
                    probe = self._probe(fold, "routes", detail)
                    if (rows := probe.rows & (group == tested)).any():
                        yield unaware, probe._replace(rows=rows)

    def _route_groups(self) -> tuple[Ints, int]:
        """Where the study names no route, drives of the same name share one."""
        protocol = self._protocol
        index = protocol.windows.index.with_columns(pl.coalesce("route", "drive"))
        target = index[protocol.tested]
        shared = target.select(pl.col("participant").n_unique().over("route") > 1).mean().item()
        names = target["route"].unique().sort().to_list()
        if len(names) < 2 or shared < 0.5:
            raise Unsupported(
                "The drives do not fall into several routes that people share. "
                "Give each drive's `route` in study.toml."
            )
        count = min(len(names), ROUTE_GROUPS)
        dealt = (protocol.random(2).permutation(len(names)) % count).tolist()
        group = index["route"].replace_strict(names, dealt, default=-1)
        return np.array(group, dtype=np.int64), count

    def _fits(self) -> Iterator[tuple[int, Fit]]:
        return ((fold, self._fit(fold, self._regime)) for fold in range(self._protocol.folds))

    def _probe(self, fold: int, experiment: str, detail: str = "", regime: str = "") -> Probe:
        run = Run(self._recipe.name, regime or self._regime, experiment, detail)
        return Probe(run, self._protocol.test_rows(fold))

    def _people(self, rows: Flags) -> Ints:
        return np.unique(self._protocol.windows.person[rows])
