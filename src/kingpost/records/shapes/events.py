"""Read an event list: intervals, point events, held statuses, or paired starts and ends."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.files.table import Table
from kingpost.records.columns.bounds import read_bounds, started, unit_in_name
from kingpost.records.columns.labels import (
    choose_rows,
    meeting,
    read_flags,
    read_label,
    tested_column,
)
from kingpost.records.columns.rows import key_columns, key_table, read_series
from kingpost.records.part import Part, event_table, intervals_of
from kingpost.records.reading import Reading
from kingpost.records.schema import Schema
from kingpost.records.shapes.causes import read_causes
from kingpost.records.shapes.journals import in_order, read_journal
from kingpost.records.time.clock import Clock
from kingpost.records.time.intervals import Intervals, search
from kingpost.records.time.times import time_columns, whole_stamp
from kingpost.runtime.errors import InputError


def read_events(table: Table, schema: Schema) -> Part:
    """Parse a list of events into its units and their events, or raise InputError.

    By the schema, each row is an interval, an instant, a status that lasts until the next row, or
    the start or the end of an event.
    """
    if bool(schema.on) != bool(schema.off) or bool(schema.on) == bool(schema.time):
        raise InputError("Say when events happened, with --on and --off or with --time.")
    if schema.held and (schema.on or schema.value):
        raise InputError("--held is for a row for each status. Give it --time, and no --value.")
    tags, units = key_columns(table, schema.tag, "--tag"), key_columns(table, schema.unit, "--unit")
    table, deferred, on_times = _chosen(table, schema, tags, units)
    option = "--on" if schema.on else "--time"
    table, times = started(table, str(schema.on or schema.time), option, units, not schema.held)
    (unit, keys), (cause, categories) = read_series(table, units), read_causes(table, tags)
    clock = Clock.of_table(table, times, schema.unit_of_numbers or unit_in_name(times.name))
    start, series = clock.line(times.index, table.name), unit * np.int64(len(cause.categories))
    series += cause.codes
    cost = (
        table.numbers(table.find(schema.cost, "--cost"), rare_words=True) if schema.cost else np.nan
    )
    events = event_table(Intervals(unit, start, start), cause, cost=cost)
    events["chosen"] = np.all([meeting(table, test) for test in deferred], 0)
    if isinstance(schema.planned, str):
        events["planned"] = read_flags(table, table.find(schema.planned, "--planned"), "--planned")
    reading = Reading(times.name, "events", held=schema.held or None)
    reading = replace(reading, events=",".join(tags) or None)
    notes = [*table.notes, *times.notes]

    journal, edges = None, None
    if not (schema.on or schema.held):
        journal, edges = read_journal(table, events, series, tags, schema, notes)
    if schema.failure:
        reading = replace(reading, column=table.find(schema.failure, "--failure"))
    if reading.column and reading.column != edges:
        label = read_label(table, reading.column, schema.failed_when)
        events["failed"], reading = label.failed, replace(reading, failed_when=label.failed_when)
    windows = None
    if schema.off:
        bounds = read_bounds(table, times, schema.off, clock, series, schema.unit_of_numbers)
        events["end"], notes = bounds.ends, notes + bounds.notes
        reading = replace(reading, end=bounds.column, duration_unit=bounds.unit)
        if bounds.dates_only:
            notes.append("The times are dates, so each event lasts from midnight to midnight.")
        windows = _listed_spells(events)
    elif schema.held:
        events = _statuses(events.iloc[in_order(start, unit)])
        windows = intervals_of(events).extents() if schema.since is None else None
    elif journal is not None:
        events = journal.assign(failed=events.failed)
    if on_times:
        in_time = np.all([meeting(table, test) for test in on_times], 0)
        events, start = events[in_time[events.index]], start[in_time]
    if windows is not None and schema.off:
        notes.append(
            "The list has spells of running too, so a unit is observed only in its spells."
        )
    return Part(
        name=table.name,
        keys=key_table(units, keys),
        clock=clock,
        reading=reading,
        notes=tuple(notes),
        events=events,
        lasting=bool(schema.on or schema.held or journal is not None),
        times=start,
        categories=categories,
        windows=windows,
    )


def _chosen(
    table: Table, schema: Schema, tags: list[str], units: list[str]
) -> tuple[Table, list[str], list[str]]:
    """Apply `schema.where`. Returns the filtered table, and two lists of conditions not applied.

    The first has those on a cause or a status, since an excluded row still proves that its unit was
    observed, and still ends the status before it. The second has those on the rows' times, which
    must not separate an event's start row from its end row.
    """
    deferred, on_times = [], []
    for test in schema.where:
        name = tested_column(table, test)
        if schema.time and not schema.held and re.search("[<>]", test):
            stamp = time_columns(table, whole_stamp(table, schema.time, "--time"))
            if set(time_columns(table, name)) <= set(stamp):
                on_times.append(test)
                continue
        deferring = set(time_columns(table, name)) <= set(tags)
        if schema.held and name not in time_columns(table, str(schema.time)):
            by_unit = pd.Series(meeting(table, test)).groupby(read_series(table, units)[0])
            deferring |= by_unit.nunique().max() > 1
        if deferring:
            deferred.append(test)
        else:
            table = choose_rows(table, test)
    return table, deferred, on_times


def _statuses(rows: pd.DataFrame) -> pd.DataFrame:
    """Turn sorted status rows into intervals that last until the unit's next change of status."""
    status = rows[["unit", "cause", "failed", "chosen", "planned"]]
    changes = status.ne(status.shift()).any(axis=1)
    rows = rows[changes].assign(
        cost=rows.cost.groupby(changes.cumsum()).sum(min_count=1).to_numpy()
    )
    return rows.assign(end=rows.groupby("unit").start.shift(-1).fillna(np.inf))


def _listed_spells(events: pd.DataFrame) -> Intervals | None:
    """The time covered by all the events, if they record uptime as well as failures; else None.

    They record uptime if most outages are directly preceded and followed by a non-failure event.
    """
    if events.failed.all() or not events.failed.any():
        return None
    down, up = (
        Intervals.union(intervals_of(events[mask])) for mask in (events.failed, ~events.failed)
    )
    # Where ends are inclusive, as 13:59 is, spells lie one tick of the times' resolution apart.
    times = np.r_[events.start, events.end[np.isfinite(events.end)]]
    tick = 0 if (times % 1).any() else np.gcd.reduce((times - times.min()).astype(np.int64))
    before = search(up.unit, up.end, down.unit, down.start, inclusive=True) - 1
    after = np.minimum(search(up.unit, up.start, down.unit, down.end), len(up) - 1)
    gaps = np.array([down.start - up.end[before], up.start[after] - down.end])
    # At the edge of a unit's record, an outage has a neighbour on one side only.
    neighboured = (up.unit[[before, after]] == down.unit) & (gaps >= 0)
    if np.any(np.sum(neighboured & (gaps <= tick), 1) <= neighboured.sum(1) / 2):
        return None
    return Intervals.union(up, down[np.isin(down.unit, up.unit)])
