"""Which signals of a physiological recorder are channels, by their labels and units."""

import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from dualtake.core.channels import CHANNELS
from dualtake.intake.names import channel_of, simplify_unit
from dualtake.intake.units import UNITS
from dualtake.io.devices.device import Declared
from dualtake.io.tables.cells import Sheet

_BODY = ("eda", "ecg", "ppg", "hr", "ibi")
_WORDS = {"scl": "eda", "pulse": "ppg", "rr": "ibi", "rri": "ibi"}
_DERIVED = r"differen|deriv|phasic|tonic|\bscr\b|peak|event|quality|marker|trigger|integr|resp"
_PROCESSED = r"filter|smooth|clean|resampl"
_MICROSIEMENS = ("us", "umho", "umhos")


def label_channels(
    labels: Sequence[str], units: Sequence[str], channels: Sequence[str] = tuple(CHANNELS)
) -> dict[str, int]:
    """The position of each channel's signal: the first that was measured, or else filtered.

    >>> labels = ["EDA filtered, differentiated", "EKG - ERS100C", "GSR100C", "ECG R-R"]
    >>> label_channels(labels, ["microsiemens", "mV", "microsiemens", "s"])
    {'ecg': 1, 'eda': 2, 'ibi': 3}
    """
    found: dict[str, int] = {}
    ranked = sorted(
        enumerate(labels), key=lambda pair: bool(re.search(_PROCESSED, pair[1].lower()))
    )
    for position, label in ranked:
        if channel := _channel(label, simplify_unit(units[position]), channels):
            found.setdefault(channel, position)
    return found


def nearest(name: str, labels: Iterable[str]) -> str:
    """The fix for an unknown signal, of which a file may have thousands, in any case.

    >>> nearest("car.sped", ["CAR.SPEED", "CAR.GEAR"])
    "Did you mean 'CAR.SPEED'?"
    """
    known = {label.lower(): label for label in labels}
    if near := get_close_matches(name.lower(), known, n=1):
        return f"Did you mean {known[near[0]]!r}?"
    return f"Its names begin {', '.join(map(repr, list(known.values())[:12]))}."


def _channel(label: str, unit: str, channels: Sequence[str]) -> str | None:
    named = channel_of(label, channels)
    if named and named not in ("ecg", "ppg"):
        return named
    text = label.lower().replace("_", " ").replace("r-r", "rr")
    if re.search(_DERIVED, text):
        return None
    # Amplifiers are named like GSR100C.
    words = re.findall(r"(?<![a-z\d])[a-z]+", text)
    phrases = [*words, *map(" ".join, pairwise(words))]
    hinted = {channel_of(phrase, _BODY) or _WORDS.get(phrase) for phrase in phrases} - {None}
    if unit in _MICROSIEMENS:
        return "eda" if "eda" in hinted or "conduct" in text else None
    if "eda" in hinted:
        return "eda"
    if unit in UNITS["hr"] or unit in UNITS["ibi"]:
        return ("hr" if unit in UNITS["hr"] else "ibi") if hinted and unit != "hz" else None
    waveforms = [] if re.search("rate|interval|ox|height|ampl", text) else ["ecg", "ppg"]
    return next((channel for channel in waveforms if channel in hinted), None)


def declare_labels(sheet: Sheet, labels: Mapping[str, str], **clock: Any) -> Declared:
    """A recorder's table, given the label of each column that is a signal and the keys of time."""
    columns = list(labels)
    found = label_channels(list(labels.values()), [sheet.unit(column) for column in columns])
    channels = {name: {"column": columns[at]} for name, at in found.items() if name in _BODY}
    return Declared(clock | {"channels": channels}, own_clock=True, sheet=sheet, signals=columns)
