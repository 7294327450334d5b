"""A data frame as a study. It has no study.toml, so its columns and the keywords say it all."""

import logging
import re
from collections.abc import Sequence

import polars as pl

from dualtake.core.drive import KEYS, Problem
from dualtake.intake.names import channel_of, simplify
from dualtake.io.assembly.readers import Part
from dualtake.io.schema import DriveEntry, StudyFile, is_condition_name
from dualtake.io.study.discovery import Found, split_by_keys
from dualtake.io.study.layout import UNNAMED, Layout, lay_out
from dualtake.io.tables.cells import Sheet
from dualtake.io.tables.opening import FRAME, open_frame

# What to do with a frame, for each piece of advice about study.toml. The first that fits counts.
_ADVICE = (
    (r"`(\w+_threshold) = (.*?)`", r"Pass `\1=\2`."),
    (
        r"extra_channels",
        "To use one, name it after a channel or pass it in `extra_channels=[...]`.",
    ),
    (r'`unit = "(.*?)"`', r'If so, name the column "{channel} (\1)".'),
    (r"as `unit`: (.*)", r"Convert the column, or end its name in one of these, in brackets: \1"),
    (r"world\.velocity", "If so, turn vx and vy into the forward and the leftward speed."),
    (r"`time_unit`", 'Convert the times to seconds, or name their column like "time (ms)".'),
    (r"map it as `(\w+)`", r'If so, convert the column and name it "\1".'),
    (r"`full_lock`", "Divide the column by its value at full lock."),
    (r"`gaze.size", "Divide gaze_x and gaze_y by the frame's width and height."),
    (r"`missing = ", "If so, replace those values by null."),
    (r"`scale = -1`", "If it is negative when pressed, multiply the column by −1."),
    (r"`add = 0.5`", "If it runs from −1 to 1, add 1 to the column and halve it."),
    (r"`min = 0`", "If one axis holds both pedals, clip each pedal's column at 0."),
    (r"`values`", "Convert the column to numbers, with 0 and 1 for off and on."),
    (r"`sort = true`", "If a new drive begins there, add a `drive` column. If not, sort by time."),
    (r"`rate`|to map it", "Give the table a column `time`, in seconds."),
    (r"Map its columns", "Name its columns after the channels in docs/formats.md."),
    (r"study\.toml|`exclude`|dualtake init", "Correct that in the table."),
)


def about_frame(problem: Problem) -> Problem:
    for pattern, advice in _ADVICE:
        if found := re.search(pattern, problem.fix):
            fix = found.expand(advice).replace("{channel}", problem.channel or "")
            return problem._replace(fix=fix)
    return problem


def lay_out_frame(frame: object, config: StudyFile) -> Layout:
    """A column of text that is the same throughout each drive is a condition."""
    sheet = open_frame(frame)
    pieces = split_by_keys(Found(Part(None, rows=sheet), None), config)
    names = dict.fromkeys(KEYS, UNNAMED)
    layout = lay_out([Found(part, names | (f or {})) for part, f in pieces], config, FRAME)
    rows = {key: part.rows for key, (part, *_) in layout.parts.items() if part.rows}
    others = [c for c in sheet.columns if not channel_of(c, ("time", *KEYS, *config.channels))]
    conditions = [c for c in others if _is_condition(c, list(rows.values()), config)]
    for key, drive in rows.items():
        table = drive.read(conditions)
        levels = {name: level for name in conditions if (level := table.first(name)[:100])}
        layout.facts[key] = DriveEntry(conditions=levels)
        layout.parts[key] = [Part(None, rows=drive.without(conditions))]
    if unread := [column for column in others if column not in conditions and simplify(column)]:
        logging.getLogger("dualtake").warning(
            "warning: these columns of the table are not read: %s. %s",
            ", ".join(unread[:12]),
            _ADVICE[1][1],
        )
    return layout


def _is_condition(column: str, drives: Sequence[Sheet], config: StudyFile) -> bool:
    columns = (drive.read([column]).frame.to_series() for drive in drives)
    return is_condition_name(column) and all(
        (column in config.model_conditions or cells.dtype in (pl.String, pl.Categorical, pl.Enum))
        and cells.n_unique() == 1
        for cells in columns
    )
