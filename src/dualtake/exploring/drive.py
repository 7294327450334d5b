"""One loaded drive."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from dualtake.control.epochs import cut_epochs, matched_moments
from dualtake.control.measures import measure_takeovers
from dualtake.control.timeline import Control, control_of
from dualtake.core.arrays import Floats
from dualtake.core.drive import Drive, Recording
from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import Settings
from dualtake.dataset.takeovers import takeover_frame
from dualtake.exploring.display import titled_table
from dualtake.signals.synchronised import Synchronised, synchronised

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def prepared(
    settings: Settings, rate: float, drive: Drive
) -> tuple[Synchronised, Control, pl.DataFrame]:
    """All that a `LoadedDrive` keeps of the samples."""
    takeovers = takeover_frame(measure_takeovers(drive, settings))
    return synchronised(drive, settings, rate), control_of(drive, settings), takeovers


class LoadedDrive:
    """One drive from `dualtake.load`.

    Attributes:
        participant, mobility, name: Which drive it is.
        conditions: Its conditions, by name.
        frame: `time` in seconds on the drive's clock, and a column for each signal.
        takeovers: Its rows of `dualtake.takeovers`.
        requests: The times at which its requests began.
    """

    def __init__(
        self,
        recording: Recording,
        settings: Settings,
        signals: Synchronised,
        control: Control,
        takeovers: pl.DataFrame,
    ) -> None:
        self.recording, self.takeovers = recording, takeovers
        self.participant, self.mobility = recording.participant, recording.mobility
        self.name, self.conditions = recording.name, dict(recording.conditions)
        self.requests: Floats = control.requests()[:, 0]
        self._settings, self._signals, self._control = settings, signals, control

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self._frame({"time": self._signals.time}, self._signals.values)

    def plot(self, signals: str | Sequence[str] | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw some signals, by default all, with the takeovers and requests. Returns the axes.

        Several signals are drawn one above another, each scaled to its own range.
        """
        from dualtake.exploring.plots import plot_drive

        known = [name for name in self._signals.values if name != "gaze_object"]
        if signals is None:
            signals = [name for name in known if name != "intervening"]
        names = [signals] if isinstance(signals, str) else signals
        for name in set(names).difference(known):
            raise InputError("signals", f"{self} has no {name!r} to draw", suggest(name, known))
        values = {name: self._signals.values[name] for name in names}
        return plot_drive(ax, str(self), self._signals.time, values, *self.events())

    def events(self) -> tuple[Floats, Floats]:
        """The times of the takeovers, and those of the requests."""
        return self.takeovers["time"].drop_nulls().to_numpy(), self.requests

    def epoch_rows(self, around: str, before: float, after: float, matched: bool) -> pl.DataFrame:
        """This drive's part of `Drives.epochs`."""
        events = self.takeovers.drop_nulls("time").select("kind", "requested", event_time="time")
        if around == "request":
            asked = self.takeovers.select("kind", "requested", event_time="request_time")
            events = pl.DataFrame({"event_time": self.requests.round(6)}).join(
                asked, "event_time", "left", maintain_order="left"
            )
        events = events.with_row_index("epoch").with_columns(matched=False)
        if matched:
            times = np.array(events["event_time"], dtype=np.float64)
            controls = matched_moments(
                self._control, self._signals.time, times, before, after, self._settings
            )
            pairs = events.with_columns(event_time=pl.Series(controls), matched=True)
            events = pl.concat([events, pairs.filter(~np.isnan(controls))])
        moments = np.array(events["event_time"], dtype=np.float64)
        lags, values = cut_epochs(self._signals, moments, before, after)
        leading = events.select("epoch", "matched", "event_time", "kind", "requested")
        leading = leading[np.repeat(np.arange(len(events)), len(lags))]
        return self._frame(leading.to_dict() | {"lag": np.tile(lags, len(events))}, values)

    def _frame(
        self, leading: Mapping[str, pl.Series | Floats], values: Mapping[str, Floats]
    ) -> pl.DataFrame:
        signals = [
            pl.Series(f"signal_{name}" if name in leading else name, v.ravel(), nan_to_null=True)
            for name, v in values.items()
        ]
        frame = pl.DataFrame(leading).hstack(signals)
        if "gaze_object" not in values:
            return frame
        classes = pl.Series("gaze_object", self._settings.gaze_classes)
        return frame.with_columns(classes.gather(frame["gaze_object"].cast(pl.UInt32)))

    def __repr__(self) -> str:
        return f"{self.participant}/{self.mobility}/{self.name}"

    def _repr_html_(self) -> str:
        takeovers, requests = map(len, self.events())
        facts = {**self.conditions, "takeovers": takeovers, "requests": requests}
        listed = ", ".join(f"{name}: {value}" for name, value in facts.items())
        return titled_table(f"Drive {self} ({listed})", self.frame)
