"""The one compiled training loop: Adam on weighted binary cross-entropy."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from dualtake.core.arrays import Array, Floats, Matrix
from dualtake.models.architectures import ARCHITECTURES, Backend, Shapes, Tensor, sigmoid

# The loop takes this many rows a call, whatever the size of the data, so it compiles only once.
ROWS_PER_CALL = 16_384
MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-7  # Adam's constants, as in Keras


class Schedule(NamedTuple):
    epochs: int
    batch_size: int
    learning_rate: float
    dropout: float


class _Adam(NamedTuple):
    """The parameters, and the running means of their gradient and of its square.

    One flat vector each makes a step a few kernels, where a tree of arrays makes dozens.
    """

    parameters: Tensor
    mean: Tensor
    square: Tensor

    def moved(self, gradient: Tensor, rate: Tensor) -> "_Adam":
        mean = MEAN_DECAY * self.mean + (1 - MEAN_DECAY) * gradient
        square = SQUARE_DECAY * self.square + (1 - SQUARE_DECAY) * gradient**2
        return _Adam(self.parameters - rate * mean / (jnp.sqrt(square) + EPSILON), mean, square)


class _Batches(NamedTuple):
    """One entry a step. A unit is dropped where its uniform draw is below the dropout share."""

    rows: Tensor
    labels: Tensor
    weights: Tensor
    draws: Tensor
    rate: Tensor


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
    parameters = np.concatenate([_glorot(shape, random) for shape in shapes.values()])
    state = jax.device_put(_Adam(parameters, np.zeros_like(parameters), np.zeros_like(parameters)))
    for count, batches in _calls(rows, labels, weights, schedule, shapes["out_kernel"][0], random):
        # The next batches are drawn while the loop runs, but no more than those wait in memory.
        jax.block_until_ready(state)
        state = _run(architecture, steps, schedule.dropout, state, count, batches)
    return _unflatten(np.asarray(state.parameters), shapes)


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
    units: int,
    random: np.random.Generator,
) -> Iterator[tuple[int, _Batches]]:
    """Shuffled batches, always equally many, and how many of them are to be used."""
    size = schedule.batch_size
    capacity, per_epoch = max(ROWS_PER_CALL // size, 1), math.ceil(len(rows) / size)
    # Each row's part in the mean of its batch; an epoch's last batch is padded with zeros.
    used = (np.arange(per_epoch * size) < len(rows)).reshape(per_epoch, size)
    shares = (used / used.sum(axis=1, keepdims=True)).astype(np.float32)
    labels, weights = labels.astype(np.float32), weights.astype(np.float32)
    order, total = np.empty((0, size), dtype=np.int64), schedule.epochs * per_epoch
    for first in range(0, total, capacity):
        count, step = min(capacity, total - first), np.arange(first, first + capacity)
        epochs = range(math.ceil((count - len(order)) / per_epoch))
        shuffled = (np.resize(random.permutation(len(rows)), used.shape) for _ in epochs)
        order = np.concatenate((order, *shuffled))
        picked, order = np.resize(order[:count], (capacity, size)), order[count:]
        unbiased = np.sqrt(1 - SQUARE_DECAY ** (step + 1)) / (1 - MEAN_DECAY ** (step + 1))
        batches = _Batches(
            rows.take(picked, axis=0),
            labels[picked],
            weights[picked] * shares[step % per_epoch],
            random.random((capacity, size, units), dtype=np.float32),
            (schedule.learning_rate * unbiased).astype(np.float32),
        )
        yield count, batches


@jax.custom_vjp
def _product(x: Tensor, kernel: Tensor) -> Tensor:
    return x @ kernel


def _product_slopes(factors: tuple[Tensor, Tensor], slope: Tensor) -> tuple[Tensor, Tensor]:
    x, kernel = factors
    # XLA multiplies small matrices much faster if it may not fold the transposition into that.
    inputs, outputs = jax.lax.optimization_barrier((x.reshape(-1, len(kernel)).T, kernel.T))
    return slope @ outputs, inputs @ slope.reshape(-1, len(outputs))


_product.defvjp(lambda x, kernel: (x @ kernel, (x, kernel)), _product_slopes)
_JAX = Backend(jnp, jax.lax.scan, _product)


@partial(jax.jit, static_argnames=("architecture", "steps", "dropout"))
def _run(
    architecture: str, steps: int, dropout: float, state: _Adam, count: int, batches: _Batches
) -> Tensor:
    network = ARCHITECTURES[architecture]
    shapes = network.shapes(batches.rows.shape[2], steps)

    def step(index: Tensor, state: _Adam) -> _Adam:
        batch = _Batches(*(part[index] for part in batches))
        kept = (batch.draws >= dropout) / (1 - dropout)
        logits, backward = jax.vjp(
            lambda arrays: network.logits(_JAX, arrays, batch.rows, steps, kept),
            _unflatten(state.parameters, shapes),
        )
        # The slope of the cross-entropy in a logit is the probability less the label.
        (slopes,) = backward(batch.weights * (sigmoid(logits, jnp) - batch.labels))
        return state.moved(jnp.concatenate([slopes[name].ravel() for name in shapes]), batch.rate)

    return jax.lax.fori_loop(0, count, step, state)
