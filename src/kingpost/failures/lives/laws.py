"""Weibull, lognormal and exponential laws of life, by maximum likelihood.

In each, log(life) = x·β + σ z, for covariates x and a standard variate z (Meeker and Escobar 1998).
The likelihood allows for survivors, late entry, failures found at inspections, and quantities.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr, ndtri

from kingpost.failures.lives.cox import Fit
from kingpost.records.views.life_spans import Spans
from kingpost.runtime.arrays import Array, Floats

Z = float(ndtri(0.975))  # for 95% limits
_SPREADS = 1e-3, 100  # the least and the most that σ may be
_PRIOR = 2.0  # the standard deviation of what a covariate, over its range, adds to log(life)
_NUDGE = 1e-5  # of a parameter, to find the curvature


class Family(NamedTuple):
    """The distribution of z."""

    name: str
    hazard: Callable[[Array], Floats]
    """The cumulative one."""
    log_density: Callable[[Array], Floats]
    slope: Callable[[Array], Floats]
    """Of the log-density."""
    quantile: Callable[[Array], Floats]
    has_spread: bool = True
    """Otherwise σ is 1."""


def _exp(z: Array) -> Floats:
    return np.asarray(np.exp(np.minimum(z, 100)))


WEIBULL = Family(
    "Weibull", _exp, lambda z: z - _exp(z), lambda z: 1 - _exp(z), lambda p: np.log(-np.log1p(-p))
)
LOGNORMAL = Family(
    "lognormal",
    lambda z: -log_ndtr(-z),
    lambda z: -(z * z + math.log(2 * math.pi)) / 2,
    np.negative,
    ndtri,
)
EXPONENTIAL = WEIBULL._replace(name="exponential", has_spread=False)


@dataclass(frozen=True, eq=False)
class Law:
    """A fitted law of life."""

    family: Family
    parameters: Floats
    """log σ, the constant, and then each covariate's coefficient."""
    covariance: Floats
    log_likelihood: float

    @property
    def aic(self) -> float:
        """Akaike's criterion. The lower, the better the law fits."""
        return 2 * (len(self.parameters) - (not self.family.has_spread) - self.log_likelihood)

    def hazard(self, ages: Array, x: Floats | None = None) -> Floats:
        """The cumulative hazard at some ages."""
        log_spread, constant, *slopes = self.parameters
        centre = constant if x is None else constant + x @ slopes
        with np.errstate(divide="ignore"):
            return self.family.hazard((np.log(ages) - centre) / math.exp(log_spread))

    def draws(self, count: int, pivot: float, rng: np.random.Generator) -> Floats:
        """(count, parameters) From their sampling distribution, given a typical log age of failure.

        With few failures the likelihood is a curved ridge. It is far nearer normal in log σ and
        (x·β − pivot) / σ, which fixes the share that have failed by that age.
        """
        noise = rng.multivariate_normal(
            0 * self.parameters, self.covariance, count, check_valid="ignore"
        )
        origin = pivot * np.eye(len(self.parameters) - 1)[0]
        scaled = (self.parameters[1:] - origin) * (1 - noise[:, :1]) + noise[:, 1:]
        spread = noise[:, :1].clip(-5, 5)
        return np.hstack([self.parameters[0] + spread, origin + scaled * np.exp(spread)])

    def age_by(self, share: float) -> Floats:
        """The age by which this share have failed, and its 95% limits: Wald's, on logs."""
        log_spread, centre = self.parameters
        gradient = np.array([math.exp(log_spread) * self.family.quantile(np.array(share)), 1])
        error = math.sqrt(gradient @ self.covariance @ gradient)
        return _exp(centre + gradient[0] + error * np.array([0, -Z, Z]))

    def shape(self) -> Floats:
        """Weibull's shape 1/σ, and its 95% limits."""
        return _exp(math.sqrt(self.covariance[0, 0]) * np.array([0, -Z, Z]) - self.parameters[0])


def fit_law(
    spans: Spans, family: Family = WEIBULL, x: Floats | None = None, shrunk: bool = False
) -> Law | None:
    """None unless there are failures at two ages; or at one, for the exponential law.

    `x` is (lives, covariates), of full rank. If `shrunk`, their coefficients have a weak normal
    prior, so that a level with no failure yet is not taken to last for ever. A failure at the very
    age of entry says nothing.
    """
    seen = spans.age > spans.entry
    spans, x = spans[seen], np.empty((seen.sum(), 0)) if x is None else x[seen]
    ends = np.column_stack([spans.last_good, spans.age])[spans.failed]
    if not len(ends) or (family.has_spread and (ends == ends[0]).all()):
        return None
    # On standard scales the search takes few steps, whatever the units are.
    scales = np.where(x.std(0) > 0, x.std(0), 1)
    terms = np.column_stack([np.ones(len(x)), (x - x.mean(0)) / scales])
    precision = np.r_[0, 0, shrunk * (np.ptp(x, axis=0) / scales / _PRIOR) ** 2]
    loss, free = _Loss(spans, family, terms, precision), slice(not family.has_spread, None)
    start = np.zeros(1 + terms.shape[1])
    start[1] = math.log(spans.count @ (spans.age - spans.entry) / spans.failures)
    low, high = np.log(_SPREADS) * family.has_spread
    bounds = [(low, high), *[(-np.inf, np.inf)] * terms.shape[1]]
    best = minimize(
        loss,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-14, "gtol": 1e-8},
    )
    nudges = _NUDGE * math.exp(min(best.x[0], 0)) * np.eye(len(start))
    curvature = np.array([loss(best.x + one)[1] - loss(best.x - one)[1] for one in nudges])
    curvature = (curvature + curvature.T) / (4 * nudges[0, 0]) * spans.failures
    sizes, axes = np.linalg.eigh(curvature[free, free])
    covariance, back = np.zeros_like(curvature), np.diag(np.r_[1, 1, 1 / scales])
    covariance[free, free] = axes / sizes.clip(1e-9) @ axes.T
    back[1, 2:] = -x.mean(0) / scales
    return Law(family, back @ best.x, back @ covariance @ back.T, -best.fun * spans.failures)


class WeibullHazards:
    """Proportional hazards over a Weibull law. Unlike Cox's model, it needs no exact ages."""

    def __init__(self, spans: Spans) -> None:
        self._spans = spans

    def fit(self, inputs: Floats) -> Fit:
        spans = self._spans
        law = fit_law(spans, WEIBULL, inputs) or fit_law(spans, EXPONENTIAL, inputs)
        assert law is not None
        shape, slopes = math.exp(-law.parameters[0]), law.parameters[2:]
        gradients = shape * np.column_stack([slopes, 0 * slopes, -np.eye(len(slopes))])
        errors = np.sqrt(np.sum(gradients @ law.covariance * gradients, 1))
        entry, low, high = (
            law.hazard(a, inputs) for a in (spans.entry, spans.last_good, spans.age)
        )
        width = (high - low).clip(1e-9, 100)
        reached = low + spans.failed * (1 - width / np.expm1(width))  # the mean, between the two
        return Fit(-shape * slopes, errors, spans.count * (reached - entry))


class _Loss:
    """Minus the log-likelihood for each failure, and its gradient."""

    def __init__(self, spans: Spans, family: Family, terms: Floats, precision: Floats) -> None:
        def part(rows: Array, ages: Floats) -> tuple[Floats, Floats, Floats]:
            # At age 0 the hazard is 0 in every law, as it is at a far lower logarithm.
            logs = np.log(ages[rows], where=ages[rows] > 0, out=np.full(rows.sum(), -1e6))
            return logs, terms[rows], spans.count[rows] / spans.failures

        self._family, self._precision = family, precision / spans.failures
        self._exact = part(spans.failed & ~spans.inspected, spans.age)
        self._lasted = part(~spans.failed, spans.age)
        self._entered = part(spans.entry > 0, spans.entry)
        self._found = part(spans.inspected, spans.last_good), part(spans.inspected, spans.age)

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        family, spread = self._family, math.exp(parameters[0])
        parts = self._exact, self._lasted, self._entered, *self._found
        zs = [(logs - terms @ parameters[1:]) / spread for logs, terms, _ in parts]
        hazards = [family.hazard(z) for z in zs[1:]]
        rates = [_exp(family.log_density(z) + h) for z, h in zip(zs[1:], hazards, strict=True)]
        lasted, entered, low, high = hazards
        between = -np.expm1((low - high).clip(max=-1e-300))  # given that it reached the lower age
        values = (
            family.log_density(zs[0]) - parameters[0] - self._exact[0],
            -lasted,
            entered,
            -low,
            np.log(between),
        )
        slopes = (
            family.slope(zs[0]),
            -rates[0],
            rates[1],
            -rates[2] / between,
            rates[3] * (1 - between) / between,
        )
        total, gradient = float(self._precision @ parameters**2) / 2, self._precision * parameters
        gradient[0] += self._exact[2].sum()
        for (_, terms, weights), z, value, slope in zip(parts, zs, values, slopes, strict=True):
            total -= float(weights @ value)
            gradient += np.r_[weights * slope @ z, weights * slope @ terms / spread]
        return total, gradient
