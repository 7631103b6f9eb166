"""When to replace, and what to stock, from the laws of the modes in which an item can fail."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from kingpost.failures.lives.laws import Family, Law
from kingpost.failures.lives.renewal import Items, count_moments
from kingpost.records.views.lives import Lives
from kingpost.runtime.arrays import Floats, Integers
from kingpost.runtime.errors import InputError

COVERED = 0.95
"""The chance with which the spares are enough."""
_WORTH_IT = 0.01  # of the cost. A smaller saving is far within the error of any fit.
_AGES, _DRAWS, _REPEATS = 20_001, 1000, 20
# The rows whose renewal equations are solved, and the grid's steps: for the fit, and for each draw.
_MOST_ROWS, _STEPS = 2000, 256
_ROWS_PER_DRAW, _STEPS_PER_DRAW = 32, 48
_MOST_EXPECTED, _MOST_FAILURES = 1e12, 1e15  # Larger counts would overflow the random generators.
_NEARLY_POISSON = 0.999  # the ratio of a variance to its mean
_FIRST, _LAST = 1e-9, 1 - 1e-12  # the shares failed, between which the best age is sought


class Replacement(NamedTuple):
    """The best age for a planned replacement."""

    age: float
    saving: float
    """The share of the cost of running to failure."""


class Demand(NamedTuple):
    """The failures within a span, of the items in service and of their replacements."""

    expected: float
    first: float
    """Those of the expected failures that befall the items now in service."""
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
    """By laws that have the covariates `x`, if each failed item is replaced by a new one like it.

    The range is that of a simulation, which draws the laws' parameters and then the failures.
    """
    spans, serving, rng = lives.spans, lives.serving, np.random.default_rng(seed)
    fleet = _Fleet(modes[0].family, span, spans.age[serving], x[serving], spans.count[serving])
    fit = np.array([law.parameters for law in modes])[:, None]
    if not (first := float(fleet.quantity @ fleet.chances(fit)[0])) > 0:
        return Demand(0.0, 0.0, 0, 0)
    many = fleet.sample(_MOST_ROWS, fit)
    mean, variance = fleet.moments(fit, many, _STEPS)
    if not mean.item() < _MOST_EXPECTED:
        raise InputError("That span holds too many failures to count. Give a shorter --within.")

    pivot = float(np.log(spans.age[spans.failed & (spans.age > 0)]).mean())
    draws = np.hstack([fit, [law.draws(_DRAWS, pivot, rng) for law in modes]])
    means, variances = many.moments(draws, many.sample(_ROWS_PER_DRAW, fit), _STEPS_PER_DRAW)
    # The draws are solved coarsely, so they give only their ratios to the fit, solved likewise.
    means, variances = (
        drawn[1:] * (exact / drawn[0] if drawn[0] else 1)
        for drawn, exact in ((means, mean), (variances, variance))
    )
    failures = _draw_counts(means, variances, _REPEATS, rng)
    low, high = np.quantile(failures, [1 - COVERED, COVERED], method="inverted_cdf")
    # Doubt about the fit must not call for fewer spares than the fit itself does.
    sure = _draw_counts(mean, variance, _DRAWS * _REPEATS, rng)
    high = max(high, np.quantile(sure, COVERED, method="inverted_cdf"))
    return Demand(max(mean.item(), first), first, int(low), int(high))


class _Fleet(NamedTuple):
    """The items in service. Each method takes (modes, draws, parameters) `draws` of their laws."""

    family: Family
    span: float
    ages: Floats
    x: Floats
    quantity: Floats
    """The like items that each row stands for."""

    def chances(self, draws: Floats) -> Floats:
        """(draws, rows) That the item now in service fails within the span."""
        items, ages = self._items(draws, self.x), np.tile(self.ages, draws.shape[1])
        added = items.hazard(ages + self.span) - items.hazard(ages)
        return np.asarray(-np.expm1(-added).reshape(draws.shape[1], len(self.ages)))

    def sample(self, size: int, fit: Floats) -> "_Fleet":
        """At most `size` rows, reweighted to stand for all: a systematic sample by life and age.

        Half of a row's chance goes by its failures, and half by its items, since those that the fit
        takes to be safe may not be so in a draw.
        """
        if len(self.ages) <= size:
            return self
        failures = self.quantity * self._rough(fit)[0]
        shares = (failures / failures.sum() + self.quantity / self.quantity.sum()) / 2
        order = np.lexsort([self.ages, self._items(fit, self.x).age_by(0.5)])
        taken = order[np.searchsorted(shares[order].cumsum(), (np.arange(size) + 0.5) / size)]
        rows, times = np.unique(taken, return_counts=True)
        quantity = self.quantity[rows] * times / (size * shares[rows])
        return self._replace(ages=self.ages[rows], x=self.x[rows], quantity=quantity)

    def moments(self, draws: Floats, sample: "_Fleet", steps: int) -> tuple[Floats, Floats]:
        """(draws,) The mean and variance of all failures, by a ratio estimator.

        The renewal equations are solved for the `sample`, and scaled by a rough count for all rows.
        """
        kinds, kind = np.unique(sample.x, axis=0, return_inverse=True)
        kind = np.add.outer(np.arange(draws.shape[1]) * len(kinds), kind.ravel())
        ages = np.tile(sample.ages, len(kind))
        solved = count_moments(self._items(draws, kinds), kind.ravel(), ages, self.span, steps)
        whole, part = (fleet._rough(draws) @ fleet.quantity for fleet in (self, sample))
        mean, variance = (moment.reshape(kind.shape) @ sample.quantity for moment in solved)
        scale = np.divide(whole, part, out=np.ones(len(part)), where=part > 0)
        return mean * scale, variance * scale

    def _rough(self, draws: Floats) -> Floats:
        """(draws, rows) The chance of a failure, times the median lives in the span if over one."""
        lives = self.span / self._items(draws, self.x).age_by(0.5)
        return np.asarray(self.chances(draws) * lives.clip(1).reshape(draws.shape[1], -1))

    def _items(self, draws: Floats, x: Floats) -> Items:
        """The law of each row of `x` by the first draw, then by the second, and so on."""
        centres = draws[..., 1:2] + draws[..., 2:] @ x.T
        spreads = np.repeat(np.exp(draws[..., 0]), len(x), axis=1)
        return Items(self.family, centres.reshape(spreads.shape), spreads)


def _draw_counts(mean: Floats, variance: Floats, count: int, rng: np.random.Generator) -> Integers:
    """(count, sets) Counts with such moments: binomial, or negative binomial if overdispersed."""
    dispersion, mean = variance / mean.clip(1e-300), mean.clip(1e-300, _MOST_FAILURES)
    narrow = dispersion < _NEARLY_POISSON
    counts = np.empty((count, len(mean)), np.int64)
    counts[:, narrow] = draw_sums(mean[narrow], (mean * (1 - dispersion))[narrow], count, rng)
    excess = (dispersion[~narrow] - 1).clip(1e-9)
    rates = rng.gamma(mean[~narrow] / excess, excess, (count, len(excess)))
    counts[:, ~narrow] = rng.poisson(rates.clip(max=2 * _MOST_FAILURES))
    return counts


def draw_sums(total: Floats, squares: Floats, count: int, rng: np.random.Generator) -> Integers:
    """(count, sets) How many fail, in sets of items with such sums of chances and of their squares.

    They are drawn from the binomial law that has the same mean and nearly the same variance.
    """
    trials = np.ceil(total**2 / squares.clip(1e-300) - 1e-6).clip(1).astype(np.int64)
    return rng.binomial(trials, (total / trials).clip(0, 1), (count, len(total)))
