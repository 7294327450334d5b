"""Everything that a prediction needs: settings, features, model, calibration and threshold."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Flags, Floats, Ints, Matrix
from dualtake.core.errors import InputError
from dualtake.extraction.extractor import Extractor, FeaturePlan
from dualtake.extraction.group import FeatureColumn
from dualtake.models.calibration import Calibration, logit
from dualtake.models.scorers import TARGET, Scorer

SPEED = "vx_last"
# Beside whole modalities, these parts of one can fail: many vehicles report only their speed.
PARTS = {"can/speed": {"vx"}, "can/turning": {"vy", "yaw_rate"}}
FAILED = 0.85  # share of a modality's features; the paper's outlast a failure by one window


class Roles(NamedTuple):
    """Which mobilities are learnt from, and which one the model is for."""

    sources: tuple[str, ...]
    target: str | None

    @property
    def mobilities(self) -> tuple[str, ...]:
        return self.sources if self.target is None else (*self.sources, self.target)

    def domain(self, mobility: str) -> int:
        """A mobility that training never saw is taken for the target."""
        return self.sources.index(mobility) if mobility in self.sources else TARGET


class OperatingPoint(NamedTuple):
    """What is fitted on held-out participants: the calibration, and the alarm threshold."""

    calibration: Calibration = Calibration()
    threshold: float = 1.0


@dataclass(frozen=True)
class Predictor:
    """`features` are the scorer's inputs, in order. `adaptive` follows the person as they ride.

    Where a sensor has failed, the first of `fallback_models` that does without it is used instead.
    """

    name: str
    plan: FeaturePlan
    roles: Roles
    features: tuple[str, ...]
    scorer: Scorer
    adaptive: bool
    tunings: dict[str, OperatingPoint]
    default_tuning: OperatingPoint
    fallback_models: dict[str, Scorer] = field(default_factory=dict)

    def __str__(self) -> str:
        sources, target = " and ".join(self.roles.sources), self.roles.target
        roles = f"{f' from {sources}' if sources else ''} for {target or 'any mobility'}"
        synthetic = "; trained on synthetic data" if self.plan.settings.synthetic else ""
        return (
            f"{self.name}{roles}, with {len(self.features)} features "
            f"and alarms above {self.default_tuning.threshold:.3f}{synthetic}"
        )

    def spelled(self, mobility: str) -> str:
        """The model's own name for a mobility that differs from it only in case."""
        known = self.roles.mobilities
        alike = (name for name in known if name.casefold() == mobility.casefold())
        return mobility if mobility in known else next(alike, mobility)

    @cached_property
    def sensors(self) -> list[str]:
        """The signals that the model uses and that can fall silent."""
        return Extractor(self.plan, 0.0).sensors

    def threshold(self, mobility: str) -> float:
        """The probability above which a new person's first alarm is raised."""
        return self.tuning(mobility).threshold

    def explain(self, features: Matrix, mobility: str) -> dict[str, float]:
        """By how much each modality raises one window's log-odds, against doing without it."""
        hidden = np.array([np.zeros(len(features), bool), *self.modalities.values()])
        logits = self.logits(np.where(hidden, np.float32(np.nan), features), mobility)
        effects = self.tuning(mobility).calibration.slope * (logits[0] - logits[1:])
        return dict(zip(self.modalities, effects.tolist(), strict=True))

    def tuning(self, mobility: str) -> OperatingPoint:
        return self.tunings.get(self.spelled(mobility), self.default_tuning)

    def logits(self, rows: Matrix, mobility: str) -> Floats:
        domain = self.roles.domain(self.spelled(mobility))
        probability = self.scorer.probability(rows, domain)
        for failure, scorer in reversed(self.fallback_models.items()):
            if (failed := self.failed(rows, failure)).any():
                probability[failed] = scorer.probability(rows[failed], domain)
        return logit(probability)

    def failed(self, rows: Matrix, failure: str) -> Flags:
        missing = np.isnan(rows.compress(self.failures[failure], axis=1))
        failed: Flags = missing.sum(axis=1) >= FAILED * missing.shape[1]
        return failed

    def speed(self, rows: Matrix) -> Floats:
        if SPEED not in self.features:
            return np.full(len(rows), np.nan)
        return rows[:, self.features.index(SPEED)].astype(np.float64)

    def require_sensors(self, signals: frozenset[str], place: str) -> None:
        """Refuse recordings in which this model would be blind from start to end."""
        needed = Extractor(self.plan, 0.0).sighted_by
        if signals.isdisjoint(needed):
            raise InputError(
                place,
                f"has none of the channels that the model was trained on ({', '.join(needed)})",
                "Map your columns in study.toml, or train a model on these channels.",
            )

    @cached_property
    def _columns(self) -> list[FeatureColumn]:
        return self.plan.columns()

    @cached_property
    def positions(self) -> Ints:
        """Where the scorer's inputs are among the columns that the plan computes."""
        position = {column.name: index for index, column in enumerate(self._columns)}
        return np.array([position[name] for name in self.features])

    @cached_property
    def modalities(self) -> dict[str, Flags]:
        """For each modality, the inputs that are lost without it."""
        needs = [self._columns[position].modalities for position in self.positions]
        names = dict.fromkeys(name for modalities in needs for name in modalities)
        return {name: np.array([name in modalities for modalities in needs]) for name in names}

    @cached_property
    def failures(self) -> dict[str, Flags]:
        """As `modalities`, and also for each of `PARTS` where it is not the whole."""
        needs = [self._columns[position].signals for position in self.positions]
        parts = {n: np.array([not part.isdisjoint(s) for s in needs]) for n, part in PARTS.items()}
        return self.modalities | (parts if all(lost.any() for lost in parts.values()) else {})
