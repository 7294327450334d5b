"""Everything that a prediction needs: settings, features, model, calibration and threshold."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Flags, Floats, Ints, Matrix
from dualtake.core.errors import InputError
from dualtake.extraction.group import FeatureColumn
from dualtake.extraction.plan import FeaturePlan
from dualtake.extraction.support import MAP_FEATURES, POSE
from dualtake.models.adaptation import Adaptation
from dualtake.models.calibration import Calibration, logit
from dualtake.models.place_map import PlaceMap
from dualtake.models.scorers import TARGET, Scorer
from dualtake.prediction.limits import Limits
from dualtake.prediction.thresholds import Following
from dualtake.support.digests import digest

SPEED = "vx_last"
# Beside whole modalities, these parts of one can fail: many vehicles report only their speed.
PARTS = {"can/speed": {"vx"}, "can/turning": {"vy", "yaw_rate"}}
FAILED = 0.85  # share of a modality's features; the paper's outlast a failure by one window
UNSEEN = 3.0  # variance, in log-odds, of the level on a mobility that training never saw
# These are missing for much of an ordinary ride, so their absence is no failure.
_OCCASIONAL = ("request", "earlier_drives", "source_profile")

Distrusted = dict[str, tuple[Flags, Flags]]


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
    """What is fitted on held-out participants: the calibration, and the starting threshold.

    `doubt` is the variance, in log-odds, of the calibrated level.
    """

    calibration: Calibration = Calibration()
    threshold: float = 1.0
    doubt: float = 0.0


class Variant(NamedTuple):
    """A scorer, with its operating points by mobility and for any other."""

    scorer: Scorer
    points: dict[str, OperatingPoint]
    otherwise: OperatingPoint

    def point(self, mobility: str) -> OperatingPoint:
        return self.points.get(mobility, self.otherwise)


class Evidence(NamedTuple):
    """Each window's uncalibrated log-odds, the variant that gave them, and what to adapt by."""

    logits: Floats
    variant: Ints
    context: Floats

    def take(self, rows: slice | Ints) -> "Evidence":
        return Evidence(self.logits[rows], self.variant[rows], self.context[rows])


@dataclass(frozen=True)
class Predictor:
    """A trained model, from `train` or `load_model`. Give it to `predict` or a `Monitor`.

    Attributes:
        name: The kind of model, such as `adaptive`.
        plan: Its `settings`, and the features to compute.
        roles: The mobilities that it learnt from (`sources`), and the one that it is for.
        features: The names of the scorer's inputs, in order.
        main: The scorer, with its calibration and starting threshold for each mobility.
        adaptation: How it follows a person. Without one, it does so only on a new mobility.
        fallback_models: For each sensor that it leans on, a variant that does without. Where
            several have failed, the first is used.
        maps: Where other people took over, by mobility.
        limits: What it trusts of each signal, by mobility.
        unrecorded: The sensors that training never had on a mobility, and so does not miss.
        following: How the threshold follows the outcomes.

    Example:
        >>> import dualtake
        >>> model = dualtake.load_model("scooter.model")  # doctest: +SKIP
        >>> model.sensors, model.threshold("scooter")  # doctest: +SKIP
    """

    name: str
    plan: FeaturePlan
    roles: Roles
    features: tuple[str, ...]
    main: Variant
    adaptation: Adaptation | None = None
    fallback_models: dict[str, Variant] = field(default_factory=dict)
    maps: dict[str, PlaceMap] = field(default_factory=dict)
    limits: dict[str, dict[str, Limits]] = field(default_factory=dict)
    unrecorded: dict[str, tuple[str, ...]] = field(default_factory=dict)
    following: Following = field(default_factory=Following)

    def __repr__(self) -> str:
        sources, target = " and ".join(self.roles.sources), self.roles.target
        roles = f"{f' from {sources}' if sources else ''} for {target or 'any mobility'}"
        synthetic = "; trained on synthetic data" if self.plan.settings.synthetic else ""
        return f"{self.name}{roles}, with {len(self.features)} features{synthetic}"

    def _repr_html_(self) -> str:
        settings = self.plan.settings
        facts = {
            "predicts": f"a takeover within {settings.horizon:g} s, every {settings.stride:g} s",
            "modalities": ", ".join(self.modalities),
            "false alarms": f"a budget of {settings.false_alarms_per_hour:g} an hour",
            "starting thresholds": ", ".join(
                f"{name} {self.threshold(name):.2f}" for name in self.roles.mobilities
            ),
            "fallback models": ", ".join(f"without {n}" for n in self.fallback_models) or "none",
        }
        rows = "".join(f"<tr><th>{k}</th><td>{escape(v)}</td></tr>" for k, v in facts.items())
        return f"<table><caption>{escape(str(self))}</caption>{rows}</table>"

    @cached_property
    def identity(self) -> str:
        """Differs between any two fits. A person's belief holds only for the model that made it."""
        return digest(self.name, self.features, sorted(self.main.points.items()))[:16]

    @property
    def variants(self) -> tuple[Variant, ...]:
        return (self.main, *self.fallback_models.values())

    @property
    def sensors(self) -> list[str]:
        """The signals that the model uses and that can fall silent."""
        return self.plan.layout.sensors

    def spelled(self, mobility: str) -> str:
        """The model's own name for a mobility that differs from it only in case."""
        known = self.roles.mobilities
        alike = (name for name in known if name.casefold() == mobility.casefold())
        return mobility if mobility in known else next(alike, mobility)

    def assumed(self, guess: str = "unnamed") -> str:
        """The mobility of a ride that names none: the `guess` if known, else the one it is for."""
        sources, target = self.roles
        if (known := self.spelled(guess)) in self.roles.mobilities:
            return known
        return target or (sources[0] if len(sources) == 1 else guess)

    def threshold(self, mobility: str) -> float:
        """The probability above which a new person's first alarm is raised."""
        return self.main.point(self.spelled(mobility)).threshold

    def adaptation_on(self, mobility: str) -> Adaptation | None:
        if mobility in self.roles.mobilities:
            return self.adaptation
        own = self.adaptation
        return own if own and own.carries else Adaptation()

    def distrusted(self, rows: Matrix, mobility: str) -> Distrusted:
        """For each signal that fails its limits in any of these rows: too large, and stuck."""
        if not self.limits.get(mobility):
            return {}
        names, places, limits = self._watched[mobility]
        if not (past := rows[:, places] > limits).any():
            return {}
        found = ((name, past[:, 2 * i], past[:, 2 * i + 1]) for i, name in enumerate(names))
        return {name: (large, stuck) for name, large, stuck in found if (large | stuck).any()}

    def inputs(
        self, rows: Matrix, mobility: str, distrusted: Distrusted, withheld: Collection[str] = ()
    ) -> Matrix:
        """The scorer's inputs from the plan's columns, without what is withheld or distrusted."""
        features = rows.take(self._positions, axis=1)
        if mobility in self.maps:
            pose = rows.take(self._pose, axis=1).astype(np.float64)
            features[:, self.map_positions] = self.maps[mobility].features(pose)
        for signal, (large, stuck) in distrusted.items():
            features[np.ix_(large | stuck, self.made_of({signal}))] = np.nan
        if withheld:
            features[:, self.made_of(withheld)] = np.nan
        return features

    def evidence(self, features: Matrix, mobility: str, rows: Matrix | None = None) -> Evidence:
        """`rows` are the plan's columns that the features came from, for the place to adapt by."""
        domain, variant = self.roles.domain(mobility), np.zeros(len(features), dtype=np.int64)
        if self.fallback_models and (missing := np.isnan(features)).any():
            failed = missing @ self._failure_shares >= FAILED - 1e-6
            variant = np.where(failed.any(axis=1), failed.argmax(axis=1) + 1, 0)
        probability, variants, used = np.empty(len(features)), self.variants, {*variant.tolist()}
        for index in used:
            own = variant == index if len(used) > 1 else slice(None)
            probability[own] = variants[index].scorer.probability(features[own], domain)
        return Evidence(logit(probability), variant, self.context(features, rows))

    def context(self, features: Matrix, rows: Matrix | None) -> Floats:
        """What the adaptation tells windows apart by."""
        context = np.full((len(features), 3 + 2 * len(self._followed)), np.nan)
        context[:, self._context[0]] = features.take(self._context[1], axis=1)
        if rows is not None and POSE[0] in self._position_of:
            context[:, -2:] = rows.take(self._pose[:2], axis=1)
        return context

    def explain(self, features: Matrix, mobility: str) -> dict[str, float]:
        """By how much each modality raises one window's log-odds, against doing without it."""
        hidden, mobility = (
            [np.zeros(len(features), bool), *self.modalities.values()],
            self.spelled(mobility),
        )
        found = self.evidence(np.where(hidden, np.float32(np.nan), features), mobility)
        lines = np.array([variant.point(mobility).calibration for variant in self.variants])
        logits = lines[found.variant, 0] * found.logits + lines[found.variant, 1]
        return dict(zip(self.modalities, (logits[0] - logits[1:]).tolist(), strict=True))

    def failed(self, features: Matrix, failure: str) -> Flags:
        missing = np.isnan(features.compress(self.failures[failure], axis=1))
        failed: Flags = missing.mean(axis=1) >= FAILED - 1e-6
        return failed

    def require_sensors(self, signals: frozenset[str], place: str) -> None:
        """Refuse recordings in which this model would be blind from start to end."""
        needed = self.plan.layout.sighted_by
        if signals.isdisjoint(needed):
            raise InputError(
                place,
                f"has none of the channels that the model was trained on ({', '.join(needed)})",
                "Map your columns in study.toml, or train a model on these channels.",
            )

    def made_of(self, signals: Collection[str]) -> Flags:
        """The inputs that are lost without any of these signals."""
        return np.array([not {*signals}.isdisjoint(column.signals) for column in self.columns])

    @cached_property
    def columns(self) -> list[FeatureColumn]:
        computed = self.plan.columns()
        return [computed[position] for position in self._positions]

    @cached_property
    def map_positions(self) -> Ints:
        return np.array([self.features.index(name) for name in MAP_FEATURES])

    @cached_property
    def modalities(self) -> dict[str, Flags]:
        """For each modality, the inputs that are lost without it."""
        needs = [column.modalities for column in self.columns]
        names = dict.fromkeys(name for modalities in needs for name in modalities)
        return {name: np.array([name in modalities for modalities in needs]) for name in names}

    @cached_property
    def failures(self) -> dict[str, Flags]:
        """As `modalities`, and also for each of `PARTS` where it is not the whole."""
        whole = {name: lost for name, lost in self.modalities.items() if name not in _OCCASIONAL}
        parts = {name: self.made_of(signals) for name, signals in PARTS.items()}
        return whole | (parts if all(lost.any() for lost in parts.values()) else {})

    @cached_property
    def _failure_shares(self) -> Matrix:
        known = self.modalities | self.failures
        lost = np.array([known.get(name, self.made_of({name})) for name in self.fallback_models])
        shares: Matrix = (lost.T / np.maximum(lost.sum(axis=1), 1)).astype(np.float32)
        return shares

    @cached_property
    def _positions(self) -> Ints:
        return self._places(self.features)

    @cached_property
    def _pose(self) -> Ints:
        return self._places(POSE)

    @cached_property
    def _position_of(self) -> dict[str, int]:
        return {column.name: index for index, column in enumerate(self.plan.columns())}

    def _places(self, names: Collection[str]) -> Ints:
        return np.array([self._position_of[name] for name in names], dtype=np.int64)

    @cached_property
    def _followed(self) -> tuple[str, ...]:
        return self.adaptation.states if self.adaptation else ()

    @cached_property
    def _context(self) -> Ints:
        """Two rows: places in the context, and the inputs that go there."""
        names = (
            SPEED,
            *(f"{state}_{end}" for state in self._followed for end in ("on", "since_on")),
        )
        pairs = [(i, self.features.index(n)) for i, n in enumerate(names) if n in self.features]
        return np.array(pairs, dtype=np.int64).reshape(-1, 2).T

    @cached_property
    def _watched(self) -> dict[str, tuple[tuple[str, ...], Ints, Floats]]:
        return {
            mobility: (
                tuple(limits),
                self._places([f"{name} {end}" for name in limits for end in ("peak", "stuck")]),
                np.ravel([(each.peak, each.stuck) for each in limits.values()]),
            )
            for mobility, limits in self.limits.items()
        }
