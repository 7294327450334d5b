"""Making the fits that an evaluation needs, each once, and scoring held-out rows with them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from platform import python_version
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from dualtake.control.windows import batches
from dualtake.core.arrays import Arrays, Flags, Floats, Ints, Matrix
from dualtake.dataset.table import Windows
from dualtake.evaluation.protocol import MODELS, Protocol, Run
from dualtake.extraction.group import FeatureColumn
from dualtake.prediction.predictor import Predictor, Roles
from dualtake.prediction.scoring import Scores
from dualtake.support.cache import cached
from dualtake.support.digests import digest
from dualtake.support.workers import Workers
from dualtake.training.fitting import Training
from dualtake.training.held_out import evidence_of, inputs_of, scores_of
from dualtake.training.predictors import finished_predictor, ranking_predictor
from dualtake.training.recipes import Recipe

LIBRARIES = ("dualtake", "numpy", "scipy", "polars", "scikit-learn", "lightgbm", "jax")
_GROUPS = {"gaze_x": "gaze", "gaze_y": "gaze", "beat_change": "hrv", "position": "place"}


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
    thresholds: dict[Run, Floats]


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
    work = partial(
        _cached_scores,
        protocol.windows,
        protocol.target,
        digest(protocol.windows.digest(), versions()),
    )
    results = workers.map("Fitting models", work, list(tasks.values()))
    found: dict[str, dict[Run, Any]] = {"scores": {}, "alarms": {}, "thresholds": {}}
    rounds = []
    for (fit, probes), arrays in zip(tasks.values(), results, strict=True):
        for index, probe in enumerate(probes):
            for name in found if fit.tuned else ("scores",):
                values = arrays[f"{name}{index}"]
                whole = np.full(len(protocol.tested), False if name == "alarms" else np.nan)
                found[name].setdefault(probe.run, whole)[probe.rows[protocol.tested]] = values
        if "rounds" in arrays:
            fold = int(protocol.fold[probes[0].rows][0]) + 1
            rounds += [(fit.recipe.name, fold, n, *r) for n, r in enumerate(arrays["rounds"], 1)]
    schema = {"model": str, "fold": int, "round": int, "target_weight": float, "auc": float}
    return Outcome(rounds=pl.DataFrame(rounds, schema, orient="row"), **found)


def _cached_scores(
    windows: Windows, target: str, data: str, task: tuple[Fit, list[Probe]]
) -> Arrays:
    fit, probes = task
    compute = partial(_scores, windows, target, fit, probes)
    # A user's estimator can change without a trace.
    if not fit.recipe.builtin:
        return compute()
    asked = (part for probe in probes for part in (probe.run.experiment == MODELS, *probe[1:]))
    return cached(digest(data, fit.key, *asked), compute)


def _scores(windows: Windows, target: str, fit: Fit, probes: Sequence[Probe]) -> Arrays:
    training = Training(windows, fit.recipe, fit.roles, fit.without)
    rows, needed = np.flatnonzero(fit.rows), partial(_failing, windows, target, probes)
    if fit.tuned:
        tune_for = () if fit.roles.target is None else (target,)
        predictor, estimator = finished_predictor(training, rows, Workers(1), tune_for, needed)
    else:
        predictor, estimator = ranking_predictor(training, rows, needed)
    arrays: Arrays = {}
    for index, probe in enumerate(probes):
        scores = _probed(predictor, windows, target, probe)
        arrays[f"scores{index}"], arrays[f"alarms{index}"], arrays[f"thresholds{index}"] = scores[
            :3
        ]
    if fit.tuned and fit.recipe.learner and fit.roles.sources:
        from sklearn.metrics import roc_auc_score

        held = np.flatnonzero(probes[0].rows)
        staged = estimator.staged_predict_proba(windows.take(held, predictor.features))
        aucs = [roc_auc_score(windows.timeline.label[held], stage[:, 1]) for stage in staged]
        arrays["rounds"] = np.column_stack((estimator.target_weights_, aucs))
    return arrays


def _failing(
    windows: Windows, target: str, probes: Sequence[Probe], predictor: Predictor, names: list[str]
) -> list[str]:
    """Those of the failures that the probes can meet. An experiment minds only those it makes."""
    failing = {probe.lost for probe in probes}
    minded = names if any(probe.run.experiment == MODELS for probe in probes) else []
    rows = np.flatnonzero(np.any([probe.rows for probe in probes], axis=0))
    for batch in batches(len(rows) if minded else 0):
        features = inputs_of(predictor, windows, rows[batch], target)
        failing |= {name for name in minded if predictor.failed(features, name).any()}
    return [name for name in names if name in failing]


def _probed(predictor: Predictor, windows: Windows, target: str, probe: Probe) -> Scores:
    rows, columns = np.flatnonzero(probe.rows), predictor.columns
    lost = [i for i, column in enumerate(columns) if probe.lost in column.modalities]
    shuffled = [i for i, column in enumerate(columns) if feature_group(column) == probe.shuffled]
    donors = np.random.default_rng(windows.plan.settings.seed).permutation(rows)

    def alter(features: Matrix, places: Ints) -> None:
        features[:, lost] = np.nan
        if shuffled:
            features[:, shuffled] = inputs_of(predictor, windows, donors[places], target)[
                :, shuffled
            ]

    evidence = evidence_of(predictor, windows, rows, target, alter)
    # Adapting needs the person's input.
    if "history" in (probe.lost, probe.shuffled):
        predictor = replace(predictor, adaptation=None)
    if "place" in (probe.lost, probe.shuffled):
        evidence.context[:, -2:] = np.nan
    return scores_of(predictor, windows, rows, target, evidence)
