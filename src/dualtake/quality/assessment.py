"""The quality of every drive of a study."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dualtake.control.labels import WindowCounts, count_windows, label_windows
from dualtake.control.timeline import control_of
from dualtake.control.windows import window_ends
from dualtake.core.channels import CHANNELS
from dualtake.core.drive import Problem, Recording
from dualtake.core.settings import MAX_DRIVE_SECONDS, Settings
from dualtake.io.study.opening import Study
from dualtake.quality.channel import ChannelQuality, complaints, measure
from dualtake.quality.lanes import Lane, lane, step_of
from dualtake.support.workers import Workers


@dataclass(frozen=True)
class DriveQuality:
    recording: Recording
    start: float
    duration: float
    counts: WindowCounts
    channels: list[ChannelQuality]
    problems: list[Problem]
    lanes: dict[str, Lane]
    takeover_steps: list[int]

    @property
    def title(self) -> str:
        return _title(self.recording)

    @property
    def key(self) -> dict[str, str]:
        each = self.recording
        return {"participant": each.participant, "mobility": each.mobility, "drive": each.name}


class ChannelSummary(NamedTuple):
    """One channel over the drives of one mobility. `rate` and `coverage` are means."""

    mobility: str
    channel: str
    drives: int
    valid: int
    rate: float | None
    coverage: float | None
    gaps: int
    implausible: int
    problems: int


class MobilitySummary(NamedTuple):
    mobility: str
    people: int
    drives: int
    hours: float
    counts: WindowCounts


@dataclass(frozen=True)
class Quality:
    """What `check` found."""

    place: str
    drives: list[DriveQuality]

    @property
    def problems(self) -> list[Problem]:
        """A file that serves several drives has its problems listed once."""
        return list(dict.fromkeys(p for drive in self.drives for p in drive.problems))

    def to_dict(self) -> dict[str, list[dict[str, Any]]]:
        """What `check --json` prints."""
        return {
            "channels": [d.key | c._asdict() for d in self.drives for c in d.channels],
            "problems": [problem._asdict() for problem in self.problems],
            "drives": [
                d.key | {"start": d.start, "duration": d.duration} | d.counts._asdict()
                for d in self.drives
            ],
        }

    def by_mobility(self) -> list[MobilitySummary]:
        return [
            MobilitySummary(
                mobility,
                len({drive.recording.participant for drive in drives}),
                len(drives),
                sum(drive.duration for drive in drives) / 3600,
                WindowCounts(*map(sum, zip(*(drive.counts for drive in drives), strict=True))),
            )
            for mobility, drives in _mobilities(self.drives).items()
        ]

    def by_channel(self) -> list[ChannelSummary]:
        rows = []
        for mobility, drives in _mobilities(self.drives).items():
            found = defaultdict(list)
            for each in (each for drive in drives for each in drive.channels):
                found[each.channel].append(each)
            problems = Counter(p.channel for drive in drives for p in drive.problems)
            rows += [
                ChannelSummary(
                    mobility,
                    name,
                    len(found[name]),
                    sum(each.valid for each in found[name]),
                    _mean([each.rate for each in found[name]]),
                    _mean([each.coverage for each in found[name]]),
                    sum(each.gaps for each in found[name]),
                    sum(each.implausible for each in found[name]),
                    problems[name],
                )
                for name in sorted(found, key=_position)
            ]
        return rows


def assess(study: Study, workers: Workers) -> Quality:
    drives = workers.map("Checking", partial(_assess_drive, study.settings), study.recordings)
    for group in _mobilities([d for d in drives if not d.recording.baseline]).values():
        _compare(group, study.settings)
    return Quality(study.place, drives)


def _assess_drive(settings: Settings, recording: Recording) -> DriveQuality:
    drive = recording.load()
    sampled = any(len(series.time) for series in drive.channels.values())
    span = (drive.start, drive.end) if sampled else (0.0, 0.0)
    place, problems = _title(recording), list(drive.problems)
    channels, lanes = [], {}
    for name in sorted(drive.channels, key=_position):
        series = drive.channels[name]
        quality, stretches = measure(name, series, span, settings)
        channels.append(quality)
        lanes[name] = lane(name, series, stretches, span)
        problems += [Problem(place, name, *each) for each in complaints(quality, series)]

    control = control_of(drive, settings)
    counts, takeovers, duration = WindowCounts(), control.takeovers().time, span[1] - span[0]
    # A stray timestamp, which the reader has reported, must not ask for a billion windows.
    if sampled and not recording.baseline and duration <= MAX_DRIVE_SECONDS:
        ends = window_ends(*span, settings)
        labels = label_windows(control, ends, span[1], settings.horizon)
        counts = count_windows(control, ends, labels, span[1], settings.horizon)
        if drive.channels.keys() & set(settings.inputs):
            problems += _window_problems(place, counts, settings)
    steps = np.unique(step_of(takeovers, span)).tolist()
    return DriveQuality(recording, span[0], duration, counts, channels, problems, lanes, steps)


def _window_problems(place: str, counts: WindowCounts, settings: Settings) -> list[Problem]:
    if counts.windows > 10 and counts.intervening > 0.9 * counts.windows:
        cause = f"the person is intervening in {counts.intervening:,} of {counts.windows:,} windows"
        fix = "Check `inputs` and the pedals' thresholds in study.toml."
        return [Problem(place, None, cause, fix)]
    if not counts.labelled:
        needed = settings.window + settings.horizon
        fix = f"One needs {needed:g} s of recording, with known input in its horizon."
        return [Problem(place, None, "has no labelled window", fix)]
    return []


def _compare(drives: list[DriveQuality], settings: Settings) -> None:
    """Add the problems that show only beside the other drives of a mobility."""
    present = Counter(name for drive in drives for name in drive.lanes)
    usual = [name for name, count in present.items() if 2 * count >= len(drives)]
    for drive in drives:
        drive.problems.extend(
            Problem(drive.title, name, f"lacks {name}, which others have", "Look for a lost file.")
            for name in usual
            if drive.lanes and name not in drive.lanes and name != "takeover"
        )
    if len(drives) > 1 and not any(drive.counts.takeovers for drive in drives):
        fix = f"Training needs them. They come from: {', '.join(settings.inputs)}."
        drives[0].problems.append(
            Problem(drives[0].recording.mobility, None, "has no takeover", fix)
        )


def _mobilities(drives: list[DriveQuality]) -> dict[str, list[DriveQuality]]:
    groups = defaultdict(list)
    for drive in drives:
        groups[drive.recording.mobility].append(drive)
    return dict(sorted(groups.items()))


def _title(recording: Recording) -> str:
    return "/".join(filter(None, (recording.participant, recording.mobility, recording.name)))


def _position(channel: str) -> tuple[int, str]:
    return [*CHANNELS, channel].index(channel), channel


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
