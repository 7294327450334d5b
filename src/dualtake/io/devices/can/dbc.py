"""A DBC file's messages, and which of them a source asks for."""

import re
from functools import lru_cache
from typing import Any

from dualtake.core.errors import InputError
from dualtake.io.devices.can.frames import EXTENDED
from dualtake.io.devices.labels import nearest
from dualtake.io.devices.libraries import complaints_of, library
from dualtake.io.files import File
from dualtake.io.schema import Source

_ID = re.compile(r"\b((?:BO_|SG_|VAL_|SIG_VALTYPE_|SG_MUL_VAL_|BO_TX_BU_|SIG_GROUP_) +)(\d{4,9})\b")
_STANDARD, _EXTENDED_IDS = 1 << 11, 1 << 29


def load_dbc(file: File) -> Any:
    cantools = library("cantools", file)
    # Names are ASCII, and Latin-1 reads any byte. A UTF-8 degree sign keeps a leading "Â".
    text = file.read().decode("latin-1").replace("Â°", "°").removeprefix("ï»¿")
    try:
        with complaints_of("cantools.database.can.database"):
            return _parse(cantools, _ID.sub(_flagged, text))
    except cantools.database.UnsupportedDatabaseFormatError as error:
        fix = "Correct that line or the one before it, which often lacks its closing `;`."
        fix = fix if "at line" in str(error) else "Correct that entry, or delete it."
        raise InputError(file, f"is no valid DBC ({str(error)[:200]})", fix) from error


@lru_cache(maxsize=4)
def _parse(cantools: Any, text: str) -> Any:
    """Parsing takes longer than decoding a drive, and all drives share one DBC."""
    return cantools.database.load_string(text, "dbc", strict=False)


def _flagged(found: re.Match[str]) -> str:
    """Some tools leave out the bit that marks an id as extended."""
    number = int(found[2])
    return f"{found[1]}{number | EXTENDED * (_STANDARD <= number < _EXTENDED_IDS)}"


def id_of(message: Any) -> int:
    return int(message.frame_id | EXTENDED * message.is_extended_frame)


def wanted_messages(database: Any, source: Source) -> dict[Any, Source]:
    """For each message, a source with just the channels that it carries."""
    carriers = {f"{m.name}.{s.name}": m for m in database.messages for s in m.signals}

    def carrier(columns: list[str]) -> Any:
        for column in columns:
            if column not in carriers:
                fix = f"Name it as MESSAGE.SIGNAL. {nearest(column, carriers)}"
                raise InputError(source.dbc, f"has no signal {column!r}", fix)
        if len({carriers[column].name for column in columns}) > 1:
            cause = f"has {' and '.join(columns)} in different messages"
            raise InputError(source.dbc, cause, "Make each channel from signals of one message.")
        return carriers[columns[0]]

    parts: dict[Any, dict[str, Any]] = {}
    for name, spec in source.channels.items():
        message = carrier([*(spec.column or [name]), *spec.valid])
        parts.setdefault(message, {"channels": {}})["channels"][name] = spec
    if source.marker:
        parts.setdefault(carrier([source.marker]), {"channels": {}})["marker"] = source.marker
    if source.rows:
        parts.setdefault(carrier(list(source.rows)), {"channels": {}})["rows"] = source.rows
    common: dict[str, Any] = {
        "time": "time",
        "time_unit": "s",
        "marker": None,
        "rows": {},
        "dbc": None,
        "bus": None,
    }
    return {message: source.model_copy(update=common | part) for message, part in parts.items()}
