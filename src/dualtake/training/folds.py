"""Splitting by participant, never by row: neighbouring windows share most of their samples."""

import numpy as np

from dualtake.arrays import Flags, Floats, Ints


def deal_people(
    person: Ints, first: Flags, labels: Floats, folds: int, random: np.random.Generator
) -> Ints:
    """Each row's fold. People with rows in `first` are dealt before the rest.

    Within each of the two groups, those who take over at all come first, so that every fold gets
    some of them wherever that is possible.
    """
    size = person.max() + 1

    def has(rows: Flags) -> Flags:
        return np.bincount(person[rows], minlength=size) > 0

    positive = labels == 1
    in_first = has(first)
    takes_over = np.where(in_first, has(first & positive), has(positive))
    absent = ~has(np.ones(len(person), dtype=bool))
    order = np.lexsort((random.permutation(size), ~takes_over, ~in_first, absent))
    fold = np.empty(size, dtype=np.int64)
    fold[order] = np.arange(size) % folds
    return fold[person]


def has_both_classes(labels: Floats) -> bool:
    return bool(0 < labels.sum() < len(labels))
