"""How runs, modalities and estimates are written."""

from collections.abc import Iterable, Mapping
from typing import Any

from dualtake.reporting.pages import cell

Row = Mapping[str, Any]

_TERMS = {
    "source_only": "source only",
    "target_only": "target only",
    "skin": "skin conductance",
    "eda": "skin conductance",
    "hr": "heart rate",
    "hrv": "heart rate variability",
    "gaze": "gaze position",
    "gaze_x": "gaze x",
    "gaze_y": "gaze y",
    "gaze_semantics": "gaze on objects",
    "gaze_object": "gaze on objects",
    "manoeuvre": "steering",
    "can": "vehicle motion (CAN)",
    "vx": "speed",
    "vy": "lateral speed",
    "yaw_rate": "yaw rate",
    "condition": "style and audio",
    "aggressive": "driving style",
    "proactive": "audio mode",
    "history": "own takeovers so far",
    "earlier_drives": "earlier drives",
    "source_profile": "profile from a source",
}


def term(name: str) -> str:
    return _TERMS.get(name, name)


def run_name(row: Row, prefix: str = "") -> str:
    return f"{row[prefix + 'model']} ({term(row[prefix + 'regime'])})"


def estimate(row: Row, name: str, style: str = ".3f") -> str:
    """
    >>> estimate({"auc": 0.8, "auc_low": 0.75, "auc_high": 0.84}, "auc", ".2f")
    '0.80 [0.75, 0.84]'
    """
    value, low, high = (cell(row[name + end], style) for end in ("", "_low", "_high"))
    return (value if low == high == "–" else f"{value} [{low}, {high}]").replace("-", "−")


def change(row: Row, name: str = "auc") -> str:
    return estimate(row, f"{name}_change", "+.3f")


def direction(row: Row) -> int:
    """The sign of a change in AUC, or 0 where its interval includes no change."""
    return int(row["auc_change_low"] > 0) - int(row["auc_change_high"] < 0)


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def listing(names: Iterable[str]) -> str:
    """
    >>> listing(["car", "bus", "bike"])
    'car, bus and bike'
    """
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
