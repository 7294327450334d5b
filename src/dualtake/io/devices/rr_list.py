"""A list of beat intervals with no times, as Kubios and Elite HRV take and give."""

import re

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.io.devices.device import Declared, Device
from dualtake.io.devices.sheets import head_lines, open_below
from dualtake.io.files import File
from dualtake.io.schema import Source

_NUMBERS = re.compile(
    rb"(\xef\xbb\xbf)?(?P<title>(?i:rri?|nni?|ppi)([ _]?\W?ms\W?)? *[\r\n])?"
    rb"(\s*\d{1,5}([.,]\d+)? *[\r\n]){5}"
)
_NAMED = re.compile(r"(?<![a-z])(rri?|ibi|nni?|ppi|hrv)(?![a-z])|interval", re.IGNORECASE)
_USUAL = (0.3, 2.0)  # s


def _first_values(file: File) -> Floats:
    cells = [line.strip().replace(",", ".") for line in head_lines(file)[:300]]
    return np.array([float(cell) for cell in cells if re.fullmatch(r"\d{1,5}(\.\d+)?", cell)])


def _recognise(file: File) -> bool:
    """Unless its name tells, it must be in ms, and too jagged and narrow to be a waveform."""
    if not (start := _NUMBERS.match(file.head)) or len(values := _first_values(file)) < 5:
        return False
    middle = np.median(values)
    in_ms = _USUAL[0] <= middle / 1000 <= _USUAL[1]
    if start["title"] or _NAMED.search(file.name):
        return bool(in_ms or _USUAL[0] <= middle <= _USUAL[1])
    spread, step = np.median(abs(values - middle)), np.median(abs(np.diff(values)))
    alike = 0.005 * middle < spread < 0.15 * middle and step > 0.35 * spread
    return bool(in_ms and alike and file.name.lower().endswith(".txt"))


def _open(file: File, source: Source) -> Declared:
    """A table of `ibi` alone is timed by its running sum."""
    unit = "ms" if np.median(_first_values(file)) > 100 else "s"
    titled = head_lines(file)[0][:1].isalpha()
    sheet = open_below(file, source, int(titled), ["ibi"], ";", [unit])
    return Declared({"channels": {"ibi": {"column": "ibi"}}}, own_clock=True, sheet=sheet)


DEVICE = Device("rr_list", _recognise, open=_open)
