"""A component's availability, failures, MTBF and MTTR, from its own record."""

import numpy as np

from kingpost.failures.timeline import Rows, Timeline

_HELD_ROWS = 3


def upkeep(failed: Rows, blank: Rows, timeline: Timeline) -> dict[str, float]:
    """From the usable rows in which it is failed, and those in which its state is missing.

    A blank is no repair. The last state holds for a few rows of it, and the rest is not counted.
    """
    first = timeline.begin_runs(blank)
    began = blank[first][np.cumsum(first) - 1]
    during = timeline.follows[began] & np.isin(began - 1, failed)
    held = timeline.follows[began] & (blank - began < _HELD_ROWS)
    down = timeline.durations[failed].sum() + timeline.durations[blank[during & held]].sum()
    seen = timeline.length - timeline.durations[blank[~held]].sum()
    record = {"availability": 1 - down / seen}
    if timeline.ordered:
        failures = timeline.begin_runs(np.union1d(failed, blank[during])).sum()
        per_failure = timeline.step_length / failures
        record |= {"failures": failures, "mtbf": (seen - down) * per_failure}
        record |= {"mttr": down * per_failure}
    return record
