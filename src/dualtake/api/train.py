"""Train one model on a study."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dualtake.api.opening import Mobilities, Output, StudySource, opened
from dualtake.dataset.table import build_windows
from dualtake.extraction.custom import Feature
from dualtake.extraction.extractor import FeaturePlan
from dualtake.prediction.model_file import save_model
from dualtake.prediction.predictor import Predictor
from dualtake.support.output_kinds import MODEL
from dualtake.support.workers import Workers
from dualtake.training.fallbacks import with_fallbacks
from dualtake.training.fitting import Training, require_takeovers
from dualtake.training.recipes import DEFAULT_MODEL, recipe_named
from dualtake.training.roles import choose_roles, only


def train(
    study: StudySource,
    output: Output = None,
    *,
    source: Mobilities = None,
    target: str | None = None,
    model: str = DEFAULT_MODEL,
    custom: Sequence[Feature] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Predictor:
    """Fit, calibrate and set the alarm threshold; with `output`, also save the model file."""
    recipe, workers = recipe_named(model), Workers(jobs, scheduler, progress)
    found = opened(study, settings, output, MODEL)
    roles = choose_roles(found, source, target, need_target=False)
    plan = FeaturePlan(found.settings, recipe.feature_sets, custom=tuple(custom))
    windows = build_windows(only(found, roles), plan, workers, sources=roles.sources)
    require_takeovers(windows, roles.mobilities)
    training = Training(windows, recipe, roles)
    rows = np.arange(len(windows.index))
    predictor = with_fallbacks(training, training.fit_and_tune(rows, workers)[0], rows, workers)
    if output is not None:
        save_model(predictor, Path(output))
    return predictor
