"""Second models for the modalities that a model leans on, to stand in when one of them fails."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np

from dualtake.core.arrays import Ints
from dualtake.prediction.predictor import PARTS, Predictor
from dualtake.support.workers import Workers
from dualtake.training.fitting import Training

LEANING = 0.95  # correlation of the logits with and without a modality, below which it needs one
PROBED_ROWS = 2000


def with_fallbacks(
    training: Training,
    predictor: Predictor,
    rows: Ints,
    workers: Workers,
    only: Collection[str] | None = None,
) -> Predictor:
    """`only` saves the fits for modalities that will not fail in the rows to be scored."""
    if not training.recipe.fallback_models:
        return predictor
    names = [m for m in _leaned_on(training, predictor, rows) if only is None or m in only]
    blanks = [predictor.failures[name] for name in names]
    fits = workers.map("Fitting stand-ins", partial(training.fit, rows), blanks)
    return replace(
        predictor, fallback_models={n: p.scorer for n, (p, _) in zip(names, fits, strict=True)}
    )


def _leaned_on(training: Training, predictor: Predictor, rows: Ints) -> list[str]:
    """The modality whose loss changes the ranking most comes first, and parts come last."""
    windows, mobility = training.windows, training.roles.mobilities[-1]
    own = rows[windows.of(mobility)[rows]]
    features = windows.take(own[:: len(own) // PROBED_ROWS + 1], predictor.features)
    whole = predictor.logits(features, mobility)
    if len(whole) < 2 or not np.ptp(whole):
        return []
    agreement = {}
    for name, lost in predictor.failures.items():
        if not np.isnan(features[:, ~lost]).all():
            without = predictor.logits(np.where(lost, np.nan, features), mobility)
            agreement[name] = np.corrcoef(whole, without)[0, 1] if np.ptp(without) else 0.0
    leaned_on = (name for name in agreement if agreement[name] < LEANING)
    return sorted(leaned_on, key=lambda name: (name in PARTS, agreement[name]))
