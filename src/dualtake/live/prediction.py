"""What the monitor says once a stride."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from dualtake.core.arrays import Matrix

State = Literal["warming_up", "ok", "degraded", "intervening", "stale"]
STATES: tuple[State, ...] = get_args(State)


@dataclass(frozen=True, slots=True)
class Prediction:
    """The monitor's answer for the window that ends at `time`, in seconds.

    Attributes:
        state: `warming_up`, `ok`, `degraded`, `intervening` or `stale`.
        probability: Of a takeover within the horizon. Only `ok` and `degraded` have one.
        alarm: Whether an alarm is raised now.
        missing: The channels that the model had to do without.
        drive: The drive's number, which goes up from 1 at each restart of the clock.
        threshold: The probability above which an alarm is raised. It follows the outcomes.
        calibrating: Whether the level of the probability is still a guess.
        distrusted: For each channel that is sent but not used, the cause and its fix.

    >>> Prediction(13.0, "degraded", 0.12, missing=("eda",)).to_dict()
    {'time': 13.0, 'probability': 0.12, 'alarm': False, 'state': 'degraded', 'missing': ['eda']}
    """

    time: float
    state: State
    probability: float | None = None
    alarm: bool = False
    missing: tuple[str, ...] = ()
    drive: int = 1
    features: Matrix | None = field(default=None, repr=False, compare=False)
    threshold: float | None = None
    calibrating: bool = False
    distrusted: Mapping[str, str] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """The line that the command prints. Keys with nothing to say are left out."""
        line = {name: getattr(self, name) for name in ("time", "probability", "alarm", "state")}
        if self.threshold is not None:
            line["threshold"] = self.threshold
        if self.calibrating:
            line["calibrating"] = True
        if self.missing:
            line["missing"] = list(self.missing)
        if self.distrusted:
            line["distrusted"] = dict(self.distrusted)
        if self.drive > 1:
            line["drive"] = self.drive
        return line

    def to_json(self) -> str:
        """`to_dict` as JSON, without a line end."""
        return json.dumps(self.to_dict())
