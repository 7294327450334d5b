"""What the monitor says once a stride."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from dualtake.core.arrays import Matrix

State = Literal["warming_up", "ok", "degraded", "intervening", "stale"]
STATES: tuple[State, ...] = get_args(State)


@dataclass(frozen=True, slots=True)
class Prediction:
    """Only `ok` and `degraded` have a probability. `drive` counts the clock's restarts, from 1.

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

    def to_dict(self) -> dict[str, Any]:
        line = {name: getattr(self, name) for name in ("time", "probability", "alarm", "state")}
        if self.missing:
            line["missing"] = list(self.missing)
        if self.drive > 1:
            line["drive"] = self.drive
        return line
