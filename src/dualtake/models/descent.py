"""Training a network: Adam on shuffled batches."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dualtake.core.arrays import Array, Floats, Matrix
from dualtake.models.architectures import ARCHITECTURES, unflatten
from dualtake.models.dense_gradient import dense_gradient
from dualtake.support.kernels import kernel

MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-7  # Adam's constants, as in Keras
FLOOR = 1e-25  # keeps the means of unused units from decaying to subnormal numbers, which are slow


class Schedule(NamedTuple):
    epochs: int
    batch_size: int
    learning_rate: float
    dropout: float


class _Adam(NamedTuple):
    """All parameters as one vector, and the running means of their gradient and of its square."""

    parameters: Array
    mean: Array
    square: Array


class _Epoch(NamedTuple):
    """One entry a batch. `kept` is each unit's factor under dropout."""

    rates: Array
    rows: Array
    labels: Array
    weights: Array
    kept: Array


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
    adam = _Adam(parameters, np.zeros_like(parameters), np.zeros_like(parameters))
    for epoch in _epochs(rows, labels, weights, schedule, shapes["out_kernel"][0], random):
        if architecture == "dense":
            _dense_epoch(adam, epoch)
        else:
            _derived_epoch(architecture, steps, adam, epoch)
    return unflatten(parameters, shapes)


def _glorot(shape: tuple[int, ...], random: np.random.Generator) -> Matrix:
    limit = math.sqrt(6 / sum(shape)) if len(shape) == 2 else 0.0
    return random.uniform(-limit, limit, math.prod(shape)).astype(np.float32)


def _epochs(
    rows: Matrix,
    labels: Array,
    weights: Floats,
    schedule: Schedule,
    units: int,
    random: np.random.Generator,
) -> Iterator[_Epoch]:
    count = math.ceil(len(rows) / schedule.batch_size)
    # Each row's part in the mean of its batch. The last batch is filled with rows that have none.
    used = (np.arange(count * schedule.batch_size) < len(rows)).reshape(count, -1)
    shares = used / used.sum(axis=1, keepdims=True)
    for epoch in range(schedule.epochs):
        step = epoch * count + np.arange(1, count + 1)
        rates = schedule.learning_rate * np.sqrt(1 - SQUARE_DECAY**step) / (1 - MEAN_DECAY**step)
        order = np.resize(random.permutation(len(rows)), used.shape)
        draws = random.random((*used.shape, units), dtype=np.float32)
        kept = (draws >= schedule.dropout) * np.float32(1 / (1 - schedule.dropout))
        parts = rates, rows.take(order, axis=0), labels[order], weights[order] * shares, kept
        yield _Epoch(*(part.astype(np.float32, copy=False) for part in parts))


@kernel
def _dense_epoch(adam: _Adam, epoch: _Epoch) -> None:
    rates, rows, labels, weights, kept = epoch
    for batch, rate in enumerate(rates):
        given = rows[batch], labels[batch], weights[batch], kept[batch]
        _step(adam, dense_gradient(adam.parameters, *given), rate)


def _derived_epoch(architecture: str, steps: int, adam: _Adam, epoch: _Epoch) -> None:
    from dualtake.models.derived_gradient import derived_gradient  # JAX is slow to import

    for rate, *given in zip(*epoch, strict=True):
        _step(adam, np.array(derived_gradient(architecture, steps, adam.parameters, *given)), rate)


@kernel
def _step(adam: _Adam, gradient: Array, rate: float) -> None:
    parameters, means, squares = adam
    single = np.float32
    for index in range(len(gradient)):
        slope = gradient[index]
        mean = single(MEAN_DECAY) * means[index] + single(1 - MEAN_DECAY) * slope
        square = single(SQUARE_DECAY) * squares[index] + single(1 - SQUARE_DECAY) * slope * slope
        means[index], squares[index] = mean + single(FLOOR), square + single(FLOOR)
        parameters[index] -= rate * mean / (np.sqrt(square) + single(EPSILON))
