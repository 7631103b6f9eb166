"""BART scores of the rows, each of which is learnt without its own unit or stretch of time."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_ndtr, stdtrit

from kingpost.bart.posterior import Posterior
from kingpost.bart.sampler import Inputs, Model, Settings
from kingpost.kernels.bins import Bins
from kingpost.runtime.arrays import Array, Codes, Flags, Floats, Integers
from kingpost.runtime.parallel import run_tasks

_SETTINGS = Settings(n_trees=100, n_burn=400, n_draws=20, thin=20)
_SMALL = Settings(n_trees=20, n_burn=100, n_draws=20, thin=5)
_CLEARLY = 0.975  # the confidence that more inputs predict better, for them to be used
_EXTREME = 4.0  # probits, beyond which the model's order of rows means little
_KNEE = 0.9  # of the rows have a score below the knee


@dataclass(frozen=True, eq=False)
class Ensemble:
    """One BART for each fold, on the first so many features. With none, every row scores zero."""

    features: int
    members: tuple[Posterior, ...]

    def __call__(self, codes: Codes, member: int | None = None) -> Floats:
        """(rows,) The mean score of all members, or of one."""
        members = self.members if member is None else self.members[member : member + 1]
        total = np.zeros(codes.shape[1])
        for own in members if len(total) else ():
            total += np.concatenate([block.mean(0) for block in own.blocks(codes[: self.features])])
        return total / max(len(members), 1)

    def held_out(self, codes: Codes, fold: Integers) -> Floats:
        """(rows,) Each row's score from the member that has not seen its fold."""
        scores = np.zeros(len(fold))
        for k in range(len(self.members)):
            scores[fold == k] = self(np.ascontiguousarray(codes[:, fold == k]), k)
        return scores


class Landmarks(NamedTuple):
    """The features of the rows that are learnt from, or judged on. The first is the age."""

    codes: Codes
    bins: tuple[Bins, ...]
    fold: Integers
    apart: Flags
    """(folds, rows) Whether a row is clear of each fold, and so may be learnt from for it."""
    block: Integers
    """Units, or stretches of time, that are nearly independent."""


def fit_ensemble(
    table: Landmarks, features: int, rows: Integers, target: Array, seed: int, share: float = 1.0
) -> Ensemble:
    """`target` is for all the table's rows, of which each member learns a `share` of `rows`."""
    inputs = Inputs.of(table.codes[:features, rows], table.bins[:features])
    settings = _SETTINGS if features > 1 else _SMALL
    # Failures are few beside the rows, so their model is shrunk harder.
    settings = replace(settings, k=3) if target.dtype == bool else settings
    chosen = table.apart[:, rows] & (
        np.random.default_rng(seed).random((len(table.apart), len(rows))) < share
    )
    tasks = [(np.flatnonzero(own), [seed, k]) for k, own in enumerate(chosen)]
    members = run_tasks(_fit, (inputs, target[rows], settings), tasks, label="Fitting BART")
    return Ensemble(features, tuple(members))


def clearly_lower(loss: Floats, other: Floats, block: Integers) -> bool:
    """Whether one held-out loss is below another, by a t-test over the blocks."""
    gains = np.bincount(block, other - loss)[np.bincount(block) > 0]
    if len(gains) < 2:
        return False
    return bool(
        gains.mean() > stdtrit(len(gains) - 1, _CLEARLY) * gains.std(ddof=1) / np.sqrt(len(gains))
    )


def log_odds(probits: Floats) -> Floats:
    probits = probits.clip(-_EXTREME, _EXTREME)
    return np.asarray(log_ndtr(probits) - log_ndtr(-probits))


def platt(scores: Floats, happened: Flags, weights: Floats) -> Floats:
    """(4,) A logistic regression on a score (Platt 1999): a knee, and three coefficients.

    The line may steepen at the knee: failures that give no warning put a floor under the risk.
    """
    weights = weights / weights.sum()
    knee = np.quantile(scores, _KNEE, weights=weights, method="inverted_cdf")
    x = _segments(knee, scores)

    def loss(beta: Floats) -> tuple[float, Floats]:
        logits = beta @ x
        value = weights @ (np.logaddexp(0, logits) - happened * logits)
        return float(value), x @ (weights * (expit(logits) - happened))

    bounds = (-30, 30), (0, 3), (0, 3)
    fit = minimize(
        loss, [0.0, 1.0, 0.0], jac=True, bounds=bounds, options={"ftol": 1e-13, "gtol": 1e-9}
    )
    return np.append(knee, fit.x)


def calibrated(calibration: Floats, scores: Floats) -> Floats:
    """The log odds that a result of `platt` gives these scores."""
    return np.asarray(calibration[1:] @ _segments(calibration[0], scores))


def _segments(knee: float, scores: Floats) -> Floats:
    return np.array([np.ones(len(scores)), scores, (scores - knee).clip(0)])


def _fit(shared: tuple[Inputs, Array, Settings], task: tuple[Integers, list[int]]) -> Posterior:
    (inputs, target, settings), (rows, seed) = shared, task
    rows = rows if len(rows) else np.arange(len(target))[:1]
    return Model(inputs.take(rows), target[rows], settings).sample(np.random.SeedSequence(seed))
