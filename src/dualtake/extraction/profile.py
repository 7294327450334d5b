"""What is known about a person before a drive starts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dualtake.core.arrays import Floats
from dualtake.core.errors import InputError
from dualtake.support.outputs import write_bytes

SPEED_BIN = 0.5  # m/s
SPEED_BINS = 120
SPELL_GROWTH = 1.3  # each bin of spells is so much longer than the one before, from 1 s
SPELL_BINS = 24

Amount = Annotated[float, Field(ge=0, le=1e12)]
Correction = Annotated[float, Field(ge=-1e3, le=1e3)]
BySpeed = Annotated[tuple[Amount, ...], Field(min_length=SPEED_BINS, max_length=SPEED_BINS)]
ByLength = Annotated[tuple[Amount, ...], Field(min_length=SPELL_BINS, max_length=SPELL_BINS)]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Norm(_Stored):
    """The resting level of one physiological signal."""

    mean: float
    std: Amount


class Habits(_Stored):
    """Totals over a person's drives on one mobility. `seconds` counts time without input.

    `spells` counts, by their length, the stretches without input that a takeover ended.
    """

    seconds: Amount = 0
    takeovers: Amount = 0
    seconds_by_speed: BySpeed = (0.0,) * SPEED_BINS
    takeovers_by_speed: BySpeed = (0.0,) * SPEED_BINS
    spells: ByLength = (0.0,) * SPELL_BINS

    def to_array(self) -> Floats:
        return np.hstack([getattr(self, name) for name in Habits.model_fields], dtype=np.float64)

    @classmethod
    def from_array(cls, totals: Floats) -> Self:
        seconds, takeovers, *counts = totals.tolist()
        return cls.model_construct(
            seconds=seconds,
            takeovers=takeovers,
            seconds_by_speed=tuple(counts[:SPEED_BINS]),
            takeovers_by_speed=tuple(counts[SPEED_BINS : 2 * SPEED_BINS]),
            spells=tuple(counts[2 * SPEED_BINS :]),
        )

    def __add__(self, other: Self) -> Self:
        return self.from_array(self.to_array() + other.to_array())


class Belief(_Stored):
    """What one model has learnt of a person on one mobility, as its adaptation keeps it."""

    mean: tuple[Correction, ...]
    covariance: tuple[Correction, ...]
    information: Amount
    places: tuple[tuple[Annotated[int, Field(gt=0, lt=2**62)], Correction, Amount], ...]
    false_alarms: tuple[Amount, ...]
    hours: Amount
    surplus: Annotated[float, Field(ge=-1e12, le=1e12)]


class Profile(_Stored):
    """What is known about a person before a ride. Make one with `dualtake.profile`.

    Attributes:
        norms: The resting level of each physiological signal, over all rests.
        rests: The same by the mobility of the rest. A ride uses its own mobility's, if any.
        habits: How often, and at which speeds, the person took over, by mobility.
        beliefs: How the person differs from what a model expects, by model and mobility.

    Raises:
        InputError: From `load`, for a file that is no profile.

    Example:
        >>> Profile().save("rider.json")
        >>> Profile.load("rider.json").habits
        {}
    """

    format: Annotated[Literal[2], BeforeValidator(lambda given: 2 if given == 1 else given)] = 2
    norms: dict[str, Norm] = {}
    habits: dict[str, Habits] = {}
    rests: dict[str, dict[str, Norm]] = {}
    beliefs: dict[str, dict[str, Belief]] = {}

    def on(self, mobility: str) -> Self:
        """For a ride on this mobility, however the profile spells its name."""

        def spelled(name: str) -> str:
            return mobility if name.casefold() == mobility.casefold() else name

        if not self.rests and all(spelled(name) == name for name in self.habits):
            return self
        rests = {spelled(name): norms for name, norms in self.rests.items()}
        beliefs = {m: {spelled(n): b for n, b in by.items()} for m, by in self.beliefs.items()}
        update = {"habits": {}, "rests": rests, "beliefs": beliefs}
        respelled = self.model_copy(update=update)
        return respelled.after((spelled(name), habits) for name, habits in self.habits.items())

    def after(self, drives: Iterable[tuple[str, Habits]]) -> Self:
        """This profile with more drives added, each as its mobility and its habits."""
        habits = dict(self.habits)
        for mobility, more in drives:
            habits[mobility] = habits[mobility] + more if mobility in habits else more
        return self.model_copy(update={"habits": habits})

    def believing(self, model: str, mobility: str, belief: Belief) -> Self:
        theirs = self.beliefs.get(model, {}) | {mobility: belief}
        return self.model_copy(update={"beliefs": self.beliefs | {model: theirs}})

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
