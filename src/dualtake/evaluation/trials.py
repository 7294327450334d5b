"""Making the fits that an evaluation needs, each once, and scoring held-out rows with them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from platform import python_version
from typing import NamedTuple

import numpy as np
import polars as pl

from dualtake.control.windows import batches
from dualtake.core.arrays import Arrays, Flags, Floats, Ints, Matrix
from dualtake.dataset.table import Windows
from dualtake.evaluation.protocol import Protocol, Run
from dualtake.extraction.group import FeatureColumn
from dualtake.prediction.alarms import alarms_at
from dualtake.prediction.predictor import Predictor, Roles
from dualtake.support.cache import cached
from dualtake.support.digests import digest
from dualtake.support.workers import Workers
from dualtake.training.fallbacks import with_fallbacks
from dualtake.training.fitting import Training
from dualtake.training.recipes import Recipe
from dualtake.training.scoring import score_rows

LIBRARIES = ("dualtake", "numpy", "scipy", "polars", "scikit-learn", "lightgbm", "jax")
_GROUPS = {"gaze_x": "gaze", "gaze_y": "gaze", "beat_change": "hrv"}


class Fit(NamedTuple):
    """A `tuned` fit gives calibrated probabilities and alarms. The others give a ranking."""

    recipe: Recipe
    roles: Roles
    rows: Flags
    tuned: bool = False
    without: frozenset[str] = frozenset()

    @property
    def key(self) -> str:
        recipe = self.recipe
        choices = (recipe.name, recipe.description, self.roles, self.tuned, sorted(self.without))
        return digest(*choices, self.rows)


class Probe(NamedTuple):
    """Rows to score, perhaps with a modality `lost` or a group of features `shuffled`."""

    run: Run
    rows: Flags
    lost: str = ""
    shuffled: str = ""


Trial = tuple[Fit, Probe]


class Outcome(NamedTuple):
    """Each run's scores and alarms for the tested rows, and the rounds of boosted models."""

    scores: dict[Run, Floats]
    alarms: dict[Run, Flags]
    rounds: pl.DataFrame


def versions() -> dict[str, str]:
    return {"Python": python_version()} | {name: version(name) for name in LIBRARIES}


def feature_group(column: FeatureColumn) -> str:
    """The channel that a feature comes from, or the kind of past."""
    signal = column.signals[0]
    is_past = signal in ("input", "source", "earlier")
    return column.modalities[0] if is_past else _GROUPS.get(signal, signal)


def run_trials(protocol: Protocol, trials: Iterable[Trial], workers: Workers) -> Outcome:
    tasks: dict[str, tuple[Fit, list[Probe]]] = {}
    for fit, probe in trials:
        tasks.setdefault(fit.key, (fit, []))[1].append(probe)
    work = partial(_cached_scores, protocol.windows, digest(protocol.windows.digest(), versions()))
    results = workers.map("Fitting models", work, list(tasks.values()))
    scores: dict[Run, Floats] = {}
    alarms: dict[Run, Flags] = {}
    rounds = []
    count = len(protocol.tested)
    for (fit, probes), arrays in zip(tasks.values(), results, strict=True):
        for index, probe in enumerate(probes):
            places = probe.rows[protocol.tested]
            scores.setdefault(probe.run, np.full(count, np.nan))[places] = arrays[f"scores{index}"]
            if fit.tuned:
                alarms.setdefault(probe.run, np.zeros(count, bool))[places] = arrays[
                    f"alarm{index}"
                ]
        if "rounds" in arrays:
            fold = int(protocol.fold[probes[0].rows][0]) + 1
            rounds += [(fit.recipe.name, fold, n, *r) for n, r in enumerate(arrays["rounds"], 1)]
    schema = {"model": str, "fold": int, "round": int, "target_weight": float, "auc": float}
    return Outcome(scores, alarms, pl.DataFrame(rounds, schema, orient="row"))


def _cached_scores(windows: Windows, data: str, task: tuple[Fit, list[Probe]]) -> Arrays:
    fit, probes = task
    compute = partial(_scores, windows, fit, probes)
    # A user's estimator can change without a trace.
    if not fit.recipe.builtin:
        return compute()
    asked = (part for probe in probes for part in probe[1:])
    return cached(digest(data, fit.key, *asked), compute)


def _scores(windows: Windows, fit: Fit, probes: Sequence[Probe]) -> Arrays:
    training = Training(windows, fit.recipe, fit.roles, fit.without)
    rows = np.flatnonzero(fit.rows)
    if fit.tuned:
        target = () if fit.roles.target is None else (fit.roles.target,)
        predictor, estimator = training.fit_and_tune(rows, Workers(1), target)
    else:
        predictor, estimator = training.fit(rows)
    if fit.recipe.fallback_models:
        failing = set(_failing(windows, predictor, probes))
        predictor = with_fallbacks(training, predictor, rows, Workers(1), failing)
    arrays: Arrays = {}
    tuning = predictor.default_tuning
    for index, probe in enumerate(probes):
        held = np.flatnonzero(probe.rows)
        scores = arrays[f"scores{index}"] = tuning.calibration(_logits(training, predictor, probe))
        if fit.tuned:
            timeline, horizon = windows.timeline.take(held), windows.plan.settings.horizon
            arrays[f"alarm{index}"] = alarms_at(timeline, scores, tuning.threshold, horizon)
    if fit.tuned and fit.recipe.learner and fit.roles.sources:
        from sklearn.metrics import roc_auc_score

        staged = estimator.staged_predict_proba(windows.take(held, predictor.features))
        aucs = [roc_auc_score(windows.timeline.label[held], stage[:, 1]) for stage in staged]
        arrays["rounds"] = np.column_stack((estimator.target_weights_, aucs))
    return arrays


def _failing(windows: Windows, predictor: Predictor, probes: Sequence[Probe]) -> Iterator[str]:
    yield from (probe.lost for probe in probes)
    rows = np.flatnonzero(np.any([probe.rows for probe in probes], axis=0))
    for batch in batches(len(rows)):
        features = windows.take(rows[batch], predictor.features)
        yield from (name for name in predictor.failures if predictor.failed(features, name).any())


def _logits(training: Training, predictor: Predictor, probe: Probe) -> Floats:
    windows, columns = training.windows, training.columns
    rows = np.flatnonzero(probe.rows)
    lost = [i for i, column in enumerate(columns) if probe.lost in column.modalities]
    shuffled = [i for i, column in enumerate(columns) if feature_group(column) == probe.shuffled]
    donors = np.random.default_rng(windows.plan.settings.seed).permutation(rows)

    def alter(features: Matrix, places: Ints) -> None:
        features[:, lost] = np.nan
        if shuffled:
            names = [columns[index].name for index in shuffled]
            features[:, shuffled] = windows.take(donors[places], names)

    # Adapting needs the person's input.
    adaptive = predictor.adaptive and "history" not in (probe.lost, probe.shuffled)
    return score_rows(replace(predictor, adaptive=adaptive), windows, rows, alter)
