"""Which failures of a sensor need a second model, since the first leans on that sensor."""

import numpy as np

from dualtake.core.arrays import Ints
from dualtake.prediction.predictor import PARTS, Predictor
from dualtake.training.fitting import Training
from dualtake.training.held_out import inputs_of

LEANING = 0.95  # correlation of the log-odds with and without a modality, below which it needs one
PROBED_ROWS = 2000


def leaned_on(training: Training, predictor: Predictor, rows: Ints) -> list[str]:
    """The modality whose loss changes the ranking most comes first, and parts come last."""
    if not training.recipe.fallback_models:
        return []
    inherited = (
        [n for n in training.base.fallback_models if n in predictor.failures]
        if training.base
        else []
    )
    mobility = training.mobilities[-1]
    own = training.own(rows, mobility)
    features = inputs_of(predictor, training.windows, own[:: len(own) // PROBED_ROWS + 1], mobility)
    whole = predictor.evidence(features, mobility).logits
    if len(whole) < 2 or not np.ptp(whole):
        return inherited
    agreement = {}
    for name, lost in predictor.failures.items():
        if not np.isnan(features[:, ~lost]).all():
            without = predictor.evidence(np.where(lost, np.nan, features), mobility).logits
            agreement[name] = np.corrcoef(whole, without)[0, 1] if np.ptp(without) else 0.0
    # Leaving the map is no accident, so there is always a model for it.
    names = {n for n in agreement if agreement[n] < LEANING or (n == "place" and predictor.maps)}
    return sorted({*names, *inherited}, key=lambda n: (n in PARTS, agreement.get(n, 1.0), n))
