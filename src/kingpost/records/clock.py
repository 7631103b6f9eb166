"""The `Clock`, which turns times into plain numbers and back, and reads those that users type."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kingpost.files import cells
from kingpost.files.table import Table, as_table
from kingpost.records.calendar import Step, Time
from kingpost.records.times import Times, comparable, on_a_line, read_times
from kingpost.runtime import spans
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.errors import InputError

SECOND = 1e6
"""A second on the line of dates, which counts microseconds."""


@dataclass(frozen=True)
class Clock:
    """The kind of time that some records keep: dates in some zone, or bare numbers.

    Arithmetic is done on a *line* of floats. Dates lie on it as microseconds since 1970, in UTC if
    they have a zone, and numbers lie on it as they are.
    """

    dated: bool
    zone: dt.tzinfo | None = None
    unit: str | None = None
    """What bare numbers count, such as "hour", if that is known."""
    day_first: bool | None = None
    """Whether a typed 01/02/2024 is the first of February."""

    @classmethod
    def of(cls, times: pd.Index) -> "Clock":
        """The clock of some dates or numbers."""
        return cls(True, times.tz) if isinstance(times, pd.DatetimeIndex) else cls(False)

    @classmethod
    def of_table(cls, table: Table, times: Times, unit: str | None = None) -> "Clock":
        """The clock of a table's times. If they are numbers, they count in `unit`."""
        if (clock := cls.of(times.index)).dated:
            return replace(clock, day_first=table.options.get("day_first"))
        return replace(clock, unit=unit)

    def length(self, unit: str) -> float | None:
        """The length on the line of a unit such as "hour". None for numbers in no known unit."""
        if self.dated:
            return spans.SECONDS[unit] * SECOND
        return spans.SECONDS[unit] / spans.SECONDS[self.unit] if self.unit else None

    def line(self, times: pd.Index, source: str) -> Floats:
        """Times on the line, with NaN for blanks. `source` names them if they are of another kind."""
        line = on_a_line(comparable(times, self.times([]), source)).astype(np.float64)
        return np.where(times.isna(), np.nan, line) if times.hasnans else line

    def times(self, line: Array | Sequence[float]) -> pd.Index:
        """Places on the line as dates or numbers again."""
        line = np.asarray(line, np.float64)
        if not self.dated:
            return pd.Index(line.round(9) if (line % 1).any() else line.astype(np.int64))
        dates = pd.DatetimeIndex(line.round().astype(np.int64).view("M8[us]"))
        return dates.tz_localize("UTC").tz_convert(self.zone) if self.zone else dates

    def as_dates(self, line: Floats) -> pd.Index:
        """As `times`, but numbers in a known unit become dates from 1970, whose days have hours."""
        if self.unit:
            return Clock(True).times(line * spans.SECONDS[self.unit] * SECOND)
        return self.times(line)

    def step(self, size: float) -> Step:
        """A length on the line as the `Step` between the times of `as_dates`."""
        second = self.length("second")
        return Step("clock", round(size / second, 6)) if second else Step("number", size)

    def time(self, typed: Time, option: str) -> Time:
        """The date or number that a user gives for an option. A bare time is in the clock's zone."""
        if not self.dated:
            if (number := cells.number(str(typed))) is None or not math.isfinite(number):
                raise InputError(f"{option} must be a number, as the table's times are.")
            return number
        cell = as_table(pd.DataFrame({"time": [typed]}))
        try:
            read = read_times(replace(cell, options={"day_first": self.day_first}), "time").index
        except InputError:
            read = pd.Index([])
        if not isinstance(read, pd.DatetimeIndex) or read.hasnans:
            raise InputError(f"{option}: write {typed!r} like 2024-01-31 or 2024-01-31 14:00.")
        if read.tz is None and self.zone:
            read = read.tz_localize(self.zone, np.ones(1, bool), "shift_forward")
        return comparable(read, self.times([]), option)[0]

    def moment(self, typed: Time, option: str) -> float:
        """As `time`, but on the line."""
        return float(on_a_line(pd.Index([self.time(typed, option)]))[0])

    def span(self, typed: str | float, option: str) -> float:
        """A length of time that a user gives, such as "36h", on the line.

        It needs a unit if the times are dates. Beside numbers, a bare number is in their unit.
        """
        size, second = cells.number(str(typed)), self.length("second")
        if size is None and second:
            size = spans.seconds_in(str(typed).strip(), spans.TYPED) * second
            size = round(size, 0) if self.dated else size
        elif self.dated:
            size = None
        if size is None or not 0 < size < math.inf:
            example = "30s, 10min, 1h or 3d" if second else "10, since the times are numbers"
            raise InputError(f"{option}: write {typed!r} like {example}.")
        return size


def count_steps(typed: str | float, step: Step | None, option: str) -> float:
    """The number of steps that a user gives: as a bare number, or as a span such as "36h"."""
    if (count := cells.number(str(typed))) is not None:
        return count
    seconds = spans.seconds_in(str(typed).strip(), spans.TYPED)
    if not seconds > 0:
        raise InputError(
            f"{option} is a number of steps, or a span such as 90min, 36h, 3d, 2w, 6mo or 1y, not"
            f" {typed!r}."
        )
    if step is None or math.isnan(step.hours):
        raise InputError(f"{option} {typed} needs dates in --time. Give a number of steps.")
    return float(np.ceil(seconds / spans.HOUR / step.hours - 1e-9))
