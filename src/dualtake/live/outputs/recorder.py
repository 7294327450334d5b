"""A live drive on disk, in the native layout. Files only ever grow by whole lines."""

import csv
import io
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote

from dualtake.core.errors import InputError
from dualtake.live.live_drive import Chunk
from dualtake.live.monitor import Monitor
from dualtake.live.prediction import Prediction
from dualtake.live.samples import NAMED
from dualtake.support.outputs import FORMULA, write_bytes

# The first three are what tells the readers that this table holds results, and no samples.
_PREDICTIONS = (
    "participant",
    "mobility",
    "drive",
    "time",
    "probability",
    "alarm",
    "state",
    "missing",
)
# As one source, the files need not overlap in time to pass for one drive.
_ONE_SOURCE = '\n[sources.live]\nfiles = ["*.csv"]\ntime_unit = "s"\n'


class Recorder:
    """One CSV file a channel. A restart of the clock begins a new folder beside the first.

    If the disk fails, recording stops and `failure` says why, but predictions go on.
    """

    def __init__(self, folder: Path, monitor: Monitor, say: Callable[[str], None]) -> None:
        self.failure: InputError | None = None
        self._first = self._folder = folder.resolve()
        self._monitor, self._say = monitor, say
        self._files: dict[str, io.FileIO] = {}
        self._drive = 1
        if folder.is_file() or any(folder.glob("*")):
            raise InputError(folder, "already holds something", "Name a new or empty folder.")
        # A place that cannot be written should show before the ride, and an unused one stay empty.
        self._describe().unlink()

    def add_samples(self, drive: int, chunk: Chunk) -> None:
        for channel, (times, values, names) in chunk.items():
            if channel == NAMED:
                cells = [_text(names[int(v)]) if v >= 0 else "" for v in values.tolist()]
            else:
                cells = ["" if math.isnan(v) else repr(v) for v in values.tolist()]
            known = channel not in self._monitor.predictor.plan.settings.extra_channels
            stem = channel if known else f"extra_{quote(channel, safe='')}"
            self._append(drive, stem, ("time", channel), zip(times.tolist(), cells, strict=True))

    def add_prediction(self, line: Prediction) -> None:
        self._turn_to(line.drive)
        keys = (self._folder.parent.parent.name, self._monitor.mobility, self._folder.name)
        said = (line.probability, str(line.alarm).lower(), line.state, " ".join(line.missing))
        row = (*map(_text, keys), line.time, *said)
        self._append(line.drive, "predictions", _PREDICTIONS, [row])

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()

    def _describe(self) -> Path:
        extra = list(self._monitor.predictor.plan.settings.extra_channels)
        keys = {"mobility": self._monitor.mobility, "extra_channels": extra}
        text = "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in keys.items() if v)
        path = self._folder / "study.toml"
        write_bytes(path, (text + _ONE_SOURCE).encode())
        return path

    def _turn_to(self, drive: int) -> None:
        if drive != self._drive and self._files:
            self.close()
            beside = (self._first.with_name(f"{self._first.name}_{n}") for n in count(2))
            self._folder = next(folder for folder in beside if not folder.exists())
            self._say(f"Recording the new drive in {self._folder}")
        self._drive = drive

    def _append(
        self, drive: int, stem: str, header: Sequence[str], rows: Iterable[Sequence[object]]
    ) -> None:
        if self.failure:
            return
        self._turn_to(drive)
        path = self._folder / f"{stem}.csv"
        try:
            if stem in self._files:
                _append_whole(self._files[stem], _lines(rows))
                return
            if not self._files:
                self._describe()
            write_bytes(path, _lines([header, *rows]))
            self._files[stem] = io.FileIO(path, "a")
        except InputError as error:
            self._fail(error)
        except OSError as error:
            self._fail(
                InputError(path, f"cannot be written ({error.strerror})", "Free some space.")
            )

    def _fail(self, error: InputError) -> None:
        self.failure = error
        self._say(f"Recording has stopped, and predictions go on. {error}")


def _append_whole(file: io.FileIO, data: bytes) -> None:
    """Half a line would be read as another number, so take it back."""
    size, written = file.tell(), 0
    try:
        while written < len(data):
            written += file.write(data[written:])
    except OSError:
        with suppress(OSError):
            file.truncate(size)
        raise


def _lines(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="replace")


def _text(name: str) -> str:
    return re.sub(FORMULA, r"'\1", name)
