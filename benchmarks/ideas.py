"""What each idea is worth on car-scooter: `python benchmarks/ideas.py`.

The first table builds the default model step by step. The second changes the default in ways
that were not kept.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import lightgbm
import numpy as np
from real_studies import print_table, protocol_of
from sklearn.metrics import roc_auc_score

from dualtake import BoostedTreesClassifier, TrAdaBoostClassifier
from dualtake.evaluation.protocol import TARGET_ONLY, TRANSFER, Protocol, Run
from dualtake.evaluation.scores import Rankings
from dualtake.evaluation.trials import Fit, Probe, run_trials
from dualtake.models.architectures import sigmoid
from dualtake.models.calibration import logit
from dualtake.models.scorers import TARGET
from dualtake.reporting.wording import change
from dualtake.support.workers import Workers
from dualtake.training.fitting import Training
from dualtake.training.recipes import PAPER, RECIPES, Recipe, Sample, fit_default, fit_trees

DEFAULT, TREES = RECIPES["adaptive"], RECIPES["trees"]
FIXED = replace(DEFAULT, adaptive=False)
SIGNED = ("steering", "vy", "yaw_rate")
SCALE_FREE = ("_z", "_position_", "_relative_std_", "since_", "takeover_", "input_share")


@dataclass(frozen=True)
class Idea:
    name: str
    recipe: Recipe
    regime: str = TRANSFER
    without: frozenset[str] = frozenset()


def scorer(probability: Callable[..., Any]) -> Any:
    return SimpleNamespace(scorer_=SimpleNamespace(probability=probability))


def subset(sample: Sample, rows: Any) -> Sample:
    fields = ("rows", "labels", "weights", "domains", "people")
    return sample._replace(**{name: getattr(sample, name)[rows] for name in fields})


def mirrored(sample: Sample) -> Any:
    """Every row once more, with left and right swapped."""
    names = [column.name for column in sample.columns]
    both = subset(sample, np.tile(np.arange(len(sample.rows)), 2))
    mirror = both.rows[len(sample.rows) :]
    for index, name in enumerate(names):
        if name.startswith(SIGNED) and "_std" not in name:
            twin = name.replace("_min", "_max") if "_min" in name else name.replace("_max", "_min")
            mirror[:, index] = ("_position" in name) - sample.rows[:, names.index(twin)]
    return fit_default(both._replace(weights=both.weights / 2))


def validated_weight(sample: Sample) -> Any:
    riders = np.unique(sample.people[sample.domains == TARGET])
    held = np.isin(sample.people, riders[::2])

    def auc(weight: float) -> float:
        model = fit_default(subset(sample, ~held), speedup=3, source_weight=weight)
        return roc_auc_score(sample.labels[held], model.scorer_.probability(sample.rows[held]))

    return fit_default(sample, source_weight=max((0.03, 0.15, 1.0), key=auc))


def boosted_trees(sample: Sample) -> Any:
    learner = BoostedTreesClassifier(100, 0.15, random_splits=True)
    return TrAdaBoostClassifier(learner, 6).fit(sample.rows, sample.labels, sample.domains)


def fine_tuned(sample: Sample) -> Any:
    """Trees on the cars, then more trees on what those get wrong on scooters."""
    first = fit_default(subset(sample, sample.domains != TARGET)).scorer_
    target = subset(sample, sample.domains == TARGET)
    data = lightgbm.Dataset(
        target.rows, target.labels, init_score=logit(first.probability(target.rows))
    )
    parameters = BoostedTreesClassifier(learning_rate=0.06, random_splits=True)._parameters(
        len(target.rows), 0
    )
    second = lightgbm.train(parameters, data, 250)
    return scorer(
        lambda rows, _: sigmoid(
            logit(first.probability(rows)) + second.predict(rows, raw_score=True, num_threads=1)
        )
    )


def ensemble(sample: Sample) -> Any:
    members = [fit_default(part).scorer_ for part in (sample, subset(sample, sample.domains < 0))]
    return scorer(lambda *rows: np.mean([each.probability(*rows) for each in members], axis=0))


def more_horizons(sample: Sample) -> Any:
    """Trees for 1.5 s and 5 s, fitted on the same people, vote with those for 3 s."""
    members = [fit_default(sample).scorer_]
    for horizon in (1.5, 5.0):
        protocol = protocol_of("car-scooter", horizon=horizon)
        base = protocol_of("car-scooter").windows
        people = base.index["participant"].filter(np.isin(base.person, sample.people)).unique()
        rows = np.flatnonzero(protocol.windows.index["participant"].is_in(people.to_list()))
        training = Training(protocol.windows, DEFAULT.lighter, protocol.roles(TRANSFER))
        members.append(training.fit(rows)[0].scorer)
    return scorer(lambda *rows: sigmoid(np.mean([logit(m.probability(*rows)) for m in members], 0)))


def measure(protocol: Protocol, ideas: list[Idea]) -> dict[Run, Any]:
    trials = [
        (
            Fit(
                replace(idea.recipe, description=idea.name),
                protocol.roles(idea.regime),
                protocol.training_rows(fold, idea.regime),
                without=idea.without,
            ),
            Probe(Run(idea.name, idea.regime), protocol.test_rows(fold)),
        )
        for idea in ideas
        for fold in range(protocol.folds)
    ]
    return run_trials(protocol, trials, Workers()).scores


def show(rankings: Rankings, pairs: Any, title: str) -> None:
    rows = [
        [
            run.model,
            *(f"{rankings.of(run)[name]:.3f}" for name in ("auc", "average_precision")),
            change(rankings.difference(run, other)) if run != other else "",
        ]
        for run, other in pairs
    ]
    print_table(["idea", "AUC", "average precision", title], rows)


def main() -> None:
    protocol = protocol_of("car-scooter")
    names = [column.name for column in protocol.windows.columns]
    free = tuple(name for name in names if any(part in name for part in SCALE_FREE))
    smooth = partial(fit_trees, n_estimators=400, learning_rate=0.06, random_splits=True)
    steps = [
        Idea(
            "boosted trees, the paper's features, scooters",
            replace(TREES, feature_sets=PAPER),
            TARGET_ONLY,
        ),
        Idea("+ several time scales", TREES, TARGET_ONLY, frozenset({"history"})),
        Idea("+ the person's own takeovers", TREES, TARGET_ONLY),
        Idea("+ cars, pooled with a flag", TREES),
        Idea("+ random thresholds, 400 trees", replace(TREES, fit=smooth)),
        Idea("+ cars weighted 0.15", replace(FIXED, fit=partial(fit_default, sensor_groups=()))),
        Idea("+ rows with a failed sensor", FIXED),
        Idea("+ adapting during the ride", DEFAULT),
    ]
    rivals = [
        Idea("only features free of the vehicle's scale", replace(DEFAULT, only=free)),
        Idea("source weight by inner validation", replace(DEFAULT, fit=validated_weight)),
        Idea("TrAdaBoost over trees", replace(DEFAULT, fit=boosted_trees)),
        Idea("pre-training, then fine-tuning", replace(DEFAULT, fit=fine_tuned)),
        Idea("mirrored left and right", replace(DEFAULT, fit=mirrored)),
        Idea("three horizons", replace(DEFAULT, fit=more_horizons)),
        Idea("ensemble with a scooter-only model", replace(DEFAULT, fit=ensemble)),
    ]
    scores = measure(protocol, steps)
    runs = list(scores)
    pairs = zip(runs, [runs[0], *runs], strict=False)
    show(Rankings(protocol, scores), pairs, "change in AUC from the line above")
    others = measure(protocol, rivals)
    pairs = ((run, runs[-1]) for run in others)
    show(Rankings(protocol, scores | others), pairs, "change in AUC from the default")


if __name__ == "__main__":
    main()
