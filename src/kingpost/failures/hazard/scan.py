"""Screening: for each of many covariates, the shape that would best multiply a part of the rate.

Each failure counts by the chance that this part brought it, as in the E step of the EM algorithm.
A shape's gain then needs only two histograms of the codes: of those failures, and of the number
that the part expects.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from kingpost.failures.hazard.model import Covariate, Hazard, Term, without
from kingpost.failures.hazard.risk_set import RiskSet
from kingpost.kernels.jit import kernel, part
from kingpost.runtime.arrays import Codes, Flags, Floats, Integers, Singles

_TALLIES = 4  # histograms in turn, so that a run of one code does not stall the additions
_SLIGHT = 0.02  # Failures with less responsibility than this are skipped, for speed.


class RatePart(NamedTuple):
    """A part of the rate, on the sample. Both arrays sum to its number of failures."""

    observed: Floats
    """(cases,)"""
    expected: Floats
    """(sample,)"""
    weight: float
    """The number of rows that a sampled row stands for."""

    @classmethod
    def of(
        cls, risk_set: RiskSet, observed: Floats | None = None, rate: Floats | float = 1.0
    ) -> Self:
        """The failures `observed`, or else all, against a (sample,) `rate` of any scale."""
        observed = np.ones(len(risk_set.cases)) if observed is None else observed
        expected = rate * risk_set.sample_time
        return cls(observed, expected * observed.sum() / (expected.sum() or 1), risk_set.weight)

    @classmethod
    def due_to(cls, hazard: Hazard, terms: Sequence[Term]) -> Self:
        """The part that some of a model's terms bring."""
        risk_set = hazard.likelihood.risk_set
        return cls.of(risk_set, hazard.responsibility(terms), hazard.rate_from(terms))

    @classmethod
    def without(cls, hazard: Hazard, component: int) -> Self:
        """A component's failures, against the rate that its terms would have without it."""
        terms, column = hazard.terms_of(component), hazard.likelihood.column
        rate = np.sum([hazard.failures[t] * column(without(component, t)).sample for t in terms], 0)
        return cls.of(hazard.likelihood.risk_set, hazard.responsibility(terms), rate)


class Bank:
    """Covariates, with their codes in a sample of rows."""

    def __init__(self, covariates: Sequence[Covariate], rows: Integers) -> None:
        self.covariates = covariates
        self.costs = np.array([one.cost for one in covariates])
        self.owners = np.array(
            [[min(one.owners, default=-1), max(one.owners, default=-1)] for one in covariates], int
        ).reshape(-1, 2)
        self.codes = np.empty((len(covariates), len(rows)), np.uint8)
        for codes, covariate in zip(self.codes, covariates, strict=True):
            codes[:] = covariate.read(rows)
        self._shapes = (
            self.codes.max(1, initial=0),
            np.vstack([np.empty((0, 256), np.float32), *(one.curves for one in covariates)]),
            np.cumsum([0, *(len(one.curves) for one in covariates)]),
        )

    def scan(self, part: RatePart, among: Flags | None = None) -> tuple[Floats, Integers]:
        """(covariates,) Each one's largest gain in log-likelihood, and the shape that gives it.

        Those that are not in the mask `among` add nothing.
        """
        gains, shapes = np.zeros(len(self.codes)), np.full(len(self.codes), 256)
        observed, expected, weight = part
        cases, rows = np.flatnonzero(observed > _SLIGHT), np.flatnonzero(expected)
        controls = expected[len(observed) :]
        # A condition that holds in no sampled row may yet hold in some of the others.
        unseen = (1 - 1 / weight) * float(controls @ controls) / (controls.sum() or 1) / 2
        counts = (cases, observed[cases]), (rows, expected[rows].astype(np.float32))
        chosen = np.arange(len(gains)) if among is None else np.flatnonzero(among)
        _scan(chosen, self.codes, *self._shapes, *counts, unseen, gains, shapes)
        return gains, shapes

    def best(self, part: RatePart) -> float:
        """The highest gain of any covariate, net of its cost."""
        return float(np.max(self.scan(part)[0] - self.costs))


@kernel
def _scan(
    chosen: Integers,
    codes: Codes,
    tops: Codes,
    curves: Singles,
    limits: Integers,
    observed: tuple[Integers, Floats],
    expected: tuple[Integers, Singles],
    unseen: float,
    gains: Floats,
    shapes: Integers,
) -> None:
    (cases, counts), (rows, amounts) = observed, expected
    tallies, hit = np.zeros((256, _TALLIES), np.float32), np.empty(256, np.uint8)
    seen, due, ratios = np.zeros(256), np.zeros(256), np.zeros((2, 256))
    total, scale = counts.sum(), counts.sum() / max(amounts.sum(), 1e-30)
    for k in chosen[: chosen.size if total else 0]:
        sampled, size, cells = codes[k], np.int64(tops[k]) + 1, 0
        for i in range(rows.size):
            tallies[sampled[np.uint64(rows[i])], i % _TALLIES] += amounts[i]
        seen[:size] = 0
        for i in range(cases.size):
            seen[sampled[np.uint64(cases[i])]] += counts[i]
        above, exposed, stepped = 0.0, unseen, limits[k] == limits[k + 1]
        for code in range(size - 1, -1, -1):
            amount = 0.0
            for tally in range(_TALLIES):
                amount += tallies[code, tally]
                tallies[code, tally] = 0
            due[code] = amount * scale
            exposed += due[code]
            if seen[code]:
                hit[cells], cells, above = code, cells + 1, above + seen[code]
                # Pearson's χ² is at least the gain, which spares most logarithms.
                excess, spread = above - exposed, exposed * (1 - exposed / total)
                if stepped and code and excess > 0 and excess**2 > gains[k] * spread:
                    gain = _deviance(above, exposed) + _deviance(total - above, total - exposed)
                    if gain > gains[k]:
                        gains[k], shapes[k] = gain, code
        for j in range(limits[k], limits[k + 1]):
            mean = 1e-30
            for code in range(size):
                mean += curves[j, code] * due[code] / total
            for i in range(cells):
                ratios[0, i], ratios[1, i] = seen[hit[i]], curves[j, hit[i]] / mean - 1
            gain = _mixture(ratios, cells)
            if gain > gains[k]:
                gains[k], shapes[k] = gain, limits[k] - j


@part
def _deviance(count: float, mean: float) -> float:
    return count * math.log(count / mean) if count > 1e-9 else 0.0


@part
def _mixture(table: Floats, cells: int) -> float:
    """The maximum of Σ n log(1 + p x) over p in (0, 1). `table` has the rows n and x."""
    slope = 0.0
    for i in range(cells):
        slope += table[0, i] * table[1, i]
    if slope <= 0:
        return 0.0
    share = 0.3
    for _ in range(4):
        slope, curvature = 0.0, 1e-12
        for i in range(cells):
            ratio = table[1, i] / (1 + share * table[1, i])
            slope += table[0, i] * ratio
            curvature += table[0, i] * ratio * ratio
        share = min(max(share + slope / curvature, share / 3), (2 + share) / 3)
    gain = 0.0
    for i in range(cells):
        gain += table[0, i] * math.log(1 + share * table[1, i])
    return gain
