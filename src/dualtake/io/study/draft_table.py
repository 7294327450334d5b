"""The lines that `init` drafts for one kind of plain table."""

import json
import re
from collections.abc import Iterator

from dualtake.core.channels import PEDALS
from dualtake.core.drive import KEYS
from dualtake.intake import units
from dualtake.intake.codes import FLAGS
from dualtake.intake.names import channel_of, split_unit
from dualtake.io.schema import TAKEOVERS
from dualtake.io.study.column_values import Samples
from dualtake.io.study.guesses import FRAMES, guess_direction, guess_world
from dualtake.io.study.survey import Kind
from dualtake.io.tables.cells import Sheet

_NEED_A_UNIT = ("eda", "ibi", "vx", "yaw_rate", "lead_distance", "lane_offset")
_AUTOMATED = re.compile(r"(auto|ad|engaged|active|on$|true|yes).*", re.IGNORECASE)
_LISTED_COLUMNS = 60


def quote(value: object) -> str:
    """TOML for text or a list of it. It is one line, whatever the text holds."""
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    return text.encode(errors="replace").decode()


def table_keys(kind: Kind, sheet: Sheet, keyed: bool) -> Iterator[str]:
    guessed = kind.guessed
    for key in KEYS if keyed else ():
        if column := guessed.get(key) or sheet.find(key):
            yield f"keys.{key} = {quote(column)}" + "  # CHECK" * (key in guessed)
    yield from _time_keys(kind, sheet)
    for channel in sorted(kind.channels):
        column = guessed.get(channel) or sheet.find(channel)
        column = column or next(c for c in sheet.columns if channel_of(c) == channel)
        yield from _channel_keys(channel, column, sheet, kind.samples, channel in guessed)
    if "vx" not in kind.channels:
        yield from _world_keys(sheet, kind.samples)
    if vector := guess_direction(sheet.columns):
        yield f"# gaze.direction = {quote(vector)}  # TODO: with its `axes` and `valid` rule"
        yield '# gaze.projection = "360"  # TODO: or `gaze.fov` for a flat frame'
    elif not kind.channels and kind.device != TAKEOVERS:
        yield "# TODO: map its columns, or `exclude` it."


def left_out(kind: Kind, sheet: Sheet) -> Iterator[str]:
    ours = ("time", *KEYS, *kind.named)
    names = [c for c in sheet.columns if c and c not in kind.guessed.values()]
    if names := [name for name in names if not channel_of(name, ours)]:
        more = len(names) - _LISTED_COLUMNS
        listed = quote(names[:_LISTED_COLUMNS]) + f" and {more} more" * (more > 0)
        yield f"# Columns left out: {listed}"


def _time_keys(kind: Kind, sheet: Sheet) -> Iterator[str]:
    column = kind.guessed.get("time")
    rate = re.search(r"([1-9]\d{0,3}) ?hz", kind.paths[0], re.IGNORECASE)
    if column and not FRAMES.fullmatch(split_unit(column)[0]):
        yield f"time = {quote(column)}  # CHECK: add `time_unit` if it is not in seconds"
    elif column or not (sheet.find("time") or kind.channels == {"ibi"}):
        if column:
            yield f"time = {quote(column)}  # CHECK: it counts frames"
        unknown = f"# rate = 60  # TODO: {'frames' if column else 'rows'} a second"
        yield f"rate = {rate[1]}  # CHECK: from the name" if rate else unknown


def _channel_keys(
    channel: str, column: str, sheet: Sheet, samples: Samples, guessed: bool
) -> Iterator[str]:
    unit = sheet.unit(column)
    known, values = units.is_known(channel, unit), samples.numbers(column)
    start = f"channels.{channel} = {{ column = {quote(column)}"
    in_name = re.search(r"(kmh|kph|mph|mps)$", split_unit(column)[0])
    if channel == "steering" and (not known or (guessed and not unit)):
        yield f"# {start}, full_lock = 450 }}  # TODO: its value at full left lock"
    elif channel == "vx" and in_name and not unit:
        yield f'{start}, unit = "{in_name[1]}" }}  # CHECK'
    elif channel in PEDALS and not unit and (top := abs(values).max(initial=0)) > 1.5:
        yield f"# {start}, scale = {1 / top:.3g} }}  # TODO: 1 over its value at a full press"
    elif not known or (guessed and not unit and channel in _NEED_A_UNIT):
        yield f'# {start}, unit = "?" }}  # TODO: one of {", ".join(units.UNITS[channel])}'
    elif channel in ("automation", "request") and (codes := _codes(column, samples)):
        listed = ", ".join(f"{quote(level)} = {code}" for level, code in codes.items())
        yield f"{start}, values = {{ {listed} }} }}  # CHECK: 1 is on"
    elif guessed:
        yield f"channels.{channel} = {quote(column)}  # CHECK"


def _codes(column: str, samples: Samples) -> dict[str, int]:
    """The `values` of an on/off column, or none where it is read rightly without."""
    levels, manual = samples.levels(column), "manual" in column.lower()
    plain = [FLAGS.get(level.lower(), level.removesuffix(".0")) for level in levels]
    if set(plain) <= {"0", "1"}:
        return {lv: int(p == "0") for lv, p in zip(levels, plain, strict=True)} if manual else {}
    if len(levels) != 2:
        return {}
    on = next(filter(_AUTOMATED.fullmatch, levels), None)
    on = on or max(levels, key=lambda level: ("man" not in level.lower(), level))
    return {level: int(level == on) for level in levels}


def _world_keys(sheet: Sheet, samples: Samples) -> Iterator[str]:
    if found := guess_world(sheet.columns):
        key, axes, heading = found
        level = sorted(axes, key=samples.spread)[-2:]  # height varies least
        listed = quote([axis for axis in axes if axis in level])
        yield f"# world.{key} = {listed}  # TODO: the world's two level axes, and `world.turns`"
        if heading:
            column = f"column = {quote(heading)}"
            yield f'# world.heading = {{ {column}, unit = "deg" }}  # TODO: or "rad"'
