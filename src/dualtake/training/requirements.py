"""Refusing early, with the likely cause, a study that cannot be learnt from."""

import polars as pl

from dualtake.core.errors import InputError
from dualtake.dataset.table import Windows
from dualtake.training.recipes import Recipe


def require_takeovers(windows: Windows, mobilities: tuple[str, ...]) -> None:
    windows.refuse_copies()
    settings = windows.plan.settings
    for mobility in mobilities:
        labels = windows.timeline.label[windows.of(mobility)]
        early = windows.drives.filter(mobility=mobility).select(pl.sum("early")).item()
        if "input" not in windows.plan.signals:
            cause = f"no drive has any of {', '.join(settings.inputs)}, so there are no labels"
            fix = "Add such a column, or name a file of takeover times in study.toml."
        elif early and not labels.any():
            cause = (
                f"{early:,} {mobility} takeovers come within the first {settings.window:g} s of "
                "their drive, before the first window, and none is left to train on"
            )
            fix = "Shorten `window` in study.toml."
        elif not len(labels):
            cause = f"no {mobility} window is eligible and labelled"
            fix = (
                f"Drives must last over {settings.window + settings.horizon:g} s (`window` plus "
                "`horizon`) and have time without input. `dualtake check` says why they are not."
            )
        elif not labels.any():
            cause = f"there are no takeovers to train on in the {mobility} drives"
            fix = "Check `inputs` and the pedal thresholds in study.toml with `dualtake check`."
        elif labels.all():
            cause = f"every {mobility} window is followed by a takeover, so there is one class"
            fix = "Shorten `horizon` in study.toml, or check the pedal thresholds."
        else:
            continue
        raise InputError(windows.place, cause, fix)


def require_channels(windows: Windows) -> None:
    for feature in windows.plan.custom:
        for name in (name for name in feature.channels if not windows.plan.offers(name)):
            fix = "See what is read with `dualtake check`. One of the `inputs` is no signal."
            raise InputError(f"feature {feature.name!r}", f"no drive has the signal {name}", fix)


def require_own_features(windows: Windows, recipes: list[Recipe]) -> None:
    """A feature of the user's own that no model would get is a mistake."""
    require_channels(windows)
    used = {column.name for recipe in recipes for column in recipe.columns(windows.columns)}
    for name in (feature.name for feature in windows.plan.custom if feature.name not in used):
        cause = f"would not be used by {' or '.join(recipe.name for recipe in recipes)}"
        fix = "Choose the model `adaptive` or `trees`, and keep its channels' modalities."
        raise InputError(f"feature {name!r}", cause, fix)
