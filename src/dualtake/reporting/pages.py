"""What the pages share: tables of text, and templates that escape all they are given."""

import math
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined


class TextTable(NamedTuple):
    """The first `names` columns hold names, and the others figures."""

    header: tuple[str, ...]
    rows: list[tuple[str, ...]]
    names: int = 1


def cell(value: float | None, style: str = ",") -> str:
    return "–" if value is None or math.isnan(value) else format(value, style)


def render(template: str, /, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("dualtake.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(values)
