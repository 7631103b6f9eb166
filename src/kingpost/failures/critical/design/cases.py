"""The comparison behind every verdict: the moments when failures start, and others like them.

This is a case-crossover design. Each failure's start has *referents*: rows of the same unit, in
the same part of the log and at the same time of day, in which the system had been running. So
neither a trend nor a cycle tells a start from its referents.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import smirnov

from kingpost.failures.critical.design.referents import Rotation, rotate
from kingpost.failures.critical.design.seasonality import Rhythm, find_rhythm
from kingpost.failures.critical.design.spectra import Spectra
from kingpost.failures.exposures.features import RECENT, STEP_ROWS
from kingpost.failures.timeline import Flags, Floats, Moments, Rows, Timeline, at_most
from kingpost.records.log import Log
from kingpost.runtime.cluster import Bulk

CLUSTERS = 32
_MOST_ANCHORS = 20_000
_REFERENTS = 16, 64
_REFERENT_ROWS = 64_000
_CONTROLS = 8000, 6  # at least so many, and so many a case
_LOOKBACKS = np.array([4, 12, 32, 80, 200, 500, 1200])
_CONTEXT_LEVELS = 32


@dataclass(frozen=True, eq=False)
class Study(Bulk):
    sample: Moments
    """The rows that models are fitted to: the anchors, and referents as controls."""
    outcome: NDArray[Any]
    """(sample,) True where a failure starts; for an output, how far it has just fallen."""
    context: NDArray[np.uint8]
    """(inputs, sample) what every model may use: date, time of day, recent past, and unit."""
    anchors: Rows
    """Where in the sample the failures start; all of it for a continuous output."""
    referents: Rows
    """(anchors, rotations) rows of the log. Rotation 0 is the anchor itself."""
    cluster: Rows
    """(anchors,) rising. Anchors that may depend on each other share a cluster."""
    lookbacks: Rows
    """The spans, in rows, over which a signal's past is worth a look."""
    at_ends: bool
    """Whether most anchors end their unit's life, and so lie at the edge of their window."""
    start_rate: float
    """The share of the rows at risk in which a failure starts."""

    def span(self, view: int) -> int:
        """How many rows back a view looks, if it is a lookback."""
        return int(self.lookbacks[view - RECENT]) if view >= RECENT else 0


def design_study(
    log: Log, timeline: Timeline, spectra: Spectra | None, rng: np.random.Generator
) -> Study | None:
    """None if there is nothing to compare."""
    target: NDArray[Any]
    continuous = log.outcome.dtype != bool
    if continuous:
        pool = timeline.follows if timeline.ordered else timeline.usable
        target = _falls(log.outcome, timeline)
        anchors = _largest_and_some(np.flatnonzero(pool), target, rng)
    else:
        pool, target = timeline.at_risk(log.outcome), log.outcome
        anchors = np.flatnonzero(pool & target)
        anchors = at_most(_MOST_ANCHORS, anchors, rng)
    if not len(anchors) or np.ptp(target[pool] * 1.0) == 0:
        return None
    anchors = anchors[np.argsort(timeline.position[anchors], kind="stable")]
    count = int(np.clip(_REFERENT_ROWS // len(anchors), *_REFERENTS))
    if timeline.ordered:
        # Further back than half the usual time between failures, all pasts look alike.
        reach = min(timeline.memory, max(16, 0 if continuous else pool.sum() / len(anchors) / 2))
        lookbacks = _LOOKBACKS[: max(1, np.searchsorted(_LOOKBACKS, reach, "right"))]
        worst = anchors[target[anchors] > np.quantile(target[pool], 0.9)] if continuous else anchors
        steady = _is_steady(timeline.position[worst], timeline.position[pool])
        rhythm = find_rhythm(log, timeline, spectra, worst)
        rotation = Rotation(rhythm, steady, count, max(lookbacks[-1], STEP_ROWS))
        referents = rotate(anchors, pool, timeline, rotation)
        if np.mean(referents != anchors[:, None]) < 0.2:
            # The log is too short or patchy for whole cycles, so its windows must do.
            rhythm = Rhythm(1.0, 0 * rhythm.day_kind)
            referents = rotate(anchors, pool, timeline, rotation._replace(rhythm=rhythm))
        period = rhythm.period
        cluster = _clusters(timeline.position[anchors], timeline.position[pool])
    else:
        period, lookbacks = 1.0, _LOOKBACKS[:0]
        referents = np.column_stack(
            [anchors, rng.choice(np.flatnonzero(pool), (len(anchors), count - 1))]
        )
        cluster = np.arange(len(anchors)) * min(CLUSTERS, len(anchors)) // len(anchors)

    rows = np.sort(anchors)
    if not continuous:
        controls = np.unique(referents[~log.outcome[referents]])
        if not len(controls):
            return None
        rows = np.union1d(rows, at_most(max(_CONTROLS[0], _CONTROLS[1] * len(rows)), controls, rng))
    return Study(
        sample=timeline.moments(rows),
        outcome=target[rows],
        context=_context(log.outcome, timeline, rows, period),
        anchors=np.searchsorted(rows, anchors),
        referents=referents,
        cluster=cluster,
        lookbacks=lookbacks,
        at_ends=timeline.ordered and _are_last(anchors, pool, timeline),
        start_rate=float(np.mean(target[pool] > 0)),
    )


def _are_last(anchors: Rows, pool: Flags, timeline: Timeline) -> bool:
    rows = np.flatnonzero(pool)
    last = rows[np.diff(timeline.unit[rows], append=-1) != 0]
    return bool(np.isin(anchors, last).mean() > 0.3)


def _is_steady(times: Floats, all_times: Floats) -> bool:
    """Whether failures show no sign at all of coming more often in one part of the log."""
    if not (count := len(times)):
        return False
    shares = np.searchsorted(np.sort(all_times), np.sort(times)) / len(all_times)
    ahead = shares - np.arange(count) / count
    # Kolmogorov's test, at 10% on either side.
    return bool(smirnov(count, max(ahead.max(), 1 / count - ahead.min())) > 0.1)


def _clusters(times: Floats, all_times: Floats) -> Rows:
    """Equal stretches of time, except that a burst of anchors is never cut in two."""
    stretch = np.searchsorted(np.quantile(all_times, np.arange(1, CLUSTERS) / CLUSTERS), times)
    apart = np.diff(times) > 0.1 * min(np.ptp(all_times) / len(times), np.ptp(all_times) / CLUSTERS)
    burst_start = np.maximum.accumulate(np.where(np.append(True, apart), np.arange(len(times)), 0))
    return np.unique(stretch[burst_start], return_inverse=True)[1]


def _falls(output: Floats, timeline: Timeline) -> Floats:
    """How far each row is below what the one before it suggests."""
    level = np.where(timeline.usable, output - output[timeline.usable].mean(), 0)
    before = np.roll(level, 1) * timeline.follows
    persistence = (before @ level) / ((before @ before) or 1)
    return np.asarray(persistence * before - level)


def _largest_and_some(rows: Rows, size: Floats, rng: np.random.Generator) -> Rows:
    ranked, quarter = rows[np.argsort(-size[rows], kind="stable")], _MOST_ANCHORS // 4
    return np.union1d(ranked[:quarter], at_most(3 * quarter, ranked[quarter:], rng))


def _context(
    outcome: NDArray[Any], timeline: Timeline, rows: Rows, period: float
) -> NDArray[np.uint8]:
    if not timeline.ordered:
        return np.empty((0, len(rows)), np.uint8)
    past = timeline.rows_since(outcome, rows) if outcome.dtype == bool else outcome[rows - 1]
    shares = np.linspace(0, 1, _CONTEXT_LEVELS + 1)[1:-1]
    # Squared shares put the finest levels just after an outage, or at the lowest outputs.
    time = timeline.position[rows]
    graded = (
        (time, shares),
        (time % period, shares),
        (past, shares**2),
        (timeline.unit[rows], shares),
    )
    return np.array([np.searchsorted(np.quantile(v, at), v) for v, at in graded], np.uint8)
