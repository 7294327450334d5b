"""Fitting one recipe on some rows, then tuning it on participants that a fit did not see."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.core.errors import InputError
from dualtake.dataset.table import Windows
from dualtake.extraction.group import FeatureColumn
from dualtake.models.calibration import fit_calibration
from dualtake.prediction.alarms import budget_threshold
from dualtake.prediction.predictor import OperatingPoint, Predictor, Roles
from dualtake.support.workers import Workers
from dualtake.training.folds import assign_folds, has_both_classes
from dualtake.training.recipes import Recipe, Sample
from dualtake.training.scoring import score_rows

INNER_FOLDS = 2  # further fits, whose held-out predictions set the calibration and threshold
FEWEST_POSITIVES = 10  # held-out windows, below which a mobility shares the others' tuning


@dataclass(frozen=True)
class Training:
    """`without` names modalities to leave out."""

    windows: Windows
    recipe: Recipe
    roles: Roles
    without: frozenset[str] = frozenset()

    @property
    def columns(self) -> list[FeatureColumn]:
        columns = self.recipe.columns(self.windows.columns)
        return [column for column in columns if self.without.isdisjoint(column.modalities)]

    def fit(self, rows: Ints, blank: Flags | None = None) -> tuple[Predictor, Any]:
        """A predictor that is not yet tuned, and the estimator behind it.

        It takes all inputs, but never sees those that are `blank`.
        """
        sample = self._sample(rows)
        if blank is not None:
            sample.rows[:, blank] = np.nan
        estimator = self.recipe.fit(sample)
        plan = self.windows.plan
        custom = plan.custom if "extended" in self.recipe.feature_sets else ()
        used = {signal for column in self.columns for signal in column.signals}
        signals = plan.signals & {*used, "input", "events"}
        predictor = Predictor(
            self.recipe.name,
            replace(plan, feature_sets=self.recipe.feature_sets, signals=signals, custom=custom),
            self.roles,
            tuple(column.name for column in self.columns),
            estimator.scorer_,
            self.recipe.adaptive and "history" not in self.without,
            {},
            OperatingPoint(),
        )
        return predictor, estimator

    def fit_and_tune(
        self, rows: Ints, workers: Workers, tune_for: tuple[str, ...] = ()
    ) -> tuple[Predictor, Any]:
        """Tune for the mobilities in `tune_for`, or by default for all that have a role."""
        windows = self.windows
        mobilities = tune_for or self.roles.mobilities
        wanted = windows.of(*mobilities)
        splits = [(kept, held[wanted[held]]) for kept, held in self._inner_splits(rows)]
        title = f"Fitting {self.recipe.name}"
        fitted, *inner = workers.map(title, self._fit_or_score, [(rows, None), *splits])
        logits = np.full(len(wanted), np.nan)
        for (_, held), scores in zip(splits, inner, strict=True):
            logits[held] = scores
        scored = ~np.isnan(logits)
        if not has_both_classes(windows.timeline.label[scored]):
            raise InputError(
                windows.place,
                f"too few training participants take over on {' or '.join(mobilities)} "
                "to calibrate on some while fitting on others",
                "Add participants, or use more folds: in training, two of them need takeovers.",
            )
        tunings = {
            mobility: self._tuning(np.flatnonzero(own), logits)
            for mobility in mobilities
            if windows.timeline.label[own := scored & windows.of(mobility)].sum()
            >= FEWEST_POSITIVES
        }
        default = tunings.get(self.roles.target or "") or self._tuning(
            np.flatnonzero(scored), logits
        )
        predictor, estimator = fitted
        return replace(predictor, tunings=tunings, default_tuning=default), estimator

    def _fit_or_score(self, task: tuple[Ints, Ints | None]) -> Any:
        rows, held = task
        fitted = self.fit(rows)
        return fitted if held is None else score_rows(fitted[0], self.windows, held)

    def _inner_splits(self, rows: Ints) -> list[tuple[Ints, Ints]]:
        windows = self.windows
        labels = windows.timeline.label
        target = windows.of(self.roles.mobilities[-1])[rows]
        random = np.random.default_rng([windows.plan.settings.seed, 1])
        fold = assign_folds(windows.person[rows], target, labels[rows], INNER_FOLDS, random)
        splits = [(rows[fold != index], rows[fold == index]) for index in range(INNER_FOLDS)]
        return [(kept, held) for kept, held in splits if len(held) and self._fittable(kept)]

    def _fittable(self, rows: Ints) -> bool:
        windows = self.windows
        own = (rows[windows.of(mobility)[rows]] for mobility in self.roles.mobilities)
        return any(has_both_classes(windows.timeline.label[part]) for part in own)

    def _tuning(self, rows: Ints, logits: Floats) -> OperatingPoint:
        timeline = self.windows.timeline.take(rows)
        calibration = fit_calibration(logits[rows], timeline.label)
        probability = calibration(logits[rows])
        return OperatingPoint(
            calibration, budget_threshold(timeline, probability, self.windows.plan.settings)
        )

    def _sample(self, rows: Ints) -> Sample:
        windows, columns = self.windows, self.columns
        seed = windows.plan.settings.seed
        if not columns:
            raise InputError(
                windows.place,
                f"has none of the channels that the model {self.recipe.name!r} uses",
                "See what is read with `dualtake check`, or choose another model.",
            )
        if not self._fittable(rows):
            raise InputError(
                windows.place,
                "the training windows have only one class",
                "Add participants with takeovers, or use fewer folds.",
            )
        random = np.random.default_rng([seed, 2])
        labels = windows.timeline.label
        picked, weights, domains = [], [], []
        for mobility in self.roles.mobilities:
            own = rows[windows.of(mobility)[rows]]
            kept, weight = self.recipe.sampler(labels[own], random)
            picked.append(own[kept])
            weights.append(weight)
            domains.append(np.full(len(kept), self.roles.domain(mobility)))
        chosen = np.concatenate(picked)
        return Sample(
            windows.take(chosen, [column.name for column in columns]),
            columns,
            labels[chosen],
            np.concatenate(weights),
            np.concatenate(domains),
            windows.person[chosen],
            seed,
        )


def require_takeovers(windows: Windows, mobilities: tuple[str, ...]) -> None:
    """Refuse early, and name the likely cause, where a mobility has nothing to learn from."""
    settings = windows.plan.settings
    for mobility in mobilities:
        labels = windows.timeline.label[windows.of(mobility)]
        if "input" not in windows.plan.signals:
            cause = f"no drive has any of {', '.join(settings.inputs)}, so there are no labels"
            fix = "Add such a column, or name a file of takeover times in study.toml."
        elif not len(labels):
            cause = f"no {mobility} window is eligible and labelled"
            fix = (
                f"Drives must last over {settings.window + settings.horizon:g} s and have time "
                "without input. `dualtake check` says why windows are dropped."
            )
        elif not labels.any():
            cause = f"there are no takeovers to train on in the {mobility} drives"
            fix = "Check `inputs` and the pedal thresholds in study.toml with `dualtake check`."
        elif labels.all():
            cause = f"every {mobility} window is followed by a takeover, so there is one class"
            fix = "Shorten `horizon` in study.toml, or check the pedal thresholds."
        else:
            continue
        raise InputError(windows.place, cause, fix)
