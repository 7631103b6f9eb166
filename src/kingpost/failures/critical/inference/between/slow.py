"""Signals that move slowly, such as wear: a regression of the cohort's cells on them.

A trend and the seasons are taken out first. The variance allows for what neighbouring periods and
fellow units share, as in the test of Clifford, Richardson and Hémon (1989).
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, stdtr

from kingpost.failures.critical.design.cohort import Cohort, residuals
from kingpost.failures.critical.design.study import Design
from kingpost.failures.critical.inference.between.evidence import Evidence
from kingpost.failures.exposures.features import LOW, NOW
from kingpost.kernels.bins import MISSING
from kingpost.runtime.arrays import Flags, Floats

_SLOW = 0.5  # the correlation from one period to the next
_SHARED = 0.4  # the correlation of two signals that follow one cycle
_BY_CALENDAR = 0.9  # Of its variance. The rest is too little to test.
_DRIFTS = 0.7  # Of its variance lies along a straight line. The rest is noise.
_STEADY_DEGREES = 8  # of freedom, for a steady rise: as if the log were ten independent stretches
_STRETCHES, _MISFIT = 16, 0.05  # in which a trend is checked, and the level of that test
_DATED = "it moves with the calendar, and cannot be told from it"
_LIKE_TIME = (
    "it only drifts as the rate of failures does, so anything else that changed over the log would "
    "look the same, and no guarantee covers that"
)


class Slow(NamedTuple):
    """The components that change little from one period to the next."""

    series: dict[int, Floats]
    """By component: (series, units, periods) of its readings or states, less their means."""
    calendars: dict[int, Floats]
    """By component: the terms beside which it is tested."""
    dated: list[int]
    """Those whose slow part is only the calendar's."""

    @classmethod
    def of(cls, design: Design, cohort: Cohort, others: Collection[int]) -> "Slow":
        seen, found = (
            cohort.size > 0,
            design.each_component(_series, cohort, "Looking for drift", others),
        )
        series = {c: np.array(own) for c, own in zip(others, found, strict=True) if own}
        calendars = _calendars(series, cohort)
        dated = [
            c
            for c, own in series.items()
            if _explained(own, calendars[c], cohort) >= _BY_CALENDAR
            or not any(_is_slow(x, seen) for x in residuals(own, calendars[c], seen.astype(float)))
        ]
        return cls(series, calendars, dated)

    @property
    def testable(self) -> bool:
        return len(self.series) > len(self.dated) or len(self.dated) == 1

    def test(
        self, design: Design, cohort: Cohort, alpha: float, named: Collection[int]
    ) -> dict[int, Evidence]:
        """Test each alone, then beside the slow ones that are `named` or that have passed."""
        free = [c for c in self.series if c not in self.dated]
        count = sum(len(self.series[c]) for c in free) + (len(self.dated) == 1)

        def p_value(c: int, terms: Floats, others: list[int], degrees: float = 0) -> float:
            terms = np.vstack([terms, *(self.series[k] for k in others)])
            return min(_p_values(self.series[c], terms, cohort, degrees).min() * count, 1.0)

        found = {c: Evidence(p_value(c, self.calendars[c], [])) for c in free}
        chosen = [c for c in free if c in named]
        for c in sorted(free, key=lambda c: found[c].p_value):
            if (
                found[c].p_value <= alpha
                and c not in chosen
                and p_value(c, self.calendars[c], chosen) <= alpha
            ):
                found[c] = found[c]._replace(named=True)
                chosen.append(c)
        for c in self.dated:
            if _explained(self.series[c], self.calendars[c], cohort) >= _BY_CALENDAR:
                found[c] = Evidence(np.nan, doubt=_DATED)
        # A steady drift is as good as the date itself. If the log has only one, it is the suspect.
        if len(self.dated) == 1 and design.outcome.exact_onsets and _trends(cohort):
            (c,), level, trend = self.dated, cohort.calendar[:1], cohort.calendar[:2]
            p = p_value(c, level, chosen, _STEADY_DEGREES)
            if p <= alpha and _explained(self.series[c], trend, cohort) >= _DRIFTS:
                found[c] = Evidence(p, True, _LIKE_TIME)
        return found


def _series(design: Design, cohort: Cohort, component: int) -> list[Floats]:
    """A component's readings or states that are slow, in the cells and less their means."""
    seen, found = cohort.size > 0, []
    for way in design.components[component].directions:
        if way.which not in (LOW, MISSING):
            ranks = design.rank(way, NOW, cohort.first.ravel()).reshape(seen.shape) * 1.0
            known = seen & ((ranks > 0) | (way.which >= 0))
            found.append(known * (ranks - ranks[known].sum() / max(known.sum(), 1)))
    return [x for x in found if _is_slow(x, seen)]


def _is_slow(x: Floats, seen: Flags) -> bool:
    products = (x[:, 1:] * x[:, :-1])[seen[:, 1:] & seen[:, :-1]]
    return bool(len(products) and products.mean() > _SLOW * np.mean(x[seen] ** 2))


def _calendars(series: dict[int, Floats], cohort: Cohort) -> dict[int, Floats]:
    """The terms for each. They take in the signals' cycles only if it moves with another signal.

    Otherwise wear that is renewed on a schedule would be tested beside itself.
    """
    if not len(cohort.cycles) or len(series) < 2:
        return dict.fromkeys(series, cohort.calendar)
    unit = np.array([own[0].ravel() / np.linalg.norm(own[0]) for own in series.values()])
    shared = np.sum(abs(unit @ unit.T) > _SHARED, 1) > 1
    both = np.vstack([cohort.calendar, cohort.cycles])
    return {c: both if own else cohort.calendar for c, own in zip(series, shared, strict=True)}


def _trends(cohort: Cohort) -> bool:
    """Whether the rate of failures moves one way only, but for chance, and does not wander."""
    from scipy.optimize import isotonic_regression  # Slow to import, and seldom needed.

    stretch = np.arange(periods := cohort.size.shape[1]) * min(_STRETCHES, periods) // periods
    size, excess = (np.bincount(stretch, own.sum(0)) for own in (cohort.size, cohort.excess))
    rates, size = excess[size > 0] / size[size > 0], size[size > 0]
    fits = (isotonic_regression(rates, weights=size, increasing=up).x for up in (True, False))
    return bool(min(size @ (rates - fit) ** 2 for fit in fits) <= chdtri(len(rates) - 1, _MISFIT))


def _explained(series: Floats, terms: Floats, cohort: Cohort) -> float:
    """The share of the series' variance that these terms account for."""
    rest, whole = (np.sum(residuals(series, own, cohort.size) ** 2) for own in (terms, terms[:1]))
    return float(1 - rest / whole)


def _p_values(series: Floats, terms: Floats, cohort: Cohort, degrees: float = 0) -> Floats:
    """(series,) Two-sided, for a slope beside the `terms`."""
    rates, seen, found = cohort.excess / cohort.size.clip(1), cohort.size > 0, []
    y, pairs = (
        residuals(rates[None], terms, cohort.size)[0],
        _products(seen.astype(float)).clip(0.5),
    )
    for x in residuals(series, terms, cohort.size):
        if (power := np.sum(x**2)) < 1e-9:
            found.append(1.0)
            continue
        errors, own = y - x * np.sum(x * y) / power, _products(x)
        # No less than independent rows would give, nor than the cells' own errors show.
        variance = max(np.sum(own * _products(errors) / pairs), power, np.sum((x * errors) ** 2))
        # The independent cells that carry the series: few, if it has one spell or one long wave.
        redundancy = (
            np.sum(own**2 / pairs.clip(pairs.max(1, keepdims=True))) * seen.sum() / power**2
        )
        cells = min(3 * power**2 / np.sum(x**4), seen.sum() - len(terms)) / redundancy
        t = abs(np.sum(x * y)) / np.sqrt(variance)
        found.append(2 * stdtr(degrees or max(cells - 1, 1), -t))
    return np.array(found)


def _products(values: Floats) -> Floats:
    """(2, lags) Sums of the products of cells at each lag: within units, and between them."""

    def lagged(rows: Floats) -> Floats:
        length = 2 * rows.shape[1] - 1
        return np.fft.irfft(np.square(np.abs(np.fft.rfft(rows, length))).sum(0), length)

    within = lagged(values)
    return np.array([within, lagged(values.sum(0, keepdims=True)) - within])
