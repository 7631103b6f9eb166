"""The rows in which each critical component is failed, allowing for blanks and for standing by."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np

from kingpost.failures.critical.design.study import Design
from kingpost.failures.exposures.features import NOW, Condition
from kingpost.failures.reliability import HELD_ROWS
from kingpost.failures.timeline import Timeline
from kingpost.kernels.bins import MISSING
from kingpost.runtime.arrays import Flags, Integers, covered

_IDLE = 0.05  # The least share of the time for which a unit in a rotation stands by.
# Changeovers: the fewest, their share of a unit's harmless stops, and their multiple of chance.
_CHANGEOVERS = 2, 0.5, 5


def abnormal_rows(design: Design, conditions: list[Condition]) -> tuple[Flags, Flags]:
    """(rows,) Where any of the conditions holds, and where long blanks leave that unknown.

    A failure goes on through a short blank, and through the blanks of an outage that it is seen in.
    """
    timeline, down, codes = design.timeline, design.episodes.down, design.log.signals.codes
    abnormal = np.any([design.holds(one) for one in conditions], 0) & timeline.usable
    read = [codes[one.direction.column] == MISSING for one in conditions if one.feature == NOW]
    blank = np.any(read, 0) & ~abnormal if read else np.zeros_like(abnormal)
    if not blank.any():
        return abnormal, blank
    for rows, both_ends in ((blank, True), (blank & down, False)):
        starts, stops = timeline.runs(rows)
        seen = np.append(abnormal & (both_ends | down), False)
        before = seen[starts - 1] & timeline.follows[starts]
        after = seen[stops] & np.append(timeline.follows, False)[stops]
        filled = before & after & (stops - starts <= HELD_ROWS) if both_ends else before | after
        abnormal = abnormal | covered(starts[filled], stops[filled], len(blank))
    starts, stops = timeline.runs(blank & ~abnormal)
    long = stops - starts > HELD_ROWS
    return abnormal, covered(starts[long], stops[long], len(blank))


def trips_on_duty(timeline: Timeline, down: Flags, off: Mapping[int, Flags]) -> dict[int, Flags]:
    """For units that take turns on duty: the rows in which each is off because it has tripped.

    To stop as a partner starts is a changeover. Any other stop is a trip, until a partner starts.
    """
    runs = {c: timeline.runs(own) for c, own in off.items() if own.mean() >= _IDLE}
    relief = {c: _inside(stops, timeline) for c, (_, stops) in runs.items()}
    partners = {c: list[int]() for c in runs}
    for a, b in permutations(runs, 2):
        # A stop that starts an outage is no changeover, and nor is a start that ends one.
        stopped, started = runs[a][0][~down[runs[a][0]]], relief[b][~down[relief[b] - 1]]
        chance = 3 * len(stopped) * len(started) / len(down)
        if _near(stopped, started).sum() >= max(_CHANGEOVERS[0], _CHANGEOVERS[2] * chance):
            partners[a].append(b)
    trips = {}
    for c, (starts, stops) in runs.items():
        if not partners[c]:
            continue
        started = np.sort(np.concatenate([relief[b] for b in partners[c]]))
        planned = ~down[starts] & (_near(starts, started) | ~timeline.follows[starts])
        if planned.sum() >= _CHANGEOVERS[1] * np.sum(~down[starts]):
            relieved = np.append(started, len(down))[np.searchsorted(started, starts, "right")]
            trips[c] = covered(starts[~planned], np.minimum(stops, relieved)[~planned], len(down))
    return trips


def _inside(rows: Integers, timeline: Timeline) -> Integers:
    return np.compress(np.append(timeline.follows, False)[rows], rows)


def _near(rows: Integers, others: Integers) -> Flags:
    """Which rows lie within one of any of the others."""
    return np.asarray(np.isin(rows[:, None] + [-1, 0, 1], others).any(1))
