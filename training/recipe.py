"""What each network learns from, and for how long."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.random import Generator

from kingpost.recovery.forecast.prior.features import OUTLINE
from kingpost.recovery.forecast.prior.network import LEVELS, SCORES, perceptron
from kingpost.recovery.forecast.prior.storms import LATE_PACE
from kingpost.runtime.arrays import Singles
from training import simulated
from training.descent import Batch, descend, pinball, untrained
from training.examples import Examples, cut
from training.outages import Outages, logged
from training.storms import invent_storm

_BATCHES_AT_ONCE = 50
# The tails' losses have gentle slopes, and would be learnt slowly.
_EMPHASIS = (4 * LEVELS * (1 - LEVELS)) ** -0.25


class _Part(NamedTuple):
    """One source of the rows in each batch."""

    examples: Examples | Outages
    rows: int
    noise: Singles | float
    """On the inputs. It keeps a network from leaning on details in which real curves differ."""


def train_recoveries(seed: int, curves: int = 150_000, steps: int = 15_000) -> list[Singles]:
    rng = np.random.default_rng([seed, 0])
    rough = Examples.of(cut(simulated.invent(rng), rng) for _ in range(curves))
    exact = Examples.of(cut(simulated.scheduled(rng), rng) for _ in range(curves // 20))
    noise = np.full(rough.batch(1, rng)[0].shape[1], 0.07, np.float32)
    noise[OUTLINE] = 0.22
    return _train_quantiles(
        [_Part(rough, 480, noise), _Part(exact, 32, noise / np.float32(5))], 6, steps, rng
    )


def train_storms(seed: int, curves: int = 40_000, steps: int = 5_000) -> list[Singles]:
    """Briefly: more steps teach it what only invented storms do, to its cost on real ones."""
    rng = np.random.default_rng([seed, 1])
    rough = Outages.of(logged(invent_storm(rng, steady=0), rng) for _ in range(curves))
    exact = Outages.of(logged(invent_storm(rng, steady=1), rng) for _ in range(curves // 4))
    noise = np.full(rough.batch(1, rng)[0].shape[1], 0.2, np.float32)
    noise[LATE_PACE] = 1  # In a real storm that is mostly luck, and following it makes times jump.
    return _train_quantiles([_Part(rough, 464, noise), _Part(exact, 48, 0.02)], 6, steps, rng)


def _train_quantiles(
    parts: Sequence[_Part], members: int, steps: int, rng: Generator
) -> list[Singles]:
    """Perceptrons whose outputs start as a normal's quantiles."""
    widths = [parts[0].examples.batch(1, rng)[0].shape[1], 64, 64, 64]
    layers = [untrained((members, *shape), rng) for shape in pairwise(widths)]
    layers.append(untrained((members, widths[-1], len(LEVELS)), rng, gain=0.1))
    layers[-1][:, -1] = SCORES / 2
    return descend(_quantile_loss, layers, _batches(parts, rng), steps, rate=4e-3)


def _quantile_loss(layers: list[Singles], inputs: Singles, targets: Singles) -> jax.Array:
    miss = targets[:, None] - perceptron(layers, inputs)
    return jnp.mean(pinball(miss, LEVELS) * _EMPHASIS)


def _batches(parts: Sequence[_Part], rng: Generator) -> Iterator[Batch]:
    """Without end."""

    def draw(part: _Part) -> Batch:
        inputs, targets = part.examples.batch(part.rows * _BATCHES_AT_ONCE, rng)
        return inputs + part.noise * rng.standard_normal(inputs.shape, np.float32), targets

    while True:
        inputs, targets = map(np.concatenate, zip(*map(draw, parts), strict=True))
        for first in range(_BATCHES_AT_ONCE):
            yield inputs[first::_BATCHES_AT_ONCE], targets[first::_BATCHES_AT_ONCE]
