import subprocess
import sys

import numpy as np
import pytest

from dualtake.models import descent
from dualtake.models.architectures import ARCHITECTURES
from dualtake.models.dense_gradient import dense_gradient
from dualtake.models.derived_gradient import derived_gradient


def single(*arrays):
    return [np.asarray(array, np.float32) for array in arrays]


@pytest.mark.parametrize(("count", "width"), [(16, 52), (7, 5), (1, 3)])
def test_the_dense_gradient_is_the_one_that_jax_derives(count, width):
    random = np.random.default_rng(count)
    size = sum(map(np.prod, ARCHITECTURES["dense"].shapes(width, 1).values()))
    given = single(
        random.normal(0, 0.2, size),
        random.normal(size=(count, width)),
        random.integers(2, size=count),
        random.uniform(0, 2, count),
        (random.random((count, 8)) > 0.3) / 0.7,
    )
    expected = derived_gradient("dense", 1, *given)
    assert np.count_nonzero(expected) > size / 20
    np.testing.assert_allclose(dense_gradient(*given), expected, rtol=1e-4, atol=1e-5)


def test_it_takes_adams_steps():
    random = np.random.default_rng(0)
    rows, labels, weights = single(
        random.normal(size=(11, 4)), random.integers(2, size=11), random.uniform(0.1, 2, 11)
    )

    def trained(rate):
        schedule = descent.Schedule(epochs=3, batch_size=16, learning_rate=rate, dropout=0.0)
        given = rows, labels, weights, schedule, np.random.default_rng(1)
        return np.concatenate([a.ravel() for a in descent.descend("dense", 1, *given).values()])

    expected, mean, square = trained(0.0), 0, 0
    for step in (1, 2, 3):
        slope = dense_gradient(*single(expected, rows, labels, weights / 11, np.ones((11, 8))))
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        rate = 0.01 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        expected = expected - rate * mean / (square**0.5 + 1e-7)
    np.testing.assert_allclose(trained(0.01), expected, atol=1e-4)


@pytest.mark.parametrize("size", [1, 4, 64])
@pytest.mark.parametrize("count", [2, 16, 70])
def test_each_epoch_takes_each_row_once(count, size):
    numbers, schedule = np.arange(count), descent.Schedule(5, size, 0.001, 0.1)
    given = numbers[:, None], numbers, np.ones(count), schedule, 8, np.random.default_rng(0)
    epochs = list(descent._epochs(*given))
    assert len(epochs) == 5
    for epoch in epochs:
        np.testing.assert_array_equal(epoch.rows[..., 0], epoch.labels)
        np.testing.assert_allclose(epoch.weights.sum(axis=1), 1, rtol=1e-6)
        assert sorted(epoch.labels[epoch.weights > 0]) == numbers.tolist()


def test_the_papers_network_trains_without_importing_jax():
    program = (
        "import sys, dualtake; dualtake.TrAdaBoostClassifier().fit([[0], [1]], [0, 1]);"
        "sys.exit('jax' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
