"""BIOPAC AcqKnowledge: its own .acq files, and its text export with a block of labels on top."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.io.devices.device import Declared, Device, Request
from dualtake.io.devices.labels import declare_labels
from dualtake.io.devices.libraries import complaints_of, library, limit_unpacking
from dualtake.io.devices.sheets import distinct, head_lines, open_below
from dualtake.io.devices.tracks import Contents, Signal, container, event_tracks, regular_tracks
from dualtake.io.files import File, reading
from dualtake.io.schema import Source
from dualtake.io.streams import Stream

_TEXT = re.compile(rb"(?m)^[\d.,]+ msec/sample\W*^\d+ channels?\b")
_SEGMENT = "apnd"  # the kind of marker at which recording starts, or resumes after a pause


@contextmanager
def _open_acq(file: File, request: Request) -> Iterator[Contents]:
    bioread, whole, data = library("bioread", file), Stream(str(file), clock="own"), file.read()
    with reading(file, "a BIOPAC recording"), complaints_of("bioread") as damage:
        headers = bioread.read_headers(io.BytesIO(data))
        if headers is None:
            raise ValueError("its headers are damaged")
        file.limit(sum(8 * abs(channel.point_count) for channel in headers.channels))
        packed = headers.channel_compression_headers or ()
        view = memoryview(data)
        limit_unpacking(
            file, (view[h.compressed_data_offset :][: h.compressed_data_len] for h in packed)
        )
        recording = bioread.read(io.BytesIO(data))
        if not all(channel.loaded for channel in recording.channels):
            raise ValueError("its samples are damaged")
    if damage:
        whole.note(None, f"is damaged or cut short, so markers may be lost ({damage[0]})")
    markers, fastest = recording.event_markers or [], recording.samples_per_second
    starts, pauses = segment_pauses(whole, [m for m in markers if m.type_code == _SEGMENT], fastest)

    def with_pauses(time: Any) -> Any:
        return time + pauses[starts.searchsorted(time, "right") - 1] if len(starts) > 1 else time

    signals = [
        (c.samples_per_second, len(c.raw_data), Signal(c.name, c.units, partial(_samples, c)))
        for c in recording.channels
    ]
    events = [
        (float(with_pauses(m.sample_index / fastest)), m.text)
        for m in markers
        if m.type_code != _SEGMENT
    ]
    tracks = regular_tracks(
        file, request, signals, lambda rate, n: with_pauses(np.arange(n) / rate)
    )
    yield Contents(whole, tracks + event_tracks(file, events))


def _samples(channel: Any) -> Floats:
    return np.asarray(channel.data, dtype=np.float64)


def segment_pauses(whole: Stream, markers: list[Any], rate: float) -> tuple[Floats, Floats]:
    """Where each segment starts in the file, and the seconds for which recording had paused."""
    markers = sorted(markers, key=lambda marker: marker.sample_index)
    dates = [marker.date_created_utc and marker.date_created_utc.timestamp() for marker in markers]
    if markers and all(dates) and markers[0].sample_index == 0:
        starts = np.array([marker.sample_index / rate for marker in markers])
        whole.zero = dates[0], "unix"
        return starts, np.maximum.accumulate(np.array(dates) - dates[0] - starts)
    if len(markers) > 1:
        cause = f"has {len(markers)} segments without dates, which are joined with no pause"
        whole.note(None, cause, "If the drive went on meanwhile, save each segment by itself.")
    return np.zeros(1), np.zeros(1)


def _open_text(file: File, source: Source) -> Declared:
    """A label and a unit for each channel come above the column names and the sample counts."""
    lines = head_lines(file, source)
    with reading(file, "BIOPAC text"):
        top = next(i for i, line in enumerate(lines) if "msec/sample" in line)
        rate = 1000 / float(lines[top].split()[0].replace(",", "."))
        count = int(lines[top + 1].split()[0])
        block = [line.strip(" \t,") for line in lines[top + 2 :][: 2 * count]]
        body = top + 3 + 2 * count
        separator = next((mark for mark in "\t;," if mark in lines[body - 1]), "\t")
        columns = distinct(
            [name.strip() for name in lines[body - 1].rstrip(separator).split(separator)]
        )
        timed = len(columns) - count
        if timed not in (0, 1):
            raise ValueError(f"it has {len(columns)} columns for {count} channels")
        counts = re.split(f" *{separator} *", lines[body].strip(f" {separator}"))
    # Without a column of times, only their size tells the counts from the first samples.
    sizes = all(re.fullmatch(r"[1-9]\d+( samples)?", cell) for cell in counts)
    body += sizes and len(counts) == count
    sheet = open_below(file, source, body, columns, separator, [""] * timed + block[1::2])
    started = re.search(r"Recording on: ([\d-]+ [\d:.]+)", "\n".join(lines[:top]))
    declared = declare_labels(sheet, dict(zip(columns[timed:], block[::2], strict=True)), rate=rate)
    return declared._replace(start=started and started[1])


ACQ = container(
    "biopac", lambda file: file.name.lower().endswith(".acq"), _open_acq, suffixes=(".acq",)
)
TEXT = Device("biopac_text", lambda file: bool(_TEXT.search(file.head[:1000])), open=_open_text)
