"""Times in the unit that people quote losses in: customer-hours and job-months."""

from dataclasses import dataclass, replace
from math import nan

import numpy as np
import pandas as pd

from kingpost.curves.seasonality import CALENDAR
from kingpost.records.time.calendar import Step, Time
from kingpost.runtime.arrays import Floats
from kingpost.runtime.result import format_cell
from kingpost.runtime.spans import DAY, HOUR, MINUTE, SECONDS

_YEAR = CALENDAR["yearly"] * DAY / MINUTE
_YEARS = 1800, 2200


def format_time(time: Time) -> str:
    """As `format_cell`, but a number may be a year, so it is neither rounded nor grouped."""
    return f"{time:.12g}" if isinstance(time, float) and pd.notna(time) else format_cell(time)


def hour_of_day(times: pd.Index) -> Floats:
    """By the wall clock."""
    local = pd.DatetimeIndex(times).tz_localize(None)
    return np.asarray((local - local.normalize()) / pd.Timedelta(hours=1))


@dataclass(frozen=True)
class Timescale:
    """Counts real time in one named unit, whatever the spacing of the rows."""

    unit: str
    tick: Step

    @classmethod
    def of(cls, step: Step) -> "Timescale":
        if (unit := step.reporting_unit) is None:
            return cls("step", Step("number", 1))
        return cls(unit, replace(step, size=1) if unit == "month" else Step("clock", SECONDS[unit]))

    def elapsed(self, times: pd.Index) -> Floats:
        return self.tick.positions(times)

    def local(self, times: pd.Index, start: Time) -> Floats:
        """The time since `start` by the wall clock, which people's daily round follows."""
        if isinstance(times, pd.DatetimeIndex):
            times, start = times.tz_localize(None), start.tz_localize(None)
        return self.tick.positions(times, start)

    @property
    def minutes(self) -> float | None:
        """The minutes in one unit. None if the times are bare numbers."""
        return SECONDS[self.unit] / MINUTE if self.unit in SECONDS else None

    def hours_a_row(self, times: pd.Index) -> float:
        """On average. NaN if the times are bare numbers, unless those can only be years."""
        minutes = self.minutes or (
            _YEAR if _YEARS[0] <= times[0] <= times[-1] <= _YEARS[1] else nan
        )
        return (
            float(self.elapsed(times)[-1]) * minutes * MINUTE / HOUR / max(len(times) - 1, 1) or nan
        )

    @property
    def periods(self) -> dict[str, float]:
        """The cycles to look for. Bare numbers may be days, months or hours."""
        if self.minutes is None:
            return {f"{steps}-step": steps for steps in (7, 12, 24)}
        return {name: days * DAY / SECONDS[self.unit] for name, days in CALENDAR.items()}
