"""The quality of every drive of a study."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from dualtake.control.events import with_events
from dualtake.control.labels import WindowCounts
from dualtake.core.drive import Problem
from dualtake.core.settings import Settings
from dualtake.io.study.opening import Study
from dualtake.quality.causes import Cause, Occurrence, gather
from dualtake.quality.drive import DriveQuality, assess_drive, channel_order
from dualtake.quality.findings import Finding, from_reader
from dualtake.quality.study_rules import add_absent_channels, add_copies, mobility_findings
from dualtake.support.workers import Workers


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


class MobilitySummary(NamedTuple):
    mobility: str
    people: int
    drives: int
    hours: float
    counts: WindowCounts
    early: int


@dataclass(frozen=True)
class Quality:
    """What `check` found. `findings` are about the study or a mobility, not one of the `drives`."""

    place: str
    settings: Settings
    drives: list[DriveQuality]
    findings: list[Finding]
    of_frame: bool = False

    @cached_property
    def causes(self) -> list[Cause]:
        """The problems by their cause, with the most harmful first."""
        found = [Occurrence(None, finding) for finding in self.findings]
        found += [Occurrence(d.recording, finding) for d in self.drives for finding in d.findings]
        return gather(found, of_frame=self.of_frame)

    @property
    def problems(self) -> list[Problem]:
        """In the order of the causes. A file that serves several drives has its own listed once."""
        findings = (finding for cause in self.causes for _, finding in cause.occurrences)
        return list(dict.fromkeys(f.problem(of_frame=self.of_frame) for f in findings))

    def to_dict(self) -> dict[str, list[dict[str, Any]]]:
        """What `check --json` prints."""
        return {
            "channels": [d.key | c._asdict() for d in self.drives for c in d.channels],
            "problems": [problem._asdict() for problem in self.problems],
            "drives": [
                d.key
                | {"start": d.start, "duration": d.duration}
                | d.counts._asdict()
                | {"early_takeovers": d.early}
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
                sum(drive.early for drive in drives),
            )
            for mobility, drives in _mobilities(self.drives).items()
        ]

    def by_channel(self) -> list[ChannelSummary]:
        rows = []
        for mobility, drives in _mobilities(self.drives).items():
            found = defaultdict(list)
            for each in (each for drive in drives for each in drive.channels):
                found[each.channel].append(each)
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
                )
                for name in sorted(found, key=channel_order)
            ]
        return rows


def assess(study: Study, workers: Workers) -> tuple[list[DriveQuality], list[Finding]]:
    """Each drive, and the findings that belong to none."""
    recordings = with_events(study.recordings)
    drives = workers.map("Checking", partial(assess_drive, study.settings), recordings)
    driven = [drive for drive in drives if not drive.recording.baseline]
    add_copies(driven)
    findings = list(map(from_reader, study.problems))
    for group in _mobilities(driven).values():
        add_absent_channels(group, study.ignored, study.settings)
        findings += mobility_findings(group, study.settings)
    return drives, findings


def _mobilities(drives: list[DriveQuality]) -> dict[str, list[DriveQuality]]:
    groups = defaultdict(list)
    for drive in drives:
        groups[drive.recording.mobility].append(drive)
    return dict(sorted(groups.items()))


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
