"""A normal that wanders: each event is measured from the level that held just before it.

A baseline is a forecast of what the curve would have done. So a trailing median takes the place
of the record's one level only if it forecasts the calm rows better, an event's length ahead.
"""

import numpy as np
import pandas as pd
from scipy.ndimage import grey_closing

from kingpost.curves.baseline import Baseline
from kingpost.curves.events import CLOSE_ENOUGH, FRESH_SHOCK, Event
from kingpost.curves.noise import smooth
from kingpost.runtime.arrays import Flags, Floats

_FEWEST_ROWS = 12
_HOLIDAY = 4  # Rows. So brief a dip does not end a calm.
_FEWEST_HORIZONS = 6  # The calm rows must hold so many for the two forecasts to be compared.


def follow_drift(
    values: Floats, steady: Baseline, events: list[Event], cycle: float, year: float
) -> tuple[Baseline, Flags] | None:
    """The baseline, and the rows over which it is held for an event. None if one level does best.

    `events` are those below the `steady` baseline. The horizon is at least a `cycle` and at most a
    `year`, both in rows.
    """
    calm_rows, shortest = np.sum(_outside(events, len(values))), max(_FEWEST_ROWS, round(cycle))
    if not events or calm_rows < _FEWEST_HORIZONS * shortest:
        return None
    longest = max(event.end - event.start for event in events)
    horizon = max(shortest, round(min(longest, year, calm_rows / _FEWEST_HORIZONS)))
    recent = _trailing_median(values, np.ones(len(values), bool), horizon)
    events = [_from_onset(event, values, recent) for event in events]
    calm = _outside(events, len(values))
    window = _best_window(values[calm], horizon, float(np.median(steady.level)))
    if window is None and np.ptp(steady.level):  # A fitted decline too must be held through events.
        window = horizon
    if window is None:
        return None
    before = _trailing_median(values, calm, window)
    held = _hold(smooth(values, steady.noise), before, steady.margin, events, horizon)
    is_held = np.isfinite(held)
    between = _trailing_median(values, calm & ~is_held, window)  # NaN if too few rows are left.
    level = np.where(is_held, held, np.where(np.isnan(between), before, between))
    # The least depth allows for the wandering, of which a lower level has already taken its part.
    wandered = (steady.level - level).clip(0, steady.least_depth / 2) * is_held
    least = steady.least_depth - wandered
    return steady._replace(level=level, least_depth=least, kind="recent"), is_held


def _outside(events: list[Event], rows: int) -> Flags:
    calm = np.ones(rows, bool)
    for event in events:
        calm[event.start + event.start_seen : event.end + (event.recovered is None)] = False
    return calm


def _from_onset(event: Event, values: Floats, recent: Floats) -> Event:
    """The event, less any calm below the one level that precedes its fall.

    That holds no fall of its own, and ends at the last row that is at its `recent` median.
    """
    rows = slice(event.start, event.trough + 1)
    lasting = grey_closing(values[rows], (_HOLIDAY + 1,), mode="nearest")
    depth = event.baseline - values[event.trough]
    before_fall = np.cumsum(recent[rows] - lasting > FRESH_SHOCK * depth) == 0
    before_fall &= np.cumsum(event.baseline - lasting > depth / 2) == 0
    calm = np.flatnonzero(before_fall & (values[rows] >= recent[rows]))
    if not len(calm):
        return event
    return event._replace(start=event.start + int(calm[-1]), start_seen=True)


def _best_window(calm: Floats, horizon: int, steady: float) -> int | None:
    """The rows of the trailing median that best forecasts the median of the next `horizon`.

    None unless it beats the `steady` level by a standard error (Breiman's rule).
    """
    rows = pd.Series(calm)
    ahead = rows.rolling(horizon).median().shift(-horizon)[horizon - 1 :]
    gains = {}
    for window in horizon, 2 * horizon, 4 * horizon:
        trailing = rows.rolling(window, min_periods=horizon).median()
        gains[window] = ((ahead - steady).abs() - (ahead - trailing).abs()).dropna()
    window, gain = max(gains.items(), key=lambda item: item[1].mean())
    return window if gain.mean() > gain.std() * np.sqrt(horizon / len(gain)) else None


def _trailing_median(values: Floats, calm: Flags, window: int) -> Floats:
    """At each row, that of the last `window` calm rows."""
    medians = pd.Series(values)[calm].rolling(window, min_periods=_FEWEST_ROWS).median()
    return medians.reindex(range(len(values))).ffill().bfill().to_numpy(float)


def _hold(
    values: Floats, before: Floats, margin: Floats, events: list[Event], horizon: int
) -> Floats:
    """The level before each event, from when the curve left it until it is back. NaN elsewhere.

    A median that went on trailing would sink to meet a lasting drop, and call that a recovery.
    """
    held, level, free = np.full(len(values), np.nan), None, 0
    stops = [event.start for event in events[1:]] + [len(values)]
    for event, stop in zip(events, stops, strict=True):
        level = before[event.start] if level is None else level
        near = min(margin[event.end], CLOSE_ENOUGH[1] * (level - values[event.trough]))
        back = event.end + np.flatnonzero(values[event.end : stop + 1] >= level - near)
        first = min(max(free, event.start - horizon), event.start)
        left = first + np.flatnonzero(values[first : event.start + 1] >= level - near)
        free = back[0] + 1 if len(back) else stop
        held[left[-1] if len(left) else first : free] = level
        level = None if len(back) else level
    return held
