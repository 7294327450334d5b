"""Fitted models as plain numbers. They run on NumPy alone, and check themselves when built."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from dualtake.core.arrays import Array, Floats, Ints, Matrix
from dualtake.models.architectures import ARCHITECTURES, NUMPY, sigmoid
from dualtake.models.calibration import logit
from dualtake.support.kernels import kernel

TARGET = -1  # the domain of target rows, as in skada; sources count from 0
FARTHEST = 10.0  # standard deviations, at which a network's inputs are clipped

# A leaf has feature −1, and `number` is its value; elsewhere `number` is the threshold.
NODE = np.dtype(
    [("number", "<f8"), ("feature", "<i4"), ("left", "<i4"), ("right", "<i4"), ("missing", "<i4")]
)


class Scorer(Protocol):
    def probability(self, rows: Matrix, domain: int = TARGET) -> Floats: ...


@dataclass(frozen=True)
class Trees:
    """A sum of trees: a probability, or with `logistic` its logit.

    After the `width` features of a row come `flags` more, one for each source domain.
    """

    nodes: Array
    roots: Ints
    width: int
    flags: int
    logistic: bool

    def __post_init__(self) -> None:
        nodes, roots = self.nodes, self.roots
        require(nodes.dtype == NODE and roots.dtype == np.int64 and nodes.ndim == roots.ndim == 1)
        require(self.flags >= 0 and ((roots >= 0) & (roots < len(nodes))).all())
        inner = nodes["feature"] >= 0
        require((nodes["feature"] < self.width + self.flags).all())
        require(np.isfinite(nodes["number"][~inner]).all())
        # The kernel checks no bounds, and ends only because children follow their parents.
        for side in ("left", "right", "missing"):
            children = nodes[side][inner]
            require(((children > np.flatnonzero(inner)) & (children < len(nodes))).all())

    def probability(self, rows: Matrix, domain: int = TARGET) -> Floats:
        require(rows.shape[1] == self.width)
        if rows.dtype != np.float32 or not rows.flags.carray:
            rows = np.array(rows, np.float32, order="C")
        total = _sum_of_trees(rows, domain, self.nodes, self.roots)
        return sigmoid(total) if self.logistic else np.clip(total, 0, 1)


@kernel
def _sum_of_trees(rows: Matrix, domain: int, nodes: Array, roots: Ints) -> Floats:
    total = np.zeros(len(rows))
    width = rows.shape[1]
    at = np.empty(len(roots), dtype=np.uint32)
    for row in range(len(rows)):
        at[:] = roots
        open_trees = len(roots)
        # All trees go down a level together and without branches, so that their loads overlap.
        while open_trees:
            kept = 0
            for tree in range(open_trees):
                node = nodes[at[tree]]
                feature, number = node["feature"], node["number"]
                measured = rows[row, min(max(feature, 0), width - 1)]
                value = measured if feature < width else np.float32(feature - width == domain)
                goes_left, is_missing = value <= number, np.isnan(value)
                child = node["right"] + goes_left * (node["left"] - node["right"])
                at[kept] = child + is_missing * (node["missing"] - child)
                kept += feature >= 0
                total[row] += number if feature < 0 else 0.0
            open_trees = kept
    return total


@dataclass(frozen=True)
class Network:
    """A network with its scaler. A missing feature takes the mean of the training rows."""

    architecture: str
    steps: int
    centre: Floats
    scale: Floats
    weights: dict[str, Array]

    def __post_init__(self) -> None:
        require(self.architecture in ARCHITECTURES and self.steps > 0)
        require(self.centre.shape == self.scale.shape == (self.width,))
        require(self.width % self.steps == 0 and (self.scale > 1e-100).all())
        shapes = ARCHITECTURES[self.architecture].shapes(self.width, self.steps)
        require({name: array.shape for name, array in self.weights.items()} == shapes)
        arrays = (self.centre, self.scale, *self.weights.values())
        require(all(array.dtype.kind == "f" and (abs(array) < 1e38).all() for array in arrays))

    @property
    def width(self) -> int:
        return self.centre.size

    def probability(self, rows: Array, domain: int = TARGET) -> Floats:
        # In float64, so that one row and a batch agree far beyond float32's rounding.
        scaled = standardised(rows, self.centre, self.scale)
        logits = ARCHITECTURES[self.architecture].logits(NUMPY, self.weights, scaled, self.steps)
        probability: Floats = sigmoid(logits)
        return probability


def standardised(rows: Array, centre: Floats, scale: Floats) -> Floats:
    scaled = (rows - centre) / scale
    scaled[np.isnan(scaled)] = 0
    clipped: Floats = scaled.clip(-FARTHEST, FARTHEST)
    return clipped


@dataclass(frozen=True)
class Vote:
    """The weighted mean of several models' probabilities."""

    members: tuple["Trees | Network", ...]
    shares: Floats

    def __post_init__(self) -> None:
        require(self.shares.shape == (len(self.members),) and self.shares.dtype.kind == "f")
        require((self.shares >= 0).all() and np.isclose(self.shares.sum(), 1))
        require(len({member.width for member in self.members}) == 1)

    @property
    def width(self) -> int:
        return self.members[0].width

    def probability(self, rows: Matrix, domain: int = TARGET) -> Floats:
        votes = zip(self.shares, self.members, strict=True)
        return sum((s * m.probability(rows, domain) for s, m in votes), np.zeros(len(rows)))


@dataclass(frozen=True)
class Carried:
    """A model with more trees, whose log-odds add to its own on one mobility.

    `domain` is the place that this mobility has, or will get, among the sources. If it was the
    target, the trees `pass_on` to every later target. The base takes the first of the features.
    """

    base: "Trees | Network | Vote | Carried"
    added: Trees
    domain: int
    pass_on: bool

    def __post_init__(self) -> None:
        require(self.base.width <= self.added.width and self.added.logistic)

    @property
    def width(self) -> int:
        return self.added.width

    def probability(self, rows: Matrix, domain: int = TARGET) -> Floats:
        before = self.base.probability(rows[:, : self.base.width], domain)
        if domain != self.domain and not (self.pass_on and not 0 <= domain < self.domain):
            return before
        probability: Floats = sigmoid(logit(before) + logit(self.added.probability(rows)))
        return probability


def require(condition: object) -> None:
    if not condition:
        raise ValueError("the model's arrays do not fit together")


def join_trees(trees: list[Array]) -> tuple[Array, Ints]:
    """One array of nodes from trees that each count from 0, and the root of each."""
    sizes = [len(tree) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int64)
    nodes = np.concatenate(trees)
    for side in ("left", "right", "missing"):
        nodes[side] += np.repeat(roots, sizes).astype(np.int32)
    return nodes, roots
