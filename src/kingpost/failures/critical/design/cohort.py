"""The whole log as a cohort: each unit's failures and time at risk, period by period.

Referents share their case's unit, season and time of day, so they cannot show what differs only
between those. The cohort can, with less protection from whatever else differs there.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kingpost.failures.outcome import Outcome
from kingpost.runtime.arrays import Array, Floats, Integers, at_most
from kingpost.runtime.cluster import Bulk
from kingpost.runtime.spans import DAY, HOUR, WEEK, YEAR

_PERIODS, _CELLS = (4, 128), 20_000  # the fewest and the most; and, between those, cells in all
_LEAST_ROWS = 4  # in a period, on average
_ROWS_A_STRATUM = 3000
_CALENDAR, _HARMONICS = (DAY / HOUR, WEEK / HOUR, YEAR / HOUR), (1, 2, 3)


@dataclass(frozen=True, eq=False)
class Cohort(Bulk):
    """Cells of (units, periods), and a sample of rows that is matched on nothing."""

    first: Integers
    """(units, periods) Each cell's first row at risk, whose signals no failure in it has moved."""
    size: Floats
    """(units, periods) Its rows at risk."""
    excess: Floats
    """(units, periods) Its harm above the mean, in standard deviations of one row."""
    calendar: Floats
    """(terms, units, periods) A constant and a trend; then a bend, days, weeks and years."""
    cycles: Floats
    """(terms, units, periods) The other cycles that the signals show."""
    rows: Integers
    """The cases, and other rows at risk."""
    harm: Array
    """(rows,)"""


def draw_cohort(outcome: Outcome, cycles: list[float], rng: np.random.Generator) -> Cohort:
    timeline, (harm, at_risk) = outcome.timeline, outcome.harm()
    rows, clock = np.flatnonzero(at_risk), timeline.position
    if timeline.step is None:  # With no times, each unit's rows count from its own first.
        clock = clock - np.searchsorted(timeline.unit, timeline.unit)
    unit = np.cumsum(np.diff(timeline.unit[rows], prepend=timeline.unit[rows[0]]) > 0)
    units = int(unit[-1]) + 1
    periods = int(np.clip(min(_CELLS, len(rows) // _LEAST_ROWS) // units, *_PERIODS))
    share = (clock[rows] - clock[rows].min()) / (np.ptp(clock[rows]) + 1)
    cell = unit * periods + (share * periods).astype(int)
    opens, firsts = np.diff(cell, prepend=-1) > 0, np.full(units * periods, rows[0])
    firsts[cell[opens]] = rows[opens]
    amounts = harm[rows] - harm[rows].mean()
    size, excess = (
        np.bincount(cell, own, len(firsts)).reshape(units, periods).astype(float)
        for own in (None, amounts / (amounts.std() or 1))
    )
    first = firsts.reshape(units, periods)
    trend = np.broadcast_to(np.linspace(-1, 1, periods), first.shape)
    hours = timeline.step.hours if timeline.step else np.nan
    waves = partial(_waves, clock[first], np.ptp(clock[rows]))
    calendar = np.vstack([[trend**0, trend, trend**2], waves([own / hours for own in _CALENDAR])])
    strata = (at_most(_ROWS_A_STRATUM, np.flatnonzero(own), rng) for own in outcome.strata(at_risk))
    sample = np.sort(np.concatenate(list(strata)))
    return Cohort(first, size, excess, calendar, waves(cycles), sample, harm[sample])


def _waves(times: Floats, span: float, lengths: list[float]) -> Floats:
    """(terms, units, periods) Harmonics of the cycles that the periods are short enough to show."""
    shown = [own for own in lengths if 2 * span / times.shape[1] < own < span]
    turns = np.multiply.outer([k / own for own in shown for k in _HARMONICS], 2 * np.pi * times)
    return np.vstack([np.cos(turns), np.sin(turns)])


def residuals(values: Floats, terms: Floats, weights: Floats) -> Floats:
    """(series, ...) less their weighted least-squares fits on (terms, ...), times √weights."""
    root = np.sqrt(weights).ravel()
    basis, scaled = (own.reshape(-1, root.size) * root for own in (terms, values))
    fitted = np.linalg.lstsq(basis.T, scaled.T)[0].T @ basis
    return np.asarray((scaled - fitted).reshape(values.shape))
