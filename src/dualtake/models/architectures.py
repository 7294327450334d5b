"""The networks' forward passes, which NumPy runs and JAX can differentiate.

Each maps scaled rows to a hidden vector. Dropout and one sigmoid unit follow in `logits`.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

Tensor = Any  # a NumPy or JAX array
Weights = Mapping[str, Tensor]
Shapes = dict[str, tuple[int, ...]]

DENSE_UNITS = (64, 32, 16)
SEQUENCE_UNITS = 32
HEADS = 4


class Backend(NamedTuple):
    """An array module, and a function with the contract of `jax.lax.scan`."""

    xp: Any
    scan: Callable[..., tuple[Any, Any]]


def _scan(step: Callable[..., tuple[Any, Any]], carry: Any, items: Tensor) -> tuple[Any, None]:
    for item in items:
        carry, _ = step(carry, item)
    return carry, None


NUMPY = Backend(np, _scan)


class Architecture(NamedTuple):
    """`shapes` takes the width of a row and the number of time steps in it."""

    shapes: Callable[[int, int], Shapes]
    hidden: Callable[[Backend, Weights, Tensor, int], Tensor]

    def logits(
        self, backend: Backend, weights: Weights, rows: Tensor, steps: int, dropout: Tensor = 1.0
    ) -> Tensor:
        return _layer(weights, "out", self.hidden(backend, weights, rows, steps) * dropout)[:, 0]


def sigmoid(x: Tensor, xp: Any = np) -> Tensor:
    return 0.5 + 0.5 * xp.tanh(0.5 * x)


def unflatten(flat: Tensor, shapes: Shapes) -> dict[str, Tensor]:
    stops = np.cumsum([math.prod(shape) for shape in shapes.values()]).tolist()
    pieces = zip(shapes.items(), [0, *stops], stops, strict=False)
    return {name: flat[first:stop].reshape(shape) for (name, shape), first, stop in pieces}


def _layers(**sizes: tuple[int, int]) -> Shapes:
    shapes: Shapes = {}
    for name, (inputs, outputs) in sizes.items():
        shapes[f"{name}_kernel"], shapes[f"{name}_bias"] = (inputs, outputs), (outputs,)
    return shapes


def _layer(weights: Weights, name: str, x: Tensor) -> Tensor:
    return x @ weights[f"{name}_kernel"] + weights[f"{name}_bias"]


def _relu(x: Tensor, xp: Any) -> Tensor:
    return xp.maximum(x, 0)


def _series(rows: Tensor, steps: int) -> Tensor:
    """Rows hold one series after another. The result is rows × steps × series."""
    return rows.reshape(len(rows), -1, steps).transpose(0, 2, 1)


def _dense_shapes(width: int, steps: int) -> Shapes:
    one, two, three = DENSE_UNITS
    return _layers(one=(width, one), two=(one, two), three=(two, three), out=(three // 2, 1))


def _dense(backend: Backend, weights: Weights, rows: Tensor, steps: int) -> Tensor:
    for name in ("one", "two", "three"):
        rows = _relu(_layer(weights, name, rows), backend.xp)
    return backend.xp.maximum(rows[:, ::2], rows[:, 1::2])


def _lstm_shapes(width: int, steps: int) -> Shapes:
    units = SEQUENCE_UNITS
    recurrent = {"recurrent_kernel": (units, 4 * units)}
    return _layers(gates=(width // steps, 4 * units), out=(units, 1)) | recurrent


def _lstm(backend: Backend, weights: Weights, rows: Tensor, steps: int) -> Tensor:
    xp = backend.xp

    def step(state: tuple[Tensor, Tensor], drive: Tensor) -> tuple[tuple[Tensor, Tensor], None]:
        hidden, cell = state
        write, forget, new, read = xp.split(drive + hidden @ weights["recurrent_kernel"], 4, axis=1)
        # The forget gate starts open, so that early steps reach the gradient.
        cell = sigmoid(forget + 1, xp) * cell + sigmoid(write, xp) * xp.tanh(new)
        return (sigmoid(read, xp) * xp.tanh(cell), cell), None

    drives = _layer(weights, "gates", _series(rows, steps)).transpose(1, 0, 2)
    zeros = xp.zeros((len(rows), SEQUENCE_UNITS), dtype=rows.dtype)
    (hidden, _), _ = backend.scan(step, (zeros, zeros), drives)
    return hidden


def _attention_shapes(width: int, steps: int) -> Shapes:
    units = SEQUENCE_UNITS
    square = (units, units)
    layers = _layers(
        embed=(width // steps, units),
        query=square,
        key=square,
        value=square,
        mix=(2 * units, units),
        out=(units, 1),
    )
    return layers | {"position_kernel": (steps, units)}


def _attention(backend: Backend, weights: Weights, rows: Tensor, steps: int) -> Tensor:
    """The latest step attends to all steps, with several heads."""
    xp = backend.xp
    tokens = _relu(_layer(weights, "embed", _series(rows, steps)) + weights["position_kernel"], xp)
    latest = tokens[:, -1]
    heads = (len(rows), -1, HEADS, SEQUENCE_UNITS // HEADS)
    query = _layer(weights, "query", latest).reshape(heads)
    keys, values = (_layer(weights, name, tokens).reshape(heads) for name in ("key", "value"))
    affinity = (query * keys).sum(axis=3, keepdims=True) / heads[-1] ** 0.5
    attention = xp.exp(affinity - affinity.max(axis=1, keepdims=True))
    context = (attention * values).sum(axis=1) / attention.sum(axis=1)
    both = xp.concatenate((latest, context.reshape(len(rows), -1)), axis=1)
    return _relu(_layer(weights, "mix", both), xp)


ARCHITECTURES = {
    "dense": Architecture(_dense_shapes, _dense),
    "lstm": Architecture(_lstm_shapes, _lstm),
    "attention": Architecture(_attention_shapes, _attention),
}
