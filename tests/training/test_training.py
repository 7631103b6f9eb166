import numpy as np
import pytest

from kingpost.recovery.forecast.prior.network import LEVELS, Prior
from training import descent
from training.recipe import train


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    layers = [layer.astype(float) for layer in descent.untrained([4, 5, 5], 2, rng).layers]
    for layer in layers:
        layer += rng.normal(0, 0.1, layer.shape)
    inputs, targets = rng.normal(size=(30, 4)), rng.normal(size=30)
    emphasis = (4 * LEVELS * (1 - LEVELS)) ** -0.25

    def loss(layers):
        miss = targets[:, None] - Prior(layers).activations(inputs)[-1]
        return np.sum(emphasis * np.maximum(LEVELS * miss, (LEVELS - 1) * miss)) / 30

    found = descent.gradients(Prior(layers), inputs, targets)
    for number, gradient in enumerate(found):
        step = 1e-7 * rng.normal(size=gradient.shape)
        moved = [layer + step if k == number else layer for k, layer in enumerate(layers)]
        assert loss(moved) - loss(layers) == pytest.approx(np.sum(gradient * step), rel=1e-3)


def test_training_is_set_by_its_seed():
    one, same, other = (train(seed, curves=200, steps=20).layers[0] for seed in (0, 0, 1))
    assert (one == same).all()
    assert (one != other).any()
