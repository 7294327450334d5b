"""The windows table: who and when, the label, and the features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from dualtake.control.labels import LabelledWindows
from dualtake.control.windows import batches
from dualtake.core.arrays import Flags, Ints, Matrix
from dualtake.core.errors import InputError
from dualtake.extraction.group import FeatureColumn
from dualtake.extraction.paper import PHYSICAL_SUFFIX
from dualtake.extraction.plan import FeaturePlan
from dualtake.extraction.support import MAP_FEATURES, POSE
from dualtake.support.digests import digest

DRIVE_KEYS = ["participant", "mobility", "drive"]


@dataclass(frozen=True)
class Windows:
    """Rows are sorted by participant, mobility, drive and time.

    `index` has those four, `route` and `label`. For a positive window, `takeover` is the time of
    its takeover and `requested` whether that answers a request. `since_request` is the seconds
    since an unanswered request, and `x`, `y` and `heading` are the vehicle's pose.

    `drives` has a row for each drive, with a `fingerprint` of its samples, its `order`, the drive
    that it `follows`, its `start` and `seconds`, the takeovers that come too `early` for
    its first window, and the counts of its windows. Of the labelled
    ones, those that are `blind` have no sensor's data. `copies` are groups of drives that are the
    same recording.
    """

    place: str
    plan: FeaturePlan
    index: pl.DataFrame
    columns: list[FeatureColumn]
    matrix: Matrix
    drives: pl.DataFrame
    inputs: tuple[str, ...]  # the channels that the labels came from
    copies: Sequence[Sequence[str]] = ()

    @cached_property
    def timeline(self) -> LabelledWindows:
        drive = self.index.select(pl.struct(DRIVE_KEYS).rle_id()).to_series()
        time, label = (np.array(self.index[name], dtype=np.float64) for name in ("time", "label"))
        return LabelledWindows(np.array(drive, dtype=np.int64), time, label)

    @cached_property
    def person(self) -> Ints:
        """A number for each row's participant."""
        return np.array(self.index["participant"].rle_id(), dtype=np.int64)

    @cached_property
    def mobility(self) -> dict[str, Flags]:
        return {
            m: (self.index["mobility"] == m).to_numpy() for m in self.drives["mobility"].unique()
        }

    @cached_property
    def follows(self) -> dict[tuple[str, ...], str | None]:
        return {row[:-1]: row[-1] for row in self.drives.select(*DRIVE_KEYS, "follows").rows()}

    def of(self, *mobilities: str) -> Flags:
        none = np.zeros(len(self.index), dtype=bool)
        rows: Flags = np.any([none, *(self.mobility.get(m, none) for m in mobilities)], axis=0)
        return rows

    def refuse_copies(self) -> None:
        if self.copies:
            listed = "; ".join(" and ".join(names) for names in self.copies[:20])
            fix = "Delete the copies, or give each `exclude = true` under [[drives]] in study.toml."
            raise InputError(self.place, f"has the same recording under two names ({listed})", fix)

    def measured(self, rows: Ints) -> set[str]:
        """The features that have a value in any of these rows."""
        found = np.zeros(len(self.columns), dtype=bool)
        for batch in batches(len(rows)):
            found |= ~np.isnan(self.matrix[rows[batch]]).all(axis=0)
        names = {column.name for column in compress(self.columns, found)}
        return names | {*(MAP_FEATURES if POSE[0] in names else ())}

    def digest(self) -> str:
        people = self.drives.select(*DRIVE_KEYS, "labelled", "follows").rows()
        return digest(self.plan.settings, self.columns, people, *self.timeline, self.matrix)

    def take(self, rows: Ints, names: Sequence[str]) -> Matrix:
        """A column that the study lacks is missing throughout."""
        position = {column.name: index for index, column in enumerate(self.columns)}
        positions = np.array([position.get(name, -1) for name in names], dtype=np.int64)
        taken = np.empty((len(rows), len(names)), dtype=np.float32)
        for batch in batches(len(rows)):
            self.matrix[rows[batch]].take(positions, axis=1, out=taken[batch], mode="clip")
        taken[:, positions < 0] = np.nan
        return taken

    def positions(self, names: Sequence[str]) -> list[int]:
        position = {column.name: index for index, column in enumerate(self.columns)}
        return [position[name] for name in names]

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        """These features as a table, with null where a value is missing."""
        pairs = zip(names, self.positions(names), strict=True)
        return pl.DataFrame([pl.Series(n, self.matrix[:, i], nan_to_null=True) for n, i in pairs])

    def physical_frame(self, names: Sequence[str]) -> pl.DataFrame:
        """As `frame`, but with the paper's normalised features in physical units."""
        known = {column.name for column in self.columns}
        twins = [n + PHYSICAL_SUFFIX if n + PHYSICAL_SUFFIX in known else n for n in names]
        return self.frame(twins).rename(dict(zip(twins, names, strict=True)))
