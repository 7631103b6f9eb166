"""Read the starts and ends of intervals from a table, which may give durations for ends."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kingpost.files import cells, dates, languages
from kingpost.files.limits import FEW
from kingpost.files.names import listing, words, words_in_order
from kingpost.files.table import Table
from kingpost.records.columns.ends import Listing, completed
from kingpost.records.columns.labels import is_yes_or_no
from kingpost.records.columns.rows import combine
from kingpost.records.time.clock import SECOND, Clock
from kingpost.records.time.intervals import Intervals
from kingpost.records.time.times import (
    LASTING,
    Times,
    find_stamps,
    holds_clock_times,
    holds_dates,
    read_times,
    time_columns,
    whole_stamp,
)
from kingpost.records.time.zones import localized
from kingpost.runtime import spans
from kingpost.runtime.arrays import Array, Flags, Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.spans import MINUTE

_STARTS = words("began begin created first from on onset opened raised start started starts")
_ENDS = words(
    "cleared closed end ended ends finish last off resolved restoration restored stop to until"
)
_STILL_OPEN = words("active current now ongoing open present still")
_SAMPLE = 20  # cells


class Bounds(NamedTuple):
    """Each row's start and end as floats (microseconds for dates), and how they were read."""

    starts: Floats
    ends: Floats
    """Infinite where the interval is still open."""
    column: str
    """The column of the ends or the durations."""
    unit: str | None
    """What the durations count, if they are bare numbers."""
    dates_only: bool
    """Whether the times are dates with no time of day."""
    by_length: bool
    """Whether the column holds durations, and not ends."""
    notes: list[str]


def unit_in_name(name: str) -> str | None:
    """The unit of time that a column's name states, as "duration_min" and "Days lost" do.

    Only the last word may be a singular or a lone letter, so "Day shift downtime" states no unit.
    """
    *others, last = words_in_order(name) or [""]
    stated = [word for word in others if word in spans.UNITS and word not in spans.SECONDS]
    stated = [word for word in stated if len(word) > 1]
    english = spans.UNITS.get(last) or (spans.UNITS[stated[0]] if len(stated) == 1 else None)
    final = re.findall(r"[^\W\d_]+", name)[-1:]
    # A singular, such as "hora" or "Tag", is as often a time of day or a date.
    foreign = (languages.unit_of(word, plural=True) for word in final)
    return english or spans.UNITS.get(next(foreign, None) or "")


def find_bounds(table: Table) -> tuple[str, str] | None:
    """Guess a table's start column and its end or duration column, or None if it has no such pair.

    They are found by their names, or as the table's only two columns of times. A table of nothing
    but times gives that column twice. Raises InputError if over two columns of times leave a doubt.
    """
    if table.bounds:
        return table.bounds
    stamps = find_stamps(table, table.columns)
    lengths = [name for name in table.columns if _is_length(table, name)]
    lengths = [name for name in lengths if "duration" in words(name)] or lengths
    starts, ends = (
        [name for name in stamps or table.columns if words(name) & kind and name not in lengths]
        for kind in (_STARTS, _ENDS)
    )
    ends = [
        name for name in ends if "last" not in words(name) or "first" in words(" ".join(starts))
    ]
    if len(starts) == len(ends) == 1 and starts != ends:
        # An end that has no date of its own cannot show more than a day.
        shares_date = set(time_columns(table, starts[0])) & set(time_columns(table, ends[0]))
        return starts[0], lengths[0] if shares_date and len(lengths) == 1 else ends[0]
    if len(lengths) == 1 and not ends:
        # Beside a bare time, a downtime of 0 or 1 is a label.
        lone = len(stamps) == 1 and not is_yes_or_no(table.text(lengths[0]).cat.categories)
        if len(starts) == 1 or lone:
            return (starts or stamps)[0], lengths[0]
    if len(stamps) > 2:
        raise InputError(
            f"{table.name} has the times {listing(stamps)}. Say when each interval begins and ends"
            " with --on and --off, or name those columns start and end."
        )
    bare = len(stamps) == 1 and time_columns(table, stamps[0]) == table.columns  # Moments alone.
    return (stamps[0], stamps[-1]) if len(stamps) == 2 or bare else None


def started(
    table: Table, on: str, option: str, units: Sequence[str] = (), simultaneous: bool = True
) -> tuple[Table, Times]:
    """Parse the start column `on`. Returns the table without rows that lack one, and the starts.

    More than a few blank starts raise InputError. `units` are the columns that name each row's
    unit.
    """
    by_unit = units and "time_zone" in table.options
    within = combine([table.text(name) for name in units])[0] if by_unit else 0
    stamp = whole_stamp(table, on, option)
    times = read_times(table, stamp, option, within, simultaneous=simultaneous)
    if not (lacking := np.asarray(times.index.isna())).any():
        return table, times
    if lacking.mean() > FEW:
        raise table.error(times.name, lacking.argmax(), "the event has no start. Fill it in.")
    note = f"{lacking.sum():,} event(s) with no start are left out, the first at"
    kept = table.take(np.flatnonzero(~lacking)).noting(f"{note} {table.place(lacking.argmax())}.")
    return kept, replace(times, index=times.index[~lacking])


def read_bounds(
    listing: Listing, times: Times, starts: Floats, off: str, unit: str | None = None
) -> Bounds:
    """Each row's interval, from its start and a column `off` of ends or durations.

    `starts` are the `times` as floats. Missing and impossible ends are filled in by `completed`.
    `unit` is for durations that are bare numbers. Raises InputError if more than a few intervals
    end before they start.
    """
    table, clock = listing.table, listing.clock
    columns = time_columns(table, off, "--off")
    if by_length := len(columns) == 1 and (
        _is_length(table, columns[0]) or _counts_time(table, columns[0], clock)
    ):
        off = columns[0]
    else:
        off = whole_stamp(table, off, "--off")
        columns = [name for name in time_columns(table, off) if name not in times.columns]
    table, worded, ongoing = _without_words(table, columns)
    counted_in = None
    if by_length:
        scale = replace(clock, unit=clock.unit or unit_in_name(times.name))
        lengths, counted_in = read_durations(table, off, scale, unit)
        ends = starts + lengths
    elif all(table.loaders[name]().notna().any() for name in columns):
        shares_date = len(columns) < len(time_columns(table, off))
        ends = _ends(table, off, starts, clock, shares_date=shares_date)
        if shares_date:
            ends = _with_whole_days(starts, ends, listing.series, clock)
    else:
        ends = np.full(len(table), np.nan)
    if not by_length:  # An end long before the whole record, as 1900-01-01 is, stands for none.
        ends[ends < starts.min() - (clock.length("year") or np.inf)] = np.nan
    if (backward := ends < starts).mean() > FEW:
        raise table.error(off, backward.argmax(), "the interval ends before it starts. Correct it.")
    ends[backward] = np.nan
    starts, ends, notes = completed(listing, starts, ends, worded | backward, ongoing)
    dates_only = clock.dated and _are_days(table, columns * (not by_length) + times.columns)
    return Bounds(starts, ends, off, counted_in, dates_only, by_length, notes)


def _ends(table: Table, off: str, starts: Floats, clock: Clock, shares_date: bool) -> Floats:
    """Parse a column of end times as floats.

    If it has only clock times and `shares_date` with the starts, an end before its start is on the
    next day. An end in the hour that repeats in autumn is the earliest one not before its start.
    """
    unzoned = replace(table, options=table.options | {"time_zone": None})
    local = read_times(unzoned, off, "--off").index
    needs_zone = table.options.get("time_zone") and getattr(local, "tz", True) is None
    zone = clock.zone if needs_zone else None

    def on_the_line(times: Any, first: bool) -> Floats:
        with table.blaming(off):
            return clock.line(localized(times, zone, first) if zone else times, table.name)

    if shares_date:
        latest = local.tz_localize(zone, False, "shift_forward") if zone else local  # type: ignore[attr-defined]
        overnight = clock.line(latest, table.name) < starts
        if overnight.mean() > 0.5 and not words(off) & _ENDS - {"to"}:
            raise InputError(f"In {table.name}, {off!r} may be an end or a duration. Name it so.")
        local = local + pd.to_timedelta(overnight.astype(int), "D")
    ends = on_the_line(local, True)
    return np.where(ends < starts, on_the_line(local, False), ends) if zone else ends


def _with_whole_days(starts: Floats, ends: Floats, series: Array, clock: Clock) -> Floats:
    """The ends, with "00:00 to 00:00" made a whole day if another row of its series ends then."""
    times = pd.DatetimeIndex(clock.times(starts))
    if not (empty := (ends == starts) & (times == times.normalize())).any():
        return ends
    whole = np.where(empty, clock.day_after(starts), ends)
    reached = Intervals.union(Intervals(series, whole, whole + MINUTE * SECOND)[np.isfinite(whole)])
    return np.where(empty & reached.meets(Intervals(series, starts, starts)), whole, ends)


def _is_length(table: Table, name: str) -> bool:
    """Whether a column holds durations, by its type or its name. "end_hours" holds ends."""
    if not words(name) & LASTING:
        return name not in table.numeric and table.loaders[name]().dtype.kind == "m"
    bounding = words(name) & (_STARTS | _ENDS) - {"to", "off"}
    return not bounding and not holds_dates(table.loaders[name]())


def _counts_time(table: Table, name: str, clock: Clock) -> bool:
    """Whether the column `name` holds durations, not end times. False unless `clock` is dated."""
    if not clock.dated or holds_dates(stored := table.loaders[name]()) or holds_clock_times(stored):
        return False
    if words(name) & spans.UNITS.keys():
        return True
    if whole_stamp(table, name, "--off") != name:  # It is a date's time of day, such as 830.
        return False
    try:  # Numbers may yet be dates, as Unix times are.
        return not isinstance(read_times(table, name).index, pd.DatetimeIndex)
    except InputError:
        texts = map(cells.tidy, stored.dropna()[:_SAMPLE])
        return any(spans.seconds_in(text, spans.IN_DURATIONS) > 0 for text in texts)


def _without_words(table: Table, columns: list[str]) -> tuple[Table, Flags, Flags]:
    """The table with cells that have no digit, such as "ongoing", blanked in the end `columns`.

    Also returns masks of the rows whose word means unknown, and of those where it means still open.
    """
    unknown, ongoing = np.zeros((2, len(table)), bool)
    for name in columns:
        if (stored := table.loaders[name]()).dtype.kind not in "Mmbiuf":
            texts = stored.astype("string")
            if (worded := ~texts.str.contains(r"\d", na=True).to_numpy(bool)).any():
                said = {cell: cells.tidy(cell).lower() for cell in texts[worded].unique()}
                blanks = [cell for cell in said if said[cell] in cells.BLANKS - {"#n/a"}]
                opens = [cell for cell in said if words(said[cell]) & _STILL_OPEN]
                ongoing |= texts.isin(opens).to_numpy(bool)
                unknown |= worded & ~texts.isin(opens + blanks).to_numpy(bool)
                table = table.assign(name, stored.mask(worded))
    return table, unknown, ongoing


def read_durations(
    table: Table, name: str, clock: Clock, unit: str | None
) -> tuple[Floats, str | None]:
    """Parse a column of durations, in microseconds if `clock` is dated and else in its unit.

    Also returns the unit that bare numbers were read in, or None. With dates that is `unit`, or
    else the one in the column's name; with numeric times the name comes first. Raises InputError if
    a unit is needed and unknown.
    """
    kind, named = table.loaders[name]().dtype.kind, unit_in_name(name)
    if kind == "m":
        seconds = table.numbers(name)
    elif kind not in "iuf" and not all(
        map(cells.is_numeral, (texts := table.text(name)).cat.categories)
    ):
        in_minutes = words(name) & {"ss", "min", "mins", "minutes"} and "hh" not in words(name)
        first = "minute" if in_minutes else "hour"
        each = [
            0 if text == "0" else spans.seconds_in(text, spans.IN_DURATIONS, first)
            for text in texts.cat.categories
        ]
        seconds = np.append(each, np.nan)[texts.cat.codes]
        if (wrong := np.isnan(seconds) & texts.notna()).any():
            problem = f"{texts[wrong.argmax()]!r} is not a length of time like 1:30 or 90 min."
            raise table.error(name, wrong.argmax(), problem)
    elif not clock.dated:
        length = clock.length(named) if named else None
        return table.numbers(name) * (length or 1), named if length else clock.unit
    elif unit := unit or named:
        return np.round(table.numbers(name) * spans.SECONDS[unit] * SECOND), unit
    else:
        raise InputError(
            f"In {table.name}, {name!r} has no unit. Give --time-unit, or name it like"
            " duration_min."
        )
    if (second := clock.length("second")) is None:
        raise InputError(f"{name!r} has units of time, but the starts have none. Give --time-unit.")
    return np.round(seconds * second, 0 if clock.dated else 12), None


def _are_days(table: Table, columns: list[str]) -> bool:
    """Whether these columns hold only dates written as text, with no time of day."""
    stored = (table.loaders[name]() for name in columns)
    return all(
        column.dtype.kind not in "Mbiuf"
        and all(dates.is_day(str(cell).strip()) for cell in column[:100].dropna())
        and all(dates.is_day(str(cell).strip()) for cell in column.dropna().unique())
        for column in stored
    )
