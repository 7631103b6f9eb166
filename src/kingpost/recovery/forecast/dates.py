"""Restoration dates in words, no finer than their ranges support."""

import pandas as pd

from kingpost.curves.timescale import format_time
from kingpost.records.time.calendar import Time
from kingpost.runtime.result import Row

_BEYOND = "not in sight"
_CLOCK = "%Y-%m-%d %H:%M"
_COARSE = (1825, "%Y"), (150, "%Y-%m"), (5, "%Y-%m-%d")  # for a range of so many days or more


def one_date(date: Time, past: bool) -> str:
    if pd.isna(date):
        return _BEYOND
    text = format_time(date)
    is_year = text.isdigit() and len(text) == 4
    return f"already, {'in' if is_year else 'at'} {text}" if past else text


def rounded_dates(row: Row) -> tuple[str, str, str]:
    """A likely date and its limits, to the minute, day, month or year that their range supports."""
    times = row.date, row.earliest_80, row.latest_80
    known = [time for time in times if pd.notna(time)]
    form = None
    if known and isinstance(known[0], pd.Timestamp):
        days = (max(known) - min(known)).days
        form = next((pattern for least, pattern in _COARSE if days >= least), None)
    if not form and any(
        isinstance(time, pd.Timestamp) and time != time.normalize() for time in known
    ):
        form = _CLOCK + ":%S" * any(time.second for time in known)
    likely, early, late = (
        _BEYOND if pd.isna(time) else time.strftime(form) if form else format_time(time)
        for time in times
    )
    return likely, early, late


def likely_date(row: Row) -> str:
    unsure = bool(pd.notna(row.date) and pd.isna(row.latest_80))
    return rounded_dates(row)[0] + ", at a guess" * unsure


def date_range(row: Row) -> str:
    _, early, late = rounded_dates(row)
    if pd.isna(row.earliest_80):
        return "later"
    return f"{early} or later" if pd.isna(row.latest_80) else f"{early} to {late}"


def date_estimate(row: Row) -> str:
    return f"around {_with_zone(rounded_dates(row)[0], row.date)} (80% range: {date_range(row)})"


def latest_date(row: Row) -> str:
    return _with_zone(rounded_dates(row)[2], row.latest_80)


def _with_zone(text: str, time: Time) -> str:
    """Where the text gives a time of day, and the zone is known."""
    zone = time.tzname() if isinstance(time, pd.Timestamp) else None
    return f"{text} {zone}" if zone and ":" in text else text
