"""Lists of events, laid out on a grid as a column for each cause."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from kingpost.files import limits
from kingpost.files.names import as_list, match
from kingpost.files.table import Loader, Table, TableLike, origins
from kingpost.records.calendar import Step, Time
from kingpost.records.events.grid import (
    Grid,
    States,
    Track,
    choose_step,
    read_step,
    shown_records,
    sum_by_row,
    written_step,
)
from kingpost.records.events.history import HOUR, History, Measurements, read_history
from kingpost.records.events.lists import Roles
from kingpost.records.times import from_line
from kingpost.runtime.arrays import Array, Flags
from kingpost.runtime.errors import InputError


def from_intervals(
    data: TableLike,
    *,
    tag: str,
    on: str,
    off: str,
    unit: str | None = None,
    step: str | float | None = None,
    failure: str | None = None,
    failed_when: str | None = None,
) -> Table:
    """Lay out alarms that go on and off with a column `time`, and a 0/1 column for each tag.

    Parameters
    ----------
    data
        One row for each alarm.
    tag, on, off
        The columns of each alarm's name, of its beginning, and of its end or its duration.
    unit
        The column that tells units apart.
    step
        From row to row, such as ``"10min"``. A round one that resolves most alarms unless given.
    failure, failed_when
        A column that marks some alarms as failures, and its values that do so. Those alarms
        together form one more 0/1 column, of that name.

    Returns
    -------
    Table

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> log = pd.DataFrame({"alarm": ["pump", "fan"], "from": [0, 2], "to": [2, 3]})
    >>> tables.from_intervals(log, tag="alarm", on="from", off="to", step=1)["pump"].tolist()
    [1, 1, 0, 0]
    """
    roles = Roles(tag=tag, on=on, off=off, unit=unit, failure=failure, failed_when=failed_when)
    return lay_out(read_history(data, roles), roles, step)


def from_events(
    data: TableLike | Sequence[TableLike],
    *,
    tag: str | None = None,
    on: str | None = None,
    off: str | None = None,
    time: str | None = None,
    held: bool = False,
    value: str | None = None,
    failed_state: str | float | None = None,
    unit: str | None = None,
    failure: str | None = None,
    failed_when: str | float | None = None,
    cost: str | None = None,
    fleet: int | TableLike | None = None,
    since: Time | None = None,
    until: Time | None = None,
    time_unit: str | None = None,
    where: str | Sequence[str] = (),
    step: str | float | None = None,
) -> Table:
    """Lay out events in any form with a column `time`, and a 0/1 column for each cause.

    Parameters
    ----------
    data, tag, on, off, time, held, value, failed_state, unit, fleet, since, until, time_unit, where
        As for `measure_downtime`. Tables of readings, and a register, add their columns.
    failure, failed_when
        As there too. The failures together form one more 0/1 column, named `failure`. If none is
        named, every event is one, and that column is "failure".
    cost
        The column of what each event cost. A column of that name has the failures' costs.
    step
        From row to row, such as ``"10min"``. One that resolves most events unless given.

    Returns
    -------
    Table
        `find_critical` and `choose_hardening` take its counts and hours from the exact times.

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> log = pd.DataFrame({"t": [0, 2, 3], "error": ["heat", "jam", "heat"]})
    >>> tables.from_events(log, tag="error", time="t")["heat"].tolist()
    [1, 0, 0, 1]
    """
    roles = Roles(
        tag=tag,
        on=on,
        off=off,
        time=time,
        held=held,
        value=value,
        failed_state=failed_state,
        unit=unit,
        failure=failure,
        failed_when=failed_when,
        cost=cost,
        time_unit=time_unit,
        where=as_list(where),
    )
    history = read_history(data, roles, fleet, since, until)
    return lay_out(history, replace(roles, failure=failure or "failure"), step)


def lay_out(history: History, roles: Roles, step: str | float | None) -> Table:
    """A history on a grid, with a column for `roles.failure` if that is named."""
    fleet, events = history.fleet, history.events
    # Numbers that count in a known unit become dates, so that results are in hours.
    scale = HOUR / history.hour if history.hour else 1.0
    clock = history.clock if scale == 1 else pd.DatetimeIndex([])
    served = np.flatnonzero(fleet.ends > fleet.begins)
    order = served[np.argsort(fleet.names[served].to_numpy(str), kind="stable")]
    place = pd.Index(order).get_indexer(pd.RangeIndex(len(fleet.names)))
    events = events.assign(unit=place[events.unit])
    events = events[events.unit >= 0].sort_values("unit", kind="stable")
    start, end = events.start.to_numpy() * scale, events.end.to_numpy() * scale
    begins, ends = fleet.begins[order] * scale, fleet.ends[order] * scale
    changes = np.concatenate(
        [start, end[end < ends[events.unit]], *(own.time * scale for own in history.readings)]
    )
    columns, dated = len(events.tag.cat.categories) + 1, isinstance(clock, pd.DatetimeIndex)
    limits.check_size(0, columns, history.source.name, "Check --tag.")
    size = (
        choose_step(changes, end - start, ends - begins, columns, dated)
        if step is None
        else read_step(step, dated)
    )
    grid = Grid.over(begins, ends, size, changes, columns, history.source.name)

    # A moment that is listed after a failure at the same time, as its repair is, comes after it.
    failed_yet = events.groupby(["unit", "start"]).failed.cummax().to_numpy()
    later = size / 1000 * (failed_yet & ~events.failed.to_numpy() & (start == end))
    later *= not history.lasting
    start, end = start + later, np.where(events.unfinished, np.inf, end + later)

    def track(rows: Array) -> Track:
        cost = events.cost.to_numpy()[rows] if roles.cost else None
        unit = events.unit.to_numpy()[rows]
        return Track(unit, start[rows], end[rows], np.full(len(rows), "1"), True, cost)

    failed, by_tag = events.failed.to_numpy(), events.groupby("tag", observed=True).indices
    groups = {str(name): np.asarray(rows) for name, rows in by_tag.items()}
    tracks, modes, stops = {name: track(rows) for name, rows in groups.items()}, {}, {}
    label = roles.failure and (
        match(roles.failure, [*history.source.columns, *groups]) or roles.failure
    )
    if label:
        # Causes that only name the failure are the label itself, unless there are no others.
        others = {name for name, rows in groups.items() if not failed[rows].all()}
        if history.listed_apart and (others or history.readings):
            modes = {name: own for name, own in tracks.items() if name not in others}
            tracks = {name: own for name, own in tracks.items() if name in others}
        elif not history.listed_apart:
            own_failures = {name: rows[failed[rows]] for name, rows in groups.items()}
            stops = {name: track(rows) for name, rows in own_failures.items() if len(rows)}
        if label in tracks and not np.array_equal(groups[label], np.flatnonzero(failed)):
            tracks[f"{label} (cause)"] = tracks[label]
        tracks[label] = track(np.flatnonzero(failed))
    loaders: dict[str, Loader] = {name: partial(_shown, grid, own) for name, own in tracks.items()}
    for own in history.readings:
        loaders |= _held(
            own._replace(unit=np.append(place, -1)[own.unit], time=own.time * scale), grid
        )
    for name, column in fleet.attributes.items():
        loaders.setdefault(str(name), partial(_repeated, column, order, grid))
    if roles.cost:
        loaders[roles.cost] = partial(_costs, grid, track(np.flatnonzero(failed)))
    notes = list(history.notes)
    if clock is not history.clock:
        notes.append("Times are shown as dates, on which 0 is 1970-01-01.")
    units = dict.fromkeys(history.source.find_all(roles.unit, "--unit"), fleet.names[order])
    table = laid_out(history.source.noting(*notes), grid, clock, "time", units, loaders, tracks)
    names = "tag", "on", "off", "time", "held", "value", "failed_state", "unit", "time_unit"
    layout = {name: getattr(roles, name) for name in names} | {"step": written_step(size, dated)}
    if history.reading.failed_when:
        layout |= {"failure": roles.failure, "failed_when": roles.failed_when}
    return replace(
        table,
        layout=layout,
        outages=frozenset(tracks),
        origin=history.reading,
        modes=modes,
        stops=stops,
    )


def _shown(grid: Grid, track: Track) -> pd.Series:
    every: Flags = np.ones(len(track.start), bool)
    return pd.Series(grid.shows(grid.spells(track, every)).view(np.int8))


def _costs(grid: Grid, track: Track) -> pd.Series:
    """The events' costs, each in the first row that shows it."""
    return pd.Series(sum_by_row(track.cost, grid.rows_from(track.stretch, track.start), len(grid)))


def _repeated(column: pd.Series, order: Array, grid: Grid) -> pd.Series:
    return column.take(order[grid.stretch]).reset_index(drop=True)


def _held(readings: Measurements, grid: Grid) -> dict[str, Loader]:
    known = np.flatnonzero(readings.unit >= 0)
    known = known[readings.time[known] <= grid.ends[readings.unit[known]]]
    order = known[np.lexsort((readings.time[known], readings.unit[known]))]
    at, table = (
        grid.rows_from(readings.unit[order], readings.time[order]),
        readings.table.take(order),
    )
    return {
        name: partial(held_column, table, name, at, grid, False)
        for name in table.columns
        if len(at)
    }


def laid_out(
    source: Table,
    grid: Grid,
    clock: pd.Index,
    time: str,
    units: dict[str, pd.Index],
    signals: dict[str, Loader],
    tracks: dict[str, Track],
) -> States:
    """The signals as a table, after the time and the column of the stretches' `units`, if any."""
    if clash := [name for name in (time, *units) if match(name, signals)]:
        raise InputError(f"A tag in {source.name} is named {clash[0]!r}, like a column. Rename it.")
    name, index = f"the states in {source.name}", from_line(grid.line, clock)
    rows = origins(name, np.arange(1, len(grid) + 1))
    options = source.options | {"categorical": [c for c in source.categorical if c in signals]}
    table: Table = States(
        name, signals, rows, options, source.notes, frozenset(signals), grid=grid, tracks=tracks
    )
    table = table.assign(time, index)
    for unit, names in units.items():
        table = table.assign(unit, pd.Categorical.from_codes(grid.stretch, names))
    span = (
        Step("clock", grid.step / 1e6).span(1)
        if isinstance(index, pd.DatetimeIndex)
        else f"{grid.step:g}"
    )
    note = f"The models see one row every {span}. If a cause acts faster, give a finer --step."
    return cast(States, table.select([time, *units, *signals]).noting(note))


def held_column(records: Table, value: str, at: Array, grid: Grid, is_state: bool) -> pd.Series:
    """The `value` that holds in each row of a grid, from records that lie `at` its rows."""
    codes = records.text(value).cat.codes.to_numpy() if is_state else at
    shown = shown_records(codes, at, grid.stretch, is_state)
    return records.loaders[value]().reindex(shown).reset_index(drop=True)
