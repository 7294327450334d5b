"""Empatica EmbracePlus: Avro records in which each signal has its own start and rate."""

import io
from typing import Any

import numpy as np

from dualtake.core.drive import Series
from dualtake.core.errors import missing_extra
from dualtake.core.settings import MAX_SAMPLE_RATE
from dualtake.io.devices.device import Device
from dualtake.io.files import File, reading
from dualtake.io.streams import Request, Stream


def is_avro(file: File) -> bool:
    return file.head.startswith(b"Obj\x01") or file.name.lower().endswith(".avro")


def read_embraceplus(file: File, request: Request) -> list[Stream]:
    try:
        import fastavro
    except ImportError as error:
        raise missing_extra(str(file), "devices") from error
    with reading(file, "an EmbracePlus recording"):
        records: Any = fastavro.reader(io.BytesIO(file.read()))
        return [_stream(file, record["rawData"]) for record in records]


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
    suffixes=(".avro",),
    channels=lambda file: ("eda", "ppg", "ibi"),
    wristband=True,
)
