"""Where a curve stands at each row, judged from that row and the earlier ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kingpost.jit import kernel

Floats = NDArray[np.float64]

_LEAST_UNIT = 0.1  # of the last one, since a count of outages starts from nothing
_RECOVERED = 0.03  # an event is over when this share of its depth is left


class State(NamedTuple):
    """One value a row in each field. Higher performance is better; times are in steps."""

    unit: Floats
    """The curve's size so far. The fields down to `jitter` are shares of it."""
    shortfall: Floats
    """Below the baseline, or else the best value so far."""
    since_start: Floats
    depth: Floats
    """The deepest shortfall of the present event."""
    blip: Floats
    """Above the median of the last three values."""
    fast: Floats
    """The rise above a short running mean; `medium` and `slow` use longer ones."""
    medium: Floats
    slow: Floats
    jitter: Floats
    """The recent size of one step's change."""
    age: Floats
    """Since the present event began."""
    since_trough: Floats


def follow(time: Floats, value: Floats, baseline: float, size: float) -> State:
    """The states of one curve. `baseline` is NaN if unknown; its unit is at least `size`."""
    unit = np.maximum(np.maximum.accumulate(np.abs(value)), size)
    unit = np.maximum(unit, _LEAST_UNIT * unit[-1] or 1.0)
    before = [np.concatenate([np.full(lag, value[0]), value])[: len(value)] for lag in (1, 2)]
    steady = np.median([value, *before], axis=0)
    best = np.maximum.accumulate(steady) if np.isnan(baseline) else np.full(len(value), baseline)
    depth, began, trough = _events(time, best - steady)
    moves = np.abs(value - before[0]) / np.sqrt(np.diff(time, prepend=time[0] - 1).clip(1))
    amounts = (
        best - value,
        value - value[0],
        np.maximum(depth, best - value),
        value - steady,
        *(value - running_mean(time, value, span) for span in (1.5, 5.0, 16.0)),
        running_mean(time, moves, 5.0),
    )
    return State._make([unit, *(amount / unit for amount in amounts), time - began, time - trough])


@kernel
def running_mean(time: Floats, value: Floats, span: float) -> Floats:
    """An exponentially weighted mean that forgets in real time, so gaps count."""
    mean = value.copy()
    for row in range(1, len(value)):
        kept = np.exp((time[row - 1] - time[row]) / span)
        mean[row] = kept * mean[row - 1] + (1 - kept) * value[row]
    return mean


@kernel
def _events(time: Floats, shortfall: Floats) -> tuple[Floats, Floats, Floats]:
    """The depth, start and trough so far of the event that each row is in."""
    depth, began, trough = shortfall.copy(), time.copy(), time.copy()
    for row in range(1, len(time)):
        if shortfall[row] > _RECOVERED * max(depth[row - 1], 0.0):
            began[row] = began[row - 1]
            if shortfall[row] < depth[row - 1]:
                depth[row], trough[row] = depth[row - 1], trough[row - 1]
    return depth, began, trough
