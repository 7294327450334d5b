"""EDF and BDF, with their "+" variants: signals in records of equal duration."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.io.devices.device import Request
from dualtake.io.devices.libraries import complaints_of, library
from dualtake.io.devices.tracks import Contents, Signal, container, event_tracks, regular_tracks
from dualtake.io.files import File, reading
from dualtake.io.streams import Stream
from dualtake.io.tables.times import read_moment

_START = rb"(0 {7}|\xffBIOSEMI).{160}\d\d\D\d\d\D\d\d"
_ANONYMOUS = (1985, 1, 1)  # the date of a file that has none
_TRIGGER_BITS = 0xFFFF  # of a BioSemi's Status; the rest tell the state of the amplifier


def _recognise(file: File) -> bool:
    return file.name.lower().endswith((".edf", ".bdf")) or bool(re.match(_START, file.head, re.S))


@contextmanager
def _open(file: File, request: Request) -> Iterator[Contents]:
    edfio, whole, data = library("edfio", file), Stream(str(file), clock="own"), file.read()
    is_bdf = data.startswith(b"\xff")
    with reading(file, "EDF or BDF"), complaints_of("edfio"):
        read = edfio.read_bdf if is_bdf else partial(edfio.read_edf, lazy_load_data=True)
        edf = read(data, header_encoding="latin-1")
        if not edf.num_data_records:
            raise ValueError("it holds no whole record")
        if (promised := int(data[236:244])) > edf.num_data_records:
            whole.note(None, f"is cut short: it has {edf.num_data_records} of {promised} records")
        with suppress(ValueError):
            if (start := edf.startdatetime).timetuple()[:3] != _ANONYMOUS:
                whole.zero = read_moment(file, start, request.zone)
        onsets = _onsets(edf, data, 3 if is_bdf else 2)
        signals = [
            (s.sampling_frequency, s.samples_per_data_record, _signal(s, is_bdf))
            for s in edf.signals
        ]
        events = [(note.onset, note.text) for note in edf.annotations]

    def times(rate: float, in_record: int) -> Floats:
        return (onsets[:, None] + np.arange(in_record) / rate).ravel()

    yield Contents(
        whole, regular_tracks(file, request, signals, times) + event_tracks(file, events)
    )


def _signal(signal: Any, is_bdf: bool) -> Signal:
    def load() -> Any:
        if is_bdf and signal.label == "Status":
            return signal.digital & _TRIGGER_BITS
        if signal.digital_min == signal.digital_max or signal.physical_min == signal.physical_max:
            raise ValueError(f"the header gives {signal.label!r} no range")
        return signal.data

    return Signal(signal.label, signal.physical_dimension.replace("Âµ", "µ"), load)


def _onsets(edf: Any, data: bytes, sample_bytes: int) -> Floats:
    """When each record begins. In a recording with pauses, its first annotation tells."""
    records = edf.num_data_records
    if not edf.reserved.endswith("+D"):
        return np.arange(records) * float(edf.data_record_duration)
    count = int(data[252:256])
    header = data[256 : 256 * (count + 1)]
    labels = [header[16 * i :][:16] for i in range(count)]
    sizes = [sample_bytes * int(header[216 * count + 8 * i :][:8]) for i in range(count)]
    clock = next(i for i, label in enumerate(labels) if b"DF Annotations" in label)
    starts = 256 * (count + 1) + sum(sizes[:clock]) + sum(sizes) * np.arange(records)
    onsets = np.array([float(data[at : data.index(b"\x14", at)]) for at in starts])
    return np.asarray(onsets - onsets[0])


DEVICE = container("edf", _recognise, _open, suffixes=(".edf", ".bdf"))
