"""What became of a ride's alarms and takeovers, counted as the report counts them."""

import math
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from dualtake.control.labels import LabelledWindows, label_windows
from dualtake.control.timeline import Control
from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Flags, Floats
from dualtake.core.settings import Settings
from dualtake.live.live_drive import LiveDrive
from dualtake.live.prediction import Prediction
from dualtake.prediction.alarm_outcomes import alarm_outcomes

MOST_WINDOWS = 500_000  # of one drive


@dataclass(frozen=True)
class Account:
    """The outcomes of a ride.

    Attributes:
        takeovers: All of them, also those with no prediction in the horizon before.
        missed: The takeovers that had a prediction before them, but no alarm.
        lead_times: For each takeover that was caught, the seconds from its first hit.
        alarms: All of them, also those whose outcome is not known.
        hits: The alarms that a takeover followed within the horizon.
        false_alarms: The alarms that none followed.
        hours: The time that had a prediction with a known outcome.

    >>> Account(takeovers=2, missed=1, lead_times=(1.5,), alarms=3, hits=1, false_alarms=2).caught
    1
    """

    takeovers: int = 0
    missed: int = 0
    lead_times: tuple[float, ...] = ()
    alarms: int = 0
    hits: int = 0
    false_alarms: int = 0
    hours: float = 0.0

    @property
    def caught(self) -> int:
        return len(self.lead_times)

    @property
    def median_lead_time(self) -> float | None:
        return float(np.median(self.lead_times)) if self.lead_times else None

    @property
    def false_alarms_per_hour(self) -> float | None:
        return self.false_alarms / self.hours if self.hours else None

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: own + vars(other)[name] for name, own in vars(self).items()})

    def __str__(self) -> str:
        takeovers = f"Takeovers: {self.takeovers:,} ({self.caught:,} caught, {self.missed:,} missed"
        if unseen := self.takeovers - self.caught - self.missed:
            takeovers += f", {unseen:,} not scored"
        alarms = f"Alarms: {self.alarms:,} (hits {self.hits:,}, false {self.false_alarms:,}"
        if unknown := self.alarms - self.hits - self.false_alarms:
            alarms += f", outcome unknown {unknown:,}"
        text = f"{takeovers}). {alarms})."
        if self.hours:
            text += f" False alarms an hour: {self.false_alarms_per_hour:,.0f}."
        return f"{text} Median lead time: {self.median_lead_time:.1f} s." if self.caught else text


class Windows(NamedTuple):
    """Those with a probability, and those without because the person was intervening."""

    time: Floats
    probability: Floats
    threshold: Floats
    alarm: Floats
    label: Floats
    takeover: Floats


class Alarm(NamedTuple):
    time: float
    probability: float
    outcome: str  # hit, false or unknown


class Takeover(NamedTuple):
    time: float
    kind: str
    outcome: str  # caught, missed or unscored
    lead_time: float | None


class Outcomes(NamedTuple):
    windows: Windows
    alarms: list[Alarm]
    takeovers: list[Takeover]
    account: Account


_WIDTH = len(Windows._fields)


class DriveLog:
    """One drive's predictions with their labels.

    Only the monitor's thread calls `add` and `label`. Any thread may call `outcomes`, since
    copying or changing a slice of an array is one step for the interpreter.
    """

    def __init__(self, number: int, settings: Settings) -> None:
        self.number, self._settings = number, settings
        self.drive: LiveDrive | None = None
        self._rows = array("d")
        self._final = 0  # rows whose horizon has passed
        self._takeovers: Sequence[tuple[float, str]] = ()

    def add(self, line: Prediction) -> None:
        if line.state not in ("warming_up", "stale") and len(self._rows) < MOST_WINDOWS * _WIDTH:
            said = (math.nan if n is None else n for n in (line.probability, line.threshold))
            self._rows.fromlist([line.time, *said, line.alarm, math.nan, math.nan])

    def label(self) -> Control | None:
        """Returns the timeline that the labels came from."""
        if not (known := self.drive and self.drive.control()):
            return None
        control, until = known
        horizon, first = self._settings.horizon, self._final * _WIDTH
        rows = np.array(self._rows[first:]).reshape(-1, _WIDTH)
        time = rows[:, 0].copy()
        labels = label_windows(control, time, until, horizon)
        rows[:, -2:] = np.column_stack((labels.label, labels.takeover))
        self._rows[first:] = array("d", rows.tobytes())
        self._final += int(np.count_nonzero(time + horizon <= until + TOLERANCE))
        found = control.takeovers()
        self._takeovers = list(zip(found.time.tolist(), found.kind, strict=True))
        return control

    def outcomes(self) -> Outcomes:
        """As of the latest `label`."""
        windows = Windows(*np.array(self._rows[:]).reshape(-1, _WIDTH).T)
        predicted = ~np.isnan(windows.probability)
        time, probability, _, alarm, label, takeover = (column[predicted] for column in windows)
        raised: Flags = alarm == 1
        found = alarm_outcomes(
            LabelledWindows(np.zeros(len(time), int), time, label), takeover, raised
        )
        outcome = np.select([found.hit[raised], found.false[raised]], ["hit", "false"], "unknown")
        alarms = map(Alarm, time[raised].tolist(), probability[raised].tolist(), outcome.tolist())
        leads = dict(
            zip(takeover[found.first_hits].tolist(), found.lead_times.tolist(), strict=True)
        )
        takeovers = list(self._judged(leads, set(takeover[found.first_windows].tolist())))
        account = Account(
            takeovers=len(takeovers),
            missed=len(found.first_windows) - len(found.first_hits),
            lead_times=tuple(leads.values()),
            alarms=int(raised.sum()),
            hits=int(found.hit.sum()),
            false_alarms=int(found.false.sum()),
            hours=int(np.count_nonzero(~np.isnan(label))) * self._settings.stride / 3600,
        )
        return Outcomes(windows, list(alarms), takeovers, account)

    def _judged(self, leads: dict[float, float], scored: set[float]) -> Iterable[Takeover]:
        kinds = dict.fromkeys(scored, "") | dict(self._takeovers)
        for time, kind in sorted(kinds.items()):
            outcome = "caught" if time in leads else "missed" if time in scored else "unscored"
            yield Takeover(time, kind, outcome, leads.get(time))
