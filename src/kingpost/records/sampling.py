"""How a log was written: at a steady rate or on change, with which gaps, and what step suits it.

A *wait* is the time from one row of a series to its next.
"""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import median_filter

from kingpost.records.clock import Clock
from kingpost.runtime.arrays import Array, Flags, Floats
from kingpost.runtime.spans import DAY, HOUR, MINUTE, WEEK
from kingpost.runtime.text import significant

ALIKE = 1.5
"""Two waits within this factor of each other are the same step, but for jitter."""
FEWEST_WAITS = 8
"""Fewer cannot show that rows were sampled at a rate."""
_GAP, _GAP_IF_IRREGULAR = 3, 30  # times the usual wait
_UNEVEN = 0.25  # of the waits, or of their time, differ from the usual one
_ON_CHANGE = 0.75  # of the rows differ from the one before
_ROUND_SECONDS = (
    *(0.001, 0.01, 0.1, 1, 5, 10, 30),
    *(minutes * MINUTE for minutes in (1, 5, 10, 15, 30)),
    *(HOUR, 6 * HOUR, DAY, WEEK),
)
_ROWS_A_UNIT, _PLENTY_OF_ROWS, _PLENTY_OF_CELLS = 100_000, 1_000_000, 30_000_000
_FINEST = 24  # steps to the usual event. A finer grid only shortens how far models look back.


def skips_rows(steps: Floats) -> Flags:
    """Which waits, counted in the log's steps, leave out at least one row."""
    return steps > ALIKE


def find_gaps(waits: Floats, routine: float = 0.8) -> Flags:
    """Which waits are so long that nothing is known of their time: gaps in the record.

    A dropped row or two is no gap, nor is a slower rate of logging, nor any wait up to the
    `routine` quantile. Where waits vary widely anyway, only a far longer one is.
    """
    if not len(waits):
        return np.zeros(0, bool)
    short, long, longest = np.quantile(waits, [0.2, 0.8, routine])
    usual = np.maximum(longest, median_filter(waits, 5, mode="mirror"))
    return np.asarray(waits > usual * (_GAP if long <= ALIKE * short else _GAP_IF_IRREGULAR))


def is_uneven(waits: Floats) -> bool:
    """Whether a log keeps to no one rate: many waits, gaps aside, differ from the usual one."""
    waits = waits[waits > 0]
    if not len(waits) or waits.min() == waits.max():
        return False
    usual, waits = np.median(waits), waits[~find_gaps(waits)]
    off_rate = (waits > ALIKE * usual) | (waits < usual / ALIKE)
    return bool(max(off_rate.mean(), waits @ off_rate / waits.sum()) >= _UNEVEN)


def is_on_change(states: Iterable[Array], among: Flags | slice = slice(None)) -> bool:
    """Whether rows were written on change: most differ from the row before in one of the `states`.

    `among` picks the pairs of neighbouring rows to judge by. Columns are read only until it is sure.
    """
    changed: Flags | bool = False
    for column in states:
        changed = changed | (column[1:] != column[:-1])[among]
        if np.sum(changed) > _ON_CHANGE * np.size(changed):
            return True
    return False


def choose_step(
    changes: Floats, durations: Floats, windows: Floats, columns: int, clock: Clock, polled: bool
) -> float:
    """The step of an even grid, on the line, for records that change at these times.

    It is the step on which all `changes` already lie, or else a round one that resolves most
    `durations`. If those are the waits of signals that are `polled` at one rate, it is that rate.
    It must cover `windows` of these lengths in a modest number of rows.
    """
    most = min(_ROWS_A_UNIT * len(windows), _PLENTY_OF_ROWS, _PLENTY_OF_CELLS / columns)
    rows = max(_ROWS_A_UNIT, most)
    usual = float(np.median(durations[durations > 0])) if (durations > 0).any() else 0.0
    offsets = changes - changes.min(initial=np.inf)
    common = 0 if (offsets % 1).any() else float(np.gcd.reduce(offsets.astype(np.int64)))
    if common and windows.sum() / common <= max(rows, len(changes)) and usual <= _FINEST * common:
        return common
    at_one_rate = polled and len(durations) >= FEWEST_WAITS and not is_uneven(durations)
    if at_one_rate and usual and windows.sum() / usual <= max(rows, len(changes)):
        return significant(usual, 3)
    if second := clock.length("second"):
        sizes = [seconds * second for seconds in _ROUND_SECONDS]
    else:
        sizes = [10.0**power for power in range(-6, 16)]
    fitting = [size for size in sizes if windows.sum() / size <= rows] or sizes[-1:]
    return max([size for size in fitting if size <= usual / 2], default=fitting[0])
