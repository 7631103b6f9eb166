"""One list of events, in any of its forms, as intervals.

The forms are intervals, moments, status rows that hold until the next, and a row for each start
and each end.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files.names import match
from kingpost.files.table import Table
from kingpost.records.events.journals import edge_column, opening_rows, pair_edges
from kingpost.records.intervals import find_bounds, read_intervals, started
from kingpost.records.labels import choose_rows, meeting, read_label, tested_column
from kingpost.records.rows import read_series
from kingpost.records.times import Times, find_stamps, on_a_line, time_columns
from kingpost.runtime.arrays import Array
from kingpost.runtime.errors import InputError

BLANK = "(blank)"
"""The cause of an event that names none."""
_PAIRED = 0.5  # of a journal's ends close an event. The rest repeat a state, or precede the log.


@dataclass(frozen=True, kw_only=True)
class Roles:
    """What the columns of a list of events are. `measure_downtime` describes each."""

    tag: str | None = None
    on: str | None = None
    off: str | None = None
    time: str | None = None
    held: bool = False
    value: str | None = None
    failed_state: str | float | None = None
    unit: str | None = None
    failure: str | None = None
    failed_when: str | float | None = None
    cost: str | None = None
    time_unit: str | None = None
    where: Sequence[str] = ()

    def within(self, table: Table) -> "Roles":
        """The roles in one of several tables, each of which has only some of these columns."""

        def own(name: str | None) -> str | None:
            parts = [name] if name and match(name, table.columns) else (name or "").split(",")
            return name if name and all(match(part, table.columns) for part in parts) else None

        on, off = (self.on, self.off) if own(self.on) else find_bounds(table) or (None, None)
        on, off = (None, None) if on == off else (on, off)
        time = None if on else own(self.time) or next(iter(find_stamps(table, table.columns)), None)
        named = {
            role: own(getattr(self, role)) for role in ("tag", "value", "failure", "cost", "unit")
        }
        where = [test for test in self.where if own(re.split("[<>=!]", test)[0])]
        return replace(
            self,
            on=on,
            off=off,
            time=time,
            held=self.held and bool(named["tag"]),
            where=where,
            **named,
        )


class Events(NamedTuple):
    """The events of one table."""

    rows: pd.DataFrame
    """unit, tag, start, end, failed, cost, chosen. An end that has not come is infinite."""
    times: Times
    """The times of the table's rows, or of their starts."""
    lasting: bool
    """Whether events have lengths. Otherwise each is a moment."""
    failed_when: str | None
    notes: list[str]


def read_events(table: Table, roles: Roles) -> Events:
    """Events in the table's order, which also decides between those that share a time."""
    if bool(roles.on) != bool(roles.off) or bool(roles.on) == bool(roles.time):
        raise InputError("Say when events happened, with --on and --off or with --time.")
    if roles.held and (roles.on or roles.value):
        raise InputError("--held is for a row for each status. Give it --time, and no --value.")
    table, later = _chosen(table, roles)
    option = "--on" if roles.on else "--time"
    table, times = started(table, str(roles.on or roles.time), option)
    rows = pd.DataFrame({"unit": _units(table, roles.unit), "tag": _tags(table, roles.tag)})
    series = (
        rows.unit.cat.codes.to_numpy(np.int64) * len(rows.tag.cat.categories)
        + rows.tag.cat.codes.to_numpy()
    )
    rows["start"] = rows["end"] = on_a_line(times.index).astype(np.float64)
    rows["cost"] = (
        table.numbers(table.find(roles.cost, "--cost"), rare_words=True) if roles.cost else np.nan
    )
    rows["chosen"] = np.all([meeting(table, test) for test in later], 0)
    notes, edges = [*table.notes, *times.notes], _edges(table, roles)
    journal = _journal(table, rows, series, edges, roles, notes) if edges else None
    failure = table.find(roles.failure, "--failure") if roles.failure else None
    marks = failure and (journal is None or failure != edges)
    label = read_label(table, failure, roles.failed_when) if failure and marks else None
    rows["failed"] = label.failed if label else True
    if roles.on and roles.off:
        read = read_intervals(table, times, roles.off, None, series, roles.time_unit)
        rows["end"], notes = read.ends, notes + read.notes
        if (read.last_moments > read.ends).any():
            notes.append("The times are dates, so each event lasts from midnight to midnight.")
    elif roles.held:
        rows = _statuses(
            rows.iloc[_in_order(rows.start.to_numpy(), rows.unit.cat.codes.to_numpy())]
        )
    elif journal is not None:
        rows = journal.assign(failed=rows.failed)
    lasting = bool(roles.on or roles.held or journal is not None)
    return Events(rows, times, lasting, label.failed_when if label else None, notes)


def _journal(
    table: Table, rows: pd.DataFrame, series: Array, edges: str, roles: Roles, notes: list[str]
) -> pd.DataFrame | None:
    """The rows that start an event, with its end. None if they only seemed to be starts and ends.

    Work orders too are "open" or "closed", but each in one row. Adds to `notes`.
    """
    order, remarks = _in_order(rows.start.to_numpy(), series), [f"{edges!r} marks starts and ends."]
    rows = rows.iloc[order]
    signs = opening_rows(
        table.take(order), edges, series[order], rows.start.to_numpy(), roles.failed_state
    )
    paired = pair_edges(rows, series[order], signs, remarks)
    if roles.value or np.isfinite(paired.end).sum() >= _PAIRED * np.sum(signs < 0):
        notes += remarks
        return paired
    notes.append(
        f"The words in {edges!r} do not pair up, so each row is an event. If they are starts "
        f"and ends, give --value={edges!r}."
    )
    return None


def _chosen(table: Table, roles: Roles) -> tuple[Table, list[str]]:
    """The rows that meet `roles.where`, but for the conditions that must wait for the events.

    A cause that is left out still shows that its unit was observed, and a status that is left out
    still ends the one before it.
    """
    later = []
    for test in roles.where:
        name = tested_column(table, test)
        waits = bool(match(roles.tag or "", [name]))
        if roles.held and name not in time_columns(table, str(roles.time)):
            by_unit = pd.Series(meeting(table, test)).groupby(
                _units(table, roles.unit), observed=True
            )
            waits |= by_unit.nunique().max() > 1
        if waits:
            later.append(test)
        else:
            table = choose_rows(table, test)
    return table, later


def _units(table: Table, unit: str | None) -> pd.Series:
    codes, keys = read_series(table, table.find_all(unit, "--unit"))
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(["".join(key) for key in keys])))


def _tags(table: Table, tag: str | None) -> pd.Series:
    if tag is None:
        return pd.Series(BLANK, range(len(table)), dtype="category")
    names = table.text(table.find(tag, "--tag"))
    if names.hasnans:
        names = names.cat.set_categories(names.cat.categories.union([BLANK])).fillna(BLANK)
    return names


def _edges(table: Table, roles: Roles) -> str | None:
    """The column that says whether a row starts or ends its event, if there is one."""
    if roles.on or roles.held:
        return None
    if roles.value:
        return table.find(roles.value, "--value")
    tag = roles.tag and table.find(roles.tag, "--tag")
    return edge_column(table.select(name for name in table.columns if name != tag))


def _in_order(times: Array, series: Array) -> Array:
    """The rows by series and time. In a file that runs backwards, so do rows that share a time."""
    rows = np.argsort(series, kind="stable")
    steps = np.diff(times[rows])[np.diff(series[rows]) == 0]
    rows = np.arange(len(times))[:: -1 if np.sum(steps < 0) > np.sum(steps > 0) else 1]
    return rows[np.lexsort((times[rows], series[rows]))]


def _statuses(rows: pd.DataFrame) -> pd.DataFrame:
    """Status rows in order as intervals. One that repeats the last goes on with it."""
    keys = rows[["unit", "tag", "failed", "chosen"]]
    run = keys.ne(keys.shift()).any(axis=1)
    rows = rows[run].assign(cost=rows.cost.groupby(run.cumsum()).sum(min_count=1).to_numpy())
    return rows.assign(end=rows.groupby("unit", observed=True).start.shift(-1).fillna(np.inf))
