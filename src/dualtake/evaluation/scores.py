"""How well each run ranks and is calibrated: the metrics, their differences and their curves."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from dualtake.core.arrays import Floats
from dualtake.evaluation.protocol import MODELS, POOLED, TARGET_ONLY, Protocol, Run
from dualtake.evaluation.resampling import Resampling
from dualtake.training.folds import has_both_classes
from dualtake.training.recipes import Recipe

BINS = 10
CURVE_POINTS = 300
Row = dict[str, Any]


class Rankings:
    """Every run's AUC and average precision, on the same resamples."""

    def __init__(self, protocol: Protocol, scores: Mapping[Run, Floats]) -> None:
        self.resampling = Resampling(protocol.unit, protocol.random(3))
        self._draws = {
            run: self.resampling.ranking(s, protocol.labels) for run, s in scores.items()
        }

    def of(self, run: Run) -> Row:
        return ranking_scores(self.resampling, self._draws[run])

    def difference(self, run: Run, other: Run) -> Row:
        auc, precision = self._draws[run] - self._draws[other]
        interval = self.resampling.interval
        return interval("auc_change", auc) | interval("average_precision_change", precision)

    def best(self) -> Run:
        return max(self._runs(MODELS), key=lambda run: self._draws[run][0, 0])

    def fullest(self) -> list[Run]:
        """Each model in the regime with the most data, which comes first among its runs."""
        runs: dict[str, Run] = {}
        for run in self._runs(MODELS):
            runs.setdefault(run.model, run)
        return list(runs.values())

    def comparisons(self, recipes: Sequence[Recipe]) -> pl.DataFrame:
        """Each run against the best, and each use of the sources against doing without."""
        rows = [
            {"question": question, "model": run.model, "regime": run.regime}
            | {"other_model": other.model, "other_regime": other.regime}
            | self.difference(run, other)
            for question, run, other in self._pairs(recipes)
            if other in self._draws
        ]
        return pl.DataFrame(rows)

    def experiments(self) -> pl.DataFrame:
        """Each variation, with its change from the reference. New routes are against known ones."""
        rows = []
        for reference in self._runs("reference"):
            for run in (run for run in self._draws if run.experiment != MODELS):
                other = run._replace(detail="known") if run.experiment == "routes" else reference
                rows.append(run._asdict() | self.of(run) | self.difference(run, other))
        return pl.DataFrame(rows)

    def _pairs(self, recipes: Sequence[Recipe]) -> Iterator[tuple[str, Run, Run]]:
        best = self.best()
        learners = {recipe.name: recipe.learner for recipe in recipes}
        for run in self._runs(MODELS):
            if run != best:
                yield "best", run, best
            if not run.regime.endswith("_only"):
                yield "sources", run, Run(learners[run.model] or run.model, TARGET_ONLY)
                yield "boosting", run, Run(learners[run.model], POOLED)

    def _runs(self, experiment: str) -> list[Run]:
        return [run for run in self._draws if run.experiment == experiment]


def ranking_scores(resampling: Resampling, draws: Floats, prefix: str = "") -> Row:
    interval = resampling.share_interval
    return interval(f"{prefix}auc", draws[0]) | interval(f"{prefix}average_precision", draws[1])


def calibration_bins(probability: Floats, labels: Floats) -> pl.DataFrame:
    """Ten bins of equal count."""
    bins = np.array_split(np.argsort(probability, kind="stable"), min(BINS, len(labels)))
    rows = [(probability[rows].mean(), labels[rows].mean(), len(rows)) for rows in bins]
    return pl.DataFrame(rows, ["predicted", "observed", "windows"], orient="row")


def probability_metrics(probability: Floats, labels: Floats) -> Row:
    bins = calibration_bins(probability, labels)
    errors = (bins["predicted"] - bins["observed"]).abs()
    return {
        "calibration_error": np.average(errors, weights=bins["windows"]),
        "accuracy": np.mean((probability > 0.5) == labels),
        "majority_rate": max(labels.mean(), 1 - labels.mean()),
        "prevalence": labels.mean(),
    }


def roc(probability: Floats, labels: Floats) -> pl.DataFrame:
    false, true, _ = roc_curve(labels, probability)
    return _thinned(pl.DataFrame({"false_positive_rate": false, "true_positive_rate": true}))


def precision_recall(probability: Floats, labels: Floats) -> pl.DataFrame:
    precision, recall, _ = precision_recall_curve(labels, probability)
    curve = pl.DataFrame({"recall": recall[-2::-1], "precision": precision[-2::-1]})
    return _thinned(
        curve.filter(pl.col("recall") > 0).unique("recall", maintain_order=True, keep="first")
    )


def by_person(protocol: Protocol, probability: Floats) -> pl.DataFrame:
    """A person without takeovers has no AUC."""
    borders = [0, *(np.flatnonzero(np.diff(protocol.person)) + 1).tolist(), len(probability)]
    rows = []
    for first, stop in pairwise(borders):
        labels, scores = protocol.labels[first:stop], probability[first:stop]
        auc = roc_auc_score(labels, scores) if has_both_classes(labels) else None
        rows.append((protocol.index["participant"][first], len(labels), int(labels.sum()), auc))
    schema = {"participant": str, "windows": int, "positive": int, "auc": float}
    return pl.DataFrame(rows, schema, orient="row")


def _thinned(curve: pl.DataFrame) -> pl.DataFrame:
    return curve[np.unique(np.linspace(0, len(curve) - 1, CURVE_POINTS).round().astype(int))]
