"""Intervals as people keep them: with a start, and an end or a duration."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files import cells, dates, units
from kingpost.files.limits import FEW
from kingpost.files.names import listing, words
from kingpost.files.table import Table
from kingpost.records.labels import is_yes_or_no
from kingpost.records.times import (
    LASTING,
    Times,
    comparable,
    find_stamps,
    holds_clock_times,
    holds_dates,
    on_a_line,
    read_times,
    time_columns,
    whole_stamp,
)
from kingpost.runtime.arrays import Array, Flags, Floats
from kingpost.runtime.errors import InputError

_STARTS = words("began begin created first from on onset opened raised start started starts")
_ENDS = words(
    "cleared closed end ended ends finish last off resolved restoration restored stop to until"
)
_STILL_OPEN = words("active current now ongoing open present still")
_DAY = 86_400_000_000  # microseconds
_MOST_UNKNOWN = 0.25  # of the ends. Real lists of outages lack a tenth.


class Intervals(NamedTuple):
    """Starts and ends, on the line of some times."""

    starts: Array
    ends: Array
    """Infinite where it is still open."""
    last_moments: Array
    """The ends; or, if there are only dates, the last moment of the last day."""
    notes: list[str]


def find_bounds(table: Table) -> tuple[str, str] | None:
    """The start, and the end or the duration: by their names, or as the only two times."""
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
        if len(lengths) == 1 and set(time_columns(table, starts[0])) & set(
            time_columns(table, ends[0])
        ):
            return starts[0], lengths[0]
        return starts[0], ends[0]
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


def started(table: Table, on: str, option: str) -> tuple[Table, Times]:
    """The rows that have a start, and those times. A few may lack one, with a note."""
    times = read_times(table, whole_stamp(table, on, option), option)
    if not (lacking := np.asarray(times.index.isna())).any():
        return table, times
    if lacking.mean() > FEW:
        raise table.error(times.name, lacking.argmax(), "the event has no start. Fill it in.")
    note = f"{lacking.sum():,} event(s) with no start are left out, the first at"
    kept = table.take(np.flatnonzero(~lacking)).noting(f"{note} {table.place(lacking.argmax())}.")
    return kept, replace(times, index=times.index[~lacking])


def read_intervals(
    table: Table,
    times: Times,
    off: str,
    clock: pd.Index | None,
    series: Array,
    unit: str | None = None,
) -> Intervals:
    """Intervals that start at `times`, on the line of `clock` or on their own.

    `series` numbers whose each one is, and `unit` is what a bare duration counts. An empty end is
    still open, unless another of its series starts later. Then it is unknown, as is a word such as
    "unknown" or an end before its start, and the interval gets the usual length.
    """
    clock, option = times.index if clock is None else clock, "--off"
    starts = on_a_line(comparable(times.index, clock, table.name))
    columns = time_columns(table, off, option)
    if by_length := len(columns) == 1 and (
        _is_length(table, columns[0]) or _counts_from(table, columns[0], clock)
    ):
        off = columns[0]
    else:
        off = whole_stamp(table, off, option)
        columns = [name for name in time_columns(table, off) if name not in times.columns]
    table, worded = _without_words(table, columns)
    ends = np.full(len(table), np.nan)
    if by_length:
        ends = starts + (
            _lengths(table, off, unit)
            if isinstance(clock, pd.DatetimeIndex)
            else table.numbers(off) * _ratio(off, times.name, unit)
        )
    elif all(table.loaders[name]().notna().any() for name in columns):
        read = comparable(read_times(table, off, option).index, clock, table.name)
        ends = np.where(read.isna(), np.nan, on_a_line(read))
        if len(columns) < len(time_columns(table, off)):  # One date serves both clock times.
            if np.mean(overnight := ends < starts) > 0.5 and not words(off) & _ENDS - {"to"}:
                raise InputError(
                    f"In {table.name}, {off!r} may be an end or a duration. Name it so."
                )
            ends += _DAY * overnight
    if (backward := ends < starts).mean() > FEW:
        raise table.error(off, backward.argmax(), "the interval ends before it starts. Correct it.")
    ends, notes = _completed(
        table, off, starts, np.where(backward, np.nan, ends), series, worded | backward
    )
    dated = times.columns if by_length else times.columns + columns
    if isinstance(clock, pd.DatetimeIndex) and _are_days(table, dated):
        return Intervals(starts, ends, ends - 1 if by_length else ends + _DAY - 1, notes)
    return Intervals(starts, ends, ends, notes)


def _is_length(table: Table, name: str) -> bool:
    """Whether a column holds durations, by its type or its name. "end_hours" holds ends."""
    if not words(name) & LASTING:
        return name not in table.numeric and table.loaders[name]().dtype.kind == "m"
    bounding = words(name) & (_STARTS | _ENDS) - {"to", "off"}
    return not bounding and not holds_dates(table.loaders[name]())


def _counts_from(table: Table, name: str, clock: pd.Index) -> bool:
    """Whether the column given as the end is named for a unit of time, and so holds durations."""
    stored, named = table.loaders[name](), words(name) & units.SECONDS.keys()
    is_time = holds_dates(stored) or holds_clock_times(stored)
    return bool(named and isinstance(clock, pd.DatetimeIndex) and not is_time)


def _without_words(table: Table, columns: list[str]) -> tuple[Table, Flags]:
    """The table with blanks for the words in these columns, and the rows whose end is unknown."""
    unknown = np.zeros(len(table), bool)
    for name in columns:
        if (stored := table.loaders[name]()).dtype.kind not in "Mmbiuf":
            texts = stored.astype("string")
            if (worded := ~texts.str.contains(r"\d", na=True).to_numpy(bool)).any():
                said = {own: cells.tidy(own).lower() for own in texts[worded].unique()}
                vague = [
                    own
                    for own, text in said.items()
                    if text not in cells.BLANKS and not words(text) & _STILL_OPEN
                ]
                unknown |= texts.isin(vague).to_numpy(bool)
                table = table.assign(name, stored.mask(worded))
    return table, unknown


def _ratio(length: str, start: str, unit: str | None) -> float:
    """A duration's unit in that of starts that are numbers: 1, unless both are known."""
    own, other = (words(name) & units.SECONDS.keys() for name in (length, start))
    other = {unit} if unit else other
    return (
        units.SECONDS[own.pop()] / units.SECONDS[other.pop()] if len(own) == len(other) == 1 else 1
    )


def _lengths(table: Table, name: str, unit: str | None) -> Floats:
    """Durations, in microseconds. The cells or the name give their unit, or else `unit` does."""
    if table.loaders[name]().dtype.kind == "m":
        return table.numbers(name) * 1e6
    if table.loaders[name]().dtype.kind not in "iuf" and not all(
        map(cells.is_numeral, names := (texts := table.text(name)).cat.categories)
    ):
        in_minutes = words(name) & {"ss", "min", "mins", "minutes"} and "hh" not in words(name)
        spans = [units.seconds(own, 60 if in_minutes else 3600) for own in names]
        lengths = np.append(np.where(names == "0", 0, spans), np.nan)[texts.cat.codes]
        if (wrong := np.isnan(lengths) & texts.notna()).any():
            problem = f"{texts[wrong.argmax()]!r} is not a length of time like 1:30 or 90 min."
            raise table.error(name, wrong.argmax(), problem)
        return np.asarray(np.round(lengths * 1e6))
    if (
        len(
            sizes := {
                units.SECONDS[own]
                for own in words(name) & units.SECONDS.keys() or filter(None, [unit])
            }
        )
        != 1
    ):
        raise InputError(
            f"In {table.name}, {name!r} has no unit. Name it like duration_min, or give"
            " --time-unit."
        )
    return table.numbers(name) * sizes.pop() * 1e6


def _completed(
    table: Table, off: str, starts: Array, ends: Floats, series: Array, unknown: Flags
) -> tuple[Floats, list[str]]:
    """The ends, with those that are unknown or still open filled in, and a note on each kind."""
    if not np.isnan(ends).any():
        return ends, []
    rows = pd.DataFrame({"start": starts, "length": ends - starts, "series": series})
    own = (rows := rows.sort_values("start")).groupby("series")
    waits = own.start.shift(-1) - rows.start
    wait = waits.where(waits > 0).groupby(rows.series).bfill().sort_index().to_numpy()
    unknown = np.isnan(ends) & (unknown | (wait > 0))
    if unknown.sum() > max(1, _MOST_UNKNOWN * len(ends)) or (
        unknown.any() and np.isnan(ends).all()
    ):
        problem = f"the end is unknown, as in {unknown.sum():,} of the {len(ends):,}. Fill them in."
        raise table.error(off, unknown.argmax(), problem)
    usual = own.length.transform("median").fillna(rows.length.median()).sort_index().to_numpy()
    still_open = np.isnan(ends) & ~unknown
    notes = [
        f"{rows.sum():,} interval(s) {what}, the first at {table.place(rows.argmax())}."
        for rows, what in (
            (unknown, "whose end is unknown or impossible get the median length of their like"),
            (still_open, "with no end are taken to be still open"),
        )
        if rows.any()
    ]
    return np.select([unknown, still_open], [starts + np.fmin(usual, wait), np.inf], ends), notes


def _are_days(table: Table, columns: list[str]) -> bool:
    """Whether there are no clock times, so that an interval "to the 5th" lasts through the 5th."""
    stored = [table.loaders[name]() for name in columns]
    return all(
        own.dtype.kind not in "Mbiuf"
        and all(dates.is_day(str(cell).strip()) for cell in own[:100].dropna())
        and all(dates.is_day(str(cell).strip()) for cell in own.dropna().unique())
        for own in stored
    )
