"""Times in the unit that people quote losses in: customer-hours and job-months."""

from dataclasses import dataclass, replace

import pandas as pd

from kingpost.curves.seasonality import CALENDAR
from kingpost.records.calendar import Step, Time
from kingpost.runtime.arrays import Floats
from kingpost.runtime.result import format_cell

_DAY = 86_400
_MINUTES = {"second": 1 / 60, "minute": 1, "hour": 60, "day": 1440, "month": 43_830}


def format_time(time: Time) -> str:
    """As `format_cell`, but a number may be a year, so it is neither rounded nor grouped."""
    return f"{time:.12g}" if isinstance(time, float) and pd.notna(time) else format_cell(time)


@dataclass(frozen=True)
class Clock:
    """Counts real time in one named unit, whatever the spacing of the rows."""

    unit: str
    tick: Step

    @classmethod
    def of(cls, step: Step) -> "Clock":
        if step.kind == "number":
            return cls("step", Step("number", 1))
        if step.kind == "month":
            return cls("month", replace(step, size=1))
        if step.kind != "clock" or step.size >= _DAY:
            return cls("day", Step("clock", _DAY))
        unit = "hour" if step.size >= 60 else "minute" if step.size >= 1 else "second"
        return cls(unit, Step("clock", 60 * _MINUTES[unit]))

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
        return _MINUTES.get(self.unit)

    @property
    def periods(self) -> dict[str, float]:
        """The cycles to look for. Bare numbers may be days, months or hours."""
        if self.minutes is None:
            return {f"{steps}-step": steps for steps in (7, 12, 24)}
        return {name: days * 1440 / self.minutes for name, days in CALENDAR.items()}
