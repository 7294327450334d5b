import jax
import jax.numpy as jnp
import numpy as np
import pytest

from dualtake.models import descent
from dualtake.models.architectures import ARCHITECTURES, Backend


@pytest.mark.parametrize(("name", "steps"), [("dense", 1), ("lstm", 2)])
def test_it_takes_adams_steps_on_the_cross_entropy(name, steps):
    random, network = np.random.default_rng(0), ARCHITECTURES[name]
    rows = random.normal(size=(11, 4)).astype(np.float32)
    labels, weights = random.integers(2, size=11), random.uniform(0.1, 2, 11)

    def trained(rate):
        schedule = descent.Schedule(epochs=3, batch_size=16, learning_rate=rate, dropout=0.0)
        given = rows, labels, weights, schedule, np.random.default_rng(1)
        return descent.descend(name, steps, *given)

    def loss(arrays):
        logits = network.logits(Backend(jnp, jax.lax.scan, jnp.matmul), arrays, rows, steps)
        return (weights * jnp.logaddexp(0, (1 - 2 * labels) * logits)).mean()

    expected, gradient = trained(0.0), jax.jit(jax.grad(loss))
    means, squares = dict.fromkeys(expected, 0), dict.fromkeys(expected, 0)
    for step in (1, 2, 3):
        rate = 0.01 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for key, slope in jax.device_get(gradient(expected)).items():
            means[key] = 0.9 * means[key] + 0.1 * slope
            squares[key] = 0.999 * squares[key] + 0.001 * slope**2
            expected[key] = expected[key] - rate * means[key] / (squares[key] ** 0.5 + 1e-7)
    for key, array in trained(0.01).items():
        np.testing.assert_allclose(array, expected[key], atol=1e-4)


@pytest.mark.parametrize("size", [1, 4, 64])
@pytest.mark.parametrize("count", [2, 15, 16, 17, 70])
def test_each_epoch_takes_each_row_once_however_the_calls_divide_it(monkeypatch, count, size):
    monkeypatch.setattr(descent, "ROWS_PER_CALL", 16)
    numbers, schedule = np.arange(count), descent.Schedule(5, size, 0.001, 0.1)
    given = numbers[:, None], numbers, np.ones(count), schedule, 8, np.random.default_rng(0)
    calls = [[part[:used] for part in batches] for used, batches in descent._calls(*given)]
    rows, labels, weights, *_ = map(np.concatenate, zip(*calls, strict=True))
    np.testing.assert_array_equal(rows[..., 0], labels)
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=1e-6)
    assert np.sort(labels[weights > 0].reshape(5, count)).tolist() == [numbers.tolist()] * 5
