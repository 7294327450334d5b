"""The registry of devices. A new device is one file in this folder and one entry here."""

import re

from dualtake.core.drive import KEYS
from dualtake.io.devices import (
    can,
    e4,
    embraceplus,
    glasses3,
    pupil,
    shimmer,
    tobii,
    varjo,
    xdf,
)
from dualtake.io.devices.device import Device
from dualtake.io.files import File, has_table_suffix

TABLE = Device("table", key_columns={key: key for key in KEYS})
# A file is the first device's that recognises it.
DEVICES = {
    device.name: device
    for device in (
        TABLE,
        xdf.DEVICE,
        embraceplus.DEVICE,
        can.DEVICE,
        e4.DEVICE,
        shimmer.DEVICE,
        tobii.DEVICE,
        glasses3.DEVICE,
        pupil.CORE,
        pupil.CLOUD,
        varjo.DEVICE,
    )
}
_SUFFIXES = tuple(suffix for device in DEVICES.values() for suffix in device.suffixes)
_COMPANIONS = tuple(companion for device in DEVICES.values() for companion in device.companions)


def has_data_suffix(name: str) -> bool:
    """Whether the name promises samples, be it in a format that cannot be read."""
    return has_table_suffix(name) or name.lower().endswith(_SUFFIXES)


def is_companion(file: File) -> bool:
    """Whether a device writes this file beside its samples."""
    return any(
        re.fullmatch(names, file.name)
        and (main := file.beside(name, up))
        and (not mark or mark in main.head[:1000].lower())
        for names, name, up, mark in _COMPANIONS
    )
