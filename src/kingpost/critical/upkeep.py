"""A component's availability, failures, MTBF and MTTR, from its own record."""

import numpy as np

from kingpost.critical.timeline import Rows, Timeline

_HELD_ROWS = 3


def upkeep(failed: Rows, blank: Rows, timeline: Timeline) -> dict[str, float]:
    """From the usable rows in which it is failed, and those in which its state is missing.

    A blank is no repair. The last state holds for a few rows of it, and the rest is not counted.
    """
    first = _starts(blank, timeline)
    began = blank[first][np.cumsum(first) - 1]
    during = timeline.follows[began] & np.isin(began - 1, failed)
    held = timeline.follows[began] & (blank - began < _HELD_ROWS)
    down = timeline.durations[failed].sum() + timeline.durations[blank[during & held]].sum()
    seen = timeline.length - timeline.durations[blank[~held]].sum()
    record = {"availability": 1 - down / seen}
    if timeline.ordered:
        failures = _starts(np.union1d(failed, blank[during]), timeline).sum()
        per_failure = timeline.step_length / failures
        record |= {"failures": failures, "mtbf": (seen - down) * per_failure}
        record |= {"mttr": down * per_failure}
    return record


def _starts(rows: Rows, timeline: Timeline) -> np.ndarray:
    """Which of some rising rows begin a run."""
    return np.asarray((np.diff(rows, prepend=-2) > 1) | ~timeline.follows[rows])
