"""The resilience metrics of one event. Between rows, the curve is a straight line."""

from math import nan
from typing import NamedTuple

import numpy as np

from kingpost.curves.events import Event
from kingpost.curves.noise import Floats


class Metrics(NamedTuple):
    """In the units of the values and the times. NaN where the curve does not say."""

    depth: float
    loss: float
    """The area between the baseline and the curve below it (Bruneau)."""
    time_to_trough: float
    time_to_50: float
    time_to_90: float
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
) -> Metrics:
    """Ratios count from `worst`, the value at which nothing works.

    `window` is Zobel's T*, the whole curve unless given. Whether a level has been kept is judged
    on `outline`, a smoothed copy of the event's rows, if that is given.
    """
    rows = slice(event.start, event.end + 1)
    elapsed, shortfall = times[rows] - times[event.start], event.baseline - values[rows]
    trough = event.trough - event.start
    depth = float(shortfall[trough])
    last = len(elapsed) - 1 if event.recovered is None else event.recovered - event.start
    lasting = (shortfall if outline is None else event.baseline - outline)[: last + 1].copy()
    lasting[trough] = depth
    if event.recovered is not None:
        lasting[last] = min(lasting[last], shortfall[last])
    to_10, to_50, to_90 = (
        _time_to_regain(elapsed[trough:], lasting[trough:], share) for share in (0.1, 0.5, 0.9)
    )
    to_trough = float(elapsed[trough])
    to_recover = nan if event.recovered is None else float(elapsed[last])
    # The trapezoid's sides pass through the points at 10% and 90% of the depth.
    falling = _time_to_fall(elapsed, shortfall, 0.9 * depth) / 0.9 if event.start_seen else nan
    rising = (to_90 - to_10) / 0.8
    normal = event.baseline - worst if event.baseline > worst else nan
    missing = float(np.trapezoid(shortfall[: last + 1], elapsed[: last + 1]))
    window = float(times[-1] - times[0]) if window is None else window
    return Metrics(
        depth=depth,
        loss=area_above_zero(elapsed, shortfall),
        time_to_trough=to_trough,
        time_to_50=to_50,
        time_to_90=to_90,
        time_to_recover=to_recover,
        rapidity=_per(depth, to_recover - to_trough),
        recovery_ratio=1 - _per(float(shortfall[last]), depth),
        fall_rate=_per(depth, falling),
        time_degraded=round(float(np.maximum(to_10 - 0.1 * rising - falling, 0)), 10),
        recovery_rate=_per(depth, rising),
        robustness=1 - depth / normal,
        preserved=1 - _per(missing, normal * float(elapsed[last])),
        zobel=1 - _per(depth / normal * to_recover, 2 * window) if to_recover <= window else nan,
    )


def area_above_zero(times: Floats, heights: Floats) -> float:
    """Exact where a segment crosses zero, which clipping the heights would not be."""
    left, right = heights[:-1], heights[1:]
    above = np.maximum(left, 0) + np.maximum(right, 0)
    whole = np.abs(left) + np.abs(right)
    share = np.divide(above, whole, out=np.zeros(len(above)), where=whole > 0)
    return float(np.sum(above * share * np.diff(times)) / 2)


def _time_to_regain(elapsed: Floats, shortfall: Floats, share: float) -> float:
    """When the shortfall, which starts at its depth, has shrunk by `share` for good."""
    limit = (1 - share) * shortfall[0]
    beyond = np.flatnonzero(shortfall > limit)
    if not len(beyond) or beyond[-1] == len(shortfall) - 1:
        return nan
    return _crossing(elapsed, shortfall, int(beyond[-1]), limit)


def _time_to_fall(elapsed: Floats, shortfall: Floats, limit: float) -> float:
    row = int(np.argmax(shortfall >= limit))
    return _crossing(elapsed, shortfall, row - 1, limit) if row else nan


def _crossing(times: Floats, heights: Floats, row: int, level: float) -> float:
    share = (level - heights[row]) / (heights[row + 1] - heights[row])
    return float(times[row] + share * (times[row + 1] - times[row]))


def _per(amount: float, time: float) -> float:
    return amount / time if time > 0 else nan
