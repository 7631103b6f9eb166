"""All curves end to end in flat arrays, and the cases that models are trained on or predict.

A case is the change in performance from an origin row to a later target row. Each lead is forecast
directly, so errors do not accumulate as they would step by step.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.kernels.jit import kernel
from kingpost.recovery.forecast.prior.features import Standing
from kingpost.recovery.forecast.prior.network import MEDIAN
from kingpost.runtime.arrays import Floats, Integers


class Cases(NamedTuple):
    origin: Integers
    target: Integers
    lead: Floats
    unit: Floats
    """The curve's size. Models predict a change as a share of it."""
    standing: Standing
    prior: Floats
    """(levels, cases) The prior's quantiles of the change, in the curve's own units."""
    change: Floats
    """What followed, as a share of the unit. NaN in the future."""
    relevance: Floats
    """How like the present the origin was."""

    def take(self, chosen: Integers) -> "Cases":
        return Cases._make(
            field.take(chosen) if isinstance(field, Standing) else field[..., chosen]
            for field in self
        )

    def encode(self, change: Floats) -> Floats:
        """A change, as a share of the unit, on the prior's scale."""
        return self.standing.encode(self.standing.value + change * self.unit)

    def decode(self, outputs: Floats) -> Floats:
        """Undoes `encode`. Covariates may foretell a change beyond the curve's own reach."""
        standing = self.standing._replace(reach=np.maximum(self.standing.reach, 3 * self.unit))
        return np.asarray(standing.decode(outputs) / self.unit)

    @property
    def expected(self) -> Floats:
        """The prior's median."""
        return np.asarray(self.prior[MEDIAN] / self.unit)

    @property
    def shortfall(self) -> Floats:
        return np.asarray((self.standing.normal - self.standing.value) / self.unit)

    @property
    def spread(self) -> Floats:
        """The width of the prior's 80% interval."""
        return np.asarray((self.prior[MEDIAN + 2] - self.prior[MEDIAN - 2]) / self.unit)

    @property
    def weight(self) -> Floats:
        """Each case's weight: more if like the present, less if the prior's band is wide."""
        spread = self.spread
        weight = np.sqrt(self.relevance / (spread + 0.1 * spread.mean() + 1e-12))
        return np.asarray(weight / weight.sum())


@dataclass(frozen=True, eq=False)
class Panel:
    """One entry a row. A curve's future rows follow its observed ones."""

    curve: Integers
    time: Floats
    value: Floats
    """As a share of the curve's unit. NaN in the future."""
    covariates: Floats
    """(rows, covariates) Standardised on the observed rows, with outliers compressed by arcsinh."""
    known_ahead: bool
    span: float
    """The longest lead that is learnt, in steps. The data sets it, and not the horizon."""
    comparable: float = 1.0
    """From 0 to 1: how far the past was as deep as the present, and so is evidence for it."""

    def movements(self, cases: Cases) -> tuple[Floats, Floats]:
        """(cases, covariates) Each one's change from the origin: to the target, and to its mean.

        They have no columns unless the covariates are known ahead.
        """
        level = self.covariates[cases.origin]
        if not self.known_ahead:
            return level[:, :0], level[:, :0]
        mean = self.integral(self.covariates, cases) / cases.lead[:, None]
        return self.covariates[cases.target] - level, mean - level

    def integral(self, rates: Floats, cases: Cases) -> Floats:
        """The time integral of (rows, columns) `rates`, from each origin to its target."""
        totals = np.cumsum(rates * self.elapsed[:, None], axis=0)
        return np.asarray(totals[cases.target] - totals[cases.origin])

    def evidence(self, cases: Cases, weight: Floats) -> float:
        """Roughly how many independent forecasts the cases are worth.

        Those within a span overlap, and curves on the same dates move together. So this is the
        geometric mean of Kish's effective numbers of spans, with and without the curves told apart.
        """
        span = self.time[cases.origin] // self.span
        blocks = span, span + self.curve[cases.origin] * (span.max() + 1)
        shares = [np.bincount(np.unique(one, return_inverse=True)[1], weight) for one in blocks]
        return float(np.prod([share @ share for share in shares]) ** -0.5) * self.comparable

    def without(self, column: int) -> "Panel":
        """With a covariate held at its last value if known ahead, otherwise at its usual one."""
        covariates = self.covariates.copy()
        if self.known_ahead:
            rows = np.where(np.isnan(self.value), 0, np.arange(len(self.value)))
            covariates[:, column] = covariates[np.maximum.accumulate(rows), column]
        else:
            covariates[:, column] = 0
        return replace(self, covariates=covariates)

    @cached_property
    def elapsed(self) -> Floats:
        """The time since the previous row; zero on a curve's first."""
        return np.asarray(np.diff(self.time, prepend=0) * (np.diff(self.curve, prepend=-1) == 0))

    @cached_property
    def momentum(self) -> Floats:
        """(rows, 3) The rise above a short, a medium and a long running mean."""
        value = np.nan_to_num(self.value)
        return np.column_stack([value - self._running_mean(value, span) for span in (1.5, 5, 16)])

    @cached_property
    def course(self) -> Floats:
        """(rows, 3) The time and the rise since the first row, and the fall since the best."""
        value, first = np.nan_to_num(self.value), np.searchsorted(self.curve, self.curve)
        best = pd.Series(value).groupby(self.curve).cummax()
        return np.column_stack([self.time - self.time[first], value - value[first], best - value])

    @cached_property
    def trends(self) -> Floats:
        """(rows, covariates) Each one's rise above its running mean."""
        means = [self._running_mean(column, 5) for column in self.covariates.T]
        return np.asarray(self.covariates - np.reshape(means, self.covariates.shape[::-1]).T)

    def _running_mean(self, values: Floats, span: float) -> Floats:
        """An exponential moving average in real time, so that gaps count."""
        kept = np.exp(-self.elapsed / span) * (self.elapsed > 0)
        return decaying_sum(kept, (1 - kept) * values)


@kernel
def decaying_sum(kept: Floats, added: Floats) -> Floats:
    """The recurrence total[t] = kept[t] × total[t − 1] + added[t]."""
    total = added.copy()
    for row in range(1, len(total)):
        total[row] += kept[row] * total[row - 1]
    return total
