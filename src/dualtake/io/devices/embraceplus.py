"""Empatica EmbracePlus: Avro records in which each signal has its own start and rate."""

import bz2
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from dualtake.core.drive import Series
from dualtake.core.settings import MAX_SAMPLE_RATE
from dualtake.io.devices.device import Device, Request
from dualtake.io.devices.libraries import library, limit_unpacking
from dualtake.io.files import File, reading
from dualtake.io.streams import Stream

_UNPACKERS: dict[str, Callable[[], Any]] = {
    "deflate": partial(zlib.decompressobj, -zlib.MAX_WBITS),
    "bzip2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
}
_GROWTH = 8  # a number of four bytes takes 32 in a list
_SYNC = 16  # bytes after each block


def is_avro(file: File) -> bool:
    return file.head.startswith(b"Obj\x01") or file.name.lower().endswith(".avro")


def read_embraceplus(file: File, request: Request) -> list[Stream]:
    fastavro = library("fastavro", file)
    with reading(file, "an EmbracePlus recording"):
        data = io.BytesIO(file.read())
        codec = fastavro.reader(data).codec
        if codec in _UNPACKERS:
            limit_unpacking(file, _blocks(fastavro, data), _UNPACKERS[codec], _GROWTH)
        elif codec not in ("null", "snappy"):
            raise ValueError(f"it is packed with {codec}")
        data.seek(0)
        return [_stream(file, record["rawData"]) for record in fastavro.reader(data)]


def _blocks(fastavro: Any, data: io.BytesIO) -> Iterator[bytes]:
    """Below the header, each block is a count of records and then its packed bytes."""
    while data.tell() < len(data.getbuffer()):
        fastavro.schemaless_reader(data, "long")
        yield data.read(max(fastavro.schemaless_reader(data, "long"), 0))
        data.read(_SYNC)


def _stream(file: File, raw: dict[str, Any]) -> Stream:
    stream = Stream(str(file), clock="unix")
    for channel, signal in (("eda", "eda"), ("ppg", "bvp")):
        if values := raw.get(signal, {}).get("values"):
            rate = raw[signal]["samplingFrequency"]
            if not 0.01 <= rate <= MAX_SAMPLE_RATE:
                raise ValueError(f"{signal} has a rate of {rate} Hz")
            time = raw[signal]["timestampStart"] / 1e6 + np.arange(len(values)) / rate
            stream.channels[channel] = Series(time, np.array(values, dtype=np.float64))
    peaks = np.sort(np.array(raw.get("systolicPeaks", {}).get("peaksTimeNanos", []), np.int64))
    if len(peaks) > 1:
        stream.channels["ibi"] = Series(peaks[1:] / 1e9, np.diff(peaks) / 1e9)
    stream.markers = np.array(raw.get("tags", {}).get("tagsTimeMicros", []), np.int64) / 1e6
    return stream


DEVICE = Device(
    "embraceplus",
    is_avro,
    read_embraceplus,
    keys=("marker",),
    suffixes=(".avro",),
    channels=lambda file: ("eda", "ppg", "ibi"),
    wristband=True,
)
