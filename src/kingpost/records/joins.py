"""Bring in a second table: failures, planned outages or covariates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kingpost.files.cells import word
from kingpost.files.names import as_list, listing, match, words
from kingpost.files.table import Table, TableLike, as_table
from kingpost.records.calendar import Step
from kingpost.records.rows import arrange, read_series
from kingpost.records.times import Times, comparable, holds_dates, on_a_line, read_times
from kingpost.runtime.arrays import Array, Flags, Integers, covered
from kingpost.runtime.errors import InputError

_STARTS = {"start", "starts", "started", "begin", "from", "on", "onset", "first"}
_ENDS = {"end", "ends", "ended", "finish", "stop", "to", "until", "off", "last"}
_DAY_MICROSECONDS = 86_400_000_000


def add_labels(
    data: TableLike,
    labels: TableLike,
    *,
    name: str = "failure",
    time: str | None = None,
    unit: str | None = None,
) -> Table:
    """Give a log its failures from a second table, as `--labels` does.

    Parameters
    ----------
    data
        The log.
    labels
        Intervals with a start and an end, times with labels, or one label for each row.
    name
        The column to add. It replaces one of that name in the log.
    time, unit
        The log's columns of times and of units, by which the labels are matched.

    Returns
    -------
    Table

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> log, outages = pd.DataFrame({"hour": range(5)}), pd.DataFrame({"start": [1], "end": [2]})
    >>> tables.add_labels(log, outages, time="hour")["failure"].tolist()
    [False, True, True, False, False]
    """
    table, labels = as_table(data), as_table(labels, "the labels")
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
        found = _latest(table, times, labels.select([column, *units.values()]), theirs, units, None)
    elif len(labels) == len(table):
        found = np.arange(len(table))
    else:
        raise InputError(
            f"{labels.name} has {len(labels):,} labels for the {len(table):,} rows of {table.name}."
            " Give one label a row, or times with the labels and --time."
        )
    return table.assign(name, labels.loaders[column]().reindex(found))


def add_covariates(
    data: TableLike, covariates: TableLike, *, time: str, event: str | Sequence[str] = ()
) -> Table:
    """Give each row the latest values that are dated no later than it, as `--covariates` does.

    Parameters
    ----------
    data
        The curves.
    covariates
        A column of times, and the columns to add.
    time
        The curves' column of times.
    event
        The columns that tell curves apart. They are matched if `covariates` has them too.

    Returns
    -------
    Table

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> crews = pd.DataFrame({"day": [1, 3], "crews": [4, 9]})
    >>> tables.add_covariates(pd.DataFrame({"day": [1, 2, 3]}), crews, time="day")["crews"].tolist()
    [4, 4, 9]
    """
    table, other = as_table(data), as_table(covariates, "the covariates")
    times = read_times(table, time)
    if (theirs := _their_time(other, times)) is None:
        raise InputError(
            f"--covariates: {other.name} needs a column of times named {times.name!r}."
        )
    events = _shared(table, other, as_list(event), "--event")
    names = [name for name in other.columns if name not in (*theirs.columns, *events.values())]
    if both := [name for name in names if match(name, table.columns)]:
        raise InputError(f"{table.name} and {other.name} both have {listing(both)}. Rename one.")
    for name in names:
        column = other[name]
        found = _latest(table, times, other, theirs, events, column.notna().to_numpy())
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
        ends = ends + (_DAY_MICROSECONDS - 1)
    line, inside = on_a_line(index), np.zeros(len(table), bool)
    order = np.lexsort((line, within))
    order = order[pd.notna(index)[order]]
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
) -> tuple[Array, Array]:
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
    """The columns of starts and of ends, by their names or as the only two of dates."""
    dated = [name for name in table.columns if holds_dates(table.loaders[name]())]
    for names in (dated, table.columns):
        starts, ends = ([name for name in names if words(name) & kind] for kind in (_STARTS, _ENDS))
        if len(starts) == len(ends) == 1 and starts != ends:
            return starts[0], ends[0]
    return (dated[0], dated[1]) if len(dated) == 2 else None


def _dates_only(table: Table, bounds: tuple[str, str]) -> bool:
    """Whether intervals have no clock times, so that one "to the 5th" lasts through the 5th."""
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


def _paired(table: Table, other: Table, shared: dict[str, str]) -> tuple[Integers, Integers]:
    """One numbering of the series for the rows of both tables."""
    numbers: dict[tuple[str, ...], int] = {}

    def numbered(table: Table, names: list[str]) -> Integers:
        codes, keys = read_series(table, names)
        return np.take([numbers.setdefault(tuple(map(word, k)), len(numbers)) for k in keys], codes)

    return numbered(table, list(shared)), numbered(other, list(shared.values()))


def _latest(
    table: Table,
    times: Times,
    other: Table,
    theirs: Times,
    shared: dict[str, str],
    held: Flags | None,
) -> Integers:
    """For each row, the other table's row of the same series and time; -1 if there is none.

    A row that is marked in `held` also serves later times, until the next one or its series' end.
    """
    ours, series = _paired(table, other, shared)
    rows, index = (
        arrange(other, theirs, (series, []), "--event").order,
        comparable(theirs.index, times.index, other.name),
    )
    rows = rows if held is None else rows[held[rows]]
    known = pd.DataFrame({"series": series[rows], "at": on_a_line(index)[rows] * 1.0, "row": rows})
    known["until"] = known.groupby("series").row.transform(
        lambda own: np.inf if held is None else _expiry(index[own])
    )
    asked = (
        pd.DataFrame({"series": ours, "at": on_a_line(times.index) * 1.0})
        .dropna()
        .sort_values("at")
    )
    met = pd.merge_asof(
        asked,
        known.sort_values("at", kind="stable"),
        on="at",
        by="series",
        tolerance=0 if held is None else None,
    )
    found = met.row.where(met["at"] < met.until).set_axis(asked.index).reindex(range(len(table)))
    if len(rows) and found.isna().all():
        raise InputError(f"No row of {other.name} meets a time and series of {table.name}.")
    return found.fillna(-1).to_numpy(np.int64)


def _expiry(times: pd.Index) -> float:
    """When a series' last value lapses: a step later if it is regular, and otherwise never."""
    step = Step.infer(times)
    even = len(times) > 2 and np.isclose(np.diff(step.positions(times)), 1).mean() > 0.9
    return float(on_a_line(step.after(times[-1], 1))[0]) if even else np.inf
