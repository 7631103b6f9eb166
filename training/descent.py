"""Adam, on gradients from JAX."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from kingpost.runtime.arrays import Floats, Singles

Batch = tuple[Singles, ...]
"""Inputs, and then targets."""
Loss = Callable[..., jax.Array]
"""Of the layers and a batch."""

_DECAY = 0.02


def untrained(shape: tuple[int, ...], rng: np.random.Generator, gain: float = 1) -> Singles:
    """He's initial weights for (..., inputs, outputs), and a last row of zero biases."""
    *members, inputs, outputs = shape
    layer = rng.normal(0, gain * np.sqrt(2 / inputs), (*members, inputs + 1, outputs))
    layer[..., -1, :] = 0
    return layer.astype(np.float32)


def pinball(miss: Any, levels: Floats | float) -> jax.Array:
    """The loss that is least at a quantile. `miss` is the outcome less the forecast."""
    return jnp.maximum(levels * miss, (levels - 1) * miss)


def descend(
    loss: Loss, start: list[Singles], batches: Iterator[Batch], steps: int, rate: float
) -> list[Singles]:
    """The rate warms up, then falls to zero along a cosine."""

    @jax.jit
    def advance(state: Any, batch: Batch, step: float, now: float) -> Any:
        slopes, moved = jax.grad(loss)([layer for layer, _, _ in state], *batch), []
        for (layer, mean, square), slope in zip(state, slopes, strict=True):
            mean, square = mean + 0.1 * (slope - mean), square + 0.01 * (slope**2 - square)
            change = mean / (jnp.sqrt(square / (1 - 0.99**step)) + 1e-8) + _DECAY * layer
            moved.append((layer - now * change, mean, square))
        return moved

    state = [(layer, np.zeros_like(layer), np.zeros_like(layer)) for layer in start]
    for step in range(1, steps + 1):
        now = rate * min(step / 100, 1) * float(1 + np.cos(np.pi * step / steps)) / 2
        state = advance(state, next(batches), float(step), now)
    return [np.asarray(layer) for layer, _, _ in state]
