"""Reading study.toml, and the table of drives that it may name."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from dualtake.core.errors import InputError, suggest
from dualtake.core.settings import Settings
from dualtake.intake.names import simplify
from dualtake.io.files import File
from dualtake.io.masks.lookup import MaskSource
from dualtake.io.schema import PLAIN, DriveEntry, StudyFile
from dualtake.io.tables.opening import open_table

NAME = "study.toml"
Model = TypeVar("Model", bound=BaseModel)


def find_config(path: Path) -> Path | None:
    """The nearest study.toml here or above, so that one drive reads as it does in its study."""
    folders = [path, *path.parents][:7]
    return next((folder / NAME for folder in folders if (folder / NAME).is_file()), None)


def read_config(path: Path) -> StudyFile:
    try:
        table = tomllib.loads(File(path).read().decode("utf-8-sig"))
    except (UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            path, f"is not valid TOML ({error})", "Correct it, and save it as UTF-8."
        ) from error
    if "takeovers" in table:
        table.setdefault("inputs", ["takeover"])
    if isinstance(name := table.get("drives_file"), str) and isinstance(
        table.get("drives", []), list
    ):
        table["drives"] = [*_drive_rows(File(path.parent / name)), *table.get("drives", [])]
    return validate(StudyFile, table, path)


def settings_of(config: StudyFile) -> Settings:
    return Settings(**config.model_dump(include=set(Settings.model_fields), exclude_unset=True))


def validate(model: type[Model], table: Any, place: object) -> Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        cause, _, fix = first["msg"].removeprefix("Value error, ").partition(". ")
        if first["type"] == "extra_forbidden":
            owner = MaskSource if first["loc"][:-1] == ("masks",) else model
            cause, fix = "is unknown", suggest(str(first["loc"][-1]), owner.model_fields)
        elif first["type"] == "string_type":
            cause, fix = "is not text", "Put it in quotes."
        raise InputError(
            f"{place}, key {key}" if key else place,
            cause[0].lower() + cause[1:].rstrip("."),
            fix or "See docs/formats.md for the keys.",
        ) from error


def _drive_rows(file: File) -> list[DriveEntry]:
    """Each row is an entry of [[drives]]. A column `offsets.e4` is that source's offset."""
    sheet = open_table(file, PLAIN)
    table = sheet.read([column for column in dict.fromkeys(sheet.columns) if column])
    table = table.keep(table.filled())
    entries: list[dict[str, Any]] = [{"offsets": {}} for _ in range(len(table))]
    for column in table.frame.columns:
        key, _, source = column.partition(".")
        for entry, cell in zip(entries, table.text(column), strict=True):
            if cell is not None and source:
                entry["offsets"][source] = cell
            elif cell is not None:
                entry[simplify(key)] = cell
    return [validate(DriveEntry, entry, table.at(row)) for row, entry in enumerate(entries)]
