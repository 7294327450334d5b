"""How study.toml says that a column becomes a channel."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dualtake.core.errors import suggest


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Item = TypeVar("Item")
Some = Annotated[tuple[Item, ...], BeforeValidator(_listed)]
Positive = Annotated[float, Field(ge=1e-6, le=1e9)]
Factor = Annotated[float, Field(ge=-1e15, le=1e15)]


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


AS_IT_IS = ChannelMap.model_construct()
