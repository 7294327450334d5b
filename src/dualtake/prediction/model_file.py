"""The model file: a JSON header and raw arrays in a zip. Nothing in it is ever run."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from dualtake.core.arrays import Array
from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.extraction.custom import Feature
from dualtake.extraction.extractor import FeaturePlan
from dualtake.models.architectures import ARCHITECTURES
from dualtake.models.calibration import Calibration
from dualtake.models.scorers import NODE, Network, Scorer, Trees, Vote, require
from dualtake.prediction.predictor import OperatingPoint, Predictor, Roles
from dualtake.support.archive import Format

FORMAT = Format("model", 1, 512 * 2**20, "Copy it again, or make one with `dualtake train`.")


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Trees(_Entry):
    kind: Literal["trees"] = "trees"
    flags: int = Field(lt=2**16)
    logistic: bool


class _Network(_Entry):
    kind: Literal["network"] = "network"
    architecture: str
    steps: int = Field(gt=0)


class _Tuning(_Entry):
    slope: float = Field(gt=0, lt=1e6)
    intercept: float
    threshold: float = Field(ge=0, le=1)


class _Header(_Entry):
    name: str
    settings: Settings
    feature_sets: list[Literal["paper", "extended", "series"]]
    signals: list[str]
    custom_features: list[tuple[str, str, float]]
    features: list[str] = Field(min_length=1)
    sources: list[str]
    target: str | None
    adaptive: bool
    tunings: dict[str, _Tuning]
    default_tuning: _Tuning
    members: list[Annotated[_Trees | _Network, Field(discriminator="kind")]] = Field(min_length=1)
    shares: list[float]
    stand_ins: dict[str, _Trees]


def save_model(predictor: Predictor, path: str | Path) -> None:
    scorer, plan = predictor.scorer, predictor.plan
    members = scorer.members if isinstance(scorer, Vote) else (scorer,)
    described = [_describe(member) for member in (*members, *predictor.fallback_models.values())]
    entries = [entry for entry, _ in described]
    header = _Header.model_validate(
        {
            "name": predictor.name,
            "settings": plan.settings,
            "feature_sets": sorted(plan.feature_sets),
            "signals": sorted(plan.signals),
            "custom_features": [(f.name, f.channel, f.seconds) for f in plan.custom],
            "features": predictor.features,
            **predictor.roles._asdict(),
            "adaptive": predictor.adaptive,
            "tunings": {name: _stored(tuning) for name, tuning in predictor.tunings.items()},
            "default_tuning": _stored(predictor.default_tuning),
            "members": entries[: len(members)],
            "stand_ins": dict(zip(predictor.fallback_models, entries[len(members) :], strict=True)),
            "shares": scorer.shares.tolist() if isinstance(scorer, Vote) else [1.0],
        }
    )
    arrays = {
        f"{index}/{name}": array.tobytes()
        for index, (_, named) in enumerate(described)
        for name, array in named.items()
    }
    FORMAT.write(Path(path), header.model_dump(mode="json"), arrays)


def load_model(path: str | Path, custom: Sequence[Feature] = ()) -> Predictor:
    """Open a model file. One trained with features of your own needs them again as `custom`."""
    with FORMAT.read(Path(path)) as (content, arrays):
        header = _Header.model_validate(content)
        plan = FeaturePlan(
            header.settings,
            frozenset(header.feature_sets),
            frozenset(header.signals),
            _matching_features(path, header, custom),
        )
        scorers = tuple(
            _rebuild(entry, f"{index}/", arrays, len(header.features))
            for index, entry in enumerate((*header.members, *header.stand_ins.values()))
        )
        members = scorers[: len(header.members)]
        vote = Vote(members, np.array(header.shares))
        predictor = Predictor(
            header.name,
            plan,
            Roles(tuple(header.sources), header.target),
            tuple(header.features),
            vote if len(members) > 1 else members[0],
            header.adaptive,
            {name: _tuning(stored) for name, stored in header.tunings.items()},
            _tuning(header.default_tuning),
            dict(zip(header.stand_ins, scorers[len(members) :], strict=True)),
        )
        require(len(predictor.positions) == vote.width and predictor.roles.mobilities)
        require(predictor.fallback_models.keys() <= predictor.failures.keys())
        return predictor


def as_predictor(model: Predictor | str | PathLike[str]) -> Predictor:
    return model if isinstance(model, Predictor) else load_model(Path(model))


def _matching_features(
    path: str | Path, header: _Header, given: Sequence[Feature]
) -> tuple[Feature, ...]:
    offered = {(f.name, f.channel, f.seconds): f for f in given}
    for name, channel, seconds in header.custom_features:
        if (name, channel, seconds) not in offered:
            raise InputError(
                path,
                f"was trained with your own feature {name!r} ({seconds:g} s of {channel})",
                "A model file holds no code, so open it from Python: "
                "dualtake.load_model(path, custom=[...]).",
            )
    return tuple(offered[key] for key in header.custom_features)


def _stored(tuning: OperatingPoint) -> _Tuning:
    return _Tuning(**tuning.calibration._asdict(), threshold=tuning.threshold)


def _tuning(stored: _Tuning) -> OperatingPoint:
    return OperatingPoint(Calibration(stored.slope, stored.intercept), stored.threshold)


def _describe(scorer: Scorer) -> tuple[_Trees | _Network, dict[str, Array]]:
    if isinstance(scorer, Trees):
        arrays = {"nodes": scorer.nodes, "roots": scorer.roots.astype("<i8")}
        return _Trees(flags=scorer.flags, logistic=scorer.logistic), arrays
    if isinstance(scorer, Network):
        arrays = {"centre": scorer.centre.astype("<f8"), "scale": scorer.scale.astype("<f8")}
        arrays |= {name: array.astype("<f4") for name, array in scorer.weights.items()}
        return _Network(architecture=scorer.architecture, steps=scorer.steps), arrays
    raise TypeError(f"{type(scorer).__name__} has no form as plain numbers")


def _rebuild(
    entry: _Trees | _Network, prefix: str, arrays: dict[str, bytes], width: int
) -> Trees | Network:
    def array(name: str, dtype: str | np.dtype[np.void]) -> Array:
        return np.frombuffer(arrays[prefix + name], dtype).copy()

    if isinstance(entry, _Trees):
        return Trees(
            array("nodes", NODE), array("roots", "<i8"), width, entry.flags, entry.logistic
        )
    shapes = ARCHITECTURES[entry.architecture].shapes(width, entry.steps)
    weights = {name: array(name, "<f4").reshape(shape) for name, shape in shapes.items()}
    centre, scale = array("centre", "<f8"), array("scale", "<f8")
    return Network(entry.architecture, entry.steps, centre, scale, weights)
