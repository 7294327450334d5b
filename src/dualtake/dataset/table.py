"""The windows table: who and when, the label, and the features."""

import mmap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from dualtake.control.labels import LabelledWindows, WindowCounts, count_windows, label_windows
from dualtake.control.timeline import control_of
from dualtake.control.windows import batches, window_ends
from dualtake.core.arrays import Arrays, Flags, Ints, Matrix
from dualtake.core.drive import Drive, Recording
from dualtake.dataset.people import PersonByPerson
from dualtake.extraction.extractor import Extractor, FeaturePlan
from dualtake.extraction.group import FeatureColumn
from dualtake.extraction.paper import PHYSICAL_SUFFIX
from dualtake.extraction.profile import Habits, Profile
from dualtake.io.study.opening import Study
from dualtake.signals.gaps import fill_from_nearest
from dualtake.signals.stream import signals_from
from dualtake.support.cache import FEWEST_SAMPLES, MOST_BYTES, cached, clear_cache
from dualtake.support.digests import digest
from dualtake.support.workers import Workers

DRIVE_KEYS = ["participant", "mobility", "drive"]
_FEWEST_MAPPED_BYTES = 2**18


@dataclass(frozen=True)
class Windows:
    """Rows are sorted by participant, mobility, drive and time.

    `index` has those four, `route`, `label`, and `takeover`, the time of the takeover that makes a
    window positive. `drives` has a row for each drive, with a `fingerprint` of its samples, its
    `seconds`, and the counts of its windows.
    """

    place: str
    plan: FeaturePlan
    index: pl.DataFrame
    columns: list[FeatureColumn]
    matrix: Matrix
    drives: pl.DataFrame
    inputs: tuple[str, ...]  # the channels that the labels came from

    @cached_property
    def timeline(self) -> LabelledWindows:
        drive = self.index.select(pl.struct(DRIVE_KEYS).rle_id()).to_series()
        time, label = (np.array(self.index[name], dtype=np.float64) for name in ("time", "label"))
        return LabelledWindows(np.array(drive, dtype=np.int64), time, label)

    @cached_property
    def person(self) -> Ints:
        """A number for each row's participant."""
        return np.array(self.index["participant"].rle_id(), dtype=np.int64)

    def of(self, *mobilities: str) -> Flags:
        return self.index["mobility"].is_in(mobilities).to_numpy()

    def measured(self, rows: Ints) -> set[str]:
        """The features that have a value in any of these rows."""
        found = np.zeros(len(self.columns), dtype=bool)
        for batch in batches(len(rows)):
            found |= ~np.isnan(self.matrix[rows[batch]]).all(axis=0)
        return {column.name for column in compress(self.columns, found)}

    def digest(self) -> str:
        people = self.drives.select(*DRIVE_KEYS, "labelled").rows()
        return digest(self.plan.settings, self.columns, people, *self.timeline, self.matrix)

    def take(self, rows: Ints, names: Sequence[str]) -> Matrix:
        return self.matrix[rows[:, None], self.positions(names)]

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


class _Part(NamedTuple):
    signals: frozenset[str]
    channels: frozenset[str]
    fingerprint: str
    arrays: Arrays


def build_windows(
    study: Study,
    plan: FeaturePlan,
    workers: Workers,
    *,
    sources: tuple[str, ...] = (),
    as_published: bool = False,
    every: bool = False,
) -> Windows:
    """The eligible, labelled windows of a study, or with `every`, all of them."""
    work = partial(_drive_part, plan, as_published, every)
    parts = PersonByPerson(work, plan.settings, sources, as_published).over(study, workers)
    clear_cache(keep_bytes=MOST_BYTES)
    plan = plan.having(frozenset().union(*(part.signals for _, part in parts)))
    drives = pl.DataFrame(
        [
            (r.participant, r.mobility, r.name, r.route, p.fingerprint, *p.arrays["tally"])
            for r, p in parts
        ],
        schema=dict.fromkeys([*DRIVE_KEYS, "route", "fingerprint"], pl.String)
        | dict.fromkeys(["seconds", *WindowCounts._fields], pl.Float64),
        orient="row",
    ).cast(dict.fromkeys(WindowCounts._fields, pl.Int64))
    counts = [len(part.arrays["time"]) for _, part in parts]
    index = drives.select(*DRIVE_KEYS, "route")[np.repeat(np.arange(len(parts)), counts)]
    for name in ("time", "label", "takeover"):
        values = np.concatenate([np.empty(0), *(part.arrays[name] for _, part in parts)])
        index = index.with_columns(pl.Series(name, values, nan_to_null=True))
    index = index.with_columns(pl.col("label").cast(pl.Int8))
    columns = plan.columns()
    matrix = _stack(plan, columns, [part for _, part in parts])
    inputs = tuple(n for n in plan.settings.inputs if any(n in p.channels for _, p in parts))
    return Windows(study.place, plan, index, columns, matrix, drives, inputs)


def _stack(plan: FeaturePlan, columns: list[FeatureColumn], parts: list[_Part]) -> Matrix:
    """Frees each part once it is copied, so that the features are never held twice."""
    position = {column.name: index for index, column in enumerate(columns)}

    @lru_cache
    def places(signals: frozenset[str]) -> list[int]:
        return [position[column.name] for column in plan.having(signals).columns()]

    matrix = np.empty((sum(len(p.arrays["time"]) for p in parts), len(columns)), dtype=np.float32)
    first = 0
    for signals, *_, arrays in parts:
        features = arrays.pop("features")
        rows = matrix[first : first + len(features)]
        if signals == plan.signals:
            rows[:] = features
        else:
            rows[:] = np.nan
            rows[:, places(signals)] = features
        first += len(features)
    return matrix


def _drive_part(
    plan: FeaturePlan,
    as_published: bool,
    every: bool,
    recording: Recording,
    drive: Drive,
    past: Profile,
) -> tuple[_Part, Habits]:
    plan = plan.having(signals_from(drive.channels, plan.settings))
    compute = partial(_extract, plan, as_published, every, recording.mobility, drive, past)
    samples = sum(len(series.time) for series in drive.channels.values())
    content = digest(*(part for name, s in sorted(drive.channels.items()) for part in (name, *s)))
    # A user's function can change without a trace, so its results are never cached.
    if plan.custom or samples < FEWEST_SAMPLES:
        arrays = compute()
    else:
        choices = (plan.settings, sorted(plan.feature_sets), as_published, every)
        key = digest(*choices, recording.mobility, past.model_dump_json(), content)
        arrays = cached(key, compute)
    arrays["features"] = _releasable(arrays["features"])
    part = _Part(plan.signals, frozenset(drive.channels), content, arrays)
    return part, Habits.from_array(arrays["habits"])


def _releasable(features: Matrix) -> Matrix:
    """A copy whose memory returns to the system when it is freed, as the heap's does not."""
    if features.nbytes < _FEWEST_MAPPED_BYTES:
        return features
    copy = np.frombuffer(mmap.mmap(-1, features.nbytes), np.float32).reshape(features.shape)
    copy[:] = features
    return copy


def _extract(
    plan: FeaturePlan, as_published: bool, every: bool, mobility: str, drive: Drive, past: Profile
) -> Arrays:
    settings = plan.settings
    ends = window_ends(drive.start, drive.end, settings)
    control = control_of(drive, settings)
    labels = label_windows(control, ends, drive.end, settings.horizon, any_input=as_published)
    tally = (
        drive.end - drive.start,
        *count_windows(control, ends, labels, drive.end, settings.horizon),
    )
    if as_published:
        plan = replace(plan, settings=settings.model_copy(update={"max_gap": 0.0}))
        drive = _filled(drive, settings.max_gap)
    extractor = Extractor(plan, drive.start, mobility, past)
    extractor.push_drive(drive)
    keep = every | ~np.isnan(labels.label)
    features = [np.empty((0, len(extractor.columns)), dtype=np.float32)]
    features += [extractor.advance(ends[rows]).features[keep[rows]] for rows in batches(len(ends))]
    return {
        "time": ends[keep],
        "label": labels.label[keep],
        "takeover": labels.takeover[keep],
        "features": np.concatenate(features),
        "habits": extractor.habits().to_array(),
        "tally": np.array(tally, dtype=np.float64),
    }


def _filled(drive: Drive, max_gap: float) -> Drive:
    untouched = ("ibi", "brake", "throttle", "automation", "takeover")
    return Drive(
        {
            name: series if name in untouched else fill_from_nearest(series, max_gap)
            for name, series in drive.channels.items()
        }
    )
