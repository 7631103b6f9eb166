"""Find the events in a curve: the spells below its baseline that noise does not explain."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from kingpost.curves.baseline import Baseline
from kingpost.curves.noise import Noise, is_two_valued, smooth
from kingpost.runtime.arrays import Floats, runs

# An exponential recovery never arrives, so within this share of the depth it counts as over.
# Noise widens the margin, up to the second figure.
CLOSE_ENOUGH = 0.01, 0.1
BRIEF = 0.05  # Of an event's length.
FRESH_SHOCK = 0.15  # Of its depth.
_DECISION_INTERVAL = 5  # Standard deviations, as is customary with an allowance of a half.


class Event(NamedTuple):
    """Rows of the curve, and the level that they are measured against."""

    start: int
    """The last row at the baseline, or the curve's first if it starts below."""
    trough: int
    recovered: int | None
    """The first row back at the baseline. None while the event lasts."""
    end: int
    """The last row that adds to the loss: past `recovered` where recovery has a long tail."""
    baseline: float
    start_seen: bool = True


def find_events(times: Floats, values: Floats, baseline: Baseline) -> list[Event]:
    """The events in time order. On an up/down record they are exactly the outages."""
    if baseline.kind == "highest":  # Normal is unknown, so a return to it is too.
        return [Event(0, int(values.argmin()), None, len(values) - 1, baseline.level[0], False)]
    level = baseline.level - 1e-12 * np.abs(baseline.level)
    raw, lasting = level - values, level - smooth(values, baseline.noise)
    # Smoothing bridges noise. A return far larger than any noise lies between two events.
    lasting = np.where(lasting - raw > 2 * baseline.least_depth, raw, lasting)
    deep_before = np.r_[0, np.cumsum(raw > baseline.least_depth)]
    spells = _spells(times, np.maximum(raw, lasting), baseline)
    events: list[Event] = []
    for number, (first, stop) in enumerate(spells):
        if deep_before[stop] > deep_before[first]:
            earliest = spells[number - 1][1] if number else 0
            earliest = max(earliest, events[-1].end if events else 0)
            latest = spells[number + 1][0] if number + 1 < len(spells) else len(values)
            events.append(_event(raw, baseline, first, stop, earliest, latest))
    if not events or not baseline.noise.jitter or baseline.kind == "peak":
        return events
    limits = [event.start for event in events[1:]] + [len(values) - 1]
    return [
        _with_tail(event, raw, limit, baseline.margin[event.end] / 2)
        for event, limit in zip(events, limits, strict=True)
    ]


def _with_tail(event: Event, shortfall: Floats, limit: int, spread: float) -> Event:
    """The event, extended over the rows that still add to its loss.

    Noise hides the end of a slow recovery in any one row, but not in the rows' running sum. If
    the tail holds much of the loss, the first row back was noise, and recovery is dated later.
    """
    tail = shortfall[event.end + 1 : min(limit, 2 * event.end - event.start) + 1]
    excess = np.cumsum(np.r_[0, tail - spread / 2])
    # Page's CUSUM test ends the tail at a real return, so that a later dip is no part of it.
    returned = np.maximum.accumulate(excess) - excess > _DECISION_INTERVAL * spread
    excess = excess[: int(returned.argmax()) or None]
    rows = int(excess.argmax())
    end, recovered = event.end + rows, event.recovered
    slight = CLOSE_ENOUGH[1] * shortfall[event.start : end + 1].sum()
    if recovered is not None and (late := int(np.argmax(excess[rows] - excess <= slight))):
        near = CLOSE_ENOUGH[1] * shortfall[event.trough]
        if len(back := np.flatnonzero(shortfall[event.end + late : limit + 1] <= near)):
            recovered = event.end + late + int(back[0])
    return event._replace(recovered=recovered, end=max(end, recovered or 0))


def _spells(times: Floats, shortfall: Floats, baseline: Baseline) -> list[tuple[int, int]]:
    """The runs of rows beyond the margin."""
    firsts, _ = runs(shortfall > 0)
    if not len(firsts):
        return []
    depth = np.zeros(len(shortfall))
    depth[firsts[0] :] = np.repeat(
        np.maximum.reduceat(shortfall, firsts), np.diff(firsts, append=len(shortfall))
    )
    margin = np.clip(baseline.margin, *(share * depth for share in CLOSE_ENOUGH))
    beyond = shortfall > np.minimum(margin, baseline.least_depth)
    spells: list[tuple[int, int]] = []
    up_or_down, deep = is_two_valued(shortfall), shortfall > baseline.least_depth
    for first, stop in zip(*(rows.tolist() for rows in runs(beyond)), strict=True):
        if spells and first <= spells[-1][1]:
            if stop <= spells[-1][1]:
                continue
            first = spells.pop()[0]
        elif spells and not up_or_down:
            began, ended = spells[-1]
            # Neither a few good days in a long event nor a dropped reading is a recovery. Noise
            # leaves the margin too, so what follows must still be under a shock.
            brief = times[first - 1] - times[ended] < BRIEF * (times[ended] - times[began])
            goes_on = np.any(deep[first:stop] | baseline.shocked[first:stop])
            if brief and goes_on and baseline.level[began] >= baseline.level[first]:
                first = spells.pop()[0]
        # The margin may be that of a deeper neighbour, but a dip must regain its own depth.
        if deep[first:stop].any():
            own = shortfall[first:stop].max()
            while stop < len(shortfall) and shortfall[stop] > CLOSE_ENOUGH[1] * own:
                stop += 1
        spells.append((first, stop))
    return spells


def _event(
    shortfall: Floats, baseline: Baseline, first: int, stop: int, earliest: int, latest: int
) -> Event:
    """Widen a spell from the margin to the baseline itself, where the curve soon gets there."""
    trough = first + int(shortfall[first:stop].argmax())
    lead = np.arange(first - 1, max(earliest, 2 * first - trough - 3) - 1, -1)
    tail = np.arange(stop, min(latest, 2 * stop - first + 2))
    left, back = lead[shortfall[lead] <= 0], tail[shortfall[tail] <= 0]
    start = int(left[0]) if len(left) else max(first - 1, 0)
    recovered: int | None
    if len(back):
        end = recovered = int(back[0])
    else:
        end = int(tail[-1]) if len(tail) else stop - 1
        # A curve that ends just inside the margin may only be passing through it.
        recovered = stop if stop + 2 < len(shortfall) else None
    noise = 2 * baseline.margin[trough]
    start += _rows_before_step(shortfall[start : trough + 1], noise)
    if recovered is not None:
        recovered -= _rows_before_step(shortfall[trough : recovered + 1][::-1], noise)
    return Event(start, trough, recovered, end, float(baseline.level[trough]), first > 0)


def _rows_before_step(shortfall: Floats, noise: float) -> int:
    """How many rows at an event's edge lie before a sharp step, and so outside it.

    A sharp step dates an event, though noise keeps a few rows beside it under the baseline.
    """
    step = int(np.argmax(shortfall > CLOSE_ENOUGH[1] * shortfall.max()))
    if not (step and noise) or np.median(shortfall[:step]) > noise:
        return 0
    return step - 1 if shortfall[step] > 5 * max(noise, shortfall[:step].max()) else 0


def outline(values: Floats, event: Event, noise: Noise) -> Floats:
    """The event's rows without what is brief beside its length, such as a holiday in a year."""
    curve = values[event.start : event.end + 1]
    reach = min(len(curve) // (15 if noise.rough else 100), 5) if noise.jitter else 0
    return np.asarray(median_filter(curve, 2 * reach + 1, mode="nearest"))


def find_shocks(curve: Floats, event: Event, least_depth: float) -> list[tuple[int, int]]:
    """The rows at which each fall of the event's outline starts and ends: two falls in a W."""
    from scipy.signal import find_peaks  # Slow to import, and forecasts need only the events.

    fall = max(least_depth, FRESH_SHOCK * (event.baseline - curve.min()))
    # Walls at both ends let a fall that is under way at either end count.
    walled = np.r_[event.baseline, curve, event.baseline]
    troughs = find_peaks(-walled, prominence=fall)[0] - 1
    if len(troughs) < 2:
        return [(event.start, event.trough)]
    peaks = [int(b - curve[a : b + 1][::-1].argmax()) for a, b in pairwise(troughs)]
    return [
        (event.start + int(peak), event.start + int(trough))
        for peak, trough in zip([0, *peaks], troughs, strict=True)
    ]


def as_steps(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The corners of a curve on which each value holds until the next row, as up or down does.

    Among even rows the last holds for one step; a record of changes ends with it.
    Row `i` becomes rows `2 i` and `2 i + 1`.
    """
    step = np.median(np.diff(times)) if len(times) > 1 else 1.0
    step *= 1 if np.mean(np.isclose(np.diff(times), step, 0.2)) > 0.5 or len(times) < 3 else 1e-9
    return np.c_[times, np.r_[times[1:], times[-1] + step]].ravel(), np.repeat(values, 2)
