"""The 52 features of the paper's Table 1."""

from collections.abc import Iterator

import numpy as np

from dualtake.control.windows import count_until
from dualtake.core.arrays import Floats
from dualtake.core.channels import CONDITIONS
from dualtake.core.settings import Settings
from dualtake.extraction.grid import latest
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.statistics import (
    STATISTICS,
    Moments,
    any_valid,
    bounds,
    no_moments,
    rmssd,
    running_norms,
    shares_and_entropy,
    window_statistics,
)
from dualtake.signals.buffer import EMPTY
from dualtake.signals.gaze_classes import REGIONS

PHYSIOLOGY = ("eda", "hr")
PHYSICAL_SUFFIX = "_physical"
_NO_SPREAD = 1e-9


def paper_groups(settings: Settings) -> Iterator[Group]:
    window, glance = settings.window, settings.gaze_window
    yield normalised_level("eda", window)
    yield response_count(window)
    yield normalised_level("hr", window)
    yield variability(window)
    yield level("gaze_x", glance)
    yield level("gaze_y", glance)
    yield region_entropy(glance)
    yield gaze_shares(settings.gaze_classes, glance)
    for signal in ("steering", "vx", "vy", "yaw_rate"):
        yield level(signal, window)
    for signal in CONDITIONS:
        yield condition(signal)


def level(signal: str, length: float, feature_set: str = "paper", suffix: str = "") -> Group:
    def compute(view: View) -> Floats:
        recent = view.stream.recent[signal]
        return window_statistics(recent.time, recent.values, view.ends, length)

    names = [f"{signal}_{statistic}{suffix}" for statistic in STATISTICS]
    return Group([FeatureColumn(name, feature_set, (signal,), length) for name in names], compute)


def norm(view: View, signal: str, key: str) -> tuple[Floats, Floats]:
    """A signal's mean and spread in the person's rest, or else in the drive so far."""
    if resting := view.past.norms.get(signal):
        norms = np.array([[resting.mean, resting.std]])
    else:
        fresh, moments = view.stream.fresh.get(signal, EMPTY), carried(view, key)
        norms = running_norms(fresh.values, count_until(fresh.time, view.ends), moments)
    return norms[:, :1], np.where(norms[:, 1:] > _NO_SPREAD, norms[:, 1:], 1.0)


def carried(view: View, key: str) -> Moments:
    if key not in view.memory:
        view.memory[key] = no_moments()
    moments: Moments = view.memory[key]
    return moments


def normalised_level(signal: str, length: float) -> Group:
    """The statistics as z-scores, then in physical units."""
    physical = level(signal, length, "physical", PHYSICAL_SUFFIX)
    is_level = np.array([statistic != "std" for statistic in STATISTICS])

    def compute(view: View) -> Floats:
        values = physical.compute(view)
        centre, scale = norm(view, signal, f"{signal} paper")
        return np.concatenate(((values - is_level * centre) / scale, values), axis=1)

    return Group(level(signal, length).columns + physical.columns, compute)


def response_count(length: float, feature_set: str = "paper", suffix: str = "") -> Group:
    def compute(view: View) -> Floats:
        eda = view.stream.recent["eda"]
        firsts, stops = bounds(view.stream.recent["scr"].time, view.ends, float(length))
        measured = any_valid(eda.time, eda.values, view.ends, float(length))
        return np.where(measured, stops - firsts, np.nan)[:, None]

    return Group([FeatureColumn(f"scr_count{suffix}", feature_set, ("eda",), length)], compute)


def variability(length: float, feature_set: str = "paper", suffix: str = "") -> Group:
    def compute(view: View) -> Floats:
        changes = view.stream.recent["beat_change"]
        return rmssd(changes.time, changes.values, view.ends, float(length))[:, None]

    return Group([FeatureColumn(f"hrv{suffix}", feature_set, ("beat_change",), length)], compute)


def region_entropy(length: float, feature_set: str = "paper", suffix: str = "") -> Group:
    def compute(view: View) -> Floats:
        return _shares(view, "gaze_region", length, REGIONS)[:, REGIONS:]

    column = FeatureColumn(
        f"gaze_region_entropy{suffix}", feature_set, ("gaze_x", "gaze_y"), length
    )
    return Group([column], compute)


def gaze_shares(
    classes: tuple[str, ...], length: float, feature_set: str = "paper", suffix: str = ""
) -> Group:
    def compute(view: View) -> Floats:
        shares = _shares(view, "gaze_object", length, len(classes))
        if view.stream.unseen_classes:
            shares[:, view.stream.unseen_classes] = np.nan
        return shares

    names = [*(f"gaze_on_{name}" for name in classes), "gaze_object_entropy"]
    return Group(
        [FeatureColumn(name + suffix, feature_set, ("gaze_object",), length) for name in names],
        compute,
    )


def condition(signal: str, feature_set: str = "paper", suffix: str = "") -> Group:
    def compute(view: View) -> Floats:
        recent = view.stream.recent[signal]
        return latest(recent.time, recent.values, view.ends, np.inf)[:, None]

    return Group([FeatureColumn(signal + suffix, feature_set, (signal,))], compute)


def _shares(view: View, signal: str, length: float, count: int) -> Floats:
    recent = view.stream.recent[signal]
    return shares_and_entropy(recent.time, recent.values, view.ends, float(length), count)
