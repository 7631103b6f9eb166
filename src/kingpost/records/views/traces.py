"""The signals of an incident and of normal running, as arrays on regular times, for `explain`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kingpost.files import cells, limits
from kingpost.files.names import find_all, finder, fold, listing, matching
from kingpost.kernels.bins import MOST_STATES
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.columns.inputs import aside_notes, cell_notes, why_not_an_input
from kingpost.records.columns.labels import state_key
from kingpost.records.columns.rows import Rows, SeveralSeries, key_name
from kingpost.records.history import History, Records, as_history
from kingpost.records.ledger import Ledger
from kingpost.records.part import Readings
from kingpost.records.reading import Questions, Reading
from kingpost.records.schema import Schema
from kingpost.records.time.clock import Clock
from kingpost.records.time.grid import Grid
from kingpost.records.time.sampling import ALIKE, choose_step, is_steady, is_uneven, polled_until
from kingpost.records.time.times import holds_clock_times, holds_dates
from kingpost.runtime.arrays import Floats
from kingpost.runtime.errors import InputError

_MOST_ROWS, _MOST_CELLS = 200_000, 20_000_000  # of a grid over a long log. More add only time.
_MOST_SIGNALS = 10_000
_BRIEF = 0.2  # of uneven spacings: the shortest, which the step is chosen for


class Trace(NamedTuple):
    """One signal's values in the incident's log and in normal running. A blank is NaN."""

    log: Floats
    normal: Floats | None
    """None if normal running was not given, or lacks this signal."""
    states: list[str] | None
    """The name of each code if the signal is categorical; None if it is numeric."""
    written: Floats | None
    """If the signal was resampled, the original time of the record behind each row."""


@dataclass(frozen=True, eq=False)
class Traces:
    """All the signals of an incident's log, each paired with its values in normal running."""

    signals: dict[str, Trace]
    """By name. If there are several units, a name has the unit first, as "db / cpu" has."""
    bare_names: dict[str, str]
    """Each signal's name without its unit."""
    line: Floats
    """The float time of each row, or its number from 1 if the log has no times."""
    normal_line: Floats
    """The same for normal running. It is empty if that was not given."""
    by_row: Floats | None
    """For a wide log, the time of each row in the file's own order, to look up row numbers."""
    clock: Clock
    reading: Reading
    notes: tuple[str, ...]
    checksum: str

    def find(self, wanted: object, option: str) -> list[str]:
        """The signals that match the user's names. A name without a unit matches every unit's."""
        found = find_all(wanted, [*self.signals, *self.bare_names.values()], option, "signal")
        return [name for name, bare in self.bare_names.items() if name in found or bare in found]


class _Series(NamedTuple):
    """One signal of one unit: the times of its records, and their raw values."""

    bare_name: str
    times: Floats
    cells: pd.Series


@dataclass(frozen=True, eq=False)
class _Logged:
    """A history's signals at their original times, before resampling."""

    ledger: Ledger
    series: dict[str, _Series]

    @cached_property
    def line(self) -> Floats:
        """The sorted, distinct times of all records, as floats, within any `since` and `until`."""
        grids = dict.fromkeys(one.grid for one in self.ledger.readings.values())
        times = [grid.start for grid in grids] or [one.times for one in self.series.values()]
        line, schema = np.unique(np.concatenate(times)), self.ledger.schema
        if schema.since is None and schema.until is None:
            return line
        start, end = self.ledger.span
        if self.ledger.rows is None:  # Records that hold do so up to the end, with no row there.
            line = np.union1d(line, [end])
        return line[(line >= start) & (line <= end)]

    @cached_property
    def spacings(self) -> Floats:
        """The positive times between successive records, pooled over all signals."""
        lines = [self.line] if self.ledger.rows else [one.times for one in self.series.values()]
        spacings = np.concatenate([np.diff(line) for line in lines])
        return spacings[spacings > 0]

    @property
    def has_even_rows(self) -> bool:
        """Whether all the signals were sampled together, at one rate."""
        return self.ledger.rows is not None and not is_uneven(np.diff(self.line))


def read_traces(data: Records, normal: Records | None, keywords: Mapping[str, Any]) -> Traces:
    """Read the signals of an incident's log, and of any log of `normal` running, as even arrays.

    `keywords` are those of `read_history`. Unevenly spaced records are resampled to one step.
    """
    history, notes = _history(data, keywords), list[str]()
    schema = history.schema
    incident, usual = _logged(history.ledger, schema, notes, strict=True), None
    if normal is not None:
        alike = {name: getattr(schema, name) for name in ("time", "unit", "tag", "value", "where")}
        if not isinstance(normal, History):
            normal = _history(normal, alike | schema.options | {"ignore": schema.ignore})
        usual = _logged(normal.ledger, schema, notes, strict=False)
    both = [incident, *filter(None, [usual])]
    held = not all(one.has_even_rows for one in both)
    lines = _even_times(both) if held else _own_times(both)
    twin_of, signals = finder(usual.series if usual else ()), {}
    for name, series in incident.series.items():
        twins = [usual.series[twin]] if usual and (twin := twin_of(name)) else []
        signals[name] = _trace([series, *twins], lines, held)
    if not any(np.isfinite(one.log).any() for one in signals.values()):
        raise InputError(f"Every signal of {history.sources[0].name} is blank.")
    marks = (
        fingerprint(name, values)
        for name, trace in signals.items()
        for values in (trace.log, trace.normal)
        if values is not None
    )
    return Traces(
        signals,
        {name: series.bare_name for name, series in incident.series.items()},
        lines[0],
        lines[1] if usual else np.empty(0),
        _times_by_row(history),
        history.ledger.clock,
        replace(history.reading, held=held or None),
        tuple(dict.fromkeys(notes + (_unmatched(signals, usual) if usual else []))),
        checksum(marks),
    )


def _history(data: Records, keywords: Mapping[str, Any]) -> History:
    """Read a log as a `History`, adding to `unit` any column that separates interleaved series."""
    try:
        return as_history(data, keywords)
    except SeveralSeries as several:
        return _history(data, {**keywords, "unit": [*several.units, *several.columns]})


def _logged(ledger: Ledger, schema: Schema, notes: list[str], strict: bool) -> _Logged:
    """The recorded times and values of each unit's signals and causes. Appends to `notes`.

    The schema's `use` and `ignore` choose them. If `strict`, a name in those that matches nothing
    raises InputError.
    """
    units = ledger.fleet.names
    names = {
        key_name([units[unit], name] if len(units) > 1 else [name]): (name, unit)
        for name in [*ledger.readings, *ledger.causes]
        for unit in (
            np.unique(ledger.readings[name].grid.unit)
            if name in ledger.readings
            else range(len(units))
        )
    }
    limits.check(
        len(names), _MOST_SIGNALS, "signals", "The log", "Choose some with --use or --where."
    )
    known = [*names, *ledger.readings, *ledger.causes]
    if strict:
        schema.check_inputs([*known, *ledger.columns])
    used = set(matching(schema.use, known) if schema.use else known)
    ignored = set(matching(schema.ignore, known))
    names = {
        full: pair
        for full, pair in names.items()
        if {full, pair[0]} & used and not {full, pair[0]} & ignored
    }
    questions, typed = Questions(), {}
    for name in dict.fromkeys(name for name, _ in names.values() if name in ledger.readings):
        with questions.gathering():
            typed[name] = _typed(ledger.readings[name], name)
    questions.ask()
    reasons = {name: _why_no_signal(ledger, name, typed[name].values) for name in typed}
    aside = {name: reason for name, reason in reasons.items() if reason}
    notes += [*ledger.notes, *cell_notes(typed), *aside_notes(aside)]
    series = {
        full: _of_unit(ledger.readings[name], typed[name].values, name, unit)
        if name in typed
        else _of_events(ledger, name, unit)
        for full, (name, unit) in names.items()
        if name not in aside
    }
    if not series:
        raise InputError("No column of the log is left as a signal.")
    return _Logged(ledger, series)


def _why_no_signal(ledger: Ledger, name: str, column: pd.Series) -> str | None:
    """Why a column says nothing of the system, as times and identifiers do not; or None.

    In a log written on change every version is a new one, so none is taken for an identifier.
    """
    if holds_dates(column) or (column.dtype == "category" and holds_clock_times(column)):
        return "dates or times"
    if ledger.rows is None:
        return None
    readings = ledger.readings[name]
    reason = why_not_an_input(name, column, Rows(readings.order, readings.grid.unit, [], None, []))
    return reason if reason in ("row number", "identifier") else None


def _typed(readings: Readings, name: str) -> cells.Typed:
    """Parse a signal's column. Words such as True and False stay text, for results to quote."""
    typed = readings.table.read(name, rare_words=True)
    may_be_words = name not in readings.table.numeric and typed.values.dtype != "category"
    if may_be_words and typed.values.dropna().isin([0, 1]).all():
        text = readings.table.text(name).where(typed.values.notna())
        if not all(map(cells.is_numeral, text.dropna().unique())):
            return typed._replace(values=text)
    return typed


def _of_unit(readings: Readings, column: pd.Series, name: str, unit: int) -> _Series:
    """The times and values of one unit's records of the signal `name`, parsed in `column`."""
    rows = slice(*np.searchsorted(readings.grid.unit, [unit, unit + 1]))
    return _Series(name, readings.grid.start[rows], column.take(readings.order[rows]))


def _of_events(ledger: Ledger, cause: str, unit: int) -> _Series:
    """A listed cause as a signal that is 1 while one of the unit's events is open, and else 0."""
    spells = ledger.times[ledger.causes[cause]].merged()
    spells = spells[spells.unit == unit]
    edges = np.column_stack([spells.start, spells.end]).ravel()
    times = np.r_[ledger.span[0], edges, ledger.span[1]]
    return _Series(cause, times, pd.Series(np.r_[0, np.tile([1, 0], len(spells)), 0]))


def _times_by_row(history: History) -> Floats | None:
    """The time of each row of a wide log in the file's order, with NaN for a dropped row."""
    readings = next(iter(history.ledger.readings.values()), None)
    if readings is None or history.schema.value:
        return None
    times = np.full(len(readings.table), np.nan)
    times[readings.order] = readings.grid.start
    return times


def _even_times(both: list[_Logged]) -> list[Floats]:
    """For each log (the incident's, then any normal one), regular times with one shared step."""
    spacings = np.concatenate([one.spacings for one in both])
    spans = np.array([np.ptp(one.line) for one in both])
    incident = both[0]
    if uneven := is_uneven(spacings):  # Brief states must show, and not only the usual ones.
        spacings = spacings[spacings <= np.quantile(spacings, _BRIEF)]
    step = choose_step(
        incident.line, spacings, spans, len(incident.series), incident.ledger.clock, not uneven
    )
    step = max(step, spans.sum() / min(_MOST_ROWS, _MOST_CELLS // len(incident.series)))
    return [one.line[0] + step * np.arange(np.ceil(np.ptp(one.line) / step) + 1) for one in both]


def _own_times(both: list[_Logged]) -> list[Floats]:
    """For each log (the incident's, then any normal one), the times of its own rows.

    If the normal log has another sampling rate, its times are dropped or repeated to match.
    """
    incident, *normal = both
    if not (normal and all(one.ledger.reading.time and len(one.spacings) for one in both)):
        return [one.line for one in both]
    stride, line = np.median(incident.spacings) / np.median(normal[0].spacings), normal[0].line
    if 1 / ALIKE < stride < ALIKE:
        return [incident.line, line]
    count = min(round(len(line) / stride), _MOST_ROWS)
    rows = len(line) - 1 - stride * np.arange(count)[::-1]
    return [incident.line, line[rows.round().clip(0).astype(int)]]


def _trace(both: list[_Series], lines: list[Floats], held: bool) -> Trace:
    """Resample one signal, from the incident and from any normal running, to the times `lines`.

    Each time gets the latest record, or a blank if the signal was polled and the polls have
    stopped. With `held`, brief states and the records' times are kept too.
    """
    values, states = _coded([series.cells for series in both])
    # States that are written on change never repeat, however regularly they come.
    polled = all(is_steady(series.times) for series in both)
    polled &= not states or any((np.diff(coded) == 0).any() for coded in values)
    shown = []
    for series, coded, line in zip(both, values, lines, strict=False):
        rows, records = (
            Grid.held(np.zeros(len(times), int), times) for times in (line, series.times)
        )
        codes = np.nan_to_num(coded, nan=-1).astype(int) if states and held else None
        latest = rows.shown_records(records, codes)
        if polled:
            latest[line >= np.append(polled_until(series.times, line[-1]), np.inf)[latest]] = -1
        shown.append(latest)
    log, *normal = (
        np.append(coded, np.nan)[rows] for coded, rows in zip(values, shown, strict=True)
    )
    known = normal[0] if normal and np.isfinite(normal[0]).any() else None
    return Trace(log, known, states, both[0].times[shown[0]] if held else None)


def _coded(columns: list[pd.Series]) -> tuple[list[Floats], list[str] | None]:
    """A signal's columns as floats: numbers as they are, or state codes with the states' names.

    Text, and a column of only two small whole numbers such as 0 and 1, count as states.
    """
    if all(array.dtype.kind in "biuf" or array.isna().all() for array in columns):
        numbers = [array.to_numpy(np.float64, na_value=np.nan) for array in columns]
        numbers = [np.where(np.isfinite(array), array, np.nan) for array in numbers]
        values = np.unique(np.concatenate(numbers))
        values = values[~np.isnan(values)]
        if len(values) > 2 or not np.isin(values, range(MOST_STATES)).all():
            return numbers, None
    codes, states, found = dict[str, int](), list[str](), []
    for column in columns:
        array, distinct = pd.factorize(column)
        for text in map(cells.tidy, distinct):
            if codes.setdefault(state_key(text), len(codes)) == len(states):
                states.append(text)
        found.append(
            np.array([*(codes[state_key(cells.tidy(one))] for one in distinct), np.nan])[array]
        )
    return found, states or ["(blank)"]


def _unmatched(signals: dict[str, Trace], usual: _Logged) -> list[str]:
    """Notes on the signals that are only in the incident's log, or only in the `usual` one.

    Raises InputError if the two share no signal.
    """
    new = [name for name, trace in signals.items() if trace.normal is None]
    if len(new) == len(signals):
        raise InputError(f"--normal has none of the log's signals. It has {listing(usual.series)}.")
    known = set(map(fold, signals))
    gone = [name for name in usual.series if fold(name) not in known]
    notes = []
    if new:
        notes.append(
            "Not in normal running, and so set beside their own rows before the incident, if those "
            f"are enough: {listing(new)}."
        )
    if gone:
        notes.append(f"Only in normal running, and so not judged: {listing(gone)}.")
    return notes
