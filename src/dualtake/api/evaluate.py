"""Compare models on held-out participants, and write the report."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from dualtake.api.opening import Mobilities, Output, StudySource, opened
from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.dataset.table import build_windows
from dualtake.evaluation.evaluation import Evaluation, sweep_point
from dualtake.evaluation.protocol import Protocol
from dualtake.evaluation.results import saved_results
from dualtake.extraction.custom import Feature
from dualtake.extraction.plan import DEFAULT, PAPER, FeaturePlan
from dualtake.io.schema import validate
from dualtake.prediction.predictor import SPEED
from dualtake.reporting.prose import findings, warnings
from dualtake.reporting.report import draw_report, write_report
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
from dualtake.training.roles import choose_roles, only

PREDICTIONS = "predictions.parquet"
QUESTIONS = ("ablation", "importance", "riders", "stranger")


@dataclass(frozen=True)
class Evaluated:
    """`tables` holds all that the report draws, and `report` is its page, if one was written."""

    predictions: pl.DataFrame
    tables: dict[str, pl.DataFrame]
    findings: list[str]
    report: Path | None

    @property
    def metrics(self) -> pl.DataFrame:
        return self.tables["metrics"]


def evaluate(
    study: StudySource,
    output: Output = None,
    *,
    source: Mobilities = None,
    target: str | None = None,
    models: str | Sequence[str] | None = None,
    estimators: Mapping[str, Any] | None = None,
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
    """Score `models`, and your own scikit-learn `estimators` by name, in folds by participant.

    The `experiments` (ablation, importance, number of riders, strangers), leaving out `routes`,
    and the sweeps over `windows` and `horizons` use the first model. Fits are cached, so a run
    that was interrupted resumes.
    """
    workers = Workers(jobs, scheduler, progress)
    found = opened(study, settings)
    roles = choose_roles(found, source, target, need_target=True)
    recipes = _recipes(models, estimators or {}, bool(roles.sources))
    sweep = list(_swept(found.settings, window=windows, horizon=horizons))
    if output is not None:
        check_evaluation_folder(Path(output))
    feature_sets = DEFAULT.union(PAPER, {"physical"}, *(recipe.feature_sets for recipe in recipes))

    def protocol_for(chosen: Settings) -> Protocol:
        plan = FeaturePlan(chosen, feature_sets, custom=tuple(custom))
        table = build_windows(
            only(found, roles), plan, workers, sources=roles.sources, as_published=as_published
        )
        return Protocol(table, roles.sources, roles.mobilities[-1], folds)

    protocol = protocol_for(found.settings)
    if models is None:  # with only pedals, the paper's models have no features
        recipes = [recipe for recipe in recipes if recipe.columns(protocol.windows.columns)]
    if RECIPES["speed"] not in recipes and SPEED in protocol.windows.measured(protocol.tested):
        recipes.append(RECIPES["speed"])
    questions = (*(QUESTIONS if experiments else ()), *(("routes",) if routes else ()))
    evaluation = Evaluation(protocol, recipes, questions, workers)
    rests = any(recording.baseline for recording in found.recordings)
    results = evaluation.results(as_published=as_published, resting_baselines=rests)
    if sweep:
        points = pl.DataFrame(
            {"varied": name} | sweep_point(protocol_for(chosen), recipes[0], workers)
            for name, chosen in sweep
        )
        results = replace(results, tables=results.tables | {"sweep": points})
    predictions, page = evaluation.predictions(), None
    if output is not None:
        files = draw_report(results)
        write_table(predictions, Path(output) / PREDICTIONS)
        results.save(Path(output))
        page = write_report(files, Path(output))
    return Evaluated(predictions, results.tables, [*warnings(results), *findings(results)], page)


def report(folder: str | PathLike[str]) -> Path:
    """Draw the page and its figures again from an evaluation's saved results."""
    with saved_results(Path(folder)) as results:
        files = draw_report(results)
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


def _swept(settings: Settings, **lengths: Sequence[float]) -> Iterator[tuple[str, Settings]]:
    """One setting at a time, with the study's own value among the others."""
    for name, values in lengths.items():
        for value in sorted({*values, getattr(settings, name)}) if len(values) else ():
            yield name, validate(Settings, settings.model_dump() | {name: value}, "sweep")
