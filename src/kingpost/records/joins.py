"""Bring in a second table: failures, planned outages or covariates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kingpost.files.cells import word
from kingpost.files.names import listing, match, words
from kingpost.files.table import Table, as_table
from kingpost.records.calendar import Step
from kingpost.records.rows import arrange, read_series
from kingpost.records.times import Times, comparable, holds_dates, on_a_line, read_times
from kingpost.runtime.arrays import Flags, Integers, covered
from kingpost.runtime.errors import InputError

_STARTS = {"start", "starts", "started", "begin", "from", "on", "onset", "first"}
_ENDS = {"end", "ends", "ended", "finish", "stop", "to", "until", "off", "last"}
_DAY = 86_400_000_000


def add_labels(
    data: Any,
    labels: Any,
    *,
    name: str = "failure",
    time: str | None = None,
    unit: str | None = None,
) -> Table:
    """The log with a column `name`, from intervals or from one label a row.

    A column of that name in the log is replaced.
    """
    table, labels = as_table(data), as_table(labels)
    name = match(name, table.columns) or name
    if match(name, labels.columns) is None and interval_columns(labels):
        return table.assign(name, in_intervals(table, labels, time, unit, "--labels"))
    times = read_times(table, time) if time else None
    theirs = _their_time(labels, times) if times and len(labels.columns) > 1 else None
    units = _shared(table, labels, [unit] if unit else [], "--unit")
    spare = [
        c for c in labels.columns if c not in (*(theirs.columns if theirs else ()), *units.values())
    ]
    column = spare[0] if len(spare) == 1 else labels.find(name, "--failure")
    if times and theirs:
        found = _latest(
            table, times, labels.select([column, *units.values()]), theirs, units, exact=True
        )
    elif len(labels) == len(table):
        found = np.arange(len(table))
    else:
        raise InputError(
            f"{labels.name} has {len(labels):,} labels for the {len(table):,} rows of {table.name}."
            " Give one label a row, or times with the labels and --time."
        )
    return table.assign(name, labels.loaders[column]().reindex(found))


def add_covariates(
    data: Any, covariates: Any, *, time: str, event: str | Sequence[str] = ()
) -> Table:
    """Give each row the latest values that are dated no later than the row itself.

    Events are matched if the covariates have their columns, and share the covariates if not.
    """
    table, other = as_table(data), as_table(covariates)
    times = read_times(table, time)
    if (theirs := _their_time(other, times)) is None:
        raise InputError(
            f"--covariates: {other.name} needs a column of times named {times.name!r}."
        )
    events = _shared(table, other, [event] if isinstance(event, str) else event, "--event")
    names = [name for name in other.columns if name not in (*theirs.columns, *events.values())]
    if both := [name for name in names if match(name, table.columns)]:
        raise InputError(f"{table.name} and {other.name} both have {listing(both)}. Rename one.")
    for name in names:
        column = other[name]
        found = _latest(table, times, other, theirs, events, among=column.notna().to_numpy())
        table = table.assign(name, column.reindex(found))
    note = f"A value in {other.name} counts as known from the time in its row, and not before."
    return table.noting(*other.notes, *theirs.notes, note)


def in_intervals(
    table: Table, intervals: Table, time: str | None, unit: str | None, option: str
) -> Flags:
    """The rows that lie in an interval, ends included. Without a time, rows count from 1.

    An interval that falls between two rows marks the later one.
    """
    if not (bounds := interval_columns(intervals)):
        raise InputError(f"{option}: {intervals.name} needs columns named start and end.")
    units = _shared(table, intervals, [unit] if unit else [], "--unit")
    ours, theirs = _paired(table, intervals, units)
    within = read_series(table, [table.find(unit, "--unit")] if unit else [])[0]
    index = (
        read_times(table, time, within=within).index if time else pd.RangeIndex(1, len(table) + 1)
    )
    starts, ends = read_intervals(intervals, *bounds, index if time else None, option)
    if isinstance(index, pd.DatetimeIndex) and _dates_only(intervals, bounds):
        ends = ends + (_DAY - 1)
    line, inside = on_a_line(index), np.zeros(len(table), bool)
    order = np.lexsort((line, within))
    order = order[~index.isna()[order]]
    for rows in np.split(order, np.flatnonzero(np.diff(within[order])) + 1):
        own = (theirs == ours[rows[0]]) & (ends >= line[rows[0]])
        first = np.searchsorted(line[rows], starts[own])
        last = np.maximum(np.searchsorted(line[rows], ends[own], "right"), first + 1)
        inside[rows] = covered(first, last, len(rows))
    if not inside.any():
        raise InputError(f"{option}: no interval in {intervals.name} meets a row of {table.name}.")
    return inside


def read_intervals(
    table: Table, start: str, end: str, clock: pd.Index | None, option: str
) -> tuple[Any, Any]:
    """Starts and ends on the line of `clock`, or as row numbers. An empty end never comes."""
    starts = read_times(table, start, option).index
    if clock is None and isinstance(starts, pd.DatetimeIndex):
        raise InputError(f"{option}: {table.name} has dates, so name the log's with --time.")
    if starts.hasnans:
        raise table.error(start, starts.isna().argmax(), "the interval has no start.")
    clock = starts if clock is None else clock
    first = on_a_line(comparable(starts, clock, table.name))
    last = np.full(len(table), np.inf)
    if table.text(end).notna().any():
        ends = comparable(read_times(table, end, option).index, clock, table.name)
        last = np.where(ends.isna(), np.inf, on_a_line(ends))
    if (backward := last < first).any():
        raise table.error(end, backward.argmax(), "the interval ends before it starts.")
    return first, last


def interval_columns(table: Table) -> tuple[str, str] | None:
    dated = [name for name in table.columns if holds_dates(table.loaders[name]())]
    for names in (dated, table.columns):
        starts, ends = ([name for name in names if words(name) & kind] for kind in (_STARTS, _ENDS))
        if len(starts) == len(ends) == 1 and starts != ends:
            return starts[0], ends[0]
    return (dated[0], dated[1]) if len(dated) == 2 else None


def _dates_only(table: Table, bounds: tuple[str, str]) -> bool:
    """An outage "from the 3rd to the 5th" lasts through the 5th."""
    return all(
        cells.dtype.kind not in "Mbiuf"
        and not cells.astype(str).str.contains(r":|\d[ T]\d\d?$").any()
        for cells in (table.loaders[name]() for name in bounds)
    )


def _their_time(other: Table, times: Times) -> Times | None:
    if all(match(name, other.columns) for name in times.columns):
        return read_times(other, times.name)
    dated = [name for name in other.columns if holds_dates(other.loaders[name]())]
    return read_times(other, dated[0]) if len(dated) == 1 else None


def _shared(table: Table, other: Table, names: Sequence[str], option: str) -> dict[str, str]:
    """Of the unit or event columns, those that the other table has too, with its names."""
    pairs = {name: match(name, other.columns) for name in table.find_all(names, option)}
    return {ours: theirs for ours, theirs in pairs.items() if theirs}


def _paired(table: Table, other: Table, shared: dict[str, str]) -> tuple[Any, Any]:
    """One numbering of the series for the rows of both tables."""
    numbers: dict[tuple[str, ...], int] = {}

    def numbered(table: Table, names: list[str]) -> Any:
        codes, keys = read_series(table, names)
        return np.array([numbers.setdefault(tuple(map(word, k)), len(numbers)) for k in keys])[
            codes
        ]

    return numbered(table, list(shared)), numbered(other, list(shared.values()))


def _latest(
    table: Table,
    times: Times,
    other: Table,
    theirs: Times,
    shared: dict[str, str],
    *,
    among: Any = None,
    exact: bool = False,
) -> Integers:
    """For each row, the other table's latest row of its series that is not later; -1 if none."""
    ours, series = _paired(table, other, shared)
    rows = arrange(other, theirs, (series, []), "--event").order
    rows = rows if among is None else rows[among[rows]]
    index = comparable(theirs.index, times.index, other.name)
    line, their_line = on_a_line(times.index), on_a_line(index)
    found, mine = np.full(len(table), -1), pd.Series(ours).groupby(ours).indices
    for own in np.split(rows, np.flatnonzero(np.diff(series[rows])) + 1) if len(rows) else ():
        here = mine.get(series[own[0]], rows[:0])
        at = own[np.searchsorted(their_line[own], line[here], "right") - 1]
        if exact:
            good = their_line[at] == line[here]
        else:
            good = (their_line[at] <= line[here]) & (line[here] < _expiry(index[own]))
        found[here[good]] = at[good]
    if len(rows) and (found < 0).all():
        raise InputError(f"No row of {other.name} meets a time and series of {table.name}.")
    return found


def _expiry(times: pd.Index) -> float:
    """A regular series ends one step after its last value. An irregular change holds on."""
    step = Step.infer(times)
    even = len(times) > 2 and np.isclose(np.diff(step.positions(times)), 1).mean() > 0.9
    return float(on_a_line(step.after(times[-1], 1))[0]) if even else np.inf
