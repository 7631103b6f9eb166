"""What the prior learns from, and for how long."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kingpost.recovery.forecast.prior.network import Prior
from training import simulated
from training.descent import Batch, descend, untrained
from training.examples import Examples, cut

_WIDTHS, _MEMBERS = [64, 64, 64], 6
_BATCHES_AT_ONCE = 50
# Noise on the inputs keeps the network from leaning on details in which real curves will differ.
_INPUT_NOISE = 0.22


class _Part(NamedTuple):
    """One source of the rows in each batch."""

    examples: Examples
    rows: int
    noise: float


def train(seed: int, curves: int = 120_000, steps: int = 10_000) -> Prior:
    rng = np.random.default_rng([seed, 0])
    rough = Examples.of(cut(simulated.invent(rng), rng) for _ in range(curves))
    exact = Examples.of(cut(simulated.scheduled(rng), rng) for _ in range(curves // 20))
    parts = [_Part(rough, 480, _INPUT_NOISE), _Part(exact, 32, _INPUT_NOISE / 5)]
    start = untrained([rough.batch(1, rng)[0].shape[1], *_WIDTHS], _MEMBERS, rng)
    return descend(start, _batches(parts, rng), steps, rate=4e-3)


def _batches(parts: Sequence[_Part], rng: np.random.Generator) -> Iterator[Batch]:
    """Without end."""

    def draw(part: _Part) -> Batch:
        inputs, targets = part.examples.batch(part.rows * _BATCHES_AT_ONCE, rng)
        return inputs + part.noise * rng.standard_normal(inputs.shape, np.float32), targets

    while True:
        inputs, targets = map(np.concatenate, zip(*map(draw, parts), strict=True))
        for first in range(_BATCHES_AT_ONCE):
            yield inputs[first::_BATCHES_AT_ONCE], targets[first::_BATCHES_AT_ONCE]
