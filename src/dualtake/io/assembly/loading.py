"""A drive's files in, a Drive out: read, put on one clock, cut, merged and completed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dualtake.core.channels import CONDITIONS, PEDALS
from dualtake.core.drive import KEYS, Drive, Problem, Series
from dualtake.core.errors import InputError
from dualtake.core.settings import MAX_DRIVE_SECONDS
from dualtake.intake.doubts import on_off_doubts, pedal_doubts
from dualtake.io.assembly.clocks import check_clocks, describe, share_zeros, synchronise, use_dates
from dualtake.io.assembly.merging import merge, settle_guesses
from dualtake.io.assembly.readers import Part, read_part
from dualtake.io.devices import DEVICES
from dualtake.io.files import EXCLUDE
from dualtake.io.masks.lookup import gaze_objects
from dualtake.io.schema import PLAIN, TAKEOVERS, DriveEntry, StudyFile
from dualtake.io.streams import Stream, as_error, as_problem, span, stopping
from dualtake.io.study.areas import match_classes
from dualtake.io.study.frames import about_frame
from dualtake.io.study.layout import Key
from dualtake.io.tables.columns import TAKEOVER_STEP
from dualtake.io.tables.row_times import note_idle_keys
from dualtake.io.tables.times import read_moment


@dataclass(frozen=True)
class DriveLoader:
    """All that a worker needs to read one drive.

    If `lenient`, faults become problems. A drive without one readable file is then empty, unless
    it is `alone` in its study. `states` are channels that hold one value throughout.
    """

    key: Key
    parts: tuple[Part, ...]
    facts: DriveEntry
    config: StudyFile
    root: Path
    lenient: bool = False
    alone: bool = False
    states: Mapping[str, float] = field(default_factory=dict)

    def __call__(self) -> Drive:
        streams, unread = self._read()
        whole = Stream(self.parts[0].place if len(self.parts) == 1 else "/".join(self.key))
        readable = not unread or (self.lenient and any(s.source != TAKEOVERS for s in streams))
        if readable:
            self._align(whole, streams)
            self._cut(whole, streams)
            whole.channels = merge(streams, self.config.prefer)
            self._complete(whole, streams)
        faults = [*unread, *(fault for stream in (*streams, whole) for fault in stream.faults)]
        notes = [problem for stream in (*streams, whole) for problem in stream.problems]
        if self.parts[0].path is None:
            faults, notes = (list(map(about_frame, found)) for found in (faults, notes))
        if faults and not (self.lenient and (readable or not self.alone)):
            raise as_error(whole.place, faults)
        problems = [*map(stopping, faults), *notes]
        return Drive(whole.channels, tuple(dict.fromkeys(problems)))

    @property
    def _ignored(self) -> tuple[str, ...]:
        return (*self.config.ignore, *self.config.channels_among(self.facts.ignore))

    def _read(self) -> tuple[list[Stream], list[Problem]]:
        """The streams, and why some files give none."""
        config, ignored = self.config, self._ignored
        if ignored:
            sources = dict.fromkeys(DEVICES, PLAIN) | config.sources
            for name, source in sources.items():
                sources[name] = source.model_copy(update={"ignore": (*source.ignore, *ignored)})
            config = config.model_copy(update={"sources": sources})
        parts = [part for part in self.parts if part.source not in self.facts.ignore]
        read = [item for part in parts for item in read_part(part, config, self.root)]
        streams = [s for s in read if isinstance(s, Stream) and s.source not in self.facts.ignore]
        streams = [stream for stream in streams if self.lenient or not stream.shown_only]
        for stream in streams:
            stream.drop(*ignored, *config.sources.get(stream.source, PLAIN).ignore)
        _note_absent_channels(streams, config)
        settle_guesses(streams, (*config.extra_channels, *config.prefer))
        return streams, [as_problem(item) for item in read if isinstance(item, InputError)]

    def _moment(self, key: str, moment: str, source: str = "") -> tuple[float, str]:
        zone = self.config.all_sources.get(source, PLAIN).timezone or self.config.timezone
        return read_moment(f"study.toml, key {key}", moment, zone)

    def _align(self, whole: Stream, streams: list[Stream]) -> None:
        sources, unplaced = self.config.all_sources, []
        share_zeros(streams)
        for stream in streams:
            source = sources.get(stream.source, PLAIN)
            offset = self.facts.offsets.get(stream.source, source.offset)
            if offset is not None:
                seconds, stream.clock = self._moment("offset", offset, stream.source)
                stream.move(seconds)
                stream.zero = None
            elif not source.sync:
                unplaced.append(stream)
        use_dates(streams)
        for stream in unplaced:
            zoned = sources.get(stream.source, PLAIN).timezone and stream.channels
            if zoned and stream.clock == "relative":
                note_idle_keys(stream, ["timezone"], "on times without dates")
            if stream.shared and stream.clock in ("relative", "own"):
                self._check_shared(stream)
        for name in self.config.sync_order:
            synchronise(streams, name, sources[name].sync or "")
        whole.faults += check_clocks(streams)

    def _check_shared(self, stream: Stream) -> None:
        if stream.channels and not (self.facts.start or self.facts.end):
            stream.fault(
                None,
                "serves several drives, but its times are no dates",
                "Name each row's drive, or state its `offset` in study.toml: 0, if the drives "
                "share its clock.",
            )

    def _cut(self, whole: Stream, streams: list[Stream]) -> None:
        """Long recordings and takeovers keep to the time of the drive's own files."""
        sensors = [stream for stream in streams if stream.source != TAKEOVERS]
        own = span([s for stream in sensors if not stream.shared for s in stream.channels.values()])
        own = own or span([s for stream in sensors for s in stream.channels.values()])
        start = self._moment("start", self.facts.start)[0] if self.facts.start else -np.inf
        end = self._moment("end", self.facts.end)[0] if self.facts.end else np.inf
        if not own:
            return
        if start > own[1] or end < own[0] or start > end:
            cause = f"runs from {own[0]:.1f} to {own[1]:.1f} s, outside its `start` and `end`"
            whole.fault(None, cause, "State them on the drive's clock, and check `timezone`.")
            return
        astray = bool(whole.faults)  # then `check` shows where each stream lies
        for stream in streams:
            if stream.source == TAKEOVERS and not stream.shared:
                _check_takeovers(stream, *own)
            if stream.source == TAKEOVERS or (stream.shared and not astray):
                stream.cut(*own)
            if self.facts.start or self.facts.end:
                stream.cut(start, end)

    def _complete(self, whole: Stream, streams: list[Stream]) -> None:
        channels = whole.channels
        extent = span(list(channels.values()))
        if not extent:
            if not any(stream.faults for stream in (whole, *streams)):
                whole.fault(None, "holds no samples of any channel", f"Check it, or {EXCLUDE}.")
            return
        if extent[1] - extent[0] > MAX_DRIVE_SECONDS and not whole.faults:
            whole.fault(
                None,
                f"spans {describe(extent[1] - extent[0])}, from {extent[0]:.1f} to {extent[1]:.1f} "
                f"s, more than the {MAX_DRIVE_SECONDS / 3600:.0f} h that a drive may",
                "Look for a stray timestamp, or state the `time_unit` in study.toml.",
            )
        states = {name: value for name, value in self.states.items() if name not in channels}
        states |= {n: v for n in CONDITIONS if (v := getattr(self.facts, n)) is not None}
        for name, value in states.items():
            channels[name] = Series(np.array(extent[:1]), np.array([float(value)]))
        if self.config.takeovers:
            channels.setdefault("takeover", Series(np.empty(0), np.empty(0)))
        if self.config.masks and {"gaze_x", "gaze_y"} <= set(channels) and not self.facts.baseline:
            self._add_objects(whole, streams, extent[0])
        whole.drop(*self._ignored)
        self._check_inputs(whole, streams)
        if "gaze_object" in channels:
            match_classes(whole, self.config)

    def _check_inputs(self, whole: Stream, streams: list[Stream]) -> None:
        """These faults matter only in a channel that makes takeovers."""
        doubted = {fault.channel for stream in streams for fault in stream.faults}
        for name in self.config.inputs:
            if name in self.config.extra_channels and name in whole.channels:
                whole.report(on_off_doubts(name, whole.channels[name].values))
        for pedal in PEDALS:
            if pedal in whole.channels and pedal not in doubted:
                counts = pedal in self.config.inputs
                threshold = getattr(self.config, f"{pedal}_threshold") if counts else None
                whole.report(pedal_doubts(pedal, whole.channels[pedal], threshold))

    def _add_objects(self, whole: Stream, streams: list[Stream], start: float) -> None:
        masks = self.config.masks
        if not masks or "masks" in self.facts.ignore or "gaze_object" in self._ignored:
            return
        paths = {name: getattr(masks, name) for name in ("path", "times", "ego_mask")}
        for key, value in zip(KEYS, self.key, strict=True):
            paths = {name: p and p.replace(f"{{{key}}}", value) for name, p in paths.items()}
        try:
            whole.channels["gaze_object"] = gaze_objects(
                masks.model_copy(update=paths),
                self.root,
                whole.channels["gaze_x"],
                whole.channels["gaze_y"],
                start=start,
                wrap=any(stream.wraps for stream in streams),
            )
        except InputError as error:
            whole.faults.append(as_problem(error))


def _note_absent_channels(streams: list[Stream], config: StudyFile) -> None:
    """A channel's keys without a `column` wait for one of its own name, which may not come."""
    for name, source in config.sources.items():
        if not (own := [stream for stream in streams if stream.source == name]):
            continue
        for channel, spec in source.channels.items():
            given = any(channel in stream.channels for stream in own)
            if not (given or spec.column or channel in source.ignore):
                cause = f"has no column for {channel}, so its keys in study.toml have no effect"
                own[0].note(channel, cause, "Give the channel its `column`, or delete its keys.")


def _check_takeovers(stream: Stream, start: float, end: float) -> None:
    """A takeover may last beyond the drive's end, but not begin there."""
    time = stream.channels["takeover"].time if stream.channels else np.empty(0)
    onsets = time[np.diff(time, prepend=-np.inf) > 1.5 * TAKEOVER_STEP]
    if len(outside := onsets[(onsets < start) | (onsets > end)]):
        stream.fault(
            "takeover",
            f"has a takeover at {outside[0]:.1f} s, outside its drive ({start:.1f} to {end:.1f} s)",
            "Put the times on the drive's clock, or give [takeovers] a `time_unit` or `offset`.",
        )
