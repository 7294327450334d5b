"""What a model that is carried to a new mobility keeps, and what the new study decides."""

from dataclasses import replace
from typing import Any

import numpy as np

from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.dataset.table import Windows
from dualtake.extraction.plan import DEFAULT, FeaturePlan
from dualtake.io.study.opening import Study
from dualtake.prediction.limits import too_large
from dualtake.prediction.predictor import Predictor, Roles
from dualtake.training.roles import known_mobility

# The model's features and labels mean what they did only under these.
_FIXED = ("window", "gaze_window", "horizon", "scr_threshold", "max_gap")


def carried_settings(base: Settings, study: Study) -> dict[str, Any]:
    """The model's settings, under those that the study states."""
    stated = study.settings.model_dump(exclude_unset=True)
    for name in _FIXED:
        if stated.get(name, getattr(base, name)) != getattr(base, name):
            cause = f"has `{name}` = {stated[name]:g}, and the model {getattr(base, name):g}"
            raise InputError(study.place, cause, "Use the model's value, or train a new model.")
    own = (*base.extra_channels, *study.settings.extra_channels)
    return (
        base.model_dump()
        | stated
        | {
            "gaze_classes": base.gaze_classes,
            "extra_channels": tuple(dict.fromkeys(own)),
            "synthetic": base.synthetic or study.settings.synthetic,
        }
    )


def carried_mobility(base: Predictor, study: Study, target: str | None) -> str:
    """The study's name for the one mobility to carry the model to."""
    if target is not None:
        return known_mobility(study, target)
    new = [name for name in study.mobilities if base.spelled(name) not in base.roles.mobilities]
    if len(choices := new or study.mobilities) != 1:
        raise InputError(
            study.place, "the mobility to carry the model to is unclear", "Name it with --target."
        )
    return choices[0]


def carried_roles(base: Roles, mobility: str) -> Roles:
    if mobility in base.sources:
        return base
    return Roles(tuple(name for name in base.mobilities if name != mobility), mobility)


def require_known_units(base: Predictor, windows: Windows, mobility: str) -> None:
    """Rides on a mobility that the model knows must be in the units that it knows."""
    rows = np.arange(len(windows.index))
    for signal, limits in base.limits.get(mobility, {}).items():
        peaks = windows.take(rows, [f"{signal} peak"])
        if (peaks > limits.peak).mean() > 0.25:
            cause, fix = too_large(signal, float(np.nanmax(peaks)), limits, mobility)
            raise InputError(windows.place, cause, fix)


def carried_plan(base: Predictor, plan: FeaturePlan) -> FeaturePlan:
    """All that the model computes, and the default features of whatever the study has."""
    custom = {feature.name: feature for feature in (*plan.custom, *base.plan.custom)}
    return replace(
        base.plan,
        settings=plan.settings,
        feature_sets=DEFAULT,
        signals=base.plan.signals - {"events"},
        custom=tuple(custom.values()),
        modalities=plan.modalities,
    )
