"""The rows before a service began, which look like a shock that the record opens in.

Repairs start at once, and a record made of them ends soon after. A service that has yet to begin
idles for weeks, at a small share of its later level, and its record runs on long after.
"""

from collections.abc import Callable

import numpy as np

from kingpost.curves.survey import Survey
from kingpost.records.curves import Curve
from kingpost.runtime.spans import DAY, MINUTE

_IDLE_DAYS, _IDLE_ROWS = 28, 3
_IDLE = 0.1  # Of the later level. A service that runs at more has begun, and is under a shock.
_RUNS_ON = 2  # Times as long as the climb.


def from_launch(curve: Curve, survey: Callable[[Curve], Survey]) -> tuple[Survey, int]:
    """The survey of the rows since the service began, and how many rows came before those.

    A baseline, a ceiling or a total says what was due from the first row, so none is left out.
    """
    whole = survey(curve)
    scale, clock = whole.scale, whole.clock
    due = scale.baseline, scale.ceiling(curve.total, whole.whole), curve.total
    is_service = not scale.lower_is_better and whole.observed.min() >= 0
    if not (is_service and clock.minutes) or any(one is not None for one in due):
        return whole, 0
    curve = curve.rows(np.isfinite(curve.performance))
    times, rows = clock.elapsed(curve.time), np.arange(len(curve.time))
    days = times * clock.minutes * MINUTE / DAY
    idle = max(int(days.searchsorted(_IDLE_DAYS)), _IDLE_ROWS)
    zeros = int(np.argmax(curve.performance > 0))
    first = zeros if idle <= zeros < len(rows) - idle else 0
    found = survey(curve.rows(rows >= first)) if first else whole
    if not found.events or found.events[0].start_seen or found.events[0].start:
        return found, first
    opening = found.events[0]
    if opening.recovered is None:
        return whole, 0
    up = int(curve.time.searchsorted(found.dates[opening.recovered]))
    idled = up // 2 >= idle and curve.performance[: up // 2].mean() < _IDLE * opening.baseline
    if (first or idled) and _RUNS_ON * (times[up] - times[first]) < times[-1] - times[up]:
        return survey(curve.rows(rows >= up)), up
    return whole, 0
