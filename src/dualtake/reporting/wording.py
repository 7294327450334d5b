"""How names, features and estimates are written."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from dualtake.core.channels import CHANNELS, PEDALS
from dualtake.reporting.pages import cell

Row = Mapping[str, Any]

KINDS = {
    "requested": "requested takeover",
    "self_initiated": "self-initiated takeover",
    "unanswered": "unanswered request",
}
_TERMS = {
    "source_only": "source only",
    "target_only": "target only",
    "skin": "skin conductance",
    "eda": "skin conductance",
    "hr": "heart rate",
    "hrv": "heart rate variability",
    "beat_change": "heart rate variability",
    "gaze": "gaze position",
    "gaze_x": "horizontal gaze",
    "gaze_y": "vertical gaze",
    "gaze_semantics": "gaze on objects",
    "gaze_object": "gaze on objects",
    "manoeuvre": "steering",
    "can": "vehicle motion (CAN)",
    "vx": "speed",
    "vy": "lateral speed",
    "yaw_rate": "yaw rate",
    "lead_distance": "lead distance",
    "lead_range_rate": "lead range rate",
    "lane_offset": "lane offset",
    "lead": "lead vehicle",
    "gaze_on_road": "gaze on the road",
    "place": "map of places",
    "scene": "lead vehicle and lane",
    "request": "requests",
    "states": "on/off channels",
    "condition": "conditions",
    "history": "own takeovers so far",
    "earlier_drives": "earlier drives",
    "source_profile": "profile from a source",
}
_UNITS = {
    "hr": "bpm",
    "steering": "of full lock",
    "gaze_on_road": "share",
    **dict.fromkeys(("gaze_x", "gaze_y"), "of frame"),
    **dict.fromkeys(PEDALS, "of full travel"),
}
_STATISTICS = {"mean": "mean", "std": "SD", "min": "minimum", "max": "maximum"}
_FEATURES = {
    "takeover_prevalence": ("positive windows", "share"),
    "scr_count": ("skin responses", "in a window"),
    "hrv": ("heart rate variability", "ms"),
    "gaze_region_entropy": ("gaze entropy over regions", "bits"),
    "gaze_object_entropy": ("gaze entropy over objects", "bits"),
}


def term(name: str) -> str:
    return _TERMS.get(name, name)


def unit_of(signal: str) -> str:
    return _UNITS.get(signal) or (CHANNELS[signal].unit if signal in CHANNELS else "")


def feature_label(name: str) -> tuple[str, str]:
    """One of the paper's features in words, and its physical unit.

    >>> feature_label("vx_std")
    ('speed, SD', 'm/s')
    """
    signal, _, statistic = name.rpartition("_")
    if name.startswith("gaze_on_"):
        return name.replace("_", " "), "share"
    if statistic in _STATISTICS:
        return f"{term(signal)}, {_STATISTICS[statistic]}", unit_of(signal)
    return _FEATURES.get(name, (name, ""))


def figure_text(value: float | None, style: str = ",") -> str:
    """With a true minus sign, and no sign on what rounds to zero.

    >>> figure_text(-0.0002, "+.3f"), figure_text(-0.2, "+.3f")
    ('0.000', '−0.200')
    """
    text = cell(value, style)
    return text.replace("-", "−") if re.search("[1-9]", text) else text.lstrip("+-")


def estimate(row: Row, name: str, style: str = ".3f") -> str:
    """
    >>> estimate({"auc": 0.8, "auc_low": 0.75, "auc_high": 0.84}, "auc", ".2f")
    '0.80 [0.75, 0.84]'
    """
    value, low, high = (figure_text(row.get(name + end), style) for end in ("", "_low", "_high"))
    return value if low == high == "–" else f"{value} [{low}, {high}]"


def change(row: Row, name: str = "auc") -> str:
    return estimate(row, f"{name}_change", "+.3f")


def direction(row: Row, name: str = "auc_change", neutral: float = 0.0) -> int:
    """1 or -1 where the whole interval lies above or below `neutral`, else 0."""
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    return 0 if low is None else int(low > neutral) - int(high < neutral)


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def p_clause(p: float) -> str:
    return f"p {p_value(p)}" if p < 0.001 else f"p = {p_value(p)}"


def with_sizes(test: str, *sizes: int) -> str:
    """A test's name, with the number of pairs or the size of each group."""
    groups = ",\N{NO-BREAK SPACE}".join(map(str, sizes[:1] if test == "paired" else sizes))
    return f"{test} ({groups})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(names: Iterable[str], joiner: str = "and") -> str:
    """
    >>> listing(["car", "bus", "bike"])
    'car, bus and bike'
    """
    *others, last = names
    return f"{', '.join(others)} {joiner} {last}" if others else last
