"""Read an event list: intervals, point events, held statuses, or paired starts and ends."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kingpost.files.cells import Categories
from kingpost.files.limits import FEW
from kingpost.files.table import Table
from kingpost.records.columns.bounds import read_bounds, started, unit_in_name
from kingpost.records.columns.ends import Listing
from kingpost.records.columns.labels import (
    choose_rows,
    meeting,
    read_flags,
    read_label,
    tested_column,
)
from kingpost.records.columns.rows import BLANK, key_columns, key_table, read_series
from kingpost.records.columns.sizes import read_sizes
from kingpost.records.columns.strays import Tolerance, find_strays
from kingpost.records.observation import SILENCES
from kingpost.records.part import Part, event_table, intervals_of
from kingpost.records.reading import Reading
from kingpost.records.schema import Schema
from kingpost.records.shapes.causes import read_causes
from kingpost.records.shapes.journals import in_order, read_journal
from kingpost.records.time.clock import Clock
from kingpost.records.time.grid import Grid
from kingpost.records.time.intervals import Intervals, search
from kingpost.records.time.sampling import polled_ends
from kingpost.records.time.times import may_be_serial_dates, time_columns, whole_stamp
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.errors import InputError

SPREAD = "The starts are dates, so a unit's events are spread over their day."
_YEAR_2000 = 36_526  # as a spreadsheet's day number. Lower numbers are more often an hour meter's.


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
    table = _with_blank_units(table, units)
    option = "--on" if schema.on else "--time"
    table, times = started(table, str(schema.on or schema.time), option, units, not schema.held)
    (unit, keys), (cause, categories) = read_series(table, units), read_causes(table, tags)
    clock = Clock.of_table(table, times, schema.unit_of_numbers)
    if not (clock.dated or clock.unit):
        clock = replace(clock, unit=unit_in_name(times.name))
    start, width = clock.line(times.index, table.name), len(cause.categories)
    series = unit * (np.int32 if len(keys) * width < 2**31 else np.int64)(width) + cause.codes
    is_bare = not (clock.dated or clock.unit)
    if is_bare and may_be_serial_dates(start, _YEAR_2000) and (start % 1).any():
        raise InputError(
            f"The numbers in {times.name!r} may be a spreadsheet's dates. If so, format them as"
            " dates or give --time-unit=days. Otherwise give the unit that they count."
        )
    notes = [*table.notes, *times.notes]
    events = listed_events(table, Intervals(unit, start, start), cause, schema, notes)
    events["chosen"] = np.all([meeting(table, test) for test in deferred], 0)
    reading = Reading(times.name, "events", held=schema.held or None)
    reading = replace(reading, events=",".join(tags) or None)

    since, until = (
        None if typed is None else clock.moment(typed, flag)
        for typed, flag in ((schema.since, "--from"), (schema.until, "--until"))
    )
    listing, nearest = Listing(table, clock, unit, series, since, until), start
    if schema.off:
        if schema.size:  # Tickets are for different customers, so no later one shows an end.
            listing = replace(listing, unit=np.arange(len(table)), series=np.arange(len(table)))
        bounds = read_bounds(listing, times, start, schema.off, schema.unit_of_numbers)
        start, notes = bounds.starts, notes + bounds.notes
        is_daily = bounds.by_length and getattr(times.index, "is_normalized", False)
        delay = _within_the_day(unit, start, bounds.ends, clock) if is_daily else 0
        edges_at = (start + delay, bounds.ends + delay) if is_daily else (start, bounds.ends)
        events["start"], events["end"] = (pd.Series(edge, copy=False) for edge in edges_at)
        # An early event is no stray if it lasts into the time of the others.
        nearest = np.minimum(bounds.ends, np.quantile(start, FEW))
        np.maximum(start, nearest, out=nearest)
        reading = replace(reading, end=bounds.column, duration_unit=bounds.unit)
        if np.any(delay):
            notes.append(SPREAD)
        elif bounds.dates_only and not bounds.by_length:
            notes.append("The times are dates, so each event lasts from midnight to midnight.")
    # A status may have held since long before the others began.
    tolerance = Tolerance.within(schema, np.inf if schema.held else FEW, FEW)
    if on_times:
        in_time = np.all([meeting(table, test) for test in on_times], 0)
        nearest = np.where(in_time, nearest, np.nan)
    as_one = np.zeros(len(table), np.int8)
    strays, remarks = find_strays(table, times.name, nearest, as_one, clock, tolerance)
    if strays.any():
        return read_events(table.take(np.flatnonzero(~strays)).noting(*remarks), schema)

    journal, edges = None, None
    if not (schema.on or schema.held):
        journal, edges = read_journal(listing, events, tags, schema, notes)
    if schema.failure:
        reading = replace(reading, column=table.find(schema.failure, "--failure"))
    if reading.column and reading.column != edges:
        label = read_label(table, reading.column, schema.failed_when)
        events["failed"], reading = label.failed, replace(reading, failed_when=label.failed_when)
    windows = None
    if schema.off:
        windows = _listed_spells(events)
    elif schema.held:
        events, windows = _statuses(events.iloc[in_order(start, unit)], listing, notes)
    elif journal is not None:
        events = journal.assign(failed=events.failed)
    if on_times:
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
        table=table,
    )


def listed_events(
    table: Table, times: Intervals, cause: Categories, schema: Schema, notes: list[str]
) -> pd.DataFrame:
    """An event for each row, with its cost, its size and whether it was planned.

    Appends to `notes`.
    """
    events = event_table(times, cause)
    if schema.cost:
        events["cost"] = table.amounts(table.find(schema.cost, "--cost"), rare_words=True)
    if schema.size:
        events["affected"] = read_sizes(table, table.find(schema.size, "--size"), notes)
    for name in schema.planned_columns:
        events["planned"] |= read_flags(table, table.find(name, "--planned"), "--planned")
    return events


def _with_blank_units(table: Table, units: list[str]) -> Table:
    """The table, in which a few events that name no unit have one called "(blank)"."""
    if len(units) != 1 or not table.loaders[units[0]]().hasnans:
        return table
    if not 0 < (names := table.text(units[0])).isna().mean() <= FEW:
        return table
    note = f"{names.isna().sum():,} event(s) have no {units[0]!r}, and count as one unit, {BLANK}."
    return table.assign(units[0], names.astype(object).fillna(BLANK)).noting(note)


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


def _within_the_day(unit: Array, start: Floats, end: Floats, clock: Clock) -> Floats:
    """How long after midnight to start each event that has only a date, and lasts under a day.

    A unit's events of one day follow each other at even distances, and overlap only if they must.
    """
    day, lengths = clock.length("day") or 1, pd.Series(end - start)
    brief = lengths.where(lengths < day)
    alike = brief.groupby([unit, start])
    total, count = alike.transform("sum"), alike.transform("count")
    earlier = (alike.cumsum() - brief) / (total / day).clip(1)
    pauses = (day - total).clip(0) * (brief.notna().groupby([unit, start]).cumsum() - 1) / count
    return np.asarray((earlier + pauses).fillna(0).round())


def _statuses(
    rows: pd.DataFrame, listing: Listing, notes: list[str]
) -> tuple[pd.DataFrame, Intervals]:
    """Sorted status rows as intervals that last until the next change, and the time observed.

    A unit is observed from its first row, unless the user says since when. A status that is polled
    does not hold through a silence. Appends to `notes`.
    """
    held = Grid.held(rows.unit.to_numpy(), rows.start.to_numpy())
    status = rows[["unit", "cause", "failed", "chosen", "planned"]]
    changes = status.ne(status.shift()).any(axis=1).to_numpy()
    closed = held.closed(held.start.max() if listing.until is None else listing.until).end
    state = rows.cause.cat.codes.to_numpy(np.int64) * 2 + rows.failed.to_numpy()
    ends = polled_ends(held.unit, held.start, closed, state)
    if (silent := ends < closed).any():
        notes.append(SILENCES.format(silent.sum()))
    opens, ends = changes | np.roll(silent, 1), np.where(silent, ends, held.end)
    cost = rows.cost.groupby(np.cumsum(opens)).sum(min_count=1).to_numpy()
    starts = held.start if listing.since is None else held.territories().start
    events = rows[opens].assign(end=ends[np.roll(opens, -1)], cost=cost)
    return events, Intervals(held.unit, starts, ends).merged()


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
