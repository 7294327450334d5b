"""Write a synthetic study in the native layout."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from dualtake.core.drive import Drive, Series
from dualtake.core.errors import InputError
from dualtake.simulation.recordings import PAPER_MINUTES, PAPER_PARTICIPANTS, simulate_recordings
from dualtake.simulation.scene import EXTRA_CHANNELS
from dualtake.support.outputs import scratch_folder

# The channels of one file share their timestamps.
_FILES = {
    "eda": ("eda",),
    "hr": ("hr",),
    "ibi": ("ibi",),
    "gaze": ("gaze_x", "gaze_y", "gaze_object"),
    "vehicle": ("steering", "vx", "vy", "yaw_rate", "aggressive", "proactive", "brake", "throttle"),
    "scene": ("automation", "request", "lead_distance", "lane_offset", "x", "y", *EXTRA_CHANNELS),
}
_CONFIG = f"synthetic = true\nextra_channels = {json.dumps(EXTRA_CHANNELS)}\n"


def simulate(
    folder: str | Path,
    participants: int = PAPER_PARTICIPANTS,
    seed: int = 0,
    minutes: float = PAPER_MINUTES,
) -> Path:
    """Write raw signals of the same people in a `car` and on a `scooter`.

    The study is synthetic, and is for trying the tools. The defaults give the paper's size.

    Args:
        folder: A new or empty folder.
        participants: How many people.
        seed: The same seed gives the same study.
        minutes: How long each person is recorded, over all eight of their drives.

    Returns:
        The folder.

    Raises:
        InputError: A size is out of range, or the folder holds something or cannot be written.

    Example:
        >>> sorted(path.name for path in simulate("study", participants=1, minutes=1).iterdir())
        ['P01', 'study.toml']
    """
    for name, value, low, high in (
        ("participants", participants, 1, 10_000),
        ("seed", seed, 0, 2**31 - 1),
        ("minutes", minutes, 1, 1440),
    ):
        if not low <= value <= high:
            raise InputError(name, f"{value} is out of range", f"Choose {low} to {high:,}.")
    with _new_folder(Path(folder)) as scratch:
        (scratch / "study.toml").write_text(_CONFIG, encoding="utf-8")
        for each in simulate_recordings(participants, seed, minutes):
            _write_drive(each.load(), scratch / each.participant / each.mobility / each.name)
    return Path(folder)


def _write_drive(drive: Drive, folder: Path) -> None:
    folder.mkdir(parents=True)
    for stem, channels in _FILES.items():
        columns = {name: _column(drive.channels[name]) for name in channels}
        table = pl.DataFrame({"time": drive.channels[channels[0]].time, **columns})
        with (folder / f"{stem}.parquet").open("wb") as file:
            table.write_parquet(file)


def _column(series: Series) -> pl.Series:
    values = pl.Series(series.values, nan_to_null=True)
    return pl.Series(series.names).gather(values.cast(pl.UInt32)) if series.names else values


@contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose content appears in `folder` once the block has finished."""
    try:
        existed = folder.exists()
        if folder.is_file() or not all(entry.match(".*.partial") for entry in folder.glob("*")):
            raise InputError(folder, "already holds something", "Name a new or empty folder.")
        # An existing folder is filled, not replaced: it may be a mount, or the working folder.
        with scratch_folder(folder if existed else folder.parent) as scratch:
            yield scratch
            if existed:
                for entry in sorted(scratch.iterdir(), key=Path.is_dir):
                    entry.rename(folder / entry.name)
            else:
                scratch.rename(folder)
    except (OSError, pl.exceptions.ComputeError) as error:
        raise InputError(
            folder, f"cannot be written ({error})", "Free some space, or choose another place."
        ) from error
