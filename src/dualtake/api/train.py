"""Train one model on a study, or carry a trained one to its mobility."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dualtake.api.opening import Mobilities, Output, StudySource, modality_set, opened
from dualtake.api.selection import Names
from dualtake.core.errors import InputError
from dualtake.dataset.building import build_windows
from dualtake.extraction.custom import Feature
from dualtake.extraction.plan import FeaturePlan
from dualtake.prediction.model_file import load_model, save_model, unsaveable
from dualtake.prediction.predictor import Predictor
from dualtake.support.output_kinds import MODEL
from dualtake.support.workers import Workers
from dualtake.training import carrying
from dualtake.training.fitting import Training
from dualtake.training.predictors import finished_predictor
from dualtake.training.recipes import CARRIED, DEFAULT_MODEL, Recipe, estimator_recipe, recipe_named
from dualtake.training.requirements import require_own_features, require_takeovers
from dualtake.training.roles import choose_roles, only


def train(
    study: StudySource,
    output: Output = None,
    *,
    source: Mobilities = None,
    target: str | None = None,
    model: Any = DEFAULT_MODEL,
    from_model: Predictor | str | PathLike[str] | None = None,
    participants: Names = None,
    modalities: Names = None,
    custom: Sequence[Feature] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Predictor:
    """Fit a model, calibrate it, and set the threshold from which its alarms start.

    Args:
        study: A study's folder, a drive, or a long table as a file or a frame.
        output: The model file to write.
        source: The mobilities to learn from. By default, all but the target.
        target: The mobility that the model is for. By default, the one with the fewest drives.
        model: The name of one of our models, or a scikit-learn classifier. A classifier of your
            own works with `predict` and `Monitor` in this process, and cannot be saved.
        from_model: A trained model, or its file, to carry to the study's mobility. The recordings
            that it came from are not needed, and a few rides of one person will do.
        participants: The people to use. By default, everyone.
        modalities: The kinds of feature to use, such as `skin` or `can`. By default, all.
        custom: Features of your own.
        jobs: How many fits to run at once. By default, one for each core.
        scheduler: The address of a Dask cluster to work on.
        progress: Whether to show progress bars.
        **settings: Settings to use over those of study.toml, such as `horizon=2` (seconds).

    Returns:
        The model.

    Raises:
        InputError: The study cannot be read, has too few takeovers or holds a recording twice,
            or the output would replace another kind of file.

    Example:
        >>> import dualtake
        >>> study = dualtake.simulate("study", participants=2, minutes=6)
        >>> cars = dualtake.train(study, source="car")
        >>> dualtake.train(study, "scooter.model", from_model=cars).roles
        Roles(sources=('car',), target='scooter')
    """
    recipe, workers = _recipe(model, output), Workers(jobs, scheduler, progress)
    found, base = opened(study, settings, output, MODEL, participants), None
    if from_model is not None:
        if source or recipe.name != DEFAULT_MODEL:
            cause = "brings its own kind of model and its sources"
            raise InputError("--from", cause, "Leave out --model and --source.")
        base = (
            from_model
            if isinstance(from_model, Predictor)
            else load_model(Path(from_model), custom)
        )
        changes = settings | carrying.carried_settings(base.plan.settings, found)
        found = opened(study, changes, participants=participants)
    plan = FeaturePlan(
        found.settings,
        recipe.feature_sets,
        custom=tuple(custom),
        modalities=modality_set(modalities),
    )
    if base is None:
        roles = choose_roles(found, source, target, need_target=False)
        found = only(found, roles)
    else:
        named = carrying.carried_mobility(base, found, target)
        rides = (r for r in found.recordings if r.baseline or r.mobility == named)
        found = replace(
            found, recordings=tuple(replace(r, mobility=base.spelled(r.mobility)) for r in rides)
        )
        roles = carrying.carried_roles(base.roles, base.spelled(named))
        recipe, plan = CARRIED, carrying.carried_plan(base, plan)
    windows = build_windows(found, plan, workers, sources=roles.sources)
    require_takeovers(windows, found.mobilities)
    if base is None:
        require_own_features(windows, [recipe])
    else:
        carrying.require_known_units(base, windows, *found.mobilities)
    training = Training(windows, recipe, roles, base=base)
    predictor = finished_predictor(training, np.arange(len(windows.index)), workers).predictor
    if output is not None:
        save_model(predictor, Path(output))
    return predictor


def _recipe(model: Any, output: Output) -> Recipe:
    if isinstance(model, str):
        return recipe_named(model)
    if output is not None:
        raise unsaveable(output)
    return estimator_recipe(type(model).__name__, model)
