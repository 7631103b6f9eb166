"""A fleet's `Service` from its records: a history, or a table of lives."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from kingpost.failures.risk.service import FIRST_EVENT, Moments, Service, Trace
from kingpost.records.ledger import Ledger
from kingpost.records.time.intervals import Intervals
from kingpost.records.views.lives import Lives
from kingpost.runtime.arrays import Array, Floats, Integers

_ROUTINE = 5  # gaps for each unit: so many are nights, weekends or planned stops
_TOGETHER = 3  # units. So many are not all last seen at one time by chance.


def service_of(ledger: Ledger, scale: float) -> Service:
    """Build a `Service`, with each logged column as a signal and times divided by `scale`."""
    timed, units, events = _Timed(ledger, scale), ledger.fleet.size, ledger.events
    windows, rows = timed.intervals(ledger.windows), timed.rows
    last_seen, born = np.full(units, -np.inf), np.full(units, np.inf)
    np.maximum.at(last_seen, windows.unit, windows.end)
    np.minimum.at(born, windows.unit, windows.start)
    if rows is not None:  # A log shows whether a unit has failed only up to its last row.
        ends = rows.time[rows.latest(Moments(windows.unit, np.nextafter(windows.end, -np.inf)))]
        windows = replace(windows, end=np.maximum(ends, windows.start))
        last = rows.latest(Moments(np.arange(units), np.full(units, timed.until / scale)))
        last_seen = np.append(rows.time, -np.inf)[last]
    if (given := ledger.in_service) is not None:
        dated = given[np.isfinite(given.start)]
        born[dated.unit] = dated.start / scale

    stops = ledger.times[timed.failed]
    cut_short = (stops.lengths > 0) & (stops.end >= timed.until)
    is_open = events.unfinished.to_numpy()[timed.failed] | cut_short
    stops = timed.intervals(replace(stops, end=np.where(is_open, np.inf, stops.end)))
    harmless = set(events.cause[~events.failed].unique())
    names = [name for name in ledger.inputs if name in ledger.readings or name in harmless]
    return Service(
        names=ledger.fleet.names,
        born=np.where(np.isfinite(born), born, 0),
        last_seen=last_seen,
        count=np.ones(units),
        attributes=_attributes(ledger),
        windows=_bridged(windows),
        outages=stops.merged(),
        modes=pd.Index(events.cause.take(timed.failed[stops.sweep()[0]]), dtype=object),
        calendar=ledger.clock.dated or ledger.reading.is_list or _share_a_clock(windows.extents()),
        tick=0.0 if ledger.rows is None else ledger.rows.tick / scale,
        rows=rows,
        signals={name: partial(timed.trace, name) for name in names},
    )


def from_first_events(service: Service, ledger: Ledger, scale: float) -> Service:
    """For a list with no register: left-truncate each unit at its first event.

    A unit is listed only because it had an event, and may not have existed before. Counting that
    event, or the time up to it, would bias the failure rate upwards.
    """
    windows, events, first = service.windows, ledger.times, service.born.copy()
    first[events.unit[::-1]] = events.start[::-1] / scale
    windows = replace(windows, start=np.maximum(windows.start, first[windows.unit]))
    attributes = service.attributes.assign(**{FIRST_EVENT: first - service.extent[0]})
    return replace(
        service, born=first, windows=windows[windows.lengths >= 0], attributes=attributes
    )


def service_of_lives(lives: Lives, ages: Floats) -> Service:
    """Each row is a unit whose time is its age, and which was last seen or failed at `ages`."""
    spans, units, over = lives.spans, np.arange(len(ages)), ~lives.serving
    windows = Intervals(units, spans.entry, ages)
    # A life that was ended on purpose is over too. Its outage starts just after its window.
    starts = np.where(spans.failed, ages, np.nextafter(ages, np.inf))
    return Service(
        names=lives.names,
        born=np.zeros(len(units)),
        last_seen=np.where(over, starts, ages),
        count=spans.count,
        attributes=typed(pd.DataFrame(lives.inputs, range(len(units)))),
        windows=windows[windows.lengths > 0],
        outages=Intervals(units, starts, np.full(len(units), np.inf))[over],
        modes=pd.Index(lives.modes[over], dtype=object),
        calendar=False,
        tick=0.0,
    )


def typed(attributes: pd.DataFrame) -> pd.DataFrame:
    """Each column as floats or as categories."""
    kinds = {name: column.dtype.kind for name, column in attributes.items()}
    return attributes.astype(
        {name: float if kinds[name] in "biuf" else "category" for name in kinds}
    )


@dataclass(frozen=True, eq=False)
class _Timed:
    """A ledger's parts, in the service's time."""

    ledger: Ledger
    scale: float

    @cached_property
    def until(self) -> float:
        """On the ledger's line: the end that the user gave, or infinity."""
        given = self.ledger.schema.until
        return np.inf if given is None else self.ledger.clock.moment(given, "--until")

    @cached_property
    def failed(self) -> Integers:
        return np.flatnonzero(self.ledger.events.failed)

    @cached_property
    def rows(self) -> Moments | None:
        rows = self.ledger.rows
        return None if rows is None else self.moments(rows.unit, rows.start)

    def moments(self, unit: Array, line: Array) -> Moments:
        """In a log that has no times, each unit's rows count from 1."""
        rows = self.ledger.rows
        if rows is not None and not self.ledger.reading.time:
            line = line + 1 - rows.start[np.searchsorted(rows.unit, unit).clip(max=len(rows) - 1)]
        return Moments(unit, line / self.scale)

    def intervals(self, some: Intervals) -> Intervals:
        return Intervals(
            *self.moments(some.unit, some.start), self.moments(some.unit, some.end).time
        )

    def trace(self, name: str) -> Trace:
        """A logged signal's records; or the times of a cause's events that were no failures."""
        ledger = self.ledger
        if name not in ledger.readings:
            listed = ledger.times[np.setdiff1d(ledger.by_cause[name], self.failed)]
            return Trace(self.moments(listed.unit, listed.start), None)
        signal, grid = ledger.readings[name], ledger.readings[name].grid
        values = signal.table.read(name, rare_words=True).values
        values = values if signal.is_whole else values.take(signal.order)
        known = np.asarray(np.isfinite(values) if values.dtype.kind == "f" else values.notna())
        rows = self.rows if grid is ledger.rows else None
        trace = Trace(rows or self.moments(grid.unit, grid.start), values)
        return trace if known.all() else trace.at(known)


def _attributes(ledger: Ledger) -> pd.DataFrame:
    """The register's columns, and the parts of a name such as "site,pump"."""
    keys, register = ledger.fleet.all_keys, ledger.fleet.attributes
    table = register[[name for name in register if name in ledger.inputs]].reindex(keys.index)
    if len(keys.columns) > 1:
        table = table.join(keys.drop(columns=table.columns, errors="ignore"))
    return typed(table)


def _bridged(windows: Intervals) -> Intervals:
    """A span ahead takes in nights and weekends too, so routine gaps count as time at risk."""
    gaps = np.where(np.diff(windows.unit) == 0, windows.start[1:] - windows.end[:-1], np.nan)
    if np.sum(gaps > 0) >= _ROUTINE * len(windows.extents()):
        routine = np.append(gaps <= 2 * np.nanquantile(gaps, 0.9), False)
        windows = replace(windows, end=np.where(routine, np.roll(windows.start, -1), windows.end))
    return windows.merged()


def _share_a_clock(extents: Intervals) -> bool:
    """Whether times are shared. If each unit counts its own, all start alike and end apart."""
    together = np.sum(extents.end == extents.end.max())
    return bool(np.ptp(extents.start) > 0 or together >= min(_TOGETHER, len(extents)))
