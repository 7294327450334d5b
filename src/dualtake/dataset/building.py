"""From a study to its windows table, drive by drive."""

import mmap
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from dualtake.control.labels import WindowCounts, count_windows, label_windows
from dualtake.control.timeline import Control, control_of, has_events
from dualtake.control.windows import TOLERANCE, batches, window_ends
from dualtake.core.arrays import Arrays, Flags, Floats, Ints, Matrix
from dualtake.core.drive import Drive, Recording
from dualtake.core.errors import InputError, suggest
from dualtake.dataset.copies import Signature, find_copies, signature
from dualtake.dataset.people import Done, PersonByPerson
from dualtake.dataset.switches import Sign, first_signs, signs_in, undecided, with_switches
from dualtake.dataset.table import DRIVE_KEYS, Windows
from dualtake.extraction.extractor import Extractor
from dualtake.extraction.plan import FeaturePlan
from dualtake.extraction.profile import Habits, Profile
from dualtake.extraction.support import POSE
from dualtake.io.study.opening import Study
from dualtake.signals.gaps import fill_from_nearest
from dualtake.signals.stream import signals_from
from dualtake.support.cache import FEWEST_SAMPLES, MOST_BYTES, cached, clear_cache
from dualtake.support.digests import digest
from dualtake.support.workers import Workers

_FEWEST_MAPPED_BYTES = 2**18


class _Part(NamedTuple):
    signals: frozenset[str]
    channels: frozenset[str]
    fingerprint: str
    signature: Signature | None
    signs: frozenset[Sign]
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
    if scored:
        plan = replace(plan, feature_sets=plan.feature_sets | {"support"})

    def extract(plan: FeaturePlan) -> list[Done[_Part]]:
        work = partial(_drive_part, plan, as_published, every, scored)
        return PersonByPerson(work, plan.settings, sources, as_published).over(study, workers)

    # A few drives usually show each channel's kind, which saves reading all twice.
    guess = with_switches(plan, first_signs(study.recordings, undecided(plan)))
    done = extract(guess)
    plan = with_switches(plan, {sign for each in done for sign in each.result.signs})
    if plan != guess:
        done.clear()
        done = extract(plan)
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
    copies = find_copies({n: p.signature for n, p in zip(names, parts, strict=True) if p.signature})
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
    scored: bool,
    recording: Recording,
    drive: Drive,
    past: Profile,
) -> tuple[_Part, Habits, Profile]:
    signs = signs_in(drive, undecided(plan))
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
    sums = signature(drive) if scored else None
    part = _Part(signals, frozenset(drive.channels), content, sums, signs, arrays)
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
