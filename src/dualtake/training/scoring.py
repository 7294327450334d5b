"""A predictor's logits for rows of the windows table, as it would give them during each drive."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from dualtake.control.windows import batches
from dualtake.core.arrays import Floats, Ints, Matrix
from dualtake.dataset.table import Windows
from dualtake.models.adaptation import Adapter
from dualtake.prediction.predictor import Predictor

# Changes features in place, given the positions of their rows among all that are scored.
Alteration = Callable[[Matrix, Ints], None]


def score_rows(
    predictor: Predictor, windows: Windows, rows: Ints, alter: Alteration | None = None
) -> Floats:
    """`rows` are sorted, and are whole drives."""
    logits, speed = np.empty((2, len(rows)))
    for mobility in windows.drives["mobility"].unique():
        places = np.flatnonzero(windows.of(mobility)[rows])
        for batch in (places[part] for part in batches(len(places))):
            features = windows.take(rows[batch], predictor.features)
            if alter:
                alter(features, batch)
            logits[batch] = predictor.logits(features, mobility)
            speed[batch] = predictor.speed(features)
    if predictor.adaptive:
        settings = predictor.plan.settings
        drive, time, label = windows.timeline.take(rows)
        borders = [0, *np.flatnonzero(np.diff(drive)) + 1, len(rows)]
        for part in (slice(*pair) for pair in pairwise(borders)):
            adapter = Adapter(settings.horizon, settings.stride)
            logits[part], _ = adapter.adjust(time[part], logits[part], speed[part], label[part])
    return logits
