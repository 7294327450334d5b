"""Folds by participant, and what a fit may see under each regime."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from dualtake.core.arrays import Flags, Floats, Ints
from dualtake.core.errors import InputError
from dualtake.dataset.table import Windows
from dualtake.prediction.predictor import Roles
from dualtake.training.folds import assign_folds
from dualtake.training.recipes import Recipe
from dualtake.training.requirements import require_takeovers

SOURCE_ONLY, TARGET_ONLY, POOLED, TRANSFER = "source_only", "target_only", "pooled", "transfer"
MODELS = "models"


class Run(NamedTuple):
    """One way of predicting every window of the target."""

    model: str
    regime: str
    experiment: str = MODELS
    detail: str = ""


@dataclass(frozen=True)
class Protocol:
    """Each fold's participants are tested on the target by fits that saw none of those rows.

    Their source drives stay in training, as in the paper.
    """

    windows: Windows
    sources: tuple[str, ...]
    target: str
    folds: int

    def __post_init__(self) -> None:
        if self.folds < 2:
            raise InputError("folds", f"{self.folds} is too few", "Give 2 or more.")
        require_takeovers(self.windows, (*self.sources, self.target))
        people = len(np.unique(self.unit))
        positive = len(np.unique(self.unit[self.labels == 1]))
        units = "drives" if self.by_drive else "participants"
        if people < self.folds:
            cause = f"has fewer {self.target} {units} ({people}) than folds ({self.folds})"
        elif positive < self.folds:
            cause = (
                f"has takeovers from only {positive} of its {self.target} {units}, "
                f"so one of {self.folds} folds would have one class"
            )
        else:
            return
        fewer = f", or use --folds {positive}" if positive > 1 else ""
        raise InputError(self.windows.place, cause, f"Add {units} with takeovers{fewer}.")

    @cached_property
    def on_target(self) -> Flags:
        return self.windows.of(self.target)

    @cached_property
    def tested(self) -> Ints:
        return np.flatnonzero(self.on_target)

    @cached_property
    def index(self) -> pl.DataFrame:
        """This and the next two have one entry for each tested row."""
        return self.windows.index[self.tested]

    @cached_property
    def labels(self) -> Floats:
        return self.windows.timeline.label[self.tested]

    @cached_property
    def person(self) -> Ints:
        return self.windows.person[self.tested]

    @cached_property
    def by_drive(self) -> bool:
        """Whether this is a pilot with one participant, whose drives are held out in turn."""
        return len(np.unique(self.person)) == 1

    @cached_property
    def unit(self) -> Ints:
        """What is held out and resampled: each tested row's person, or in a pilot its drive."""
        return self._units[self.tested]

    @cached_property
    def _units(self) -> Ints:
        person, drive = self.windows.person, self.windows.timeline.drive
        return np.where(self.on_target & self.by_drive, drive + person.max() + 1, person)

    @cached_property
    def fold(self) -> Ints:
        """The fold of each row's participant, on every mobility."""
        labels = self.windows.timeline.label
        return assign_folds(self._units, self.on_target, labels, self.folds, self.random())

    @cached_property
    def known_people(self) -> int:
        """How many of the target's participants also have source drives."""
        return len(np.intersect1d(self.person, self.windows.person[~self.on_target]))

    def random(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.windows.plan.settings.seed, 0, *purpose])

    def regimes(self, recipe: Recipe) -> tuple[str, ...]:
        """The regime with the most data comes first."""
        if not self.sources:
            return (TARGET_ONLY,)
        both = TRANSFER if recipe.transfer else POOLED
        return (both,) if recipe.needs_both else (both, TARGET_ONLY, SOURCE_ONLY)

    def roles(self, regime: str) -> Roles:
        return Roles(
            () if regime == TARGET_ONLY else self.sources,
            None if regime == SOURCE_ONLY else self.target,
        )

    def hidden(self, regime: str) -> frozenset[str]:
        """A person's profile from a source is source data too."""
        hides = regime == TARGET_ONLY and self.known_people
        return frozenset({"source_profile"} if hides else ())

    def test_rows(self, fold: int) -> Flags:
        held: Flags = self.on_target & (self.fold == fold)
        return held

    def training_rows(self, fold: int, regime: str) -> Flags:
        return self.windows.of(*self.roles(regime).mobilities) & ~self.test_rows(fold)
