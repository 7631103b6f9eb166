"""A curve so far, in units of its own depth and age: the inputs of the prior.

Depth and age only scale the inputs here. `kingpost.curves` decides whether there is an event, and
dates it. Any change to the features needs the weights trained again.
"""

from collections.abc import Iterable
from math import inf, nan
from typing import NamedTuple

import numpy as np

from kingpost.kernels.jit import kernel
from kingpost.recovery.forecast.prior.lines import value_at
from kingpost.recovery.forecast.prior.storms import Outage
from kingpost.runtime.arrays import Floats, Integers, Singles

FARTHEST = 600
"""In strides. The prior was trained no further ahead, and expects no change after that."""
ROWS_AN_AGE = 60
"""A finer record is read in strides of several steps."""

_LAGS = np.array([1.0, 2, 3, 4, 6, 9, 14])  # In strides.
_AGES = np.array([0, 0.07, 0.15, 0.25, 0.37, 0.5, 0.63, 0.76, 0.88, 1, 1.4, 2, 3, 5])
_RECENT, _LEAD_IN = 16, 60  # Rows.
_REACH = 10  # No quantile lies further from the last value than so many ranges of the data.
_TINY = 1e-100
_YARDSTICKS = 11
_SHAPE = len(_LAGS) + len(_AGES) - 1 + 27
OUTLINE = slice(len(_LAGS), _SHAPE - 4)
"""The inputs that describe the whole event, and not its last rows, its time scale or the lead."""


class Setting(NamedTuple):
    """What is known of a curve besides its values. Higher is better."""

    hours: float = nan
    """In one step. NaN if the times are bare numbers."""
    baseline: float = nan
    worst: float = -inf
    best: float = inf
    past_peak: bool = False


class Standing(NamedTuple):
    """A curve's state at each forecast origin, computed from no later row."""

    value: Floats
    normal: Floats
    """The given baseline, or else the level before the present fall."""
    depth: Floats
    """The range of the values since that fall began."""
    size: Floats
    """The scale of a change that matters now: small once the curve is near normal."""
    reach: Floats
    age: Floats
    """In steps, as are the next two."""
    since_trough: Floats
    stride: Floats
    hours: Floats
    slope: Floats
    """The change in a step, over the later half of the time since the trough."""
    damping: Floats
    """The rate at which that slope has been dying away."""
    shape: Singles
    """(origins, features)"""
    outage: Outage
    """The same in real time, at origins in a storm."""

    @classmethod
    def join(cls, parts: Iterable["Standing"]) -> "Standing":
        *fields, outages = zip(*parts, strict=True)
        return cls._make([*map(np.concatenate, fields), Outage.join(outages)])

    def take(self, origins: Integers) -> "Standing":
        return Standing._make([*(field[origins] for field in self[:-1]), self.outage.take(origins)])

    def encode(self, later: Floats) -> Floats:
        """Encode a later value as the network's target: its change on an arcsinh scale."""
        return np.asarray(self._height(later) - self._height(self.value))

    def decode(self, outputs: Floats) -> Floats:
        """The change in value for outputs of (quantiles, origins)."""
        heights = (outputs + self._height(self.value)).clip(-30, 30)
        change = self.normal + self.size * np.sinh(heights) - self.value
        return np.asarray(change.clip(-self.reach, self.reach))

    def inputs(self, lead: Floats) -> Singles:
        """(origins, inputs) for a forecast of `lead` steps from each origin."""
        lead = lead.clip(self.stride / 4, FARTHEST * self.stride)
        shortfall = (self.normal - self.value).clip(0)
        left = (shortfall / self.depth).clip(0.01, 1)
        exponential = self.value + shortfall * (1 - left ** (lead / (self.since_trough + 1)))
        trend = self.value - self.slope * np.expm1(-self.damping * lead) / self.damping
        # A trend stops at normal if it has a shortfall to close, and at a depth or two otherwise.
        limit = np.where(shortfall > 0, self.normal, self.value + 2 * self.depth)
        ahead = (
            np.log(lead / self.stride) / 2 - 1,
            np.log(lead / self.age) / 2,
            np.log(lead / (self.since_trough + self.stride)) / 2,
            np.nan_to_num(np.log(lead * self.hours / 100) / 4),
            self.encode(exponential),
            self.encode(trend.clip(self.value - 2 * self.depth, limit)) / 2,
        )
        return np.column_stack([self.shape, np.array(ahead, np.float32).T])

    def _height(self, value: Floats) -> Floats:
        return np.asarray(np.arcsinh((value - self.normal) / self.size))


def standing_at(time: Floats, value: Floats, origins: Integers, setting: Setting) -> Standing:
    """`time` is in steps, and `origins` are rows."""
    yardsticks, shape = _read(time, value, origins, *map(float, setting))
    return Standing._make([*yardsticks, shape, Outage.none(len(origins))])


@kernel
def _read(
    time: Floats,
    value: Floats,
    origins: Integers,
    hours: float,
    baseline: float,
    worst: float,
    best: float,
    past_peak: float,
) -> tuple[Floats, Singles]:
    yardsticks = np.empty((_YARDSTICKS, len(origins)))
    shape = np.empty((len(origins), _SHAPE), np.float32)
    area, top, bottom = np.zeros(len(value)), value.copy(), value.copy()
    drawdown = np.zeros(len(value))
    for row in range(1, len(value)):
        area[row] = area[row - 1] + (value[row] + value[row - 1]) * (time[row] - time[row - 1]) / 2
        # A level counts as reached once two rows reach it, so that one wild reading does not.
        top[row] = max(top[row - 1], min(value[row], value[row - 1]))
        bottom[row] = min(bottom[row - 1], value[row])
        drawdown[row] = max(drawdown[row - 1], max(top[row], value[row - 1]) - value[row])
    for place, now in enumerate(origins):
        last, given = value[now], not np.isnan(baseline)
        goal = baseline if given else max(top[now], last)
        jitter = _jitter(value, now)
        onset = _onset(value, now, last + max((goal - last) * 2 / 3, 3 * jitter))
        trough, high, rebound = onset, value[onset], value[onset]
        for row in range(onset, now + 1):
            if value[row] <= value[trough]:
                trough, rebound = row, value[row]
            high, rebound = max(high, value[row]), max(rebound, value[row])
        lead_in = max(0, onset - min(max(now - onset, 6), _LEAD_IN))
        before = _median(value[lead_in : onset + 1].copy())
        # A blow may follow another, whose level is then not normal.
        usual = max(before, _median(value[max(0, onset - _LEAD_IN) : onset + 1].copy()))
        normal = baseline if given else max(usual, (before + value[onset]) / 2) if onset else high
        # A flat spell has no depth, so the whole range or the level serves as one.
        depth = max(high, normal) - value[trough] or top[now] - bottom[now]
        depth = depth or max(abs(last), abs(normal), _TINY)
        size = 0.15 * abs(normal - last) + jitter + 0.005 * depth
        if not (onset or given):  # It may be climbing from a shock, towards a level never seen.
            size += 0.1 * max(last - value[0], 0.0)
        age = max(time[now] - time[onset], 1.0)
        stride = max(age / ROWS_AN_AGE, 1.0)
        reach = _REACH * (max(goal, high) - bottom[now])
        since = time[now] - time[trough]
        half = max(since / 2, stride) if since else stride
        middle = value_at(time, value, time[now] - half)
        slope, earlier_slope = (
            (last - middle) / half,
            (middle - value_at(time, value, time[now] - 2 * half)) / half,
        )
        slowing = (
            np.log(min(max(earlier_slope / slope, 0.2), 20)) if slope * earlier_slope > 0 else 0.0
        )
        damping = max(slowing, 1e-3) / half
        slope *= damping * half / np.expm1(damping * half)
        yardsticks[:, place] = (
            last,
            normal,
            depth,
            size,
            reach,
            age,
            since,
            stride,
            hours,
            slope,
            damping,
        )

        out = shape[place]
        for k, lag in enumerate(_LAGS):
            earlier = value_at(time, value, time[now] - lag * stride)
            out[k] = np.arcsinh((earlier - last) / (0.3 * size + 2 * jitter)) / 2
        for k in range(len(_AGES) - 1):
            mean = _mean(
                time, value, area, time[now] - _AGES[k + 1] * age, time[now] - _AGES[k] * age
            )
            out[len(_LAGS) + k] = np.arcsinh(2 * (mean - last) / depth)
        still = 0.0
        for row in range(max(now - 5, 1), now + 1):
            still += abs(value[row] - value[row - 1]) <= 0.002 * depth
        dated, calm = not np.isnan(hours), _jitter(value, onset)
        out[len(_LAGS) + len(_AGES) - 1 :] = (
            # Where it stands against the levels that it has held.
            np.arcsinh((normal - last) / size) / 2,
            np.arcsinh(2 * (normal - last) / depth),
            np.arcsinh(2 * (before - last) / depth),
            np.arcsinh(2 * (top[now] - last) / depth),
            np.arcsinh(2 * (rebound - last) / depth),
            np.arcsinh(4 * (last - value[trough]) / depth),
            np.arcsinh(min((value[trough] - bottom[now]) / depth, 30)),
            np.arcsinh(2 * (value[onset] - last) / depth),
            # How this fall compares with earlier ones, and with the bounds.
            np.log(min(drawdown[now] / depth, 3) + 0.03) / 2 + 0.5,
            2 * depth / max(normal - worst, depth),
            _nearness((best - last) / depth),
            _nearness((best - normal) / size),
            _nearness((last - worst) / depth),
            # How noisy it is, and how steady its pace.
            np.log(size / depth) / 2 + 1,
            np.log(jitter / depth + 0.003) / 2 + 1.5,
            np.log(min(calm / depth, 3) + 0.003) / 2 + 1.5,
            still / 3,
            slowing,
            np.log(0.01 + jitter / (abs(slope) * stride + jitter + 1e-4 * depth)) / 2 + 1,
            # How long it has gone on, and how long the record ran before.
            np.log(age / stride) / 1.5 - 1.5,
            2 * since / age - 1,
            np.log1p(since / stride) / 1.5 - 1,
            np.log1p(min((time[onset] - time[0]) / stride, 12)) - 1.5,
            np.log(age * hours / 100) / 4 if dated else 0.0,
            # What is known.
            1.0 * dated,
            1.0 * given,
            past_peak,
        )
    return yardsticks, shape


@kernel
def _onset(value: Floats, now: int, better: float) -> int:
    """The row at which the present fall began: the peak before it was last `better`, or row 0."""
    row = now
    while row and min(value[row], value[row - 1]) <= better:
        row -= 1
    while row and max(value[row - 1], value[max(row - 2, 0)]) - value[row] > 0.03 * (
        value[row] - value[now]
    ):
        row -= 1
    return row


@kernel
def _jitter(value: Floats, now: int) -> float:
    """The noise of the rows up to `now`, from their second differences."""
    recent = value[max(now - _RECENT, 0) : now + 1]
    if len(recent) < 3:
        return 0.0
    bends = np.empty(len(recent) - 2)
    for row in range(len(bends)):
        bends[row] = abs(recent[row] - 2 * recent[row + 1] + recent[row + 2])
    return 0.5 * _median(bends)


@kernel
def _median(values: Floats) -> float:
    """Sorts in place. Numba takes seconds to compile NumPy's."""
    for end in range(1, len(values)):
        while end and values[end] < values[end - 1]:
            values[end], values[end - 1] = values[end - 1], values[end]
            end -= 1
    return float(values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2


@kernel
def _mean(time: Floats, value: Floats, area: Floats, start: float, stop: float) -> float:
    """The curve's mean over an interval, which may be shorter than a step or precede row 0."""
    if stop - start < 2 or stop <= time[0]:
        return value_at(time, value, (start + stop) / 2)
    start = max(start, time[0])
    return (value_at(time, area, stop) - value_at(time, area, start)) / (stop - start)


@kernel
def _nearness(distance: float) -> float:
    """2 at a bound, and 0 where there is none."""
    return 2 / (1 + max(distance, 0.0))
