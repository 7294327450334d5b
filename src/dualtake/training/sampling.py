"""Which training rows a model is fitted on. Each rule takes the labels of one mobility."""

from collections.abc import Callable

import numpy as np

from dualtake.core.arrays import Floats, Ints

NEGATIVES_PER_POSITIVE = 5
FEWEST_NEGATIVES = 6_000
MOST_ROWS = 100_000
SOURCE_ROWS = 4_500  # beside a target's rows; more of them add time and no accuracy

# It takes the labels, and whether they are those of a source beside a target.
Sampler = Callable[[Floats, bool, np.random.Generator], tuple[Ints, Floats]]


def balanced(labels: Floats, beside: bool, random: np.random.Generator) -> tuple[Ints, Floats]:
    """The paper's rule: down-sample the majority class to the size of the other."""
    positives = int(labels.sum())
    count = min(positives, len(labels) - positives, MOST_ROWS // 2)
    rows, _ = _draw(labels, (count, count), random)
    return rows, np.ones(len(rows))


def thinned(
    labels: Floats, beside: bool, random: np.random.Generator, most: int = MOST_ROWS
) -> tuple[Ints, Floats]:
    """All rows of a small study. In a large one, fewer rows, weighted to stand for the rest."""
    most = min(most // 2, SOURCE_ROWS) if beside else most
    positives = min(int(labels.sum()), most // 3)
    wanted = max(FEWEST_NEGATIVES, NEGATIVES_PER_POSITIVE * positives)
    return _draw(labels, (min(wanted, most - positives), positives), random)


def _draw(
    labels: Floats, counts: tuple[int, int], random: np.random.Generator
) -> tuple[Ints, Floats]:
    weights = np.zeros(len(labels))
    for label, count in enumerate(counts):
        rows = np.flatnonzero(labels == label)
        if drawn := min(count, len(rows)):
            weights[random.choice(rows, drawn, replace=False)] = len(rows) / drawn
    kept = np.flatnonzero(weights)
    return kept, weights[kept]
