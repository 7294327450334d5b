"""The models by name: which features each takes, which rows, and how it is fitted.

Estimators are imported when fitted, since JAX and LightGBM are slow to load.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from dualtake.core.arrays import Floats, Ints, Matrix
from dualtake.core.errors import InputError, suggest
from dualtake.extraction.group import FeatureColumn
from dualtake.extraction.plan import DEFAULT, PAPER, SERIES
from dualtake.extraction.series import STEPS
from dualtake.models.scorers import TARGET, Scorer
from dualtake.prediction.predictor import SPEED
from dualtake.training.sampling import Sampler, balanced, thinned

DEFAULT_MODEL = "adaptive"
COMPARED_MODELS = (DEFAULT_MODEL, "trees", "forest", "dnn", "tradaboost")
SOURCE_WEIGHT = 0.15
MOST_TREES = 220


class Sample(NamedTuple):
    """The rows that one fit may see.

    A model that stops early watches `validation`, or else grows so many `trees`. One that is
    carried adds to the log-odds in `offset`.
    """

    rows: Matrix
    columns: list[FeatureColumn]
    labels: Floats
    weights: Floats
    domains: Ints
    people: Ints
    seed: int
    validation: "Sample | None" = None
    trees: int = 0
    offset: Floats | None = None


@dataclass(frozen=True)
class Recipe:
    """`fit` returns a fitted estimator with a `scorer_`.

    A `transfer` model treats source and target rows differently. `learner` names the model that
    a boosting method wraps, and `lighter` is a quicker variant, for where many fits are needed.
    """

    name: str
    description: str
    fit: Callable[[Sample], Any]
    feature_sets: frozenset[str] = PAPER
    sampler: Sampler = balanced
    transfer: bool = False
    adaptive: bool = False
    fallback_models: bool = False
    stops_early: bool = False
    chooses_strength: bool = False
    only: tuple[str, ...] = ()
    builtin: bool = True
    learner: str = ""
    lighter: "Recipe | None" = None

    @property
    def needs_both(self) -> bool:
        """Whether it makes sense only with source and target rows together."""
        return self.transfer and bool(self.learner or not self.builtin)

    def columns(self, available: list[FeatureColumn]) -> list[FeatureColumn]:
        chosen = [column for column in available if column.feature_set in self.feature_sets]
        return [column for column in chosen if column.name in self.only or not self.only]


def fit_forest(sample: Sample) -> Any:
    from dualtake.models.forest import ForestClassifier

    forest = ForestClassifier(random_state=sample.seed)
    return forest.fit(sample.rows, sample.labels, groups=sample.people)


def fit_dnn(sample: Sample) -> Any:
    from dualtake.models.networks import DenseClassifier

    return DenseClassifier(random_state=sample.seed).fit(sample.rows, sample.labels)


def fit_tradaboost(sample: Sample, rule: Literal["adapt", "dai"]) -> Any:
    from dualtake.models.tradaboost import TrAdaBoostClassifier

    # Without target rows there is nothing to transfer to, and it is plain boosting.
    domains = sample.domains if (sample.domains == TARGET).any() else None
    boosting = TrAdaBoostClassifier(rule=rule, random_state=sample.seed)
    return boosting.fit(sample.rows, sample.labels, sample_domain=domains)


def fit_sequence(sample: Sample, attention: bool) -> Any:
    from dualtake.models.networks import AttentionClassifier, LSTMClassifier

    network = AttentionClassifier if attention else LSTMClassifier
    return network(STEPS, random_state=sample.seed).fit(sample.rows, sample.labels)


def fit_trees(sample: Sample, **parameters: Any) -> Any:
    from dualtake.models.boosted import BoostedTreesClassifier, Validation

    trees, held = BoostedTreesClassifier(random_state=sample.seed, **parameters), sample.validation
    validation = held and Validation(held.rows, held.labels, held.domains)
    given = (sample.rows, sample.labels, sample.domains, sample.weights)
    return trees.fit(*given, offset=sample.offset, validation=validation)


def fit_default(sample: Sample, speedup: int = 1) -> Any:
    # Later trees learn what is peculiar to the sources, which misleads on a mobility never seen.
    most = MOST_TREES if (sample.domains == TARGET).any() else MOST_TREES // 2
    groups = _sensor_groups(sample)
    return fit_trees(
        sample,
        n_estimators=min(sample.trees or most, most) // speedup,
        learning_rate=0.1 * speedup,
        random_splits=True,
        source_weight=SOURCE_WEIGHT,
        sensor_groups=groups,
        failure_share=min(0.05, 0.15 / max(len(groups), 1)),
        leaves=12,
        feature_share=0.4,
    )


def fit_carried(sample: Sample) -> Any:
    """Few rides can bear only small trees."""
    count = int(np.clip(sample.labels.sum() / 2, 30, 250))
    parameters = {"learning_rate": 0.04, "random_splits": True, "leaves": 8, "feature_share": 0.4}
    return fit_trees(sample, n_estimators=count, **parameters)


def _sensor_groups(sample: Sample) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for index in np.flatnonzero(~np.isnan(sample.rows).all(axis=0)).tolist():
        for modality in set(sample.columns[index].modalities):
            groups.setdefault(modality, []).append(index)
    return [groups[name] for name in sorted(groups)] if len(groups) > 1 else []


_DEFAULT = Recipe(
    DEFAULT_MODEL,
    "boosted trees with random thresholds on the default features, with any source rows weighted "
    f"{SOURCE_WEIGHT}, and a Kalman filter that adapts to the person from ride to ride",
    fit_default,
    DEFAULT,
    thinned,
    transfer=True,
    adaptive=True,
    fallback_models=True,
    stops_early=True,
    chooses_strength=True,
)
_LIGHTER = replace(
    _DEFAULT,
    description=f"a lighter {DEFAULT_MODEL} (a third of the trees, on fewer rows)",
    fit=partial(fit_default, speedup=3),
    sampler=partial(thinned, most=6_000),
    stops_early=False,
    chooses_strength=False,
)
CARRIED = replace(
    _DEFAULT, description="trees added to a model", fit=fit_carried, stops_early=False
)
RECIPES = {
    recipe.name: recipe
    for recipe in (
        replace(_DEFAULT, lighter=_LIGHTER),
        Recipe("trees", "plain boosted trees on the default features", fit_trees, DEFAULT, thinned),
        Recipe("forest", "the paper's random forest, with a grid search", fit_forest),
        Recipe("dnn", "the paper's 64-32-16 network, for 20 epochs at batch 16", fit_dnn),
        Recipe(
            "tradaboost",
            "10 rounds of TrAdaBoost over the paper's network at rate 0.5, with ADAPT's rule",
            partial(fit_tradaboost, rule="adapt"),
            transfer=True,
            learner="dnn",
        ),
        Recipe(
            "tradaboost_dai",
            "10 rounds of TrAdaBoost over the paper's network at rate 0.5, with Dai's rule",
            partial(fit_tradaboost, rule="dai"),
            transfer=True,
            learner="dnn",
        ),
        Recipe("lstm", "an LSTM on raw series", partial(fit_sequence, attention=False), SERIES),
        Recipe(
            "attention", "attention on raw series", partial(fit_sequence, attention=True), SERIES
        ),
        Recipe(
            "speed",
            "the current speed alone",
            partial(fit_trees, n_estimators=50),
            DEFAULT,
            thinned,
            only=(SPEED,),
        ),
    )
}


def recipe_named(name: str) -> Recipe:
    if name.lower() not in RECIPES:
        raise InputError(f"model {name!r}", "no model has this name", suggest(name, RECIPES))
    return RECIPES[name.lower()]


def estimator_recipe(name: str, estimator: Any, feature_sets: frozenset[str] = DEFAULT) -> Recipe:
    """A user's scikit-learn classifier. It is a transfer model if `fit` takes `sample_domain`."""
    from sklearn.utils.validation import has_fit_parameter

    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict_proba")):
        raise InputError(
            f"model {name!r}",
            "has no predict_proba",
            "Give a scikit-learn classifier that has one.",
        )
    transfer = has_fit_parameter(estimator, "sample_domain")
    fit = partial(_Foreign, estimator, transfer)
    description = f"your {type(estimator).__name__}"
    return Recipe(name, description, fit, feature_sets, transfer=transfer, builtin=False)


class _Foreign:
    """Fits a copy of the estimator, on standardised and filled rows unless it takes NaN."""

    def __init__(self, estimator: Any, transfer: bool, sample: Sample) -> None:
        from sklearn.base import clone
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler
        from sklearn.utils import get_tags

        filling = (SimpleImputer(keep_empty_features=True), StandardScaler())
        steps = ("passthrough",) if get_tags(estimator).input_tags.allow_nan else filling
        self._prepare = make_pipeline(*steps).fit(sample.rows)
        self._estimator = clone(estimator)
        unseeded = [
            name
            for name, value in self._estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        self._estimator.set_params(**dict.fromkeys(unseeded, sample.seed))
        extra = {"sample_domain": sample.domains} if transfer else {}
        self._estimator.fit(
            self._prepare.transform(sample.rows), sample.labels.astype(int), **extra
        )
        self.scorer_: Scorer = self

    def probability(self, rows: Matrix, domain: int = TARGET) -> Floats:
        probabilities = self._estimator.predict_proba(self._prepare.transform(rows))
        return np.asarray(probabilities[:, 1], dtype=np.float64)
