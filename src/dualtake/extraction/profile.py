"""What is known about a person before a drive starts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from dualtake.core.arrays import Floats
from dualtake.core.errors import InputError
from dualtake.support.outputs import write_bytes

SPEED_BIN = 0.5  # m/s
SPEED_BINS = 120

Amount = Annotated[float, Field(ge=0, le=1e12)]
BySpeed = Annotated[tuple[Amount, ...], Field(min_length=SPEED_BINS, max_length=SPEED_BINS)]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Norm(_Stored):
    """The resting level of one physiological signal."""

    mean: float
    std: Amount


class Habits(_Stored):
    """Totals over a person's drives on one mobility. `seconds` counts time without input."""

    seconds: Amount = 0
    takeovers: Amount = 0
    seconds_by_speed: BySpeed = (0.0,) * SPEED_BINS
    takeovers_by_speed: BySpeed = (0.0,) * SPEED_BINS

    def to_array(self) -> Floats:
        totals = (self.seconds, self.takeovers, *self.seconds_by_speed, *self.takeovers_by_speed)
        return np.array(totals, dtype=np.float64)

    @classmethod
    def from_array(cls, totals: Floats) -> Self:
        seconds, takeovers, *by_speed = totals.tolist()
        return cls(
            seconds=seconds,
            takeovers=takeovers,
            seconds_by_speed=by_speed[:SPEED_BINS],
            takeovers_by_speed=by_speed[SPEED_BINS:],
        )

    def __add__(self, other: Self) -> Self:
        return self.from_array(self.to_array() + other.to_array())


class Profile(_Stored):
    """A person's resting norms by signal, and their habits by mobility."""

    format: Literal[1] = 1
    norms: dict[str, Norm] = {}
    habits: dict[str, Habits] = {}

    def after(self, drives: Iterable[tuple[str, Habits]]) -> Self:
        """This profile with more drives added, each as its mobility and its habits."""
        habits = dict(self.habits)
        for mobility, more in drives:
            habits[mobility] = habits[mobility] + more if mobility in habits else more
        return self.model_copy(update={"habits": habits})

    def save(self, path: str | Path) -> None:
        write_bytes(Path(path), self.model_dump_json().encode())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            return cls.model_validate_json(Path(path).read_bytes())
        except OSError as error:
            raise InputError(path, f"cannot be read ({error.strerror})", "Check it.") from error
        except ValidationError as error:
            raise InputError(
                path,
                "is no rider profile that this release can read",
                "Make it again with `dualtake profile`, or upgrade DualTake.",
            ) from error
