"""A live drive on disk, in the native layout. Files only ever grow by whole lines."""

import csv
import io
import json
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote

from dualtake.core.channels import CHANNELS
from dualtake.core.drive import Series
from dualtake.core.errors import InputError
from dualtake.io.study.config import NAME, RIDE_SOURCE
from dualtake.live.live_drive import Chunk
from dualtake.live.monitor import Monitor
from dualtake.live.prediction import Prediction
from dualtake.live.reading.samples import NAMED, cells_of
from dualtake.support.outputs import FORMULA, write_bytes

PAGE = "ride.html"
_PAGE_EVERY = 60.0  # s, so that a killed monitor leaves one too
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
    "threshold",
    "calibrating",
)


class Recorder:
    """One CSV file a channel, and the ride's page. A new drive gets a folder beside the first.

    If the disk fails, recording stops and `failure` says why, but predictions go on.
    """

    def __init__(
        self, folder: Path, monitor: Monitor, say: Callable[[str], None], page: Callable[[], bytes]
    ) -> None:
        self.failure: InputError | None = None
        self._first = self._folder = folder.resolve()
        self._monitor, self._say, self._page = monitor, say, page
        self._files: dict[str, io.FileIO] = {}
        self._drive = 1
        self._page_due = time.monotonic() + _PAGE_EVERY
        if not self._claim(self._first):
            cause = "already holds something, or another monitor is recording there"
            raise InputError(folder, cause, "Name a new or empty folder.")

    def add(self, drive: int, chunks: Sequence[Chunk], lines: Sequence[Prediction]) -> None:
        with self._guarded():
            if drive != self._drive:
                self._turn_to(drive)
            for chunk in chunks:
                for channel, series in chunk.items():
                    self._add_samples(channel, series)
            if lines:
                self._append("predictions", _PREDICTIONS, map(self._row, lines))
            if time.monotonic() > self._page_due:
                self._save_page()

    def end_drive(self) -> None:
        with self._guarded():
            self._save_page()

    def close(self) -> None:
        """A folder in which nothing was recorded is left empty."""
        if not self._files:
            with suppress(OSError):
                (self._folder / NAME).unlink(missing_ok=True)
        while self._files:
            self._files.popitem()[1].close()

    def _claim(self, folder: Path) -> bool:
        """Of two monitors that start at once, only one can create the folder's study.toml."""
        extra = [name for name in self._monitor.reader.channels if name not in CHANNELS]
        keys = {"mobility": self._monitor.mobility, "extra_channels": extra}
        text = "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in keys.items() if v)
        try:
            if folder.is_file() or any(folder.glob("*")):
                return False
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / NAME).open("xb") as file:
                file.write((text + RIDE_SOURCE).encode())
        except FileExistsError:
            return False
        except OSError as error:
            raise _unwritable(folder, error) from error
        return True

    def _turn_to(self, drive: int) -> None:
        self._drive = drive
        if self._files and not self.failure:
            self.close()
            beside = (self._first.with_name(f"{self._first.name}_{n}") for n in count(2))
            self._folder = next(folder for folder in beside if self._claim(folder))
            self._say(f"Recording the new drive in {self._folder}")

    def _add_samples(self, channel: str, series: Series) -> None:
        values = cells_of(channel, series)
        if channel == NAMED:
            cells = [_text(name or "") for name in values]
        else:
            cells = ["" if math.isnan(value) else repr(value) for value in values]
        stem = channel if channel in CHANNELS else f"extra_{quote(channel, safe='')}"
        self._append(stem, ("time", channel), zip(series.time.tolist(), cells, strict=True))

    def _row(self, line: Prediction) -> Sequence[object]:
        keys = (self._folder.parent.parent.name, self._monitor.mobility, self._folder.name)
        said = (line.probability, str(line.alarm).lower(), line.state, " ".join(line.missing))
        return (*map(_text, keys), line.time, *said, line.threshold, str(line.calibrating).lower())

    def _save_page(self) -> None:
        self._page_due = time.monotonic() + _PAGE_EVERY
        if self._files and not self.failure:
            write_bytes(self._folder / PAGE, self._page())

    def _append(self, stem: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        if self.failure:
            return
        if stem in self._files:
            _append_whole(self._files[stem], _lines(rows))
            return
        path = self._folder / f"{stem}.csv"
        write_bytes(path, _lines([header, *rows]))
        self._files[stem] = io.FileIO(path, "a")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            self.failure = _unwritable(self._folder, error) if isinstance(error, OSError) else error
            self._say(f"Recording has stopped, and predictions go on. {self.failure}")


def _unwritable(folder: Path, error: OSError) -> InputError:
    fix = "Free some space, or choose another place."
    return InputError(folder, f"cannot be written ({error.strerror})", fix)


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
