"""The resilience metrics of one event. Between rows, the curve is a straight line."""

from math import nan
from typing import NamedTuple

import numpy as np

from kingpost.curves.events import Event
from kingpost.curves.restoration import SHARES, first_reached, restoring
from kingpost.runtime.arrays import Floats

_SIDE = 0.1  # The trapezoid's sides pass through the points at 10% and 90% of the depth.


class Metrics(NamedTuple):
    """One event's metrics, in the curve's units. NaN where the curve does not say."""

    depth: float
    loss: float
    """The area between the baseline and the curve below it (Bruneau)."""
    time_to_trough: float
    time_to_50: float
    time_to_90: float
    time_to_95: float
    time_to_99: float
    time_to_recover: float
    rapidity: float
    recovery_ratio: float
    """The share of the depth regained at the event's last row (Henry and Ramirez-Marquez)."""
    fall_rate: float
    time_degraded: float
    recovery_rate: float
    """With `fall_rate`, `depth` and `time_degraded`, Panteli's trapezoid."""
    robustness: float
    preserved: float
    """The area under the curve as a share of that under the baseline (Cimellaro; Ouyang)."""
    zobel: float


def measure_event(
    times: Floats,
    values: Floats,
    event: Event,
    *,
    worst: float = 0.0,
    window: float | None = None,
    outline: Floats | None = None,
    factor: Floats | None = None,
) -> Metrics:
    """Measure one event. Ratios count from `worst`, the value at which nothing works.

    `window` is Zobel's T*, the whole curve unless given. Shares are restored on `outline`, a
    smoothed copy of the event's rows, if that is given. `factor` is each row's seasonal factor, by
    which its loss counts: nothing on a closed day.
    """
    rows = slice(event.start, event.end + 1)
    elapsed, shortfall = times[rows] - times[event.start], event.baseline - values[rows]
    trough = event.trough - event.start
    depth = float(shortfall[trough])
    last = len(elapsed) - 1 if event.recovered is None else event.recovered - event.start
    to_trough = float(elapsed[trough])
    to_recover = nan if event.recovered is None else float(elapsed[last])
    lasting, bottom = restoring(
        shortfall.clip(max=depth), shortfall if outline is None else event.baseline - outline
    )
    limits = lasting[bottom] * (1 - np.array([_SIDE, *SHARES[:-1]]))
    reached = first_reached(elapsed, np.tile(lasting, (len(limits), 1)), limits, bottom)
    reached = np.fmin(np.where(np.isinf(reached), nan, reached), to_recover)
    to_10, to_50, to_90, to_95, to_99 = reached.tolist()
    most = 1 - _SIDE
    falling = _time_to_fall(elapsed, shortfall, most * depth) / most if event.start_seen else nan
    rising = (to_90 - to_10) / (most - _SIDE)
    normal = event.baseline - worst if event.baseline > worst else nan
    weight = np.ones(len(elapsed)) if factor is None else factor[rows]
    missing, due = np.trapezoid(
        [(weight * shortfall)[: last + 1], weight[: last + 1]], elapsed[: last + 1]
    )
    window = float(times[-1] - times[0]) if window is None else window
    return Metrics(
        depth=depth,
        loss=area_above_zero(elapsed, weight * shortfall),
        time_to_trough=to_trough,
        time_to_50=to_50,
        time_to_90=to_90,
        time_to_95=to_95,
        time_to_99=to_99,
        time_to_recover=to_recover,
        rapidity=_per(depth, to_recover - to_trough),
        recovery_ratio=1 - _per(float(shortfall[last]), depth),
        fall_rate=_per(depth, falling),
        time_degraded=round(float(np.maximum(to_10 - _SIDE * rising - falling, 0)), 10),
        recovery_rate=_per(depth, rising),
        robustness=1 - depth / normal,
        preserved=1 - _per(float(missing), normal * float(due)),
        zobel=1 - _per(depth / normal * to_recover, 2 * window) if to_recover <= window else nan,
    )


def area_above_zero(times: Floats, heights: Floats) -> float:
    """The area under the positive part of a line, exact where a segment crosses zero."""
    left, right = heights[:-1], heights[1:]
    above = np.maximum(left, 0) + np.maximum(right, 0)
    whole = np.abs(left) + np.abs(right)
    share = np.divide(above, whole, out=np.zeros(len(above)), where=whole > 0)
    return float(np.sum(above * share * np.diff(times)) / 2)


def _time_to_fall(elapsed: Floats, shortfall: Floats, limit: float) -> float:
    row = int(np.argmax(shortfall >= limit))
    if not row:
        return nan
    return float(np.interp(limit, shortfall[row - 1 : row + 1], elapsed[row - 1 : row + 1]))


def _per(amount: float, time: float) -> float:
    return amount / time if time > 0 else nan
