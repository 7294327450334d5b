"""The one compiled training loop: Adam on weighted binary cross-entropy."""

import math
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from dualtake.core.arrays import Array, Floats, Matrix
from dualtake.models.architectures import ARCHITECTURES, Backend, Shapes, Tensor

# The loop takes this many rows a call, whatever the size of the data, so it compiles only once.
ROWS_PER_CALL = 16_384

_JAX = Backend(jnp, jax.lax.scan)
_compiling = threading.Lock()


class Schedule(NamedTuple):
    epochs: int
    batch_size: int
    learning_rate: float
    dropout: float


def descend(
    architecture: str,
    steps: int,
    rows: Matrix,
    labels: Array,
    weights: Floats,
    schedule: Schedule,
    random: np.random.Generator,
) -> dict[str, Array]:
    """Train from Glorot-uniform weights, and return the network's arrays by name."""
    shapes = ARCHITECTURES[architecture].shapes(rows.shape[1], steps)
    with _compiling:
        start, run = _compiled(architecture, rows.shape[1], steps, schedule._replace(epochs=0))
    state = start(np.concatenate([_glorot(shape, random) for shape in shapes.values()]))
    for count, *batches in _calls(rows, labels, weights, schedule, shapes, random):
        state = jax.block_until_ready(run(state, count, *batches))
    return _unflatten(np.asarray(state[0]), shapes)


def _glorot(shape: tuple[int, ...], random: np.random.Generator) -> Matrix:
    limit = math.sqrt(6 / sum(shape)) if len(shape) == 2 else 0.0
    return random.uniform(-limit, limit, math.prod(shape)).astype(np.float32)


def _unflatten(flat: Tensor, shapes: Shapes) -> dict[str, Tensor]:
    stops = np.cumsum([math.prod(shape) for shape in shapes.values()]).tolist()
    pieces = zip(shapes.items(), [0, *stops], stops, strict=False)
    return {name: flat[first:stop].reshape(shape) for (name, shape), first, stop in pieces}


def _calls(
    rows: Matrix,
    labels: Array,
    weights: Floats,
    schedule: Schedule,
    shapes: Shapes,
    random: np.random.Generator,
) -> Iterator[tuple[Any, ...]]:
    """Shuffled batches with their dropout masks, padded to the shapes that the loop takes."""
    size = schedule.batch_size
    capacity = _capacity(size)
    per_epoch = math.ceil(len(rows) / size)
    # Each row's part in the mean of its batch; an epoch's last batch is padded with zeros.
    share = np.full(per_epoch * size, 1 / size)
    share[(per_epoch - 1) * size :] = 1 / (len(rows) - (per_epoch - 1) * size)
    share[len(rows) :] = 0
    targets = labels.astype(np.float32)
    order, shares = np.empty(0, dtype=np.int64), np.empty(0)
    for epoch in range(schedule.epochs):
        order = np.append(order, np.resize(random.permutation(len(rows)), len(share)))
        shares = np.append(shares, share)
        while len(order) >= capacity * size or (epoch == schedule.epochs - 1 and len(order)):
            count = min(len(order) // size, capacity)
            picked = order[: count * size].reshape(count, size)
            weight = weights[picked] * shares[: count * size].reshape(count, size)
            draws = random.random((*picked.shape, shapes["out_kernel"][0]), dtype=np.float32)
            kept = (draws >= schedule.dropout) * np.float32(1 / (1 - schedule.dropout))
            batches = rows.take(picked, axis=0), targets[picked], weight, kept
            yield count, *(_padded(part, capacity) for part in batches)
            order, shares = order[count * size :], shares[count * size :]


def _padded(batches: Array, capacity: int) -> Matrix:
    if len(batches) == capacity:
        return batches.astype(np.float32, copy=False)
    padded = np.zeros((capacity, *batches.shape[1:]), dtype=np.float32)
    padded[: len(batches)] = batches
    return padded


def _capacity(batch_size: int) -> int:
    return max(ROWS_PER_CALL // batch_size, 1)


@cache
def _compiled(
    architecture: str, width: int, steps: int, schedule: Schedule
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    network = ARCHITECTURES[architecture]
    shapes = network.shapes(width, steps)
    adam = optax.adam(schedule.learning_rate, eps=1e-7)

    def loss(arrays: Any, rows: Tensor, labels: Tensor, weights: Tensor, kept: Tensor) -> Tensor:
        logits = network.logits(_JAX, arrays, rows, steps, kept)
        return (weights * optax.sigmoid_binary_cross_entropy(logits, labels)).sum()

    def run(state: Any, count: Tensor, *batches: Tensor) -> Any:
        def step(index: Tensor, state: Any) -> Any:
            flat, moments = state
            slopes = jax.grad(loss)(_unflatten(flat, shapes), *(b[index] for b in batches))
            # One flat vector makes Adam a few kernels, where a tree of arrays makes dozens.
            gradient = jnp.concatenate([slopes[name].ravel() for name in shapes])
            update, moments = adam.update(gradient, moments)
            return flat + update, moments

        return jax.lax.fori_loop(0, count, step, state)

    def start(flat: Matrix) -> Any:
        # Adam starts at zeros. Making them in NumPy spares a compilation.
        moments = jax.eval_shape(adam.init, flat)
        return flat, jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), moments)

    return start, jax.jit(run)
