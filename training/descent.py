"""Adam on the pinball loss, by backpropagation."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from kingpost.recovery.forecast.prior.network import LEVELS, SCORES, Prior
from kingpost.runtime.arrays import Singles

Batch = tuple[Singles, Singles]
"""Inputs and targets."""

_LEVELS = LEVELS.astype(np.float32)
# The tails' losses have gentle slopes, and would be learnt slowly.
_EMPHASIS = ((4 * LEVELS * (1 - LEVELS)) ** -0.25).astype(np.float32)
_DECAY = 0.02


def untrained(widths: list[int], members: int, rng: np.random.Generator) -> Prior:
    """He's initial weights, and outputs that start as a standard normal's quantiles."""
    layers = []
    for inputs, outputs in pairwise([*widths, len(LEVELS)]):
        layer = rng.normal(0, np.sqrt(2 / inputs), (members, inputs + 1, outputs))
        layer[:, -1] = 0
        layers.append(layer.astype(np.float32))
    layers[-1] *= 0.1
    layers[-1][:, -1] = SCORES / 2
    return Prior(layers)


def gradients(prior: Prior, inputs: Singles, targets: Singles) -> list[Singles]:
    """Of each member's mean pinball loss, by layer."""
    *read, outputs = prior.activations(inputs)
    slope = ((outputs > targets[:, None]) - _LEVELS) * (_EMPHASIS / len(targets))
    found = []
    for layer, seen in zip(prior.layers[::-1], read[::-1], strict=True):
        found.append(np.concatenate([seen.mT @ slope, slope.sum(axis=1, keepdims=True)], axis=1))
        if seen is not inputs:
            slope = slope @ layer[:, :-1].mT
            slope *= seen > 0
    return found[::-1]


def descend(start: Prior, batches: Iterator[Batch], steps: int, rate: float) -> Prior:
    """The rate warms up, then falls to zero along a cosine."""
    prior = Prior([layer.copy() for layer in start.layers])
    moments = [(np.zeros_like(layer), np.zeros_like(layer)) for layer in prior.layers]
    for step in range(1, steps + 1):
        now = rate * min(step / 100, 1) * float(1 + np.cos(np.pi * step / steps)) / 2
        for layer, (mean, square), slope in zip(
            prior.layers, moments, gradients(prior, *next(batches)), strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 + 1e-20 - square)
            mean += 1e-20  # A dead neuron's moments would decay into slow subnormal numbers.
            layer -= now * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + _DECAY * layer)
    return prior
