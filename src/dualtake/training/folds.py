"""Splitting by participant, never by row: neighbouring windows share most of their samples."""

import numpy as np

from dualtake.core.arrays import Flags, Floats, Ints

ATTEMPTS = 200


def assign_folds(
    person: Ints, first: Flags, labels: Floats, folds: int, random: np.random.Generator
) -> Ints:
    """Each row's fold. People with rows in `first` are dealt before the rest.

    Within each of the two groups, those who take over at all come first, so that every fold gets
    some of them wherever that is possible. Of many such deals, the one is kept whose folds are
    most alike in prevalence: a fold with many takeovers is calibrated on people with few, and
    pooling such folds' probabilities understates every model.
    """
    size = person.max() + 1

    def has(rows: Flags) -> Flags:
        return np.bincount(person[rows], minlength=size) > 0

    positive = labels == 1
    in_first = has(first)
    takes_over = np.where(in_first, has(first & positive), has(positive))
    absent = ~has(np.ones(len(person), dtype=bool))
    prevalence = labels[first].sum() / max(first.sum(), 1)
    surplus = np.bincount(person[first], labels[first] - prevalence, size)

    def deal() -> Ints:
        order = np.lexsort((random.permutation(size), ~takes_over, ~in_first, absent))
        return order.argsort() % folds

    deals = (deal() for _ in range(ATTEMPTS))
    return min(deals, key=lambda fold: float(np.square(np.bincount(fold, surplus)).sum()))[person]


def split_units(person: Ints, drive: Ints, on_target: Flags, labels: Floats) -> Ints:
    """What may be held out: people, or where only one takes over on the target, their drives.

    A single drive is cut into stretches, which share a few windows' samples at their seams.
    """
    positive = on_target & (labels == 1)
    for unit in (person, drive):
        if len(np.unique(unit[positive])) > 1:
            break
    else:
        rows = np.flatnonzero(positive)
        onsets = rows[np.diff(rows, prepend=-2) > 1]
        unit = (
            ((onsets[1:] + onsets[:-1]) // 2).searchsorted(np.arange(len(person)))
            * 4
            // max(len(onsets), 4)
        )
    return person if unit is person else np.where(on_target, unit + person.max() + 1, person)


def has_both_classes(labels: Floats) -> bool:
    return bool(0 < labels.sum() < len(labels))
