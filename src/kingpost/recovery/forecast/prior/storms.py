"""An outage so far, in real time: the inputs of the storm network.

Every input is a mean or a time read off the linearly interpolated curve, so none depends on how
often it was logged. Any change to the features needs the weights trained again.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from kingpost.kernels.jit import kernel
from kingpost.recovery.forecast.prior.lines import value_at
from kingpost.runtime.arrays import Floats, Integers, Singles

FARTHEST_HOURS = 2400
"""The network expects no change after that."""
LATE_PACE = slice(-2, None)
"""The inputs that carry on the latest pace."""

_BUSIEST, _BY_DAY = 16.0, 0.6  # A typical crew's best hour, and how much faster than usual it is.
_RADIANS = 2 * np.pi / 24
_AGES = np.array([0, 0.06, 0.14, 0.25, 0.38, 0.52, 0.68, 0.84, 1, 1.5, 3])
_FLOOR = 0.02  # Of the peak. Below it, the scale of the shortfall is no longer a logarithm.
_POINTS, _WINDOW = 97, 6  # At which the line is read: over the age, and for each mean.
_COARSE = 3.0  # Hours. Paces are read no more finely, since finer rows would show more noise.
_YARDSTICKS = 8
_SHAPE = len(_AGES) - 1 + 16


def crew_hours(hours: Floats, by_day: float = _BY_DAY) -> Floats:
    """Hours from a local midnight on the crews' clock, which runs fast by day and slow by night."""
    return np.asarray(hours + by_day * np.sin((hours - _BUSIEST) * _RADIANS) / _RADIANS)


class Outage(NamedTuple):
    """Where an outage stands at each of some origins. NaN at those that are in none."""

    shortfall: Floats
    peak: Floats
    age: Floats
    """In hours since it reached half its peak."""
    since_peak: Floats
    hour: Floats
    """Of the local day."""
    left: Floats
    """The log of the share of the peak that is still out."""
    slope: Floats
    rate: Floats
    """The recent repair per hour: `slope` as a share of the peak, `rate` of what is still out."""
    shape: Singles
    """(origins, features)"""

    @classmethod
    def none(cls, origins: int) -> "Outage":
        shape = np.broadcast_to(np.float32(0), (origins, _SHAPE))
        return cls._make([*np.full((_YARDSTICKS, origins), np.nan), shape])

    @classmethod
    def join(cls, parts: Iterable["Outage"]) -> "Outage":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, origins: Integers) -> "Outage":
        return Outage._make(field[origins] for field in self)

    def encode(self, shortfall: Floats) -> Floats:
        """A later shortfall as the network sees it: about the log of its ratio to the present."""
        return np.asarray(self._height(shortfall) - self._height(self.shortfall))

    def decode(self, outputs: Floats) -> Floats:
        """The shortfall for outputs of (quantiles, origins)."""
        heights = (outputs + self._height(self.shortfall)).clip(-8, 8)
        return np.asarray(_FLOOR * self.peak * np.sinh(heights))

    def inputs(self, lead: Floats) -> Singles:
        """(origins, inputs) for a forecast of `lead` hours from each origin."""
        lead = lead.clip(self.age / 200, 200 * self.age + 200)
        before, now, then = (crew_hours(self.hour + hours) for hours in (-self.since_peak, 0, lead))
        done, to_do = now - before, then - now
        ahead = (
            np.log(lead / self.age) / 1.5,
            np.log(lead / 24) / 1.5,
            np.log(to_do / 24) / 1.5,
            2 * np.log(done / self.since_peak),
            # Where a fixed share an hour would leave it, at its own pace and at a typical one.
            np.maximum(self.left * (1 + to_do / done), -4) / 1.5 + 1,
            np.maximum(self.left - to_do / 15, -4) / 1.5 + 1,
            # The change if the late pace goes on round the clock: as an amount, and as a share.
            np.log((np.exp(self.left) - self.slope * lead).clip(_FLOOR / 2)) - self.left,
            np.maximum(-self.rate * lead, np.log(_FLOOR / 2) - self.left),
        )
        return np.column_stack([self.shape, np.array(ahead, np.float32).T])

    def _height(self, shortfall: Floats) -> Floats:
        return np.asarray(np.arcsinh(shortfall / (_FLOOR * self.peak)))


def outage_at(
    hours: Floats,
    shortfall: Floats,
    origins: Integers,
    starts: Integers,
    hour: Floats,
    *,
    routine: float,
    zoned: bool,
    past_peak: bool,
) -> Outage:
    """`starts` has the first row of each origin's event, or -1, and `hour` its time of day.

    Unless the times are `zoned`, they are only likely to be local.
    """
    yardsticks, shape = _read(
        hours, shortfall, origins, starts, hour, routine, 1.0 * zoned, 1.0 * past_peak
    )
    return Outage._make([*yardsticks, shape])


@kernel
def _read(
    hours: Floats,
    shortfall: Floats,
    origins: Integers,
    starts: Integers,
    hour: Floats,
    routine: float,
    zoned: float,
    past_peak: float,
) -> tuple[Floats, Singles]:
    yardsticks = np.full((_YARDSTICKS, len(origins)), np.nan)
    shape = np.zeros((len(origins), _SHAPE), np.float32)
    for place, now in enumerate(origins):
        first, peak = starts[place], 0.0
        for row in range(first, now + 1 if first >= 0 else first):
            peak = max(peak, shortfall[row])
        if peak <= 0 or now == first:
            continue
        risen = first
        while shortfall[risen] < peak / 2:
            risen += 1
        began = hours[risen]
        if risen > first:
            over = (shortfall[risen] - peak / 2) / (shortfall[risen] - shortfall[risen - 1])
            began -= over * (hours[risen] - hours[risen - 1])
        age = max(hours[now] - began, (hours[now] - hours[now - 1]) / 2)
        times = np.linspace(hours[now], hours[now] - age, _POINTS)
        share = np.empty(_POINTS)
        # A weighted centre of the peak moves smoothly, whereas the highest row jumps about.
        weight, since = 1e-9, 0.0
        for k in range(_POINTS):
            share[k] = max(value_at(hours, shortfall, times[k]), 0.0) / peak
            weight += share[k] ** 8
            since += share[k] ** 8 * (hours[now] - times[k])
        since = max(since / weight, age / _POINTS)
        left = np.log(share[0] + _FLOOR / 2)
        spans = max(min(int(since / age * _POINTS), _POINTS - 1), 1)
        apart = min(_COARSE, since * 3 / 8)
        late = np.empty(int(since * 3 / 4 / apart + 1e-9) + 1)
        for k in range(len(late)):
            late[k] = max(value_at(hours, shortfall, hours[now] - k * apart), 0.0) / peak
        (slope, crooked), (rate, log_crooked) = (
            _pace(late, apart),
            _pace(np.log(late + _FLOOR / 10), apart),
        )
        yardsticks[:, place] = (shortfall[now], peak, age, since, hour[place], left, slope, rate)

        out = shape[place]
        for k in range(len(_AGES) - 1):
            mean = 0.0
            for point in range(_WINDOW):
                back = _AGES[k] + (_AGES[k + 1] - _AGES[k]) * (point + 0.5) / _WINDOW
                mean += max(value_at(hours, shortfall, hours[now] - back * age), 0.0) / peak
            out[k] = np.log(mean / _WINDOW + _FLOOR / 2) / 1.5 + 1
        # Setbacks since the peak, and how its repairs fell on the hours of the day.
        setbacks, by_cos, by_sin, least = 0.0, 0.0, 0.0, share[0]
        usual = (np.log(share[spans] + _FLOOR) - np.log(share[0] + _FLOOR)) / spans
        for k in range(spans):
            mended = np.log(share[k + 1] + _FLOOR) - np.log(share[k] + _FLOOR)
            phase = (hour[place] - hours[now] + (times[k] + times[k + 1]) / 2 - _BUSIEST) * _RADIANS
            by_cos += (mended - usual) * np.cos(phase)
            by_sin += (mended - usual) * np.sin(phase)
            least = min(least, share[k + 1])
        lag = min(max(int(min(_COARSE, age / 4) / age * _POINTS), 1), spans)
        for k in range(spans - lag + 1):
            setbacks += max(np.log((share[k] + _FLOOR) / (share[k + lag] + _FLOOR)), 0.0) / lag
        phase = (hour[place] - _BUSIEST) * _RADIANS
        out[len(_AGES) - 1 :] = (
            left / 1.5 + 1,
            np.log((share[0] + _FLOOR) / (least + _FLOOR)) * 2,
            np.log(setbacks / (0.3 - left) + 0.01) / 1.5 + 2,
            np.log(age / 20),
            np.log(since / 12),
            3 * since / age - 2,
            np.log((0.05 - left) / since * 15),
            np.log(routine / peak + 0.001) / 2 + 2.5,
            np.cos(phase),
            np.sin(phase),
            4 * by_cos / (0.5 - left),
            4 * by_sin / (0.5 - left),
            crooked,
            log_crooked,
            zoned,
            past_peak,
        )
    return yardsticks, shape


@kernel
def _pace(latest_first: Floats, apart: float) -> tuple[float, float]:
    """The fall in an hour, and the log of how far the values stray from that straight line."""
    fall, strays = max(latest_first[-1] - latest_first[0], 0.0), 0.0
    for k, value in enumerate(latest_first):
        strays += abs(value - latest_first[0] - fall * k / (len(latest_first) - 1))
    steps = len(latest_first) - 1
    # A few points may lie on a line by chance.
    crooked = min(strays / steps / (fall + 1e-3), 1) + 0.003 + 1 / steps**3
    return fall / apart / steps, np.log(crooked) + 2.5
