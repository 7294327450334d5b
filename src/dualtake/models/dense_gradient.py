"""The dense network's gradient in Numba.

At a batch of 16, JAX spends more on starting each operation than on its arithmetic. A test holds
this gradient equal to the one that JAX derives from the forward pass in `architectures`.
"""

import math

import numba
import numpy as np

from dualtake.core.arrays import Array, Matrix
from dualtake.models.architectures import DENSE_UNITS
from dualtake.support.kernels import kernel

ONE, TWO, THREE = DENSE_UNITS
PAIRS = THREE // 2


@kernel
def dense_gradient(
    parameters: Array, rows: Matrix, labels: Array, weights: Array, kept: Matrix
) -> Array:
    """Of a batch's weighted cross-entropy. `kept` is each unit's factor under dropout."""
    gradient = np.zeros(len(parameters), np.float32)
    second = (rows.shape[1] + 1) * ONE
    third = second + (ONE + 1) * TWO
    out = third + (TWO + 1) * THREE
    one = _forward(rows, parameters[:second], ONE)
    two = _forward(one, parameters[second:third], TWO)
    three = _forward(two, parameters[third:out], THREE)
    slopes = _output_slopes(three, parameters[out:], gradient[out:], labels, weights, kept)
    _add_gradient(two, slopes, gradient[third:out])
    slopes = _backward(two, slopes, parameters[third:out])
    _add_gradient(one, slopes, gradient[second:third])
    slopes = _backward(one, slopes, parameters[second:third])
    _add_gradient(rows, slopes, gradient[:second])
    return gradient


@kernel
def _forward(inputs: Matrix, layer: Array, units: int) -> Matrix:
    """A layer's numbers are its kernel, row by row, and then its bias."""
    outputs, bias = np.zeros((len(inputs), units), np.float32), layer[-units:]
    _add_product(inputs, layer, outputs.ravel(), units)
    for row in range(len(outputs)):
        for unit in range(units):
            outputs[row, unit] = max(outputs[row, unit] + bias[unit], np.float32(0))
    return outputs


@kernel
def _output_slopes(
    inputs: Matrix, layer: Array, gradient: Array, labels: Array, weights: Array, kept: Matrix
) -> Matrix:
    """Pass through the maximum of pairs, dropout and the sigmoid unit, and back again."""
    slopes = np.zeros(inputs.shape, np.float32)
    for row in range(len(inputs)):
        logit = layer[PAIRS]
        for pair in range(PAIRS):
            larger = max(inputs[row, 2 * pair], inputs[row, 2 * pair + 1])
            logit += larger * kept[row, pair] * layer[pair]
        slope = np.float32(weights[row] * (0.5 + 0.5 * math.tanh(0.5 * logit) - labels[row]))
        gradient[PAIRS] += slope
        for pair in range(PAIRS):
            unit = 2 * pair + (inputs[row, 2 * pair + 1] > inputs[row, 2 * pair])
            passed = slope * kept[row, pair]
            gradient[pair] += passed * inputs[row, unit]
            slopes[row, unit] = passed * layer[pair] * np.float32(inputs[row, unit] > 0)
    return slopes


@kernel
def _backward(inputs: Matrix, slopes: Matrix, layer: Array) -> Matrix:
    """The slopes before the ReLU that gave a layer its inputs."""
    width, units = inputs.shape[1], slopes.shape[1]
    transposed = np.empty((units, width), np.float32)
    for unit in range(units):
        for column in range(width):
            transposed[unit, column] = layer[np.uint64(column * units + unit)]
    before = np.zeros(inputs.shape, np.float32)
    _add_product(slopes, transposed.ravel(), before.ravel(), width)
    for row in range(len(inputs)):
        for column in range(width):
            before[row, column] *= np.float32(inputs[row, column] > 0)
    return before


@kernel
def _add_gradient(inputs: Matrix, slopes: Matrix, gradient: Array) -> None:
    units = slopes.shape[1]
    _add_product(inputs.T, slopes.ravel(), gradient, units)
    bias = gradient[-units:]
    for row in range(len(slopes)):
        for unit in range(units):
            bias[unit] += slopes[row, unit]


@numba.njit(fastmath={"contract"})
def _add_product(left: Matrix, right: Array, total: Array, width: int) -> None:
    """Add `left @ right` to `total`. The last two are flat, with rows as wide as some layer.

    With a width that the compiler knows, this takes half the time of BLAS at these sizes.
    """
    if width == ONE:
        _add_blocks(left, right, total, ONE)
    elif width == TWO:
        _add_blocks(left, right, total, TWO)
    else:
        _add_blocks(left, right, total, THREE)
    rows, terms = left.shape
    for row in range(rows):
        for term in range(terms - terms % 4 if row < rows - rows % 2 else 0, terms):
            factor = left[row, term]
            for column in range(width):
                total[np.uint64(row * width + column)] += (
                    factor * right[np.uint64(term * width + column)]
                )


@numba.njit(inline="always")
def _add_blocks(left: Matrix, right: Array, total: Array, width: int) -> None:
    """Whole blocks of two rows and four terms. Unsigned indices let the last loop be vectorised."""
    at = np.uint64
    for term in range(0, left.shape[1] - 3, 4):
        for row in range(0, len(left) - 1, 2):
            for column in range(width):
                upper, lower = at(row * width + column), at((row + 1) * width + column)
                above, below = total[upper], total[lower]
                for offset in range(4):
                    value = right[at((term + offset) * width + column)]
                    above += left[at(row), at(term + offset)] * value
                    below += left[at(row + 1), at(term + offset)] * value
                total[upper], total[lower] = above, below
