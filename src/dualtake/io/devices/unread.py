"""Formats that are known and not read, so that a message can name them."""

import re
from collections.abc import Callable

from dualtake.core.errors import InputError
from dualtake.io.devices.device import Companion, Device, Request
from dualtake.io.files import EXCLUDE, File
from dualtake.io.streams import Stream

_EYELINK = re.compile(rb"SR_RESEARCH|(\*\*.*\s+)*?\*\* (CONVERTED FROM|VERSION: EYELINK)")


def _unread(
    name: str, recognise: Callable[[File], bool], what: str, way: str, *beside: Companion
) -> Device:
    def refuse(file: File, request: Request) -> list[Stream]:
        cause = f"is {what}, a format that DualTake does not read"
        raise InputError(file, cause, f"{way}, or {EXCLUDE}.")

    return Device(name, recognise, refuse, companions=beside)


def _is_wfdb(file: File) -> bool:
    return file.name.endswith(".dat") and bool(file.beside(file.name[:-3] + "hea"))


WFDB = _unread(
    "wfdb", _is_wfdb, "a WFDB record", "Convert it to EDF with mit2edf", Companion(r".*\.hea")
)
EYELINK = _unread(
    "eyelink",
    lambda file: bool(_EYELINK.match(file.head[:2000])),
    "an EyeLink ASC or EDF file",
    "Export a sample report from Data Viewer as a table",
)
