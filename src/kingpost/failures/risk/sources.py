"""A fleet's `Service` from its records: a history, or a table of lives."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from kingpost.failures.lives.laws import likely_ages
from kingpost.failures.risk.service import FIRST_EVENT, Moments, Service, Trace
from kingpost.failures.risk.signals import is_reading
from kingpost.records.columns.inputs import cell_notes, why_not_an_input
from kingpost.records.columns.rows import Rows
from kingpost.records.ledger import Ledger
from kingpost.records.time.intervals import Intervals
from kingpost.records.views.lives import Lives
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.parallel import run_here

_ATTRIBUTE, _METER, _SIGNAL = "attribute", "meter", "signal"
_ROUTINE = 5  # gaps for each unit: so many are nights, weekends or planned stops
_RESETS, _IDLE = 0.05, 0.8  # A meter seldom falls, beside its rises; and does not always stand.


def service_of(ledger: Ledger, scale: float) -> Service:
    """With every logged column as a signal. A unit of its time is `scale` on the ledger's line."""
    units, events, rows = ledger.fleet.size, ledger.events, ledger.rows
    first = np.zeros(units)
    if not (ledger.reading.time or ledger.reading.is_list) and rows is not None:
        first[rows.unit[::-1]] = rows.start[::-1] - 1  # With no times, each unit counts from 1.

    def timed(unit: Array, line: Array) -> Floats:
        return np.asarray((line - first[unit]) / scale if first.any() else line / scale)

    def intervals(some: Intervals) -> Intervals:
        return Intervals(some.unit, timed(some.unit, some.start), timed(some.unit, some.end))

    windows, moments = intervals(ledger.windows), None
    last_seen, born = np.full(units, -np.inf), np.full(units, np.inf)
    np.maximum.at(last_seen, windows.unit, windows.end)
    np.minimum.at(born, windows.unit, windows.start)
    if rows is not None:  # A log shows whether a unit has failed only up to its last row.
        moments = Moments(rows.unit, timed(rows.unit, rows.start))
        ends = moments.time[
            moments.latest(Moments(windows.unit, np.nextafter(windows.end, -np.inf)))
        ]
        windows = replace(windows, end=np.maximum(ends, windows.start))
        seen = moments.latest(Moments(np.arange(units), np.full(units, _until(ledger) / scale)))
        last_seen = np.append(moments.time, -np.inf)[seen]
    if (given := ledger.in_service) is not None:
        dated = given[np.isfinite(given.start)]
        born[dated.unit] = dated.start / scale

    failed = np.flatnonzero(events.failed)
    stops = intervals(ledger.times[failed])
    cut_short = (stops.lengths > 0) & (ledger.times.end[failed] >= _until(ledger))
    stops = replace(
        stops, end=np.where(events.unfinished.to_numpy()[failed] | cut_short, np.inf, stops.end)
    )
    modes = events.cause.take(failed[stops.sweep()[0]])

    def trace(name: str) -> Trace:
        if name not in ledger.readings:
            listed = np.setdiff1d(ledger.by_cause[name], failed, assume_unique=True)
            return Trace(Moments(*list(vars(intervals(ledger.times[listed])).values())[:2]), None)
        signal = ledger.readings[name]
        values = signal.table.read(name, rare_words=True).values
        values = values if signal.is_whole else values.take(signal.order)
        grid, known = (
            signal.grid,
            np.asarray(np.isfinite(values) if values.dtype.kind == "f" else values.notna()),
        )
        times = (
            moments
            if grid is rows and moments
            else Moments(grid.unit, timed(grid.unit, grid.start))
        )
        return Trace(times, values) if known.all() else Trace(times, values).at(known)

    harmless = set(events.cause[~events.failed].unique())
    names = [name for name in ledger.inputs if name in ledger.readings or name in harmless]
    keys, register = ledger.fleet.all_keys, ledger.fleet.attributes
    attributes = register[[name for name in register if name in ledger.inputs]].reindex(
        range(units)
    )
    if len(keys.columns) > 1:  # In "site,pump", the site is one.
        attributes = attributes.join(keys.drop(columns=attributes.columns, errors="ignore"))
    extents = windows.extents()
    own_clocks = len(extents) > 1 and np.ptp(extents.start) == 0 and _mostly_differ(extents.end)
    return Service(
        names=ledger.fleet.names,
        born=np.where(np.isfinite(born), born, 0),
        last_seen=last_seen,
        count=np.ones(units),
        attributes=_typed(attributes),
        windows=_bridged(windows),
        outages=stops.merged(),
        modes=pd.Index(modes, dtype=object),
        calendar=ledger.clock.dated or ledger.reading.is_list or not own_clocks,
        tick=0.0 if rows is None else rows.tick / scale,
        rows=moments,
        signals={name: partial(trace, name) for name in names},
    )


def from_first_events(service: Service, ledger: Ledger, scale: float) -> Service:
    """For a list with no register: each unit is watched from its first event on.

    A unit is listed only because it had an event, and may not have existed before. To count that
    event, or the time up to it, would make a fleet that seldom fails seem bound to.
    """
    windows, events, first = service.windows, ledger.times, service.born.copy()
    first[events.unit[::-1]] = events.start[::-1] / scale
    windows = replace(windows, start=np.maximum(windows.start, first[windows.unit]))
    attributes = service.attributes.assign(**{FIRST_EVENT: first - service.extent[0]})
    return replace(
        service, born=first, windows=windows[windows.lengths >= 0], attributes=attributes
    )


def surveyed(service: Service, ledger: Ledger) -> tuple[Service, dict[str, str], list[str]]:
    """With each logged column as an attribute, a meter or a signal; those set aside; and notes."""

    def kind_of(name: str) -> tuple[str, list[str]]:
        if name not in ledger.readings:
            return _SIGNAL, []
        signal, ((unit, _), values) = ledger.readings[name], service.signals[name]()
        typed = signal.table.read(name, rare_words=True)
        reason = why_not_an_input(name, typed.values, signal.rows)
        assert values is not None
        numbers = values.to_numpy(float) if values.dtype.kind in "biuf" else pd.factorize(values)[0]
        steps = np.diff(numbers)[np.diff(unit) == 0]
        counts = (
            np.mean(steps > 0) > 1 - _IDLE and np.sum(steps < 0) <= _RESETS * np.sum(steps > 0)
            if len(steps)
            else False
        )
        # A meter rises as evenly as a row number does, but starts elsewhere on each unit.
        is_meter = counts and is_reading(values) and numbers.min() >= 0
        if reason and not (is_meter and _starts_apart(numbers, unit)):
            return reason, []
        kind = _METER if is_meter else _SIGNAL if steps.any() else _ATTRIBUTE
        return kind, cell_notes({name: typed})

    found = dict(
        zip(
            service.signals,
            run_here(kind_of, list(service.signals), label="Reading signals"),
            strict=True,
        )
    )
    kinds = {name: kind for name, (kind, _) in found.items()}
    everyone = Rows(np.arange(len(service.names)), np.arange(len(service.names)), [], None, [])
    aside = {
        name: kind for name, kind in kinds.items() if kind not in (_ATTRIBUTE, _METER, _SIGNAL)
    }
    for name, column in ledger.fleet.attributes.items():
        if name in service.attributes and (why := why_not_an_input(str(name), column, everyone)):
            aside[str(name)] = why
    service = with_attributes(service, [name for name in kinds if kinds[name] == _ATTRIBUTE])
    service = replace(
        service,
        attributes=service.attributes.drop(columns=list(aside), errors="ignore"),
        signals={name: read for name, read in service.signals.items() if name not in aside},
        meters=tuple(name for name in kinds if kinds[name] == _METER),
    )
    return (
        service,
        aside | dict(ledger.set_aside),
        [note for _, some in found.values() for note in some],
    )


def with_attributes(service: Service, names: list[str]) -> Service:
    """With some signals, which never change within a unit, as attributes."""

    def first(read: Callable[[], Trace]) -> pd.Series:
        (unit, _), values = read()
        assert values is not None
        units, rows = np.unique(unit, return_index=True)
        return values.take(rows).set_axis(units)

    fixed = pd.DataFrame(
        {name: first(service.signals[name]) for name in names}, service.attributes.index
    )
    signals = {name: read for name, read in service.signals.items() if name not in names}
    return replace(service, attributes=service.attributes.join(_typed(fixed)), signals=signals)


def service_of_lives(lives: Lives) -> Service:
    """Each row is a unit whose time is its age. A failure found later is put at its likely age."""
    spans, ages, units = lives.spans, likely_ages(lives.spans), np.arange(len(lives.spans))
    ends = np.where(spans.failed | ~lives.serving, np.inf, np.nan)
    windows, over = Intervals(units, spans.entry, ages), ~np.isnan(ends)
    # A life that was ended on purpose is over too. Its outage starts just after its window.
    starts = np.where(spans.failed, ages, np.nextafter(ages, np.inf))
    return Service(
        names=lives.names,
        born=np.zeros(len(units)),
        last_seen=np.where(over, starts, ages),
        count=spans.count,
        attributes=_typed(pd.DataFrame(lives.inputs, range(len(units)))),
        windows=windows[windows.lengths > 0],
        outages=Intervals(units, starts, ends)[over],
        modes=pd.Index(lives.modes[over], dtype=object),
        calendar=False,
        tick=0.0,
    )


def _until(ledger: Ledger) -> float:
    given = ledger.schema.until
    return np.inf if given is None else ledger.clock.moment(given, "--until")


def _typed(attributes: pd.DataFrame) -> pd.DataFrame:
    """Each column as floats or as text."""
    kinds = {
        name: float if column.dtype.kind in "biuf" else "category"
        for name, column in attributes.items()
    }
    return attributes.astype(kinds)


def _bridged(windows: Intervals) -> Intervals:
    """A span ahead takes in nights and weekends too, so routine gaps count as time at risk."""
    gaps = np.where(np.diff(windows.unit) == 0, windows.start[1:] - windows.end[:-1], np.nan)
    if np.sum(gaps > 0) >= _ROUTINE * len(windows.extents()):
        routine = np.append(gaps <= 2 * np.nanquantile(gaps, 0.9), False)
        windows = replace(windows, end=np.where(routine, np.roll(windows.start, -1), windows.end))
    return windows.merged()


def _mostly_differ(values: Floats) -> bool:
    return bool(np.mean(values < values.max()) >= 0.5)


def _starts_apart(values: Array, unit: Array) -> bool:
    """Whether units start at different values, and those do not simply number the file's rows."""
    firsts = values[np.unique(unit, return_index=True)[1]]
    return bool(np.ptp(firsts) > 0 and np.ptp(values) != len(values) - 1)
