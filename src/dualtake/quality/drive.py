"""The quality of one drive."""

from dataclasses import dataclass, field

import numpy as np

from dualtake.control.labels import WindowCounts, count_windows, label_windows
from dualtake.control.timeline import control_of
from dualtake.control.windows import TOLERANCE, window_ends
from dualtake.core.arrays import Flags, Floats
from dualtake.core.channels import CHANNELS
from dualtake.core.drive import KEYS, Problem, Recording
from dualtake.core.settings import MAX_DRIVE_SECONDS, Settings
from dualtake.dataset.copies import Signature, signature
from dualtake.quality.channel import ChannelQuality, measure
from dualtake.quality.control_rules import control_findings
from dualtake.quality.findings import LEAVE_OUT, Finding, Remedy, from_reader
from dualtake.quality.lanes import Lane, control_lane, lane
from dualtake.quality.signal_rules import signal_findings


@dataclass
class DriveQuality:
    """`takeovers` are in seconds from the `start`. The `early` ones have no window before them."""

    recording: Recording
    findings: list[Finding]
    signature: Signature = field(repr=False)
    start: float = 0.0
    duration: float = 0.0
    counts: WindowCounts = field(default_factory=WindowCounts)
    takeovers: Floats = field(default_factory=lambda: np.empty(0))
    early: int = 0
    channels: list[ChannelQuality] = field(default_factory=list)
    lanes: dict[str, Lane] = field(default_factory=dict, repr=False)
    control: dict[str, Flags] = field(default_factory=dict, repr=False)

    @property
    def names(self) -> tuple[str, str, str]:
        return self.recording.participant, self.recording.mobility, self.recording.name

    @property
    def title(self) -> str:
        return "/".join(filter(None, self.names))

    @property
    def key(self) -> dict[str, str]:
        return dict(zip(KEYS, self.names, strict=True))

    @property
    def problems(self) -> list[Problem]:
        return [finding.problem() for finding in self.findings]

    def add(self, finding: Finding) -> None:
        self.findings.append(finding._replace(place=self.title))


def assess_drive(settings: Settings, recording: Recording) -> DriveQuality:
    drive = recording.load()
    remedy = Remedy() if drive.channels else LEAVE_OUT
    read = [from_reader(problem)._replace(remedy=remedy) for problem in drive.problems]
    quality = DriveQuality(recording, read, signature(drive))
    sampled = any(len(series.time) for series in drive.channels.values())
    span = (drive.start, drive.end) if sampled else (0.0, 0.0)
    quality.start, quality.duration = span[0], span[1] - span[0]
    control, findings = control_of(drive, settings), list[Finding]()
    for name in sorted(drive.channels, key=channel_order):
        series = drive.channels[name]
        figures, stretches = measure(name, series, span, settings, control)
        quality.channels.append(figures)
        quality.lanes[name] = lane(name, series, stretches, span)
        findings += signal_findings(figures, stretches, series, is_input=name in settings.inputs)

    # A stray timestamp, which the reader has reported, must not ask for a billion windows.
    if sampled and not recording.baseline and quality.duration <= MAX_DRIVE_SECONDS:
        ends, takeovers = window_ends(*span, settings), control.takeovers().time
        labels = label_windows(control, ends, span[1], settings.horizon)
        quality.counts = count_windows(control, ends, labels, span[1], settings.horizon)
        quality.takeovers = takeovers - span[0]
        quality.early = int(np.sum(takeovers <= ends.min(initial=np.inf) + TOLERANCE))
        quality.control = control_lane(control, span)
        findings += control_findings(
            drive, control, ends[labels.eligible], quality.counts, settings
        )

    # What follows from a channel's fault is no further problem.
    refused = {problem.channel for problem in drive.problems if problem.stops} - {None}
    for finding in findings:
        if finding.channel not in refused:
            quality.add(finding)
    return quality


def channel_order(channel: str) -> tuple[int, str]:
    return [*CHANNELS, channel].index(channel), channel
