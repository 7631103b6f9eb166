"""The `Clock`, which converts times to floats and back, and parses times that users type."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kingpost.files import cells
from kingpost.files.table import Table, as_table
from kingpost.records.time.calendar import Step, Time
from kingpost.records.time.times import Times, comparable, on_a_line, read_times
from kingpost.runtime import spans
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.errors import InputError

SECOND = 1e6
"""The length of a second on a dated clock's axis, which counts microseconds."""


@dataclass(frozen=True)
class Clock:
    """The time axis of some records: dates in some zone, or bare numbers.

    Arithmetic is done on floats, which the code calls the clock's *line*. Dates become microseconds
    since 1970, in UTC if they have a zone. Numbers stay as they are.
    """

    dated: bool
    zone: dt.tzinfo | None = None
    unit: str | None = None
    """What bare numbers count, such as "hour", if that is known."""
    day_first: bool | None = None
    """Whether a typed 01/02/2024 is the first of February."""

    @classmethod
    def of(cls, times: pd.Index) -> "Clock":
        """The clock for an index: dated and in its zone if it holds dates, or else numeric."""
        return cls(True, times.tz) if isinstance(times, pd.DatetimeIndex) else cls(False)

    @classmethod
    def of_table(cls, table: Table, times: Times, unit: str | None = None) -> "Clock":
        """The clock of a table's times. If they are numbers, they count in `unit`."""
        if (clock := cls.of(times.index)).dated:
            return replace(clock, day_first=table.options.get("day_first"))
        return replace(clock, unit=unit)

    def length(self, unit: str) -> float | None:
        """One unit of time, such as "hour", as a float length. None if numbers have no unit."""
        if self.dated:
            return spans.SECONDS[unit] * SECOND
        return spans.SECONDS[unit] / spans.SECONDS[self.unit] if self.unit else None

    def line(self, times: pd.Index, source: str) -> Floats:
        """Convert times to floats, with NaN for blanks.

        Raises InputError, which names the table `source`, if they are dates where the clock has
        numbers, or the reverse, or if only one side has a zone.
        """
        line = on_a_line(comparable(times, self.times([]), source)).astype(np.float64)
        return np.where(times.isna(), np.nan, line) if times.hasnans else line

    def times(self, line: Array | Sequence[float]) -> pd.Index:
        """Convert floats back to dates or numbers. This is the inverse of `line`."""
        line = np.asarray(line, np.float64)
        if not self.dated:
            return pd.Index(line.round(9) if (line % 1).any() else line.astype(np.int64))
        dates = pd.DatetimeIndex(line.round().astype(np.int64).view("M8[us]"))
        return dates.tz_localize("UTC").tz_convert(self.zone) if self.zone else dates

    def as_dates(self, line: Floats) -> pd.Index:
        """As `times`, but numbers in a known unit become dates from 1970, to show daily cycles."""
        if self.unit:
            return Clock(True).times(line * spans.SECONDS[self.unit] * SECOND)
        return self.times(line)

    def day_after(self, line: Floats) -> Floats:
        """The same local times a day later, which is 23 or 25 hours across a change of clocks."""
        finite, later = np.isfinite(line), line.copy()
        later[finite] = self.line(self.times(line[finite]) + pd.DateOffset(days=1), "")
        return later

    def step(self, size: float) -> Step:
        """Convert a float length to a `Step`, in seconds if the unit of time is known."""
        second = self.length("second")
        return Step("clock", round(size / second, 6)) if second else Step("number", size)

    def time(self, typed: Time, option: str) -> Time:
        """Parse the date or number typed for `option`. A bare date is in the clock's zone."""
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
        """Parse the date or number typed for `option`, and return it as a float time."""
        return float(on_a_line(pd.Index([self.time(typed, option)]))[0])

    def span(self, typed: str | float, option: str) -> float:
        """Parse a length of time typed for `option`, such as "36h", as a float length.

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
    """Parse a typed length as a number of time steps: "12" is 12, and "36h" is 36 hourly steps."""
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
