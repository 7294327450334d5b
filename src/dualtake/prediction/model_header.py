"""What the JSON header of a model file may hold."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from dualtake.core.settings import Settings

MOST_CARRIES = 100

Variance = Annotated[float, Field(ge=0, le=100)]
Positive = Annotated[float, Field(ge=1e-3, le=1e9)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class StoredTrees(_Entry):
    kind: Literal["trees"] = "trees"
    flags: int = Field(lt=2**16)
    logistic: bool


class StoredNetwork(_Entry):
    kind: Literal["network"] = "network"
    architecture: str
    steps: int = Field(gt=0)


class _Added(_Entry):
    """Trees that were added when the model was carried, over the first `width` features."""

    width: int = Field(gt=0)
    domain: int
    pass_on: bool


class StoredPoint(_Entry):
    slope: float = Field(gt=0, lt=1e6)
    intercept: float = Field(gt=-1e6, lt=1e6)
    threshold: float = Field(ge=0, le=1)
    doubt: Variance


class StoredVariant(_Entry):
    """The `members` vote on the first `width` features."""

    members: list[Annotated[StoredTrees | StoredNetwork, Field(discriminator="kind")]] = Field(
        min_length=1
    )
    shares: list[float]
    width: int = Field(gt=0)
    added: list[_Added] = Field(max_length=MOST_CARRIES)
    points: dict[str, StoredPoint]
    otherwise: StoredPoint


class _Adaptation(_Entry):
    person: Variance
    drive: Variance
    slope: Variance
    speed: Variance
    state: Variance
    place: Variance
    memory: Positive
    carries: bool
    before_calibration: bool
    states: tuple[str, ...] = Field(max_length=100)


class Header(_Entry):
    name: str
    settings: Settings
    signals: list[str]
    states: list[str]
    pulses: list[str]
    counts_start: bool
    custom_features: list[tuple[str, str | tuple[str, ...], float]]
    features: list[str] = Field(min_length=1)
    consulted: list[str]
    sources: list[str]
    target: str | None
    adaptation: _Adaptation | None
    following: tuple[Positive, Annotated[float, Field(gt=0, le=10)], Positive, Variance]
    main: StoredVariant
    fallback_models: dict[str, StoredVariant]
    unrecorded: dict[str, tuple[str, ...]]
    map_cells: dict[str, float]
    limits: dict[str, dict[str, tuple[float, float, float]]]
