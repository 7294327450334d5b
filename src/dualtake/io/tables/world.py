"""The columns that a source's `world` names, as the vehicle's own motion."""

from collections.abc import Collection

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.drive import Series
from dualtake.core.errors import InputError
from dualtake.intake.doubts import unit_doubts, value_doubts
from dualtake.intake.maps import ChannelMap, World
from dualtake.intake.motion import body_motion, heading_doubts
from dualtake.intake.names import simplify_unit
from dualtake.intake.units import to_channel
from dualtake.io.streams import Stream
from dualtake.io.tables.cells import Sheet, Table
from dualtake.io.tables.rules import look_up, passes


def world_columns(world: World) -> list[str]:
    heading = (*world.heading.column, *world.heading.valid) if world.heading else ()
    return [*(world.velocity or world.position or ()), *heading]


def add_motion(
    stream: Stream, sheet: Sheet, table: Table, time: Floats, world: World, mapped: Collection[str]
) -> None:
    """Channels that the source has `mapped`, and a logged yaw rate, stand."""
    stream.drop(*{"vx", "vy"}.difference(mapped))  # columns of those names would be the world's
    kind, spec, axes = "vx" if world.velocity else "x", ChannelMap(unit=world.unit), []
    for column in map(sheet.need, world.velocity or world.position or ()):
        stream.report(unit_doubts(kind, spec, sheet.unit(column)))
        axes.append(to_channel(kind, table.numbers(column), spec, sheet.unit(column)))
    heading = _heading(sheet, table, world.heading) if world.heading else None
    made = body_motion(time, axes[0] + 1j * axes[1], heading, world)
    if heading is not None:
        stream.report(heading_doubts(made["vx"], made["vy"]))
    if world.position:
        made |= {"x": axes[0], "y": axes[1]}
        stream.guessed -= {"x", "y"}
    for name, values in made.items():
        if name not in mapped and not (name == "yaw_rate" and name in stream.channels):
            stream.channels[name] = Series(time, np.where(np.isinf(values), np.nan, values))
    if "vx" not in mapped:
        doubts = value_doubts("vx", stream.channels["vx"], stated=bool(world.unit))
        fix = 'Give its source a `world.unit` in study.toml, such as "km/h" or "cm".'
        stream.report(doubt._replace(fix=fix) for doubt in doubts)


def _heading(sheet: Sheet, table: Table, spec: ChannelMap) -> Floats:
    """In radians. A wrong unit could pass unseen on a straight road, so it must be stated."""
    column = sheet.need(spec.column[0])
    unit = simplify_unit(spec.unit or sheet.unit(column))
    if unit not in ("deg", "rad"):
        fix = f'Set `world.heading = {{ column = "{column}", unit = "deg" }}`, or "rad".'
        raise InputError(f"{sheet.place}, column {column!r}", "states no unit of angle", fix)
    raw = look_up(table, column, spec.values) if spec.values else table.numbers(column)
    angles = to_channel("heading", np.where(passes(sheet, table, spec.valid), raw, np.nan), spec)
    return np.radians(angles) if unit == "deg" else angles
