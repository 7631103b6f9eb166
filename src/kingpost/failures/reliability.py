"""A component's reliability statistics, from its own record: availability, MTBF and MTTR."""

import numpy as np

from kingpost.failures.timeline import Timeline
from kingpost.records.events.exact import Exact
from kingpost.records.events.grid import Spells
from kingpost.runtime.arrays import Integers

STATISTICS = "availability", "failures", "mtbf", "mttr"
HELD_ROWS = 3  # A dropped reading or two is no unknown state, and a long silence is no uptime.


def reliability(failed: Integers, blank: Integers, timeline: Timeline) -> dict[str, float]:
    """The `STATISTICS`, from the usable rows in which it is failed and in which it is blank.

    A blank is no repair. The last state holds for a few rows of it, and the rest is not counted.
    Rows with no past have only an availability.
    """
    first = timeline.begin_runs(blank)
    began = blank[first][np.cumsum(first) - 1]
    during = timeline.follows[began] & np.isin(began - 1, failed)
    held = timeline.follows[began] & (blank - began < HELD_ROWS)
    down = timeline.durations[failed].sum() + timeline.durations[blank[during & held]].sum()
    seen = timeline.length - timeline.durations[blank[~held]].sum()
    failures = timeline.begin_runs(np.union1d(failed, blank[during])).sum()
    each = timeline.step_length / failures
    values = [1 - down / seen, failures, (seen - down) * each, down * each]
    return dict(zip(STATISTICS, values if timeline.memory else values[:1], strict=False))


def exact_reliability(spells: Spells, timeline: Timeline, exact: Exact) -> dict[str, float]:
    """The `STATISTICS`, from the exact times of its failures. Moments have only two of them."""
    down = float(exact.spread(spells) @ timeline.usable)
    failures = int(spells.events @ timeline.usable[spells.first])
    each = timeline.step_length / (failures or np.nan)
    values = 1 - down / timeline.length, failures, (timeline.length - down) * each, down * each
    measures = dict(zip(STATISTICS, values, strict=True))
    return measures if down else {name: measures[name] for name in ("failures", "mtbf")}
