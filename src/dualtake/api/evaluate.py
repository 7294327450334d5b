"""Compare models on held-out participants, and write the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from dualtake.api.opening import Mobilities, Output, StudySource, modality_set, opened
from dualtake.api.selection import Names
from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.dataset.building import build_windows
from dualtake.dataset.table import Windows
from dualtake.evaluation.evaluation import Evaluation, sweep_point
from dualtake.evaluation.protocol import Protocol
from dualtake.evaluation.results import saved_results
from dualtake.extraction.custom import Feature
from dualtake.extraction.plan import DEFAULT, PAPER, FeaturePlan
from dualtake.io.schema import validate
from dualtake.prediction.predictor import SPEED
from dualtake.reporting.evaluated import Evaluated
from dualtake.reporting.report import draw_report, write_report
from dualtake.reporting.subject import Subject
from dualtake.support.output_kinds import check_evaluation_folder
from dualtake.support.outputs import write_table
from dualtake.support.workers import Workers
from dualtake.training.recipes import (
    COMPARED_MODELS,
    RECIPES,
    Recipe,
    estimator_recipe,
    recipe_named,
)
from dualtake.training.requirements import require_own_features
from dualtake.training.roles import choose_roles, only

PREDICTIONS = "predictions.parquet"
QUESTIONS = ("ablation", "importance", "riders", "stranger")


def evaluate(
    study: StudySource,
    output: Output = None,
    *,
    source: Mobilities = None,
    target: str | None = None,
    models: str | Sequence[str] | None = None,
    estimators: Mapping[str, Any] | None = None,
    participants: Names = None,
    modalities: Names = None,
    folds: int = 5,
    experiments: bool = True,
    routes: bool = False,
    windows: Sequence[float] = (),
    horizons: Sequence[float] = (),
    as_published: bool = False,
    custom: Sequence[Feature] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Evaluated:
    """Compare models in folds by participant, and write the report.

    Fits are cached, so a run that was interrupted resumes. docs/evaluation.md has the protocol.

    Args:
        study: A study's folder, or a long table as a file or a frame.
        output: The folder for the report. With None, nothing is written.
        source: The mobilities to learn from as well. By default, all but the target.
        target: The mobility to test on. By default, the one with the fewest drives.
        models: Names of models, as a list or with commas. The report follows the first.
        estimators: Your own scikit-learn classifiers, by name.
        participants: The people to use. By default, all.
        modalities: The only modalities that models may use, such as `["can", "gaze"]`.
        folds: The number of groups of participants, or in a pilot at most so many of its drives.
        experiments: Whether to vary the first model's sensors, features and training people.
        routes: Whether to test the first model on routes that are left out of training.
        windows: Further window lengths to score the first model at, in seconds.
        horizons: Further horizons to score it at, in seconds.
        as_published: Whether to use the paper's three choices that look ahead or leak.
        custom: Your own features.
        jobs: The number of local workers. By default, one for each core, and at most 8.
        scheduler: The address of a Dask cluster to run on.
        progress: Whether to show progress bars.
        **settings: Settings to use over those of study.toml, such as `horizon=2`.

    Returns:
        The `findings`, the `metrics` of each model and regime, all `tables`, the `predictions`
        and the `report`'s path. Its `plot` draws each of its `figures`.

    Raises:
        InputError: The study cannot be read or has too few takeovers for the folds, a name is
            unknown, or the output would replace other files.

    Example:
        >>> import numpy as np
        >>> import polars as pl
        >>> from matplotlib.figure import Figure
        >>> random, time = np.random.default_rng(0), np.tile(np.arange(200), 4)
        >>> study = pl.DataFrame({"participant": np.repeat(list("ABCD"), 200), "time": time})
        >>> study = study.with_columns(vx=9 * random.random(800), brake=random.random(800) < 0.05)
        >>> result = evaluate(study, models="speed", folds=2, experiments=False)
        >>> result.metrics.select("model", "people").rows()
        [('speed', 4)]
        >>> result.plot("calibration", ax=Figure().subplots()).get_xlabel()
        'Predicted probability'
    """
    workers = Workers(jobs, scheduler, progress)
    found = opened(study, settings, participants=participants)
    roles = choose_roles(found, source, target, need_target=True)
    recipes = _recipes(models, estimators or {}, bool(roles.sources))
    sweep = list(_swept(found.settings, window=windows, horizon=horizons))
    if output is not None:
        check_evaluation_folder(Path(output))
    feature_sets = DEFAULT.union(PAPER, {"physical"}, *(recipe.feature_sets for recipe in recipes))

    def protocol_for(chosen: Settings) -> Protocol:
        plan = FeaturePlan(
            chosen, feature_sets, custom=tuple(custom), modalities=modality_set(modalities)
        )
        table = build_windows(
            only(found, roles), plan, workers, sources=roles.sources, as_published=as_published
        )
        tested = roles.mobilities[-1]
        return Protocol(table, roles.sources, tested, _possible_folds(table, tested, folds))

    protocol = protocol_for(found.settings)
    if models is None:  # with only pedals, the paper's models have no features
        recipes = [recipe for recipe in recipes if recipe.columns(protocol.windows.columns)]
    require_own_features(protocol.windows, recipes)
    if RECIPES["speed"] not in recipes and SPEED in protocol.windows.measured(protocol.tested):
        recipes.append(RECIPES["speed"])
    questions = (*(QUESTIONS if experiments else ()), *(("routes",) if routes else ()))
    evaluation = Evaluation(protocol, recipes, questions, workers)
    results = evaluation.results(only(found, roles), as_published=as_published)
    if sweep:
        points = pl.DataFrame(
            {"varied": name} | sweep_point(protocol_for(chosen), recipes[0], workers)
            for name, chosen in sweep
        )
        results = replace(results, tables=results.tables | {"sweep": points})
    predictions, page = evaluation.predictions(), None
    if output is not None:
        files = draw_report(Subject(results.facts, results.tables))
        write_table(predictions, Path(output) / PREDICTIONS)
        results.save(Path(output))
        page = write_report(files, Path(output))
    return Evaluated(results.facts, results.tables, predictions, page)


def report(folder: str | PathLike[str]) -> Path:
    """Draw the page and its figures again from an evaluation's saved results, without fitting.

    Args:
        folder: The output of `evaluate`, from this release or an earlier one.

    Returns:
        The path of the page.

    Raises:
        InputError: The folder has no results, they are damaged or from a newer release, or the
            page would replace another kind of file.

    Example:
        >>> report("dualtake-results")  # doctest: +SKIP
        PosixPath('dualtake-results/report.html')
    """
    with saved_results(Path(folder)) as results:
        files = draw_report(Subject(results.facts, results.tables))
    check_evaluation_folder(Path(folder))
    return write_report(files, Path(folder))


def _recipes(
    models: str | Sequence[str] | None, estimators: Mapping[str, Any], has_sources: bool
) -> list[Recipe]:
    if models is None:
        models = [name for name in COMPARED_MODELS if has_sources or not RECIPES[name].needs_both]
    names = models.split(",") if isinstance(models, str) else models
    recipes = [recipe_named(name.strip()) for name in names if name.strip()]
    for name in RECIPES.keys() & estimators.keys():
        raise InputError(f"estimator {name!r}", "a model of ours has this name", "Rename it.")
    recipes += [estimator_recipe(name, estimator) for name, estimator in estimators.items()]
    if not recipes:
        raise InputError("models", "none is named", f"Choose from: {', '.join(RECIPES)}.")
    # Boosting can be judged only beside its learner without boosting.
    recipes += [RECIPES[recipe.learner] for recipe in recipes if recipe.learner]
    return list({recipe.name: recipe for recipe in recipes}.values())


def _possible_folds(windows: Windows, target: str, folds: int) -> int:
    """Fewer than asked for in a pilot with few drives, or where blind windows hide takeovers.

    A study that has too few people who take over is left for the protocol to refuse.
    """
    rows, drives = windows.index.filter(mobility=target), windows.drives.filter(mobility=target)
    is_pilot = rows["participant"].n_unique() == 1
    possible = rows.filter(label=1)["drive" if is_pilot else "participant"].n_unique()
    enough_people = drives.filter(pl.col("positive") > 0)["participant"].n_unique() >= folds
    return min(folds, possible) if possible >= 2 and (is_pilot or enough_people) else folds


def _swept(settings: Settings, **lengths: Sequence[float]) -> Iterator[tuple[str, Settings]]:
    """One setting at a time, with the study's own value among the others."""
    for name, values in lengths.items():
        for value in sorted({*values, getattr(settings, name)}) if len(values) else ():
            yield name, validate(Settings, settings.model_dump() | {name: value}, "sweep")
