"""The registry of devices. A new device is one file in this folder and one entry here."""

import re

from dualtake.core.drive import KEYS
from dualtake.io.devices import (
    bids,
    biopac,
    can,
    e4,
    edf,
    embraceplus,
    imotions,
    matlab,
    mdf,
    opensignals,
    polar,
    pupil,
    rr_list,
    shimmer,
    tobii,
    tobii_glasses,
    unread,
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
        unread.WFDB,
        unread.EYELINK,
        xdf.DEVICE,
        embraceplus.DEVICE,
        edf.DEVICE,
        mdf.DEVICE,
        matlab.DEVICE,
        biopac.ACQ,
        biopac.TEXT,
        can.DEVICE,
        e4.DEVICE,
        opensignals.DEVICE,
        imotions.DEVICE,
        polar.DEVICE,
        bids.DEVICE,
        rr_list.DEVICE,
        shimmer.DEVICE,
        tobii.DEVICE,
        tobii_glasses.GLASSES_2,
        tobii_glasses.GLASSES_3,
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
        and (not name or ((main := file.beside(name, up)) and mark in main.head[:1000].lower()))
        for names, name, up, mark in _COMPANIONS
    )
