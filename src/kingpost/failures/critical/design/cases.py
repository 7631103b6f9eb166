"""The cases, the rows that each is compared with, and the sample that the models are fitted to.

This is a case-crossover design (Maclure 1991). A case's *referents* are rows of the same unit, in
the same part of the log and the same phase of its cycles, in which the system had been running. So
neither a trend nor a cycle tells a case from its referents.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import smirnov

from kingpost.failures.critical.design.referents import Shift, find_referents
from kingpost.failures.critical.design.seasonality import Season, find_season
from kingpost.failures.critical.design.spectra import Spectra
from kingpost.failures.exposures.features import STEP_ROWS
from kingpost.failures.outcome import Outcome
from kingpost.failures.timeline import Trials
from kingpost.records.log import Log
from kingpost.runtime.arrays import Array, Codes, Floats, Integers, at_most
from kingpost.runtime.cluster import Bulk

_CLUSTERS = 32
_REFERENTS = 16, 64  # a case: the fewest and the most
_REFERENT_ROWS = 64_000  # in all, where that lies between those
_LEAST_CONTROLS, _CONTROLS_A_CASE = 8000, 6
_LOOKBACKS = 4, 12, 32, 80, 200, 500, 1200
_CONTEXT_LEVELS = 32


@dataclass(frozen=True, eq=False)
class Sample(Bulk):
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
    start_rate: float


def draw_sample(
    log: Log, outcome: Outcome, cycles: Spectra | None, rng: np.random.Generator
) -> Sample | None:
    """None if there is nothing to compare."""
    timeline, (target, at_risk) = outcome.timeline, outcome.target()
    pool = np.flatnonzero(at_risk)
    if not len(pool) or np.ptp(target[pool] * 1.0) == 0:
        return None
    cases, worst = outcome.cases(target, pool, rng)
    cases = cases[np.argsort(timeline.position[cases], kind="stable")]
    shifts = int(np.clip(_REFERENT_ROWS // len(cases), *_REFERENTS))
    if isinstance(timeline, Trials):
        period, lookbacks, at_ends = 1.0, _LOOKBACKS[:0], False
        referents = np.column_stack([cases, rng.choice(pool, (len(cases), shifts - 1))])
        cluster = np.arange(len(cases)) * min(_CLUSTERS, len(cases)) // len(cases)
    else:
        # Further back than half the usual time between failures, all pasts look alike.
        reach = min(
            timeline.memory, max(16, 0 if outcome.continuous else len(pool) / len(cases) / 2)
        )
        lookbacks = tuple(rows for rows in _LOOKBACKS if rows <= max(reach, _LOOKBACKS[0]))
        steady = _is_steady(timeline.position[worst], timeline.position[pool])
        season = find_season(log, timeline, cycles, worst)
        shift = Shift(season, steady, shifts, max(lookbacks[-1], STEP_ROWS))
        referents = find_referents(cases, at_risk, timeline, shift)
        if np.mean(referents != cases[:, None]) < 0.2:
            # The log is too short or patchy for whole cycles, so its windows must do.
            season = Season(1.0, 0 * season.day_kind)
            referents = find_referents(cases, at_risk, timeline, shift._replace(season=season))
        period, cluster = (
            season.period,
            _clusters(timeline.position[cases], timeline.position[pool]),
        )
        last = pool[np.diff(timeline.unit[pool], append=-1) != 0]
        at_ends = bool(np.isin(cases, last).mean() > 0.3)

    rows = np.sort(cases)
    if not outcome.continuous:
        controls = np.unique(referents[~target[referents]])
        if not len(controls):
            return None
        rows = np.union1d(
            rows, at_most(max(_LEAST_CONTROLS, _CONTROLS_A_CASE * len(rows)), controls, rng)
        )
    context, places = _context(outcome, rows, period), np.searchsorted(rows, cases)
    return Sample(
        rows,
        target[rows],
        context,
        places,
        referents,
        cluster,
        lookbacks,
        at_ends,
        float(np.mean(target[pool] > 0)),
    )


def _is_steady(times: Floats, all_times: Floats) -> bool:
    """Whether failures show no sign at all of coming more often in one part of the log."""
    if not (count := len(times)):
        return False
    shares = np.searchsorted(np.sort(all_times), np.sort(times)) / len(all_times)
    ahead = shares - np.arange(count) / count
    # Kolmogorov's test, at 10% on either side.
    return bool(smirnov(count, max(ahead.max(), 1 / count - ahead.min())) > 0.1)


def _clusters(times: Floats, all_times: Floats) -> Integers:
    """Equal stretches of time, except that a burst of cases is never cut in two."""
    stretch = np.searchsorted(np.quantile(all_times, np.arange(1, _CLUSTERS) / _CLUSTERS), times)
    apart = np.diff(times) > 0.1 * min(
        np.ptp(all_times) / len(times), np.ptp(all_times) / _CLUSTERS
    )
    burst_start = np.maximum.accumulate(np.where(np.append(True, apart), np.arange(len(times)), 0))
    return np.unique(stretch[burst_start], return_inverse=True)[1]


def _context(outcome: Outcome, rows: Integers, period: float) -> Codes:
    if not outcome.timeline.memory:
        return np.empty((0, len(rows)), np.uint8)
    time, shares = outcome.timeline.position[rows], np.linspace(0, 1, _CONTEXT_LEVELS + 1)[1:-1]
    # Squared shares put the finest levels just after an outage, or at the lowest outputs.
    graded = (
        (time, shares),
        (time % period, shares),
        (outcome.recent(rows), shares**2),
        (outcome.timeline.unit[rows], shares),
    )
    return np.array([np.searchsorted(np.quantile(v, at), v) for v, at in graded], np.uint8)
