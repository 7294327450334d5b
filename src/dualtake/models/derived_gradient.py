"""The gradient of any network, which JAX derives from its forward pass."""

from functools import partial

import jax
import jax.numpy as jnp

from dualtake.models.architectures import ARCHITECTURES, Backend, Tensor, unflatten

_JAX = Backend(jnp, jax.lax.scan)


@partial(jax.jit, static_argnames=("architecture", "steps"))
def derived_gradient(
    architecture: str,
    steps: int,
    parameters: Tensor,
    rows: Tensor,
    labels: Tensor,
    weights: Tensor,
    kept: Tensor,
) -> Tensor:
    """Of a batch's weighted cross-entropy. `kept` is each unit's factor under dropout."""
    network = ARCHITECTURES[architecture]
    shapes = network.shapes(rows.shape[1], steps)

    def loss(arrays: dict[str, Tensor]) -> Tensor:
        logits = network.logits(_JAX, arrays, rows, steps, kept)
        return weights @ jnp.logaddexp(0, (1 - 2 * labels) * logits)

    slopes = jax.grad(loss)(unflatten(parameters, shapes))
    return jnp.concatenate([slopes[name].ravel() for name in shapes])
