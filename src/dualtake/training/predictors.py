"""A finished predictor: a fit, its fallback models, and tuning on held-out people."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Ints, Matrix
from dualtake.core.errors import InputError
from dualtake.prediction.limits import Limits, learn_limits
from dualtake.prediction.predictor import Evidence, Predictor, Variant
from dualtake.support.workers import Workers
from dualtake.training.fallbacks import leaned_on
from dualtake.training.fitting import Fitted, Training
from dualtake.training.folds import assign_folds, has_both_classes, split_units
from dualtake.training.held_out import columns_of, evidence_of
from dualtake.training.operating_points import Held, tuned, with_strength

INNER_FOLDS = 2  # further fits, whose held-out predictions set the calibration and threshold
MOST_HELD = 8_000  # rows of a source in each of them

# Narrows the failures that need a fallback model, to save the fits of those that will not occur.
Needed = Callable[[Predictor, list[str]], list[str]]


class _Task(NamedTuple):
    """One fit, and the rows of each mobility to score with it."""

    rows: Ints
    held: dict[str, Ints]
    failure: str = ""
    trees: int = 0


class _Done(NamedTuple):
    fitted: Fitted
    evidence: dict[str, Evidence]


def _all(predictor: Predictor, failures: list[str]) -> list[str]:
    return failures


def ranking_predictor(training: Training, rows: Ints, needed: Needed = _all) -> Fitted:
    """One that only ranks windows, since it has no calibration and no threshold."""
    predictor, estimator = training.fit(rows)
    failures = needed(predictor, leaned_on(training, predictor, rows))
    fallbacks = {name: training.fit(rows, name).predictor.main for name in failures}
    return Fitted(replace(predictor, fallback_models=fallbacks), estimator)


def finished_predictor(
    training: Training,
    rows: Ints,
    workers: Workers,
    tune_for: Sequence[str] = (),
    needed: Needed = _all,
) -> Fitted:
    """Tuned for the mobilities in `tune_for`, or by default for all that the study has."""
    windows, mobilities = training.windows, tune_for or training.mobilities
    splits = _inner_splits(training, rows, mobilities)
    run = partial(workers.map, f"Fitting {training.recipe.name}", partial(_run, training))
    waits = training.recipe.stops_early
    first = run([*splits, *([] if waits else [_Task(rows, {})])])
    inner, trees = first[: len(splits)], 0
    if waits:
        wanted = np.mean([done.fitted.estimator.n_iter_ for done in inner])
        trees = round(wanted)  # as many as were calibrated
    probe = max(first, key=lambda done: len(done.fitted.predictor.maps)).fitted.predictor
    if waits and not probe.maps:  # two people make a map, but their halves do not
        probe = replace(probe, maps=training.untrained(rows).maps)
    failures = needed(probe, leaned_on(training, probe, rows))
    tasks = [
        task._replace(failure=n, trees=trees)
        for n in failures
        for task in (_Task(rows, {}), *splits)
    ]
    second = run([*([_Task(rows, {}, trees=trees)] if waits else []), *tasks])
    predictor, estimator = (second.pop(0) if waits else first[-1]).fitted

    def held(done: Sequence[_Done]) -> dict[str, Held]:
        return _gathered(training, rows, splits, done, predictor)

    last, evidence = [*(found := held(inner)).items()][-1]
    if training.recipe.chooses_strength:
        predictor = with_strength(predictor, windows, last, evidence)
    variants = {"": (predictor.main, found)}
    for index, name in enumerate(failures):
        whole, *halves = second[index * (1 + len(splits)) :][: 1 + len(splits)]
        variants[name] = whole.fitted.predictor.main, held(halves)
    finished = {
        name: tuned(_inheriting(variant, training.base, name), predictor, windows, found)
        for name, (variant, found) in variants.items()
    }
    predictor = replace(predictor, main=finished.pop(""), fallback_models=finished)
    return Fitted(_knowing_its_data(predictor, training, rows), estimator)


def _run(training: Training, task: _Task) -> _Done:
    if task.failure and training.recipe.lighter:
        training = replace(
            training, recipe=replace(training.recipe, fit=training.recipe.lighter.fit)
        )
    watches = training.recipe.stops_early and task.held and not task.trees
    validation = task.held.get(training.mobilities[-1]) if watches else None
    fitted = training.fit(task.rows, task.failure, validation, task.trees)

    def blank(features: Matrix, _: Ints) -> None:
        features[:, fitted.predictor.failures[task.failure]] = np.nan

    evidence = {
        name: evidence_of(
            fitted.predictor, training.windows, rows, name, blank if task.failure else None
        )
        for name, rows in task.held.items()
    }
    return _Done(fitted, evidence)


def _inner_splits(training: Training, rows: Ints, mobilities: Sequence[str]) -> list[_Task]:
    windows, last = training.windows, training.mobilities[-1]
    drive, _, labels = windows.timeline.take(rows)
    on_target = windows.of(last)[rows]
    unit = split_units(windows.person[rows], drive, on_target, labels)
    random = np.random.default_rng([windows.plan.settings.seed, 1])
    fold = assign_folds(unit, on_target, labels, INNER_FOLDS, random)
    splits = []
    for index in range(INNER_FOLDS):
        held: dict[str, Ints] = {}
        for name in mobilities:
            own = training.own(rows[fold == index], name)
            if name != last and len(own) > MOST_HELD:
                own = own[windows.person[own] <= windows.person[own[MOST_HELD]]]
            held |= {name: own} if len(own) else {}
        if held and training.fittable(rows[fold != index]):
            splits.append(_Task(rows[fold != index], held))
    scored = [own for split in splits for own in split.held.values()]
    if not (scored and has_both_classes(windows.timeline.label[np.concatenate(scored)])):
        raise InputError(
            windows.place,
            f"has too few takeovers on {' or '.join(mobilities)} in training to calibrate on some "
            "while fitting on others",
            "Add drives with takeovers.",
        )
    return splits


def _gathered(
    training: Training, rows: Ints, splits: Sequence[_Task], done: Sequence[_Done], final: Predictor
) -> dict[str, Held]:
    """Each mobility's held-out evidence over all splits, with the final model's context."""
    windows, found = training.windows, {}
    for name in training.mobilities:
        pairs = [
            (s.held[name], d.evidence[name])
            for s, d in zip(splits, done, strict=True)
            if name in s.held
        ]
        if pairs:
            held = np.concatenate([own for own, _ in pairs])
            order = held.argsort()
            logits = np.concatenate([evidence.logits for _, evidence in pairs])[order]
            context = final.context(
                windows.take(held[order], final.features), columns_of(final, windows, held[order])
            )
            evidence = Evidence(logits, np.zeros(len(held), dtype=np.int64), context)
            people = len(np.unique(windows.person[training.own(rows, name)]))
            found[name] = Held(held[order], evidence, people)
    return found


def _inheriting(variant: Variant, base: Predictor | None, failure: str) -> Variant:
    return (
        variant._replace(points=base.fallback_models.get(failure, base.main).points)
        if base
        else variant
    )


def _knowing_its_data(predictor: Predictor, training: Training, rows: Ints) -> Predictor:
    """Add, for each mobility, the limits of its signals and the sensors that it never had."""
    windows, base = training.windows, training.base
    limits, unrecorded = (dict(base.limits), dict(base.unrecorded)) if base else ({}, {})
    watched = [c.signals[0] for c in predictor.plan.columns() if c.name == f"{c.signals[0]} peak"]
    for mobility in training.mobilities:
        if not len(own := training.own(rows, mobility)):
            continue
        measured = windows.measured(own)
        had = {s for column in predictor.columns if column.name in measured for s in column.signals}
        unrecorded[mobility] = tuple(name for name in predictor.sensors if name not in had)
        firsts = np.flatnonzero(np.diff(windows.timeline.drive[own], prepend=-1))
        people, found = len(np.unique(windows.person[own])), dict(limits.get(mobility, {}))
        for name in (name for name in watched if name in had):
            health = np.fmax.reduceat(windows.take(own, [f"{name} peak", f"{name} stuck"]), firsts)
            peaks, stuck = health[~np.isnan(health[:, 0])].T
            new = learn_limits(name, peaks, stuck, people)
            found[name] = Limits(*map(max, new, found.get(name, new)))
        limits[mobility] = found
    return replace(predictor, limits=limits, unrecorded=unrecorded)
