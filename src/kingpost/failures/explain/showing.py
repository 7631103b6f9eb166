"""How each signal behaved near the incident: its best window, its extent and any change."""

from typing import NamedTuple

import numpy as np

from kingpost.failures.explain.normal import View
from kingpost.failures.explain.onset import Located, find_extents, leading_traces
from kingpost.failures.explain.system import System
from kingpost.runtime.arrays import Floats, Integers, Singles


class Showing(NamedTuple):
    """Each field is (signals,) unless it says otherwise."""

    strength: Floats
    """The evidence in its best window, discounted if that is short or far from the onset."""
    ratios: Singles
    """(2, views, signals) In that window."""
    worst: Floats
    """The most evidence in a window of that length in normal running."""
    traces: Singles
    """(signals, rows) The departures in its strongest view, signed to be positive."""
    start: Integers
    stop: Integers
    """The rows in which it was away from normal."""
    already: Floats
    """Its evidence in the log's first rows, beside a separate normal running."""
    change: Integers
    """For a state, the row of the change that is nearest to the onset, and not after `at`."""
    timeliness: Floats
    """Minus the log of the chance that it would change so near the onset."""


def find_showing(system: System, found: Located) -> Showing:
    scan, evidence, length = found.scan, found.evidence, found.stop - found.start
    miss = np.minimum(np.abs(scan.start - found.start), np.abs(scan.start - found.noticed))
    # A long window may start far from the onset, unless it starts after the incident's end.
    reach = np.maximum(scan.length * (scan.start < found.stop), length)
    nearness = 1 / (1 + miss / reach)
    nearness[(scan.start == system.first) & (found.start > system.first)] /= 2
    nearness *= (1 + (np.log1p(scan.length) / np.log1p(length)).clip(max=1)) / 2
    logs = np.log1p(scan.evidence) * nearness.astype(np.float32)
    best = logs.argmax(axis=1)
    ratios, worst = np.empty((2, len(View), len(best)), np.float32), np.empty(len(best))
    for size in np.unique(scan.length[best]).tolist():
        chosen = np.flatnonzero(scan.length[best] == size)
        starts, place = np.unique(scan.start[best[chosen]], return_inverse=True)
        ratios[..., chosen] = evidence.ratios(starts, size)[..., chosen, place]
        worst[chosen] = evidence.yardstick(size).worst[chosen]
    traces = leading_traces(evidence, ratios)
    lead = min(max(found.start, found.noticed - length // 2) - system.first, length) * (
        system.first > 0
    )
    opening = evidence.ratios(np.array([system.first]), max(lead, 1))[0, ..., 0]
    return Showing(
        np.expm1(logs.max(axis=1).astype(float)),
        ratios,
        worst,
        traces,
        *find_extents(traces, scan.start[best], scan.length[best], system.first),
        np.abs(opening).max(axis=0) * (lead > 0),
        *_nearest_changes(system, found),
    )


def _nearest_changes(system: System, found: Located) -> tuple[Integers, Floats]:
    departures = found.evidence.departures
    changed = (np.diff(departures.numbers.states, prepend=-1) != 0) & system.is_state[:, None]
    # A state that differs from the end of normal running may have changed at any time since.
    changed[:, system.first] &= system.is_listed & (system.earliness[:, system.first] > 0)
    changed[:, 0] = False
    rows = np.arange(system.first, min(max(found.start, found.noticed) + 2, system.rows))
    waits = np.where(changed[:, rows], np.abs(rows - found.start) + 1, np.inf)
    rate = (changed[:, departures.normal].sum(axis=1) + 1) / found.evidence.normal_rows
    return rows[waits.argmin(axis=1)], np.abs(np.log((rate * waits.min(axis=1)).clip(max=1)))
