"""The model file: a JSON header and raw arrays in a zip. Nothing in it is ever run."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dualtake.core.arrays import Array
from dualtake.core.errors import InputError
from dualtake.extraction.custom import Feature
from dualtake.extraction.plan import FeaturePlan
from dualtake.models.adaptation import Adaptation
from dualtake.models.architectures import ARCHITECTURES
from dualtake.models.calibration import Calibration
from dualtake.models.place_map import PlaceMap
from dualtake.models.scorers import NODE, Carried, Network, Trees, Vote, require
from dualtake.prediction.limits import Limits
from dualtake.prediction.migration import from_format_1
from dualtake.prediction.model_header import (
    Header,
    StoredNetwork,
    StoredPoint,
    StoredTrees,
    StoredVariant,
)
from dualtake.prediction.predictor import OperatingPoint, Predictor, Roles, Variant
from dualtake.prediction.thresholds import Following
from dualtake.support.archive import Format
from dualtake.support.output_kinds import MODEL, check_output

FORMAT = Format("model", 2, 512 * 2**20, "Copy it again, or make one with `dualtake train`.")


def save_model(predictor: Predictor, path: str | Path) -> None:
    """Write a model as one file, which holds numbers and no code.

    Args:
        predictor: A model from `train` or `load_model`.
        path: The file to write. It may replace only another model.

    Raises:
        InputError: The file cannot be written, or the model is an estimator of your own.

    Example:
        >>> save_model(load_model("scooter.model"), "copy.model")  # doctest: +SKIP
    """
    check_output(Path(path), MODEL)
    plan, arrays = predictor.plan, _Arrays()
    main, *fallbacks = (_describe(variant, arrays, path) for variant in predictor.variants)
    for place_map in predictor.maps.values():
        arrays.add({"keys": place_map.keys.astype("<i8"), "totals": place_map.totals.astype("<f8")})
    header = Header.model_validate(
        {
            "name": predictor.name,
            "settings": plan.settings,
            **{name: sorted(getattr(plan, name)) for name in ("signals", "states", "pulses")},
            "counts_start": plan.counts_start,
            "custom_features": [(f.name, f.channel, f.seconds) for f in plan.custom],
            "features": predictor.features,
            "consulted": sorted(plan.names - {*predictor.features}),
            **predictor.roles._asdict(),
            "adaptation": predictor.adaptation and predictor.adaptation._asdict(),
            "following": predictor.following,
            "main": main,
            "fallback_models": dict(zip(predictor.fallback_models, fallbacks, strict=True)),
            "map_cells": {name: place_map.cell for name, place_map in predictor.maps.items()},
            "limits": predictor.limits,
            "unrecorded": predictor.unrecorded,
        }
    )
    FORMAT.write(Path(path), header.model_dump(mode="json"), arrays.members)


def load_model(path: str | Path, custom: Sequence[Feature] = ()) -> Predictor:
    """Open a model file of this release or an earlier one. Nothing in it is run.

    Args:
        path: A file from `train` or `save_model`.
        custom: The features of your own that the model was trained with.

    Returns:
        The model.

    Raises:
        InputError: The file is missing, damaged or from a newer release, or it needs a feature
            that `custom` lacks.

    Example:
        >>> print(load_model("scooter.model"))  # doctest: +SKIP
    """
    with FORMAT.read(Path(path)) as (content, members):
        header = Header.model_validate(from_format_1(content) if "tunings" in content else content)
        plan = FeaturePlan(
            header.settings,
            frozenset(),
            frozenset(header.signals),
            _matching_features(path, header, custom),
            frozenset((*header.features, *header.consulted)),
            frozenset(header.states),
            frozenset(header.pulses),
            counts_start=header.counts_start,
        )
        arrays = _Arrays(members)
        predictor = Predictor(
            header.name,
            plan,
            Roles(tuple(header.sources), header.target),
            tuple(header.features),
            _rebuild(header.main, arrays, len(header.features)),
            Adaptation(**header.adaptation.model_dump()) if header.adaptation else None,
            {
                n: _rebuild(v, arrays, len(header.features))
                for n, v in header.fallback_models.items()
            },
            {name: _place_map(cell, arrays) for name, cell in header.map_cells.items()},
            {m: {n: Limits(*each) for n, each in by.items()} for m, by in header.limits.items()},
            header.unrecorded,
            Following(*header.following),
        )
        require(predictor.roles.mobilities)
        nothing = np.full((1, len(plan.columns())), np.nan, dtype=np.float32)
        for mobility in {*predictor.roles.mobilities, *predictor.maps, *predictor.limits}:
            # This fails on a name that the catalogue lacks.
            predictor.inputs(nothing, mobility, predictor.distrusted(nothing, mobility))
        return predictor


def as_predictor(model: Predictor | str | PathLike[str]) -> Predictor:
    return model if isinstance(model, Predictor) else load_model(Path(model))


def _matching_features(
    path: str | Path, header: Header, given: Sequence[Feature]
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


class _Arrays:
    """The arrays of each scorer and map, numbered in the order in which the header names them."""

    def __init__(self, members: dict[str, bytes] | None = None) -> None:
        self.members, self._count = members or {}, 0

    def add(self, named: dict[str, Array]) -> None:
        self.members |= {f"{self._count}/{name}": array.tobytes() for name, array in named.items()}
        self._count += 1

    def next(self) -> Callable[[str, Any], Array]:
        prefix, self._count = f"{self._count}/", self._count + 1
        return lambda name, dtype: np.frombuffer(self.members[prefix + name], dtype).copy()


def _describe(variant: Variant, arrays: _Arrays, path: str | Path) -> dict[str, Any]:
    scorer = variant.scorer
    carries: list[Carried] = []
    while isinstance(scorer, Carried):
        carries.insert(0, scorer)
        scorer = scorer.base
    if not isinstance(scorer, Trees | Network | Vote):
        raise unsaveable(path)
    vote = scorer if isinstance(scorer, Vote) else Vote((scorer,), np.ones(1))
    members = [_describe_member(member, arrays) for member in vote.members]
    for carry in carries:
        _describe_member(carry.added, arrays)
    return {
        "members": members,
        "shares": vote.shares.tolist(),
        "width": vote.width,
        "added": [
            {"width": carry.width, "domain": carry.domain, "pass_on": carry.pass_on}
            for carry in carries
        ],
        "points": {name: _stored(point) for name, point in variant.points.items()},
        "otherwise": _stored(variant.otherwise),
    }


def unsaveable(path: object) -> InputError:
    cause = "cannot hold an estimator of your own, since a model file holds no code"
    return InputError(path, cause, "Use the model in this process, with `predict` or `Monitor`.")


def _stored(point: OperatingPoint) -> StoredPoint:
    return StoredPoint(**point.calibration._asdict(), threshold=point.threshold, doubt=point.doubt)


def _describe_member(scorer: Trees | Network, arrays: _Arrays) -> StoredTrees | StoredNetwork:
    if isinstance(scorer, Trees):
        arrays.add({"nodes": scorer.nodes, "roots": scorer.roots.astype("<i8")})
        return StoredTrees(flags=scorer.flags, logistic=scorer.logistic)
    scaler = {"centre": scorer.centre.astype("<f8"), "scale": scorer.scale.astype("<f8")}
    arrays.add(scaler | {name: array.astype("<f4") for name, array in scorer.weights.items()})
    return StoredNetwork(architecture=scorer.architecture, steps=scorer.steps)


def _rebuild(entry: StoredVariant, arrays: _Arrays, width: int) -> Variant:
    members = tuple(_rebuild_member(member, arrays, entry.width) for member in entry.members)
    vote = Vote(members, np.array(entry.shares))
    scorer: Trees | Network | Vote | Carried = vote if len(members) > 1 else members[0]
    for added in entry.added:
        scorer = Carried(
            scorer,
            _trees(StoredTrees(flags=0, logistic=True), arrays, added.width),
            added.domain,
            added.pass_on,
        )
    require(scorer.width == width)

    def point(stored: StoredPoint) -> OperatingPoint:
        calibration = Calibration(stored.slope, stored.intercept)
        return OperatingPoint(calibration, stored.threshold, stored.doubt)

    return Variant(scorer, {n: point(p) for n, p in entry.points.items()}, point(entry.otherwise))


def _rebuild_member(
    entry: StoredTrees | StoredNetwork, arrays: _Arrays, width: int
) -> Trees | Network:
    if isinstance(entry, StoredTrees):
        return _trees(entry, arrays, width)
    array, shapes = arrays.next(), ARCHITECTURES[entry.architecture].shapes(width, entry.steps)
    weights = {name: array(name, "<f4").reshape(shape) for name, shape in shapes.items()}
    centre, scale = array("centre", "<f8"), array("scale", "<f8")
    return Network(entry.architecture, entry.steps, centre, scale, weights)


def _trees(entry: StoredTrees, arrays: _Arrays, width: int) -> Trees:
    array = arrays.next()
    return Trees(array("nodes", NODE), array("roots", "<i8"), width, entry.flags, entry.logistic)


def _place_map(cell: float, arrays: _Arrays) -> PlaceMap:
    array = arrays.next()
    return PlaceMap(cell, array("keys", "<i8"), array("totals", "<f8").reshape(-1, 3))
