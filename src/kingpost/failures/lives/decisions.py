"""When to replace, and what to stock, from the laws of the modes in which an item can fail."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from kingpost.failures.lives.laws import Law
from kingpost.records.views.lives import Lives
from kingpost.runtime.arrays import Floats, Integers, at_most

COVERED = 0.95
"""The chance with which the spares are enough."""
_WORTH_IT = 0.01  # of the cost. A smaller saving is far within the error of any fit.
_AGES, _DRAWS, _REPEATS, _MOST_ROWS = 20_001, 1000, 20, 2000
_FIRST, _LAST = 1e-9, 1 - 1e-12  # the shares failed, between which the best age is sought


class Replacement(NamedTuple):
    """The best age for a planned replacement."""

    age: float
    saving: float
    """The share of the cost of running to failure."""


class Demand(NamedTuple):
    """The failures among some survivors within a span."""

    expected: float
    low: int
    high: int
    """With `low`, a range that holds nine times in ten. It is the number of spares to stock."""


def best_replacement(modes: Sequence[Law], cost_ratio: float) -> Replacement | None:
    """Barlow and Proschan's age replacement. None if replacing early does not pay.

    With R(T) the share that reach age T, it minimises the long-run cost in a unit of time,
    (1 − R(T) + r R(T)) / ∫R, where the `cost_ratio` r is a planned replacement's to a failure's.
    """
    first, last = (min(law.age_by(share)[0] for law in modes) for share in (_FIRST, _LAST))
    ages = np.geomspace(max(first, 1e-300), last, _AGES)
    lasts = np.exp(-np.sum([law.hazard(ages) for law in modes], 0))
    rate = (1 - (1 - cost_ratio) * lasts) / (ages[0] + cumulative_trapezoid(lasts, ages, initial=0))
    best = int(rate.argmin())
    saving = float(1 - rate[best] / rate[-1])
    return Replacement(float(ages[best]), saving) if saving >= _WORTH_IT else None


def demand(modes: Sequence[Law], lives: Lives, x: Floats, span: float, seed: int) -> Demand:
    """Among the survivors in service, by laws that have the covariates `x`.

    The range is that of a simulation, which draws the laws' parameters and then the failures.
    """
    spans = lives.spans
    ages, x, count = spans.age[lives.serving], x[lives.serving], spans.count[lives.serving]
    pivot = float(np.log(spans.age[spans.failed & (spans.age > 0)]).mean())
    rng = np.random.default_rng(seed)

    def chances(ages: Floats, x: Floats, draws: Sequence[Floats]) -> Floats:
        pairs = zip(modes, draws, strict=True)
        added = sum(
            law.hazard(ages + span, x, own) - law.hazard(ages, x, own) for law, own in pairs
        )
        return np.asarray(-np.expm1(-added))

    fitted = chances(ages, x, [law.parameters for law in modes])
    if not (expected := float(count @ fitted)) > 0:
        return Demand(0.0, 0, 0)
    rows = at_most(_MOST_ROWS, np.arange(len(ages)), rng)
    weights = count[rows] * expected / (float(count[rows] @ fitted[rows]) or 1)
    draws = [law.draws(_DRAWS, pivot, rng) for law in modes]
    drawn = np.array([chances(ages[rows], x[rows], one) for one in zip(*draws, strict=True)])
    failures = draw_sums(drawn @ weights, drawn**2 @ weights, _REPEATS, rng)
    low, high = np.quantile(failures, [1 - COVERED, COVERED], method="inverted_cdf")
    # Doubt about the fit must not call for fewer spares than the fit itself does.
    sure = draw_sums(np.array([expected]), np.array([count @ fitted**2]), _DRAWS * _REPEATS, rng)
    high = max(high, np.quantile(sure, COVERED, method="inverted_cdf"))
    return Demand(expected, int(low), int(min(high, count.sum())))


def draw_sums(total: Floats, squares: Floats, count: int, rng: np.random.Generator) -> Integers:
    """(count, sets) How many fail, in sets of items with such sums of chances and of their squares.

    They are drawn from the binomial law that has the same mean and nearly the same variance.
    """
    trials = np.ceil(total**2 / squares.clip(1e-300) - 1e-6).clip(1).astype(np.int64)
    return rng.binomial(trials, (total / trials).clip(0, 1), (count, len(total)))
