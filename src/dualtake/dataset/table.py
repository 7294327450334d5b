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
from dualtake.control.timeline import Control, control_of, has_events
from dualtake.control.windows import TOLERANCE, batches, window_ends
from dualtake.core.arrays import Arrays, Flags, Floats, Ints, Matrix
from dualtake.core.drive import Drive, Recording
from dualtake.core.errors import InputError, suggest
from dualtake.dataset.copies import Signature, find_copies, signature
from dualtake.dataset.people import Done, PersonByPerson
from dualtake.dataset.switches import with_switches
from dualtake.extraction.extractor import Extractor
from dualtake.extraction.group import FeatureColumn
from dualtake.extraction.paper import PHYSICAL_SUFFIX
from dualtake.extraction.plan import FeaturePlan
from dualtake.extraction.profile import Habits, Profile
from dualtake.extraction.support import MAP_FEATURES, POSE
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


class _Part(NamedTuple):
    signals: frozenset[str]
    channels: frozenset[str]
    fingerprint: str
    signature: Signature
    arrays: Arrays


def build_windows(
    study: Study,
    plan: FeaturePlan,
    workers: Workers,
    *,
    sources: tuple[str, ...] = (),
    as_published: bool = False,
    every: bool = False,
    scored: bool = True,
) -> Windows:
    """The eligible, labelled windows of a study, or with `every`, all of them.

    A table to be `scored` has what a model consults beside its features, and no blind windows.
    The plan's own `signals`, if it has any, are those of a model that is carried on.
    """
    plan = with_switches(plan, study, settled=plan.signals)
    if scored:
        plan = replace(plan, feature_sets=plan.feature_sets | {"support"})
    work = partial(_drive_part, plan, as_published, every)
    done = PersonByPerson(work, plan.settings, sources, as_published).over(study, workers)
    parts = [each.result for each in done]
    clear_cache(keep_bytes=MOST_BYTES)
    plan = plan.having(plan.signals.union(*(part.signals for part in parts)))
    offered = {
        name for c in replace(plan, modalities=frozenset()).columns() for name in c.modalities
    }
    for name in sorted(plan.modalities - offered):
        raise InputError("modalities", f"the study has no {name!r}", suggest(name, offered))
    drops_blind = scored and "input" not in plan.layout.sighted_by
    kept = [part.arrays["sighted"] | (not drops_blind) for part in parts]
    drives = _drives(done, [len(rows) - rows.sum() for rows in kept])
    counts = [int(rows.sum()) for rows in kept]
    index = drives.select(*DRIVE_KEYS, "route")[np.repeat(np.arange(len(parts)), counts)]
    for name in ("time", "label", "takeover", "requested", "since_request"):
        values = (part.arrays[name][rows] for part, rows in zip(parts, kept, strict=True))
        column = pl.Series(name, np.concatenate([np.empty(0), *values]), nan_to_null=True)
        index = index.with_columns(column)
    columns, matrix = plan.columns(), _stack(plan, parts, kept)
    pose = {column.name: matrix[:, i] for i, column in enumerate(columns) if column.name in POSE}
    index = index.cast({"label": pl.Int8, "requested": pl.Boolean}).with_columns(
        pl.Series(name, pose.get(own, np.full(len(index), np.nan)), nan_to_null=True).cast(float)
        for name, own in zip(("x", "y", "heading"), POSE, strict=False)
    )
    inputs = tuple(n for n in plan.settings.inputs if any(n in p.channels for p in parts))
    names = ("/".join(keys) for keys in drives.select(DRIVE_KEYS).rows())
    copies = find_copies(
        {n: p.signature for n, p in zip(names, parts, strict=True)} if scored else {}
    )
    return Windows(study.place, plan, index, columns, matrix, drives, inputs, copies)


def _drives(done: Sequence[Done[_Part]], blind: Sequence[int]) -> pl.DataFrame:
    rows = [
        (
            r.participant,
            r.mobility,
            r.name,
            r.route,
            p.fingerprint,
            follows,
            r.order,
            count,
            *p.arrays["tally"],
        )
        for (r, p, follows), count in zip(done, map(int, blind), strict=True)
    ]
    schema: dict[str, type] = dict.fromkeys([*DRIVE_KEYS, "route", "fingerprint", "follows"], str)
    schema |= {"order": int, "blind": int}
    schema |= dict.fromkeys(["start", "seconds", "early", *WindowCounts._fields], float)
    table = pl.DataFrame(rows, schema, orient="row")
    return table.cast(dict.fromkeys(["early", *WindowCounts._fields], pl.Int64))


def _stack(plan: FeaturePlan, parts: Sequence[_Part], kept: Sequence[Flags]) -> Matrix:
    """Frees each part once it is copied, so that the features are never held twice."""
    position = {column.name: index for index, column in enumerate(plan.columns())}

    @lru_cache
    def places(signals: frozenset[str]) -> Ints:
        columns = _for_drive(plan, signals).columns()
        return np.array([position.get(column.name, -1) for column in columns], dtype=np.int64)

    matrix = np.empty((sum(rows.sum() for rows in kept), len(position)), dtype=np.float32)
    first = 0
    for part, chosen in zip(parts, kept, strict=True):
        features, own = part.arrays.pop("features")[chosen], places(part.signals)
        rows = matrix[first : first + len(features)]
        rows[:] = np.nan
        rows[:, own[own >= 0]] = features[:, own >= 0]
        first += len(features)
    return matrix


def _for_drive(plan: FeaturePlan, signals: frozenset[str]) -> FeaturePlan:
    """A drive without requests or pulses had none, whereas one without a sensor is unknown."""
    return plan.having(signals | plan.pulses | {"request"})


def _drive_part(
    plan: FeaturePlan,
    as_published: bool,
    every: bool,
    recording: Recording,
    drive: Drive,
    past: Profile,
) -> tuple[_Part, Habits, Profile]:
    signals = signals_from(drive.channels, plan.settings)
    signals |= plan.signals & drive.channels.keys()
    signals |= {"events"} if "input" in signals and has_events(drive.channels) else set()
    plan = _for_drive(plan, signals)
    compute = partial(_extract, plan, as_published, every, recording.mobility, drive, past)
    samples = sum(len(series.time) for series in drive.channels.values())
    content = digest(*(part for name, s in sorted(drive.channels.items()) for part in (name, *s)))
    # A user's function can change without a trace, so its results are never cached.
    if plan.custom or samples < FEWEST_SAMPLES:
        arrays = compute()
    else:
        choices = (plan.settings, plan.columns(), sorted(plan.pulses), plan.counts_start)
        context = (as_published, every, recording.mobility, past.model_dump_json())
        arrays = cached(digest(*choices, *context, content), compute)
    arrays["features"] = _releasable(arrays["features"])
    part = _Part(signals, frozenset(drive.channels), content, signature(drive), arrays)
    return part, Habits.from_array(arrays["habits"]), past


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
    counts = count_windows(control, ends, labels, drive.end, settings.horizon)
    early = np.sum(control.takeovers().time <= np.append(ends, np.inf)[0] + TOLERANCE)
    if as_published:
        plan = replace(plan, settings=settings.model_copy(update={"max_gap": 0.0}))
        drive = _filled(drive, plan, settings.max_gap)
    extractor = Extractor(plan, drive.start, mobility, past)
    extractor.push(drive.channels)
    keep = every | ~np.isnan(labels.label)
    features = [np.empty((0, len(plan.columns())), dtype=np.float32)]
    sighted = np.zeros(len(ends), dtype=bool)
    for rows in batches(len(ends)):
        found = extractor.advance(ends[rows])
        features.append(found.features[keep[rows]])
        sighted[rows] = ~found.blind & ("input" not in plan.layout.sighted_by)
    return {
        "time": ends[keep],
        "label": labels.label[keep],
        "takeover": labels.takeover[keep],
        "requested": _requested(control, labels.takeover[keep]),
        "since_request": control.since_request(ends[keep]),
        "sighted": sighted[keep],
        "features": np.concatenate(features),
        "habits": extractor.habits().to_array(),
        "tally": np.array((drive.start, drive.end - drive.start, early, *counts), dtype=np.float64),
    }


def _requested(control: Control, takeover: Floats) -> Floats:
    found = control.takeovers()
    asked = np.isin(takeover, found.time[~np.isnan(found.request_time)])
    return np.where(np.isnan(takeover), np.nan, asked)


def _filled(drive: Drive, plan: FeaturePlan, max_gap: float) -> Drive:
    untouched = {"ibi", "request", *plan.settings.inputs, *plan.states, *plan.pulses}
    return Drive(
        {
            name: series if name in untouched else fill_from_nearest(series, max_gap)
            for name, series in drive.channels.items()
        }
    )
