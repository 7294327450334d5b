"""XDF, as LabRecorder writes it: each stream is a table whose columns are its labels."""

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from typing import Any

import numpy as np
import polars as pl

from dualtake.core.errors import InputError, missing_extra, suggest
from dualtake.intake.names import SAMPLED, simplify
from dualtake.io.devices.device import Device, Hint
from dualtake.io.files import EXCLUDE, File, reading
from dualtake.io.streams import Request, Stream
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.columns import DEVICE_JITTER, column_map, read_stream

_TYPES = {"gsr": "eda", "eda": "eda", "ecg": "ecg", "ppg": "ppg", "bvp": "ppg", "hr": "hr"}


def is_xdf(file: File) -> bool:
    return file.head.startswith(b"XDF:") or file.name.lower().endswith(".xdf")


def read_xdf(file: File, request: Request) -> list[Stream]:
    """Without a `stream` named, all streams whose labels or type are channels."""
    whole = Stream(str(file))
    sheets = open_xdf(file, whole)
    source = request.source.model_copy(update={"time": "time", "time_unit": "s"})
    names = [name for name, _ in sheets]
    if source.stream and source.stream not in names:
        raise InputError(file, f"has no stream {source.stream!r}", suggest(source.stream, names))
    streams = []
    for name, sheet in sheets:
        mapped = source.stream == name or (
            not source.stream and column_map(sheet, source, request.channels)
        )
        if mapped and len(sheet.read(["time"])):
            streams.append(read_stream(sheet, source, request.channels, DEVICE_JITTER))
        elif mapped or not source.stream:
            why = "is empty" if mapped else "has no label that is a channel"
            whole.note(None, f"the stream {name!r} {why}", "")
    if not streams and not source.stream:
        whole.fault(
            None,
            "holds no channel that DualTake knows" if names else "holds no streams",
            f"Give a source its `stream` and `channels` in study.toml, or {EXCLUDE}.",
        )
    return [whole, *streams]


def open_xdf(file: File, whole: Stream) -> list[tuple[str, Sheet]]:
    try:
        import pyxdf
    except ImportError as error:
        raise missing_extra(str(file), "devices") from error
    with reading(file, "XDF"), _complaints() as complaints:
        # Smoothing would move markers, and would let later samples change earlier times.
        streams, _ = pyxdf.load_xdf(io.BytesIO(file.read()), dejitter_timestamps=False)
        sheets = [_sheet(file, stream) for stream in streams]
        if damage := [record.getMessage() for record in complaints]:
            whole.note(None, f"is damaged or cut short, so samples may be lost ({damage[0]})")
    return sheets


@contextmanager
def _complaints() -> Iterator[list[logging.LogRecord]]:
    """pyxdf logs the damage that it skips."""
    logger, handler = logging.getLogger("pyxdf"), BufferingHandler(10**6)
    handler.setLevel(logging.ERROR)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield handler.buffer
    finally:
        logger.removeHandler(handler)


def _child(node: Any, *path: str) -> Any:
    for key in path:
        node = ((node or {}).get(key) or [None])[0]
    return node


def _sheet(file: File, stream: dict[str, Any]) -> tuple[str, Sheet]:
    """Channels without labels are numbered from 1. A lone one goes by its stream's type."""
    info, samples = stream["info"], stream["time_series"]
    name, count = _child(info, "name") or "", int(_child(info, "channel_count"))
    described = (_child(info, "desc", "channels") or {}).get("channel") or []
    columns, units = {"time": pl.Series(stream["time_stamps"], dtype=pl.Float64)}, ["s"]
    for index in range(min(count, len(samples[0]) if len(samples) else max(len(described), 1))):
        about = described[index] if index < len(described) else None
        label = _child(about, "label")
        if count == 1 and not (label and simplify(label) in SAMPLED):
            label = _TYPES.get(simplify(_child(info, "type") or ""), label)
        label = label if label and label not in columns else str(index + 1)
        cells = (
            samples[:, index] if isinstance(samples, np.ndarray) else [s[index] for s in samples]
        )
        columns[label] = pl.Series(cells)
        units.append(_child(about, "unit") or "")
    return name, Sheet.of_frame(f"{file}, stream {name!r}", pl.DataFrame(columns), tuple(units))


def _hints(file: File, paths: Sequence[str]) -> Iterator[Hint]:
    for name, sheet in open_xdf(file, Stream(str(file))):
        labels = ", ".join(map(repr, sheet.columns[1:20]))
        yield Hint("stream", name, f"CHECK: its labels are {labels}")


DEVICE = Device("xdf", is_xdf, read_xdf, suffixes=(".xdf", ".xdfz"), hints=_hints)
