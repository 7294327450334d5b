"""Shimmer Consensys: columns named `<any device name>_<signal>_CAL`, over a row of units."""

import re
from functools import partial
from typing import Any

from dualtake.core.arrays import Floats
from dualtake.intake import units
from dualtake.io.devices.device import Declared, Device
from dualtake.io.devices.sheets import first_column, with_columns
from dualtake.io.files import File
from dualtake.io.tables.cells import Sheet, Table

# For each channel, the signals that give it, the best first, with their usual unit.
_SIGNALS = {
    "eda": [("GSR_Skin_Conductance_CAL", "uS"), ("GSR(_Skin_Resistance)?_CAL", "kOhms")],
    "ppg": [(r"PPG(_A\d+)?_CAL", ""), (r"PPG(_A\d+)?_UNCAL", ""), ("Int_Exp_A13_(UN)?CAL", "")],
    "ecg": [(r"ECG_LL.RA_\d+BIT_CAL", ""), (r"ECG_L..[RL]A_\d+BIT_(UN)?CAL", "")],
    "hr": [(r"(ECG|PPG)_?to_?HR\w*_CAL", "bpm")],
    "ibi": [(r"IBI\w*_CAL", "ms")],
}
_FILTERED = "(_(LP|HP|BS|BP)F)+_CAL"


def _declare(sheet: Sheet, file: File | None) -> Declared | None:
    time = first_column(sheet, r".*Timestamp(Sync)?_(Formatted)?Unix_CAL", r".*Timestamp\w*_CAL")
    if not time:
        return None
    channels: dict[str, dict[str, Any]] = {}
    for channel, signals in _SIGNALS.items():
        for signal, usual in signals:
            # Consensys marks a signal that it has filtered, as in GSR_Skin_Conductance_LPF_CAL.
            column = first_column(
                sheet, f"(.*_)?{signal}", f"(.*_)?{signal.replace('_CAL', _FILTERED)}"
            )
            if column and channel not in channels:
                unit = sheet.unit(column)
                unit = unit if unit and units.is_known(channel, unit) else usual
                missing = [] if channel in ("ppg", "ecg") else [-1]
                channels[channel] = {"column": column, "unit": unit, "missing": missing}
    dated = bool(re.search("unix", time, re.IGNORECASE))
    markers = {c: partial(_marker, c) for c in sheet.columns if "event_marker" in c.lower()}
    source = {"time": time, "time_unit": "ms", "channels": channels}
    return Declared(source, own_clock=not dated, sheet=with_columns(sheet, (), markers))


def _marker(column: str, table: Table) -> Floats:
    """Consensys writes −1 while there is no event."""
    return table.numbers(column).clip(min=0)


DEVICE = Device("shimmer", declare=_declare)
