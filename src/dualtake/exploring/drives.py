"""The loaded drives of a study."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, overload

import polars as pl

from dualtake.core.drive import KEYS
from dualtake.core.errors import InputError, suggest
from dualtake.dataset.takeovers import stacked
from dualtake.exploring.display import titled_table
from dualtake.exploring.drive import LoadedDrive
from dualtake.exploring.epochs import Epochs

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EVENTS = ("takeover", "request")


class Drives(Sequence[LoadedDrive]):
    """What `dualtake.load` returns: the drives, in the order of their names.

    Pick one by its place, as `drives[0]`, or by its names, as `drives["P01", "car", "city"]`.

    Attributes:
        frame: All drives in one long table, with their names and conditions.
        takeovers: The table of `dualtake.takeovers`.
        summary: A row for each drive, with its minutes, takeovers and requests.

    Raises:
        InputError: No drive has the names that you pick.

    Example:
        >>> import dualtake, polars as pl
        >>> drive = pl.DataFrame({"time": range(30), "vx": 9.0})
        >>> drives = dualtake.load(drive.with_columns(brake=pl.col("time") == 20), rate=1)
        >>> drives.epochs(before=1, after=1).frame.select("lag", "brake").rows()
        [(-1.0, 0.0), (0.0, 1.0), (1.0, 0.0)]
    """

    def __init__(self, drives: Sequence[LoadedDrive]) -> None:
        self._drives = list(drives)

    def __len__(self) -> int:
        return len(self._drives)

    @overload
    def __getitem__(self, key: int | str | tuple[str, str, str]) -> LoadedDrive: ...
    @overload
    def __getitem__(self, key: slice) -> "Drives": ...
    def __getitem__(self, key: int | str | tuple[str, str, str] | slice) -> "LoadedDrive | Drives":
        if isinstance(key, slice):
            return Drives(self._drives[key])
        if not isinstance(key, str | tuple):
            return self._drives[key]
        name = key if isinstance(key, str) else "/".join(map(str, key))
        named = {str(drive): drive for drive in self._drives}
        if name not in named:
            fix = "Give its participant, mobility and drive, as `drives.summary` lists them."
            raise InputError("drives", f"there is no {name!r}", fix)
        return named[name]

    @cached_property
    def frame(self) -> pl.DataFrame:
        return stacked([(drive.recording, drive.frame) for drive in self])

    @cached_property
    def takeovers(self) -> pl.DataFrame:
        return stacked([(drive.recording, drive.takeovers) for drive in self], leading=4)

    @cached_property
    def summary(self) -> pl.DataFrame:
        def row(drive: LoadedDrive) -> pl.DataFrame:
            time, (takeovers, requests) = pl.col("time"), drive.events()
            minutes = ((time.max() - time.min()) / 60).round(1)
            return drive.frame.select(
                minutes=minutes, takeovers=len(takeovers), requests=len(requests)
            )

        return stacked([(drive.recording, row(drive)) for drive in self])

    def epochs(
        self, around: str = "takeover", before: float = 10, after: float = 5, matched: bool = False
    ) -> Epochs:
        """Cut the signals around each event.

        Args:
            around: `"takeover"` or `"request"`.
            before, after: The seconds to keep on each side, 0 to 600.
            matched: Whether to add, for each event, a random moment of the same drive with no
                intervention or request in its epoch. A drive may have no such moment.

        Returns:
            `Epochs`, with a `frame`, a `mean` and a `plot`.

        Raises:
            InputError: An argument is out of range, or the drives have no such event.
        """
        if around not in _EVENTS:
            raise InputError("around", f"{around!r} is no event", suggest(around, _EVENTS))
        for name, seconds in (("before", before), ("after", after)):
            if not 0 <= seconds <= 600:
                raise InputError(name, f"{seconds:g} s is out of range", "Choose 0 to 600.")
        parts = [(d.recording, d.epoch_rows(around, before, after, matched)) for d in self]
        if not any(len(part) for _, part in parts):
            raise InputError("around", f"no drive has a {around}", "Look at `drives.summary`.")
        number = pl.struct(*KEYS, "epoch").rank("dense") - 1
        return Epochs(stacked(parts, leading=5).with_columns(epoch=number), around)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a line for each drive, with its takeovers and requests. Returns the axes."""
        from dualtake.exploring.plots import plot_events

        return plot_events(ax, {str(d): (d.frame["time"].to_numpy(), *d.events()) for d in self})

    def __repr__(self) -> str:
        people = len({drive.participant for drive in self})
        takeovers = sum(len(drive.events()[0]) for drive in self)
        return f"Drives: {len(self):,}, participants: {people:,}, takeovers: {takeovers:,}"

    def _repr_html_(self) -> str:
        return titled_table(repr(self), self.summary if self else pl.DataFrame())
