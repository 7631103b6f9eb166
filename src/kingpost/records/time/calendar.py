"""The step of a series of times, and the calendar that it belongs to."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from kingpost.runtime.arrays import Array, Flags, Floats
from kingpost.runtime.spans import DAY, HOUR, MINUTE, MONTH, SECONDS
from kingpost.runtime.text import significant

Time: TypeAlias = Any
"""A timestamp or a number, as a table's times are."""

_UNITS = {
    "number": {"step": 1.0},
    "clock": {unit: SECONDS[unit] for unit in ("week", "day", "hour", "minute", "second")},
    "business day": {"business day": 1.0},
    "half month": {"half month": 1.0},
    "month": {"year": 12.0, "quarter": 3.0, "month": 1.0},
}
_SECONDS_IN_A_SIZE = {
    "number": np.nan,
    "clock": 1.0,
    "business day": 1.4 * DAY,
    "half month": MONTH / 2,
    "month": MONTH,
}
_EPOCH = np.datetime64(0, "s")
_MONTH_END = 31
_WEEKDAYS_TO_BE_SURE = 8
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Step:
    """The sampling interval of a series: a fixed length, or business days or months."""

    kind: Literal["number", "clock", "business day", "half month", "month"]
    size: float
    """The number of seconds, business days, half months or months, or the plain numeric difference.
    """
    days: tuple[int, ...] = (1,)
    """The day of the month, or its two days for half months. 31 stands for the last."""
    weekdays: bool = False
    """Whether a month's first or last day stands for its first or last weekday."""

    @classmethod
    def infer(cls, *series: pd.Index) -> "Step":
        """Infer the sampling interval that one or more indexes of dates or numbers share."""
        series = tuple(map(_rising, series))
        times = series[0].append(list(series[1:]))
        return cls.infer_within(times, np.repeat(np.arange(len(series)), list(map(len, series))))

    @classmethod
    def infer_within(cls, times: pd.Index, series: Array) -> "Step":
        """Infer the sampling interval from the spacing of `times` within each series.

        `series` has an integer id for each time. Both must be sorted by that id and then by time.
        """
        within = np.diff(series) == 0
        if isinstance(times, pd.DatetimeIndex):
            return cls._of_dates(times, within)
        return cls("number", significant(_usual(cls("number", 1)._gaps(times, within), 1), 10))

    @classmethod
    def _of_dates(cls, times: pd.DatetimeIndex, within: Flags) -> "Step":
        seconds = _usual(cls("clock", 1)._gaps(times, within), DAY)
        months, dates = round(seconds / MONTH), times.nunique()
        days = np.unique(np.where(times.is_month_end, _MONTH_END, times.day)).tolist()
        if months and abs(seconds - months * MONTH) < 4 * DAY:
            one_day = times.day.nunique() == 1
            for edge in (1, _MONTH_END) if len(days) > 1 and not one_day else ():
                step = cls("month", months, (edge,), weekdays=True)
                if not (step._measure(times) % 1).any():
                    return step
            day = _MONTH_END if days == [_MONTH_END] else int(np.bincount(times.day).argmax())
            in_weeks = len(times) > 3 and not (cls("clock", 7 * DAY)._gaps(times, within) % 1).any()
            if one_day or day == _MONTH_END or not in_weeks:
                return cls("month", months, (day,))
        if len(days) == 2 and 14 <= days[1] - days[0] <= 16 and seconds < 18 * DAY and dates > 3:
            return cls("half month", 1, tuple(days))
        seconds = _tidy(seconds)
        if seconds == DAY and dates >= _WEEKDAYS_TO_BE_SURE and (times.day_of_week < 5).all():
            return cls("business day", 1)
        return cls("clock", seconds)

    @property
    def unit(self) -> str:
        """One step as a singular noun: "month", "hour", "15-minute step"."""
        name, count = self._in_units()
        return name if count == 1 else f"{count:g}-{name} step"

    @property
    def reporting_unit(self) -> str | None:
        """The unit in which results give lengths of time, such as "hour". None for bare numbers."""
        if self.kind in ("number", "month"):
            return None if self.kind == "number" else "month"
        if self.kind != "clock" or self.size >= DAY:
            return "day"
        return "hour" if self.size >= MINUTE else "minute" if self.size >= 1 else "second"

    @property
    def hours(self) -> float:
        """The hours in a usual step. NaN if the times are bare numbers."""
        return self.size * _SECONDS_IN_A_SIZE[self.kind] / HOUR

    def span(self, steps: float) -> str:
        """So many steps in words: "3 months", "45 minutes"."""
        name, count = self._in_units()
        amount = f"{steps * count:,.1f}".removesuffix(".0") if count >= 1 else f"{steps * count:g}"
        return f"{amount} {name}{'' if amount == '1' else 's'}"

    def _in_units(self) -> tuple[str, float]:
        if self.kind == "number":
            return "step", 1
        whole = (unit for unit in _UNITS[self.kind].items() if self.size % unit[1] == 0)
        name, size = next(whole, ("second", 1.0))
        return name, self.size / size

    def positions(self, times: pd.Index, origin: Time | None = None) -> Floats:
        """How many steps each time lies after `origin`, which is the first time unless given."""
        if not len(times):
            return np.empty(0)
        line = self._measure(times)
        start = line[0] if origin is None else self._measure(pd.Index([origin]))
        return np.round((line - start) / self.size, 9)

    def after(self, time: Time, n: int) -> pd.Index:
        """The next `n` times after `time`, one step apart."""
        return self.at(time, np.arange(1, n + 1))

    def at(self, origin: Time, steps: ArrayLike) -> pd.Index:
        """The times `steps` steps after `origin`. Months and business days are rounded."""
        amounts: Floats = np.asarray(steps) * self.size
        if self.kind == "number":
            numbers: Floats = np.round(origin + amounts, 10)
            whole = isinstance(origin, int | np.integer) and not (numbers % 1).any()
            return pd.Index(numbers, dtype=np.int64 if whole else np.float64)
        start: Time = pd.Timestamp(origin)
        if not self._by_wall_clock:
            return pd.DatetimeIndex(start + pd.to_timedelta(np.round(amounts * 1e6), unit="us"))
        local = start.tz_localize(None)
        if self.kind == "clock":
            times = local + pd.to_timedelta(np.round(amounts), unit="s")
        else:
            # A time off the calendar belongs to its own month, or else to the date before it.
            month = 12 * (local.year - 1970) + local.month - 1
            first = month if self.kind == "month" else np.floor(self._measure(pd.Index([local])))
            days = self._dates(first + np.round(amounts))
            times = pd.DatetimeIndex(days.astype("M8[us]")) + (local - local.normalize())
        summer = np.ones(len(times), bool)
        return pd.DatetimeIndex(times.tz_localize(start.tz, summer, "shift_forward"))

    @property
    def _by_wall_clock(self) -> bool:
        """Whether steps are whole days or longer, and so follow local time, not UTC."""
        return self.kind != "clock" or self.size % DAY == 0

    def _dates(self, numbers: Floats) -> Array:
        """The dates of the business days or (half) months with these ordinals, from 1970."""
        if self.kind == "business day":
            return np.busday_offset(np.datetime64(0, "D"), numbers.astype(int))
        count, which = np.divmod(numbers.astype(int), len(self.days))
        first, after = (months.astype("M8[M]").astype("M8[D]") for months in (count, count + 1))
        days: Array = np.minimum(first + np.take(self.days, which) * _DAY, after) - _DAY
        roll: Literal["forward", "backward"] = "forward" if self.days == (1,) else "backward"
        return np.busday_offset(days, 0, roll) if self.weekdays else days

    def _gaps(self, times: pd.Index, within: Flags) -> Floats:
        """The differences between successive times, in steps, where the mask `within` is true."""
        return np.round(np.diff(self._measure(times))[within] / self.size, 9)

    def _measure(self, times: pd.Index) -> Floats:
        """Times as floats in the unit of `size`, such as seconds or months since 1970."""
        if self.kind == "number" or not isinstance(times, pd.DatetimeIndex):
            return np.asarray(times, np.float64)
        if times.tz is not None:
            times = times.tz_localize(None) if self._by_wall_clock else times.tz_convert(None)
        if self.kind == "clock":
            return np.asarray((times.to_numpy() - _EPOCH) / np.timedelta64(1, "s"))
        days = times.to_numpy().astype("M8[D]")
        if self.kind == "business day":
            return np.asarray(np.busday_count(np.datetime64(0, "D"), days), np.float64)
        months = days.astype("M8[M]").astype(float)
        numbers = np.arange(
            (months.min() - 1) * len(self.days), (months.max() + 2) * len(self.days)
        )
        return np.asarray(np.interp(days.view(int), self._dates(numbers).view(int), numbers))


def _rising(time: pd.Index) -> pd.Index:
    if time.is_monotonic_increasing and time.is_unique:
        return time
    return time.dropna().unique().sort_values()


def _usual(gaps: Floats, default: float) -> float:
    """The usual spacing: the lower quartile if all `gaps` are multiples of it, else the median."""
    if not len(gaps := np.sort(gaps[gaps > 0])):
        return default
    short = gaps[(len(gaps) - 1) // 4]
    on_grid = np.allclose(gaps / short, np.round(gaps / short), 0, 1e-3)
    return float(short if on_grid else gaps[(len(gaps) - 1) // 2])


def _tidy(seconds: float) -> float:
    """A step without the jitter of a logger's clock: 3,598 seconds is an hour."""
    for unit in _UNITS["clock"].values():
        count = round(seconds / unit)
        if count and abs(seconds - count * unit) <= 0.05 * unit:
            return count * unit
    return round(seconds, 6)
