"""The cases, the rows that each is compared with, and the sample that the models are fitted to.

This is a case-crossover design (Maclure 1991). A case's *referents* are rows of the same unit, in
the same part of the log and the same phase of its cycles, in which the system had been running. So
neither a trend nor a cycle tells a case from its referents.
"""

from dataclasses import dataclass

import numpy as np

from kingpost.failures.critical.design.referents import find_referents
from kingpost.failures.critical.design.seasonality import find_season
from kingpost.failures.outcome import Outcome
from kingpost.failures.timeline import Trials
from kingpost.records.views.log import Log
from kingpost.runtime.arrays import Array, Codes, Integers, at_most
from kingpost.runtime.cluster import Bulk

_CLUSTERS = 32  # stretches of time: long enough to be independent, and enough for a small p-value
_REFERENTS = 16, 64  # a case: the fewest and the most
_REFERENT_ROWS = 64_000  # in all, where that lies between those
_LEAST_CONTROLS, _CONTROLS_A_CASE = 8000, 6  # More would add time, and next to no precision.
_LOOKBACKS = 4, 12, 32, 80, 200, 500, 1200  # rows: any delay is within a factor of three of one
_LEAST_REACH = 16  # rows, however frequent the failures
_MANY_AT_ENDS = 0.3  # of the cases: the units are run to failure
_CONTEXT_LEVELS = 32


@dataclass(frozen=True, eq=False)
class Sample(Bulk):
    """The cases with their referents, and the rows that models are fitted to."""

    rows: Integers
    """The rows of the log that models are fitted to: the cases, and referents as controls."""
    target: Array
    """(sample,) True where a failure starts; for an output, how far it has just fallen."""
    context: Codes
    """(inputs, sample) What every model may use: date, phase, the outcome's past, and unit."""
    cases: Integers
    """Their places in the sample, in time order."""
    referents: Integers
    """(cases, shifts) Rows of the log. Shift 0 is the case itself."""
    cluster: Integers
    """(cases,) Rising. Cases that may depend on each other share a cluster."""
    lookbacks: tuple[int, ...]
    """The spans, in rows, over which a signal's past is worth a look."""
    at_ends: bool
    """Whether many cases end their unit's life, and so lie at the edge of their window."""
    period: float
    """In steps. Referents lie whole periods from their case."""


def draw_sample(
    log: Log, outcome: Outcome, cycles: list[float], rng: np.random.Generator
) -> Sample | None:
    """Choose the cases, their referents and the controls. None if there is nothing to compare."""
    timeline, (target, at_risk) = outcome.timeline, outcome.target()
    pool = np.flatnonzero(at_risk)
    if not len(pool) or np.ptp(target[pool] * 1.0) == 0:
        return None
    cases, worst = outcome.cases(target, pool, rng)
    cases = cases[np.argsort(timeline.position[cases], kind="stable")]
    shifts = int(np.clip(_REFERENT_ROWS // len(cases), *_REFERENTS))

    def sample_rows(referents: Integers) -> Integers:
        wanted = max(_LEAST_CONTROLS, _CONTROLS_A_CASE * len(cases))
        return np.union1d(cases, at_most(wanted, outcome.controls(referents), rng))

    if isinstance(timeline, Trials):
        # Any trial is like any other, and none has a past.
        referents = np.column_stack([cases, rng.choice(pool, (len(cases), shifts - 1))])
        rows, cluster = (
            sample_rows(referents),
            np.arange(len(cases)) * min(_CLUSTERS, len(cases)) // len(cases),
        )
        context, lookbacks, at_ends = np.empty((0, len(rows)), np.uint8), tuple[int, ...](), False
        period = 1.0
    else:
        # Further back than half the usual time between failures, all pasts look alike.
        reach = min(timeline.memory, max(_LEAST_REACH, len(pool) / len(cases) / 2))
        lookbacks = tuple(span for span in _LOOKBACKS if span <= max(reach, _LOOKBACKS[0]))
        season = find_season(log, timeline, cycles, worst, pool)
        referents, period = find_referents(timeline, cases, at_risk, season, shifts, lookbacks[-1])
        rows, last = sample_rows(referents), pool[np.diff(timeline.unit[pool], append=-1) != 0]
        cluster = np.unique(timeline.blocks(_CLUSTERS, pool)[cases], return_inverse=True)[1]
        context, at_ends = (
            _context(outcome, rows, period),
            bool(np.isin(cases, last).mean() > _MANY_AT_ENDS),
        )
    if np.ptp(target[rows] * 1.0) == 0:
        return None
    places = np.searchsorted(rows, cases)
    return Sample(
        rows, target[rows], context, places, referents, cluster, lookbacks, at_ends, period
    )


def _context(outcome: Outcome, rows: Integers, period: float) -> Codes:
    time, shares = outcome.timeline.position[rows], np.linspace(0, 1, _CONTEXT_LEVELS + 1)[1:-1]
    # Squared shares put the finest levels just after an outage, or at the lowest outputs.
    graded = (
        (time, shares),
        (time % period, shares),
        (outcome.recent(rows), shares**2),
        (outcome.timeline.unit[rows], shares),
    )
    return np.array([np.searchsorted(np.quantile(v, at), v) for v, at in graded], np.uint8)
