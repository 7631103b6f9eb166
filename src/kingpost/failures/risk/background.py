"""The background rate of failure: a Poisson regression over each unit's exact time at risk.

The log of the rate is a sum of `terms`. They enter one at a time, each by its Bayes factor in
Laplace's approximation, so that a fleet whose units are alike gets one rate for all.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kingpost.failures.risk.service import Moments, Service
from kingpost.failures.risk.terms import (
    Term,
    View,
    attribute_terms,
    is_shared,
    own_rate_terms,
    time_terms,
)
from kingpost.runtime.arrays import Array, Floats, Integers, ranges
from kingpost.runtime.parallel import run_here

_NODES, _FEWEST_NODES, _MOST_NODES = 60_000, 1, 64  # of the integral: in all, and for one spell
_EVIDENCE, _LESS_EVIDENCE = 3.5, 2.0  # Log Bayes factors. Most real fleets have bad actors.
_MOST_TERMS, _TRIED, _STEPS = 16, 4, 40
_CELLS = 40  # periods of the calendar, between which overdispersion is measured
_SUREST = 0.99
_BLOCK = 1_000_000  # moments at a time


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted log-linear model of the failure rate."""

    terms: tuple[Term, ...]
    centres: Floats
    """(columns,) Each one's mean over the time at risk."""
    coefficients: Floats
    """The constant's, and then the columns'."""
    covariance: Floats

    def design(self, view: View) -> Floats:
        """(moments, 1 + columns)"""
        x = np.hstack([np.ones((len(view.known), 1)), *map(view.columns, self.terms)])
        return np.asarray(x - np.r_[0, self.centres])

    def rate(self, view: View) -> Floats:
        return np.asarray(np.exp((self.design(view) @ self.coefficients).clip(max=100)))

    def parts(self, view: View) -> dict[str, Floats]:
        """Each label's contribution to the log of the rate, at each moment of the view."""
        added, parts, first = self.design(view) * self.coefficients, dict[str, Floats](), 1
        for term in self.terms:
            stop = first + view.columns(term).shape[1]
            parts[term.label] = parts.get(term.label, 0) + added[:, first:stop].sum(1)
            first = stop
        return parts


@dataclass(frozen=True, eq=False)
class BackgroundRate:
    """The rate of failure, from all that is known of a unit but its readings."""

    by_attributes: Regression
    """The rate that a unit's own failures are compared with."""
    full: Regression
    storms: float
    """All failures ÷ the storm-weighted ones that were fitted. It scales the rate back up."""
    unrest: float
    """The variance of the log of the fleet's rate between periods, that no term explains."""

    def view(self, service: Service, origins: Moments, ahead: Floats) -> View:
        """The covariates at each time `ahead` of each origin, assuming no failure meanwhile."""
        unit, known = (np.repeat(some, len(ahead)) for some in origins)
        moments = Moments(unit, known + np.tile(ahead, len(origins.unit)))
        return View(service, moments, known, known, _usual(self.by_attributes, service))

    def hazards(self, service: Service, origins: Moments, edges: Floats) -> Floats:
        """(origins, bins) The hazard in each bin of the time ahead, by the midpoint rule."""
        middles, size = (edges[1:] + edges[:-1] + service.tick) / 2, _BLOCK // len(edges)
        rates = [
            self.full.rate(self.view(service, origins.at(slice(first, first + size)), middles))
            for first in range(0, len(origins.unit), size)
        ]
        rate = self.storms * np.concatenate([[], *rates]).reshape(-1, len(middles))
        if service.tick:  # In a log, the rate is a row's chance.
            rate = -np.log1p(-np.minimum(rate * service.tick, _SUREST)) / service.tick
        return np.asarray(rate * np.diff(edges))

    def error(self, service: Service, origins: Moments, span: float, weights: Floats) -> float:
        """The variance of the log of the fleet's rate in a span, from the coefficients' errors."""
        x = self.full.design(self.view(service, origins, np.array([span / 2])))
        mean = weights @ x / weights.sum()
        return float(mean @ self.full.covariance @ mean)


def fit_background(service: Service, span: float, year: float) -> BackgroundRate:
    """Select and fit the regression. `year` is a year's length, or NaN for undated times."""
    points = _Points.of(service, span)
    attributes = list(attribute_terms(service))
    by_attributes = points.select((), attributes, clustered=True)
    points = points.with_usual(_usual(by_attributes, service))
    others = [*time_terms(service, span, year), *attributes]
    return points.background(by_attributes, points.select(by_attributes.terms, others))


def fit_own_rates(service: Service, span: float, year: float) -> BackgroundRate:
    """The baseline model: the fleet's rate, times a gamma frailty if the units differ."""
    points = _Points.of(service, span)
    constant = points.select((), ())
    terms = [
        term
        for term in time_terms(service, span, year)
        if is_shared(term, service) and term.kind != "life" and term.label not in service.attributes
    ]
    terms += [term for term in own_rate_terms(service) if term.settings[0] == math.inf]
    points = points.with_usual(_usual(constant, service))
    return points.background(constant, points.select((), terms))


def _usual(by_attributes: Regression, service: Service) -> Floats:
    zeros = np.zeros(len(service.names))
    return by_attributes.rate(
        View(service, Moments(np.arange(len(zeros)), zeros), zeros, zeros, zeros)
    )


class _Fit(NamedTuple):
    x: Floats
    constant: float
    slopes: dict[Term, Floats]
    expected: Floats
    information: Floats
    evidence: float
    """The log of the marginal likelihood."""


def _doubtful(fit: _Fit) -> Iterator[Term]:
    """The terms, except the newest, whose Bayes factor by Wald's approximation is now too low."""
    covariance, first = np.linalg.inv(fit.information), 1
    for term, slopes in list(fit.slopes.items())[:-1]:
        block = covariance[first : first + len(slopes), first : first + len(slopes)]
        first += len(slopes)
        gain = (
            slopes @ np.linalg.solve(block, slopes) + np.linalg.slogdet(block / term.spread**2)[1]
        )
        if gain / 2 < _EVIDENCE:
            yield term


@dataclass(frozen=True, eq=False)
class _Points:
    """The failures, and the nodes of the integral of the rate (Berman and Turner 1992)."""

    view: View
    failed: Floats
    time: Floats
    """The time at risk that each stands for."""

    @classmethod
    def of(cls, service: Service, span: float) -> "_Points":
        spells, failures, repaired = service.spells, service.failures, service.repaired
        shares = np.where(repaired, 0.5 / (repaired.sum() or 1), 0.5 / (np.sum(~repaired) or 1))
        counts = (_NODES * shares).astype(int).clip(_FEWEST_NODES, _MOST_NODES)
        spell, place = ranges(0 * counts, counts)
        # The rate changes fastest just after a repair, so the pieces are shortest there.
        power = np.where(repaired, 3, 1.5)[spell]
        low, high = (((place + edge) / counts[spell]) ** power for edge in (0, 1))
        within = np.where(counts[spell] > 8, 0.5, (np.arange(len(spell)) * 0.6180339887 + 0.5) % 1)
        lengths = spells.lengths[spell]
        times = lengths * (low + within * (high - low))
        if service.tick:  # A log's failures occur only at its rows, so the nodes are moved there.
            times = np.minimum(np.ceil(times / service.tick) * service.tick, lengths)
        times += spells.start[spell]
        moments = Moments(np.r_[failures.unit, spells.unit[spell]], np.r_[failures.time, times])
        weights = (spells.lengths * service.count[spells.unit])[spell] * (high - low)
        # A forecast knows the other units' failures only up to its origin, on average half a span
        # ago. That cutoff moves in steps: otherwise failures dated to the day would all coincide
        # with a daily peak in the fleet's recent rate.
        step = span / math.pi
        known = np.nextafter(moments.time, -np.inf), (moments.time // step - 1) * step
        none = np.zeros(len(failures.unit))
        view = View(service, moments, *known, np.ones(len(service.names)))
        return cls(
            view, np.r_[service.ordinary[service.ending >= 0], 0 * weights], np.r_[none, weights]
        )

    def background(self, by_attributes: Regression, full: Regression) -> BackgroundRate:
        failed = np.asarray(self.failed > 0, float)
        storms = failed.sum() / self.failed.sum()
        expected = storms * self.time * full.rate(self.view)
        # Subtract two standard errors of a Poisson dispersion, √(2 / cells) each.
        excess = _dispersion(self._cells, failed, expected) - 1 - 2 * math.sqrt(2 / _CELLS)
        unrest = math.log1p(max(excess, 0) * _CELLS / failed.sum() * self.view.service.calendar)
        return BackgroundRate(by_attributes, full, float(storms), unrest)

    @cached_property
    def _cells(self) -> Integers:
        first, last = self.view.service.extent
        return ((self.view.moments.time - first) / (last - first) * (_CELLS - 1e-6)).astype(int)

    def with_usual(self, usual: Floats) -> "_Points":
        return replace(self, view=replace(self.view, usual=usual))

    def select(
        self, given: Sequence[Term], offered: Iterable[Term], clustered: bool = False
    ) -> Regression:
        """Stepwise selection by Bayes factor, from the `given` terms and among the `offered`.

        If `clustered`, the model has no frailty yet, so the threshold is scaled by the
        overdispersion between units.
        """
        every = list(dict.fromkeys([*given, *offered]))
        x = dict(zip(every, run_here(self.view.columns, every, label=None), strict=True))
        centres = {term: self.time @ x[term] / self.time.sum() for term in every}
        x = {term: x[term] - centres[term].astype(np.float32) for term in every}

        def fitted(terms: Sequence[Term], near: _Fit | None = None) -> _Fit:
            return self._fit({term: x[term] for term in terms}, near)

        def is_needed(term: Term, larger: _Fit, smaller: _Fit) -> bool:
            shared, scale = is_shared(term, self.view.service), 1.0
            if shared or clustered:
                groups = self._cells if shared else self.view.moments.unit
                scale = _dispersion(groups, self.failed, larger.expected)
            bar = _LESS_EVIDENCE if term.kind == "own_rate" else _EVIDENCE
            return bool(larger.evidence - smaller.evidence > bar * scale)

        fit, rest = fitted(given), every[len(given) :]
        while len(fit.slopes) < _MOST_TERMS:
            promise = self._promises(fit, {term: x[term] for term in rest})
            ranked = sorted((term for term in rest if promise[term] > 0), key=promise.__getitem__)
            tried = {term.kind: term for term in ranked}  # the best of each kind
            best = sorted(tried.values(), key=promise.__getitem__)[-_TRIED:]
            fits = {term: fitted([*fit.slopes, term], fit) for term in best}
            if not (passed := [term for term in fits if is_needed(term, fits[term], fit)]):
                break
            rest.remove(term := max(passed, key=lambda term: fits[term].evidence))
            fit = fits[term]
            for old in _doubtful(fit):
                smaller = fitted([term for term in fit.slopes if term != old], fit)
                fit = fit if smaller.evidence < fit.evidence else smaller
        return Regression(
            tuple(fit.slopes),
            np.concatenate([[], *(centres[term] for term in fit.slopes)]),
            np.concatenate([[fit.constant], *fit.slopes.values()]),
            np.linalg.inv(fit.information).astype(float),
        )

    def _fit(self, columns: dict[Term, Floats], near: _Fit | None) -> _Fit:
        """The posterior mode, by Newton's method from a fit that is `near` it."""
        x = np.hstack([np.ones((len(self.time), 1), np.float32), *columns.values()])
        widths, known = [some.shape[1] for some in columns.values()], near.slopes if near else {}
        precision = np.r_[0, np.repeat([term.spread**-2 for term in columns], widths)]
        slopes = (known.get(term, np.zeros(columns[term].shape[1])) for term in columns)
        beta = np.concatenate([[0], *slopes])
        beta[0] = math.log(
            self.failed.sum() / (self.time @ np.exp((x @ np.float32(beta)).clip(-50, 50)))
        )

        def at(beta: Floats) -> tuple[float, Floats]:
            logs = (x @ beta.astype(np.float32)).astype(float)
            expected = self.time * np.exp(logs.clip(max=100))
            return self.failed @ logs - expected.sum() - precision @ beta**2 / 2, expected

        height, expected = at(beta)
        for _ in range(_STEPS):
            weighted = x * np.sqrt(expected, dtype=np.float32)[:, None]
            information = weighted.T @ weighted + np.diag(precision)
            slope = (self.failed - expected).astype(np.float32) @ x - precision * beta
            step = np.linalg.solve(information, slope)
            if slope @ step < 0.01:
                break
            while (trial := at(beta + step))[0] < height and abs(step).max() > 1e-5:
                step /= 2
            beta, (height, expected) = beta + step, trial
        occam = np.linalg.slogdet(information)[1] - np.log(precision[1:]).sum()
        found = dict(zip(columns, np.split(beta[1:], np.cumsum(widths, dtype=int)), strict=False))
        return _Fit(x, beta[0], found, expected, information, height - occam / 2)

    def _promises(self, fit: _Fit, columns: dict[Term, Floats]) -> dict[Term, float]:
        """Each term's log Bayes factor, by one step of Newton's method from a fit without it."""
        root, residual = (
            np.sqrt(fit.expected, dtype=np.float32),
            np.float32(self.failed - fit.expected),
        )
        weighted, inverse = np.float32(fit.x.T * root), np.linalg.inv(fit.information)

        def promise(term: Term) -> float:
            x, slope = columns[term] * root[:, None], residual @ columns[term]
            shared = weighted @ x
            sizes, axes = np.linalg.eigh(x.T @ x - shared.T @ inverse @ shared)
            # Past failures, a unit's or the fleet's, may only raise the rate.
            if term.kind in ("own_rate", "shared_rate") and slope[0] < 0:
                return -math.inf
            sizes = sizes.clip(0) + term.spread**-2
            return float(np.sum((slope @ axes) ** 2 / sizes - np.log(sizes * term.spread**2))) / 2

        return {term: promise(term) for term in columns}


def _dispersion(groups: Array, failed: Floats, expected: Floats) -> float:
    """The overdispersion of the groups' failure counts relative to Poisson; at least 1."""
    seen, due = np.bincount(groups, failed), np.bincount(groups, expected)
    return float(1 + max(np.sum((seen - due) ** 2 - seen) / due.sum(), 0))
