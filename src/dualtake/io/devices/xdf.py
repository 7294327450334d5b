"""XDF, as LabRecorder writes it: each stream is a table whose columns are its labels."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from dualtake.intake.names import channel_of, simplify, split_unit
from dualtake.io.devices.device import Request
from dualtake.io.devices.libraries import complaints_of, library
from dualtake.io.devices.sheets import distinct
from dualtake.io.devices.tracks import KEYS, Contents, Signal, Track, container, lazy_sheet
from dualtake.io.files import File, reading
from dualtake.io.streams import Stream

# Some recorders write the footer's count as 240.0, which pyxdf refuses.
_FRACTION = re.compile(rb"<sample_count>(\d+)(\.\d*)")


def _recognise(file: File) -> bool:
    return file.head.startswith(b"XDF:") or file.name.lower().endswith(".xdf")


@contextmanager
def _open(file: File, request: Request) -> Iterator[Contents]:
    pyxdf, whole = library("pyxdf", file), Stream(str(file))
    written: Counter[int] = Counter()

    def count(values: Any, stamps: Any, header: Any, number: int) -> tuple[Any, Any, Any]:
        written[number] += len(stamps)
        return values, stamps, header

    data = _FRACTION.sub(lambda m: m[0].removesuffix(m[2]).ljust(len(m[0])), file.read())
    with reading(file, "XDF"), complaints_of("pyxdf.pyxdf") as damage:
        # Smoothing would move markers, and would let later samples change earlier times.
        streams, _ = pyxdf.load_xdf(io.BytesIO(data), on_chunk=count, dejitter_timestamps=False)
        tracks = [_track(file, stream, request.channels) for stream in streams]
    if damage:
        whole.note(None, f"is damaged or cut short, so samples may be lost ({damage[0]})")
    for stream, track in zip(streams, tracks, strict=True):
        if dropped := written[stream["info"]["stream_id"]] - len(stream["time_stamps"]):
            cause = f"the last {dropped:,} samples of the stream {track.name!r} are dropped"
            whole.note(None, f"{cause}, as they came after its end and its clock was unsound")
    yield Contents(whole, tracks)


def _child(node: Any, *path: str) -> Any:
    for key in path:
        node = ((node or {}).get(key) or [None])[0]
    return node


def _column(samples: Any, index: int) -> Any:
    return samples[:, index] if isinstance(samples, np.ndarray) else [s[index] for s in samples]


def _track(file: File, stream: dict[str, Any], channels: Sequence[str]) -> Track:
    """Channels without labels are numbered from 1. A lone one also goes by its stream."""
    info, samples = stream["info"], stream["time_series"]
    name, count = _child(info, "name") or "", int(_child(info, "channel_count"))
    described = (_child(info, "desc", "channels") or {}).get("channel") or []
    count = min(count, len(samples[0]) if len(samples) else max(len(described), 1))
    described = [*described, *[None] * count][:count]
    labels = distinct([_child(about, "label") or "" for about in described], ["time"])
    signals = [Signal("time", "s", lambda: stream["time_stamps"])]
    found: dict[str, str] = {}
    for index, label in enumerate(labels):
        unit = _child(described[index], "unit") or ""
        signals.append(Signal(label, unit, partial(_column, samples, index)))
        names = [label, name, _child(info, "type") or ""] if count == 1 else [label]
        if channel := next(filter(None, (channel_of(n, channels) for n in names)), None):
            found.setdefault(channel, label)
    unsure = {n for n, label in found.items() if count > 1 and split_unit(label)[0] != simplify(n)}
    return Track(name, lazy_sheet(f"{file}, stream {name!r}", signals), found, frozenset(unsure))


DEVICE = container("xdf", _recognise, _open, keys=(*KEYS, "stream"), suffixes=(".xdf", ".xdfz"))
