"""The additive hazard: a sum of terms with positive weights, each a product of factors.

A term is one way in which failures come about. The empty product is the constant rate.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from kingpost.failures.hazard.features import Direction, Feature
from kingpost.failures.hazard.risk_set import RiskSet
from kingpost.kernels.jit import routine
from kingpost.runtime.arrays import Codes, Floats, Integers, Singles

_NEGLIGIBLE = 1e-3  # failures
_TOLERANCE, _MOST_SWEEPS = 1e-3, 100  # on a sweep's gain in log-likelihood
_KEPT_COLUMNS, _KEPT_READINGS = 1024, 64


@dataclass(frozen=True, eq=False)
class Covariate:
    """Something that the rate may depend on, as a code from 0 to 255 in each row."""

    source: tuple[Direction, Feature] | str
    """The feature of a signal or, for the background, a name such as "the time of day"."""
    read: Callable[[Integers], Codes]
    """Its codes in some rows."""
    cost: float
    """The penalty on the log-likelihood for using it: the log of the number of tries."""
    curves: Singles = field(default_factory=lambda: np.empty((0, 256), np.float32))
    """(curves, 256) The shapes in which the rate may follow the codes. With none, it
    steps up at some code."""
    owners: frozenset[int] = frozenset()
    """The components that it is read from. The background has none."""


class Factor(NamedTuple):
    """A covariate in one shape."""

    covariate: Covariate
    shape: int
    """If positive, the code at which it steps from 0 to 1. Otherwise minus a curve's index."""

    @property
    def values(self) -> Singles:
        """(256,) The factor's value at each code."""
        if self.shape > 0:
            return (np.arange(256) >= self.shape).astype(np.float32)
        return np.asarray(self.covariate.curves[-self.shape])


Term = tuple[Factor, ...]
CONSTANT: Term = ()


def owners_of(terms: Iterable[Term]) -> set[int]:
    """The components that these terms are read from."""
    return {c for term in terms for factor in term for c in factor.covariate.owners}


def without(component: int, term: Term) -> Term:
    return tuple(factor for factor in term if component not in factor.covariate.owners)


class _Column(NamedTuple):
    """A term, scaled so that its integral over the time at risk is 1."""

    sample: Singles
    cases: Integers
    """The indices of the cases at which it is not zero."""


class Likelihood:
    """The Poisson likelihood of a risk set's failures, over all of its time at risk."""

    def __init__(self, risk_set: RiskSet) -> None:
        self.risk_set = risk_set
        self.column = lru_cache(_KEPT_COLUMNS)(self._column)
        rows, self._time = np.arange(len(risk_set.time)), risk_set.time.astype(np.float32)
        self._codes = lru_cache(_KEPT_READINGS)(lambda covariate: covariate.read(rows))

    def fit(self, start: Mapping[Term, float]) -> "Hazard":
        """Fit the terms' weights by maximum likelihood, from `start`. A constant term is added."""
        start = {CONSTANT: 0.0, **start}
        columns, weights = [self.column(term) for term in start], np.array([*start.values()])
        limits = np.cumsum([0, *(len(column.cases) for column in columns)])
        values = np.concatenate([column.sample[column.cases] for column in columns])
        cases = np.concatenate([column.cases for column in columns])
        rate = np.zeros(len(self.risk_set.cases))
        _maximise(limits, cases, values, weights, rate)
        kept = {term: w for term, w in zip(start, weights.tolist(), strict=True) if w > 0}
        return Hazard(self, kept, rate)

    def _column(self, term: Term) -> _Column:
        values = np.ones(len(self._time), np.float32)
        for factor in term:
            _multiply(values, factor.values, self._codes(factor.covariate))
        total = float(np.multiply(values, self._time).sum())
        sample = values[self.risk_set.sample] / np.float32(total or 1)
        return _Column(sample, np.flatnonzero(sample[: len(self.risk_set.cases)]))


@dataclass(frozen=True, eq=False)
class Hazard:
    """A fitted rate of failures."""

    likelihood: Likelihood
    failures: dict[Term, float]
    """By term: the expected number of failures that it causes over the time at risk."""
    rate: Floats
    """(cases,) The hazard at each failure, in failures per step."""

    @cached_property
    def log_likelihood(self) -> float:
        return float(np.log(self.rate).sum() - sum(self.failures.values()))

    @cached_property
    def components(self) -> set[int]:
        return owners_of(self.failures)

    @cached_property
    def background(self) -> list[Term]:
        """The terms in which no component has a part."""
        return [term for term in self.failures if not owners_of([term])]

    def terms_of(self, component: int) -> list[Term]:
        return [term for term in self.failures if component in owners_of([term])]

    def rate_from(self, terms: Collection[Term]) -> Floats:
        """(sample,) The part of the rate that some of its terms bring."""
        weights = np.array([self.failures[term] for term in terms])
        return np.asarray(weights @ [self.likelihood.column(term).sample for term in terms])

    def responsibility(self, terms: Collection[Term]) -> Floats:
        """(cases,) The chance that each failure came from one of these terms."""
        return self.rate_from(terms)[: len(self.rate)] / self.rate

    def state_of(self, term: Term) -> tuple[Term, bytes]:
        """A cache key: the term, and its responsibility for each failure to the nearest half."""
        sample, cases = self.likelihood.column(term)
        shares = self.failures[term] * sample[cases] / self.rate[cases]
        return term, np.rint(2 * shares).astype(np.int8).tobytes()

    def plus(self, terms: Iterable[Term]) -> "Hazard":
        """Refitted with some more terms."""
        return self.likelihood.fit(self.failures | {t: self.failures.get(t, 0.0) for t in terms})

    def replacing(self, changes: Mapping[Term, Term]) -> "Hazard":
        """Refitted with some terms in place of others."""
        start = defaultdict[Term, float](float)
        for term, weight in self.failures.items():
            start[changes.get(term, term)] += weight
        return self.likelihood.fit(start)

    def without(self, component: int) -> "Hazard":
        """Refitted without the factors of a component."""
        return self.replacing({term: without(component, term) for term in self.terms_of(component)})


@routine
def _multiply(values: Singles, by_code: Singles, codes: Codes) -> None:
    for row in range(values.size):
        values[row] *= by_code[codes[row]]


@routine
def _maximise(
    limits: Integers, cases: Integers, values: Singles, weights: Floats, rate: Floats
) -> None:
    """Newton's method on one weight at a time. Term k has the entries from `limits[k]` on."""
    weights[0] = max(weights[0], _NEGLIGIBLE)  # so that no failure is impossible
    for k in range(weights.size):
        for i in range(limits[k], limits[k + 1]):
            rate[cases[i]] += weights[k] * values[i]
    for _ in range(_MOST_SWEEPS):
        gained = 0.0
        for k in range(weights.size):
            slope, curvature = -1.0, 1e-12
            for i in range(limits[k], limits[k + 1]):
                ratio = values[i] / rate[np.uint64(cases[i])]
                slope += ratio
                curvature += ratio * ratio
            # Downwards Newton's step overshoots, so it may at most halve the weight.
            weight = max(weights[k] + slope / curvature, weights[k] / 2)
            if weight < _NEGLIGIBLE and (slope <= 0 or not k):
                weight = 0.0 if k else _NEGLIGIBLE
            step, weights[k] = weight - weights[k], weight
            gained += abs(step * slope)
            for i in range(limits[k], limits[k + 1] if step else 0):
                rate[np.uint64(cases[i])] += step * values[i]
        if gained < _TOLERANCE:
            break
