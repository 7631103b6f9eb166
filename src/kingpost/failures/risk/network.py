"""A discrete-time survival network (Gensheimer and Narasimhan 2019) with one hidden layer.

For each bin of the time ahead, it adds to the log odds of failing there that the background gives.
A group lasso on each input's weights drops the inputs that tell nothing. A second head gives the
odds of each mode of failure.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from kingpost.runtime.arrays import Array, Flags, Floats, Integers, Singles
from kingpost.runtime.parallel import run_tasks

_HIDDEN, _BATCH, _STEPS, _RATE = 32, 256, 800, 0.015
_PENALTIES, _STEEPEST = (1, 4, 16), 2
_LASSO, _RIDGE = 0.26, 0.075  # divided by √failures, and by failures


class Examples(NamedTuple):
    """Moments to learn from. All but the first and last are (moments, bins)."""

    inputs: Singles
    odds: Singles
    """The log odds of failing in each bin, by the background."""
    exposure: Singles
    """The weight of each bin, which is zero once the unit has failed or was lost."""
    failed: Singles
    """That weight in the bin of the failure."""
    modes: Singles
    """(moments, modes) The weight of a failure within the span, under its mode."""

    def at(self, rows: Array) -> "Examples":
        return Examples(*(part[rows] for part in self))

    def loss(self, added: Array | float) -> Floats:
        """(moments,) Minus the weighted log-likelihood, with so much `added` to the log odds."""
        odds = self.odds + added
        return np.asarray(np.sum(self.exposure * np.logaddexp(0, odds) - self.failed * odds, 1))


@dataclass(frozen=True, eq=False)
class Network:
    """The weights of the two layers. The last row of each is its bias."""

    first: Singles
    """(inputs + 1, hidden)"""
    second: Singles
    """(hidden + 1, bins + modes)"""

    def __call__(self, inputs: Singles) -> Singles:
        hidden = np.maximum(inputs @ self.first[:-1] + self.first[-1], 0)
        return np.asarray(hidden @ self.second[:-1] + self.second[-1])

    def rescaled(self, shift: Floats, slope: Floats) -> "Network":
        """With each bin's output times its `slope`, plus its `shift`."""
        second = self.second.copy()
        second[:, : len(slope)] *= slope
        second[-1, : len(shift)] += shift
        return Network(self.first, second)


def cross_validated(
    examples: Examples, fold: Integers, groups: Integers, failures: int, seed: int
) -> tuple[Network, ...]:
    """Train a network for each fold, at the penalty with the lowest held-out loss.

    A signal may predict the next day well and the next year not at all. So the output is
    recalibrated on the held-out folds, with a shift and a slope for each of the `groups` of bins.
    """
    best, least, folds = tuple[Network, ...](), np.inf, range(fold.max() + 1)
    tasks = [(np.flatnonzero(fold != k), [seed, k]) for k in folds]
    for penalty in _PENALTIES:
        shared, added = (examples, failures / penalty), np.zeros_like(examples.odds)
        networks = run_tasks(_train, shared, tasks, label="Learning from signals")
        for k in folds:
            added[fold == k] = networks[k](examples.inputs[fold == k])[:, : len(groups)]
        lines = {group: _line(examples, added, groups == group) for group in set(groups)}
        shift, slope = np.transpose([lines[group] for group in groups])
        if (loss := examples.loss(shift + slope * added).sum()) >= least:
            break
        best, least = tuple(network.rescaled(shift, slope) for network in networks), loss
    return best


def _line(examples: Examples, added: Singles, bins: Flags) -> Floats:
    """Logistic recalibration: the shift and slope of `added` that best fit these bins."""
    seen = examples.exposure[:, bins] > 0
    x, odds, exposure, failed = (
        part[:, bins][seen].astype(float) for part in (added, *examples[1:4])
    )
    if not failed.any():
        return np.array([0.0, 1.0])

    def loss(line: Floats) -> tuple[float, Floats]:
        logits = odds + line[0] + line[1] * x
        error = (exposure * expit(logits) - failed) / failed.sum()
        value = (exposure @ np.logaddexp(0, logits) - failed @ logits) / failed.sum()
        return float(value), np.array([error.sum(), error @ x])

    return np.asarray(minimize(loss, [0.0, 1.0], jac=True, bounds=[(-3, 3), (0, _STEEPEST)]).x)


def _train(shared: tuple[Examples, float], task: tuple[Integers, list[int]]) -> Network:
    """Train one network by Adam. `shared` is (examples, failures), and `task` is (rows, seed)."""
    (examples, failures), (rows, seed) = shared, task
    rng, bins, modes = np.random.default_rng(seed), examples.odds.shape[1], examples.modes.shape[1]
    # The curve is piecewise linear between every other bin, about a level that all bins share.
    knots = np.linspace(0, bins - 1, bins // 2 + 1)
    hats = [np.interp(np.arange(bins), knots, one) for one in np.eye(len(knots))]
    basis, count = np.array([*hats, np.ones(bins)], np.float32), examples.inputs.shape[1]
    first = rng.normal(0, 0.3 / np.sqrt(count), (count + 1, _HIDDEN)).astype(np.float32)
    second = rng.normal(0, 0.05, (_HIDDEN + 1, len(basis) + modes)).astype(np.float32)
    first[-1] = second[-1] = 0
    scale = float(len(rows) / max(examples.failed[rows].sum(), 1e-30) / _BATCH)
    lasso, ridge = _LASSO / failures**0.5, _RIDGE / failures
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in (first, second)]
    for step, batch in enumerate(rng.choice(rows, (_STEPS, _BATCH)), 1):
        inputs, odds, exposure, failed, kinds = examples.at(batch)
        hidden = np.maximum(inputs @ first[:-1] + first[-1], 0)
        out = hidden @ second[:-1] + second[-1]
        error = (exposure * expit(odds + out[:, : len(basis)] @ basis) - failed) @ basis.T
        if modes:
            wrong = softmax(out[:, len(basis) :], 1) * kinds.sum(1, keepdims=True) - kinds
            error = np.hstack([error, wrong])
        error *= scale
        back = error @ second[:-1].T * (hidden > 0)
        shrinking = ridge + lasso / (np.sqrt(np.sum(first[:-1] ** 2, 1, keepdims=True)) + 1e-6)
        slopes = (
            np.vstack([inputs.T @ back + shrinking * first[:-1], back.sum(0)]),
            np.vstack([hidden.T @ error + ridge * second[:-1], error.sum(0)]),
        )
        for layer, slope, (mean, square) in zip((first, second), slopes, moments, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer -= (
                _RATE * (1 - step / _STEPS) * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            )
    return Network(first, np.hstack([second[:, : len(basis)] @ basis, second[:, len(basis) :]]))
