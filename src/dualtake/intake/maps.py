"""How study.toml says that a column becomes a channel."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dualtake.core.errors import suggest


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Item = TypeVar("Item")
Some = Annotated[tuple[Item, ...], BeforeValidator(_listed)]
Positive = Annotated[float, Field(ge=1e-6, le=1e9)]
Factor = Annotated[float, Field(ge=-1e15, le=1e15)]
Side = Literal["left", "right"]
Axis = Literal["right", "left", "up", "down", "forward", "back"]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"has the unknown key {key!r}. {suggest(key, cls.model_fields)}")
        return table


class Rule(Section):
    """What a cell must be. A bare value or list stands for `equals`; "" is an empty cell."""

    equals: Some[str | Factor] = ()
    min: float | None = None
    max: float | None = None


Rules = dict[
    str, Annotated[Rule, BeforeValidator(lambda v: v if isinstance(v, dict) else {"equals": v})]
]


class ChannelMap(Section):
    """How a channel is made. Several columns are added up. `min` and `max` clip the result."""

    column: Some[str] = ()
    unit: str | None = None
    scale: Factor | None = None
    add: Factor = 0.0
    min: Factor | None = None
    max: Factor | None = None
    full_lock: Positive | None = None
    missing: Some[float] | None = None
    values: dict[str, Factor] = {}
    valid: Rules = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("needs `min` below `max`")
        if (self.full_lock or 0) > 30 and (self.unit or "").lower().startswith("rad"):
            raise ValueError("has a `full_lock` in degrees for a column in rad. Give it in rad.")
        return self


ColumnOrMap = Annotated[
    ChannelMap, BeforeValidator(lambda v: v if isinstance(v, dict) else {"column": v})
]


class World(Section):
    """Motion along two axes of the world. `heading` is 0 along the first, 90° along the second."""

    velocity: tuple[str, str] | None = None
    position: tuple[str, str] | None = None
    unit: str | None = None
    heading: ColumnOrMap | None = None
    turns: Side = "left"

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.velocity) == bool(self.position):
            raise ValueError("needs either `velocity` or `position`, as two columns")
        if self.heading and len(self.heading.column) != 1:
            raise ValueError("needs one `column` for its `heading`")
        return self


class Gaze(Section):
    x: Some[str] = ()
    y: Some[str] = ()
    size: tuple[Positive, Positive] | None = None
    origin: Literal["top-left", "bottom-left", "centre"] = "top-left"
    segment: str | None = None
    segments: dict[str, tuple[Factor, Factor, Positive, Positive]] = {}
    direction: tuple[str, str, str] | None = None
    axes: tuple[Axis, Axis, Axis] = ("right", "up", "forward")
    head_angles: tuple[str, str, str] | None = None
    head_turns: tuple[Side, Literal["up", "down"], Side] = ("right", "down", "left")
    head_quaternion: tuple[str, str, str, str] | None = None
    head_axes: tuple[Axis, Axis, Axis] | None = None
    heading: Factor = 0.0
    projection: Literal["flat", "360"] = "flat"
    fov: Some[Annotated[float, Field(ge=1, le=360)]] = ()
    areas: dict[str, Some[str]] = {}
    missing: Some[float] | None = None
    valid: Rules = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        pairs = ({"right", "left"}, {"up", "down"}, {"forward", "back"})
        for key, axes in (("axes", self.axes), ("head_axes", self.head_axes)):
            if axes and any(pair.isdisjoint(axes) for pair in pairs):
                raise ValueError(f"needs `{key}` to run sideways, vertically and lengthways")
        if len(self.fov) not in (0, 2) or (
            self.projection == "flat" and max((0, *self.fov)) >= 180
        ):
            raise ValueError("needs `fov` as [width, height] in degrees, under 180 in a flat frame")
        if self.head_angles and self.head_quaternion:
            raise ValueError("has both `head_angles` and `head_quaternion`. Keep one.")
        if bool(self.segment) != bool(self.segments):
            raise ValueError("needs `segment` and `segments` together")
        return self


AS_IT_IS = ChannelMap.model_construct()
