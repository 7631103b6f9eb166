"""The rows in which each critical component is failed, allowing for blanks and for standing by."""

from collections.abc import Mapping

import numpy as np

from kingpost.failures.critical.design import Design
from kingpost.failures.hazard.features import NOW, Condition
from kingpost.failures.timeline import Timeline
from kingpost.kernels.bins import MISSING
from kingpost.records.views.log import HELD_ROWS
from kingpost.runtime.arrays import Flags, covered

_IDLE = 0.05  # The least share of the time for which a unit in a rotation stands by.
_OVERLAP = 0.1  # Of a usual turn on duty: for so long two may run together as they change over.
_FEWEST_CHANGEOVERS, _BEYOND_CHANCE = 2, 5
_MOSTLY = 0.5  # of a unit's harmless stops are changeovers, if it is in a rotation


def abnormal_rows(design: Design, conditions: list[Condition]) -> tuple[Flags, Flags]:
    """(rows,) Where any of the conditions holds, and where long blanks leave that unknown.

    A short blank between failed rows counts as failed. So does a blank within an outage that is
    next to a failed row of that outage.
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

    They are known by stopping as a partner starts. A trip is a stop that takes the system down, and
    it lasts until the unit or a partner starts.
    """
    runs = {c: timeline.runs(is_off) for c, is_off in off.items() if is_off.mean() >= _IDLE}
    restarts = {
        c: stops[np.append(timeline.follows, False)[stops]] for c, (_, stops) in runs.items()
    }
    trips = {}
    for c, (starts, stops) in runs.items():
        overlap = int(_OVERLAP * np.median(starts[1:] - stops[:-1])) + 1 if len(starts) > 1 else 1
        # A stop that starts an outage is no changeover, and nor is a start that ends one.
        harmless, relief, changeover = ~down[starts], [], ~timeline.follows[starts]
        for other in runs.keys() - {c}:
            started = restarts[other][~down[restarts[other] - 1]]
            near = np.searchsorted(started, starts + 1, "right") > np.searchsorted(
                started, starts - overlap
            )
            chance = (overlap + 2) * harmless.sum() * len(started) / len(down)
            if np.sum(near & harmless) >= max(_FEWEST_CHANGEOVERS, _BEYOND_CHANCE * chance):
                changeover |= near
                relief.append(restarts[other])
        if relief and np.sum(changeover & harmless) >= _MOSTLY * harmless.sum():
            started = np.sort(np.concatenate([*relief, [len(down)]]))
            ends = np.minimum(stops, started[np.searchsorted(started, starts, "right")])
            trips[c] = covered(starts[~harmless], ends[~harmless], len(down))
    return trips
