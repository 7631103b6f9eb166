"""The signals of an incident's log and of normal running, wide or long, as rows of like length."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kingpost.files import cells, limits
from kingpost.files.names import as_list, find_all, finder, fold, listing
from kingpost.files.table import Table, TableLike, as_table
from kingpost.kernels.bins import MOST_STATES
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.events.grid import shown_records
from kingpost.records.inputs import cell_notes
from kingpost.records.labels import state_key
from kingpost.records.reading import Questions, Reading
from kingpost.records.rows import arrange, find_times, read_series
from kingpost.records.times import from_line, holds_clock_times, holds_dates, on_a_line
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.errors import InputError

_MOST_ROWS, _MOST_CELLS = 200_000, 20_000_000  # of a grid over a long log. More add only time.
_MOST_SIGNALS = 10_000
_EVEN, _UNEVEN, _FEWEST_WAITS = 1.5, 0.25, 8  # If that share of waits is off by that factor.
_BRIEF = 0.1  # the quantile of uneven waits that a grid resolves


class Trace(NamedTuple):
    """One signal. A blank is NaN."""

    log: Floats
    normal: Floats | None
    """None if normal running was not given, or lacks this signal."""
    states: list[str] | None
    """What its codes stand for, unless its values are readings."""
    written: Floats | None
    """In a long log: when the record that each row shows was written."""


@dataclass(frozen=True, eq=False)
class Traces:
    """The log's signals, each beside its normal running."""

    signals: dict[str, Trace]
    line: Floats
    """The time of each row of the log, on a line; or its number from 1."""
    by_row: Floats | None
    """That of each row of the table as it came, unless the log is long."""
    clock: pd.Index
    """Some of the times as they were read, which show their kind and their zone."""
    table: Table
    reading: Reading
    notes: tuple[str, ...]
    checksum: str

    @property
    def has_normal(self) -> bool:
        return any(own.normal is not None for own in self.signals.values())

    def times(self, line: Array | Sequence[float]) -> pd.Index:
        return from_line(np.asarray(line, np.float64).round(9), self.clock)


@dataclass(frozen=True, eq=False)
class _Records:
    """One table's signals, each with the times of its cells, in order."""

    columns: dict[str, tuple[Floats, pd.Series]]
    line: Floats
    by_row: Floats | None
    clock: pd.Index
    reading: Reading

    @cached_property
    def waits(self) -> Floats:
        """From each cell of a signal to its next."""
        each = [line for line, _ in self.columns.values()] if self.by_row is None else [self.line]
        waits = np.concatenate([np.diff(line) for line in each])
        return waits[waits > 0]

    @property
    def uneven(self) -> bool:
        """Whether it was written on change, and not at a rate."""
        ratios = (
            self.waits / np.median(self.waits) if len(self.waits) >= _FEWEST_WAITS else np.ones(1)
        )
        return bool(np.mean((ratios > _EVEN) | (ratios < 1 / _EVEN)) > _UNEVEN)


def read_traces(
    data: TableLike,
    normal: TableLike | None,
    time: str | None,
    tag: str | None,
    value: str | None,
    ignore: str | Sequence[str],
) -> Traces:
    """Read a log, and its normal running alike. With `tag`, a value holds until the next."""
    if bool(tag) != bool(value) or (tag and not time):
        raise InputError("A long log needs --tag, --value and --time.")
    table, notes = as_table(data, "the log"), list[str]()
    own = _read(table, time, tag, value, ignore, notes)
    usual = None
    if normal is not None:
        other = as_table(normal, "the normal running")
        usual = _read(
            other, own.reading.time if tag else time, tag, value, ignore, notes, strict=False
        )
    both = [own, *([usual] if usual else [])]
    held = bool(tag) or any(one.uneven for one in both)
    lines = _grids(both) if held else _rows(both)
    twin_of, signals = finder(usual.columns if usual else ()), {}
    for name, records in own.columns.items():
        twins = [usual.columns[twin]] if usual and (twin := twin_of(name)) else []
        signals[name] = _trace([records, *twins], lines, held)
    if not any(np.isfinite(one.log).any() for one in signals.values()):
        raise InputError(f"Every signal of {table.name} is blank.")
    if usual:
        notes += _unmatched(signals, usual)
    marks = [
        fingerprint(name, one)
        for name, trace in signals.items()
        for one in trace[:2]
        if one is not None
    ]
    reading = replace(own.reading, held=held or None)
    return Traces(
        signals,
        lines[0],
        own.by_row,
        own.clock,
        table,
        reading,
        tuple(dict.fromkeys(notes)),
        checksum(marks),
    )


def _grids(both: list[_Records]) -> list[Floats]:
    """Even times over each table, which resolve most waits in a bounded number of rows."""
    waits = np.concatenate([one.waits for one in both])
    usual = (
        np.quantile(waits, _BRIEF if any(one.uneven for one in both) else 0.5) if len(waits) else 1
    )
    rows = min(_MOST_ROWS, _MOST_CELLS // len(both[0].columns))
    step = max(usual, sum(np.ptp(one.line) for one in both) / rows)
    return [one.line[0] + step * np.arange(np.ceil(np.ptp(one.line) / step) + 1) for one in both]


def _rows(both: list[_Records]) -> list[Floats]:
    """Each table's own times. Normal running is thinned, or repeated, to the log's rate."""
    own, *normal = both
    if not (normal and all(one.reading.time and len(one.waits) for one in both)):
        return [one.line for one in both]
    stride, line = np.median(own.waits) / np.median(normal[0].waits), normal[0].line
    if 1 / _EVEN < stride < _EVEN:
        return [own.line, line]
    count = min(round(len(line) / stride), _MOST_ROWS)
    return [
        own.line,
        line[(len(line) - 1 - stride * np.arange(count)[::-1]).round().clip(0).astype(int)],
    ]


def _read(
    table: Table,
    time: str | None,
    tag: str | None,
    value: str | None,
    ignore: str | Sequence[str],
    notes: list[str],
    strict: bool = True,
) -> _Records:
    """Adds to `notes`. Unless `strict`, what is to be ignored need not be there."""
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    series = read_series(table, table.find_all(tag, "--tag"))
    times = find_times(table, time, set(), series[0])
    names = (
        [key[0] for key in series[1]]
        if tag
        else [n for n in table.columns if not times or n not in times.columns]
    )
    ignored = (
        find_all(ignore, [*names, *table.columns], "--ignore", "signal")
        if strict
        else _present(ignore, names)
    )
    limits.check(
        len(names), _MOST_SIGNALS, "signals", table.name, "Choose some with --use or --where."
    )
    compared = table.select(
        [table.find(value, "--value")] if value else [n for n in names if n not in ignored]
    )
    rows = arrange(compared, times, series, "--tag and --value", keep_repeats=bool(tag))
    notes += [*table.notes, *rows.notes]
    line = np.arange(1.0, len(rows.order) + 1) if rows.time is None else on_a_line(rows.time) * 1.0
    if tag:
        (column,) = compared.columns
        stored = table.select([]).assign(column, table.loaders[column]())
        bounds = np.searchsorted(rows.series, np.arange(len(names) + 1))
        parts = {name: (slice(*bounds[k : k + 2]), stored, column) for k, name in enumerate(names)}
    else:
        parts = {name: (slice(None), table, name) for name in names}
    questions, typed, dated = Questions(), {}, []
    for name, (own, source, column) in parts.items():
        if name not in ignored and len(line[own]):
            with questions.gathering():
                typed[name] = _typed(source.select([column]).take(rows.order[own]), column)
    questions.ask()
    for name, (values, *_) in typed.items():
        if holds_dates(values) or (values.dtype == "category" and holds_clock_times(values)):
            dated.append(name)
    notes += cell_notes(typed) + [f"Set aside {listing(dated)}: dates or times."] * bool(dated)
    columns = {
        name: (line[parts[name][0]], own.values) for name, own in typed.items() if name not in dated
    }
    if not columns:
        raise InputError(f"No column of {table.name} is left as a signal.")
    by_row = None if tag else on_a_line(times.index) * 1.0 if times else line
    clock = pd.Index([0]) if rows.time is None else rows.time[:1]
    return _Records(
        columns, np.sort(line), by_row, clock, Reading(times.name if times else None, rows.came)
    )


def _typed(table: Table, name: str) -> cells.Typed:
    """A column, in which True and False stay the words that they were written as."""
    typed = table.read(name, rare_words=True)
    if typed.values.dtype != "category" and typed.values.dropna().isin([0, 1]).all():
        text = table.text(name).where(typed.values.notna())
        return (
            typed
            if all(map(cells.is_numeral, text.dropna().unique()))
            else typed._replace(values=text)
        )
    return typed


def _present(wanted: str | Sequence[str], names: list[str]) -> list[str]:
    found = []
    for one in as_list(wanted):
        with suppress(InputError):
            found += find_all(one, names, "--ignore")
    return found


def _trace(records: list[tuple[Floats, pd.Series]], lines: list[Floats], held: bool) -> Trace:
    """A signal from its cells in the log, and any in normal running, at the times of `lines`."""
    values, states = _coded([column for _, column in records])
    shown = []
    for (times, _), own, line in zip(records, values, lines, strict=False):
        rows = np.searchsorted(line, times).clip(max=len(line) - 1)
        if held:
            codes = np.nan_to_num(own, nan=-1).astype(int) if states else rows
            shown.append(shown_records(codes, rows, np.zeros(len(line), int), bool(states)))
        else:
            shown.append(np.searchsorted(times, line))
    log, *normal = (np.append(own, np.nan)[rows] for own, rows in zip(values, shown, strict=True))
    known = normal[0] if normal and np.isfinite(normal[0]).any() else None
    return Trace(log, known, states, records[0][0][shown[0]] if held else None)


def _coded(columns: list[pd.Series]) -> tuple[list[Floats], list[str] | None]:
    """A signal's columns as readings, or as codes with their states. 0 and 1 are states."""
    if all(own.dtype.kind in "biuf" or own.isna().all() for own in columns):
        numbers = [own.to_numpy(np.float64, na_value=np.nan) for own in columns]
        numbers = [np.where(np.isfinite(own), own, np.nan) for own in numbers]
        distinct = pd.Series(np.concatenate(numbers)).dropna().unique()
        if len(distinct) > 2 or not np.isin(distinct, range(MOST_STATES)).all():
            return numbers, None
    codes, states, found = dict[str, int](), list[str](), []
    for column in columns:
        own, distinct = pd.factorize(column)
        for text in map(cells.tidy, distinct):
            if codes.setdefault(state_key(text), len(codes)) == len(states):
                states.append(text)
        found.append(
            np.array([*(codes[state_key(cells.tidy(one))] for one in distinct), np.nan])[own]
        )
    return found, states or ["(blank)"]


def _unmatched(signals: dict[str, Trace], usual: _Records) -> list[str]:
    new = [name for name, own in signals.items() if own.normal is None]
    if len(new) == len(signals):
        raise InputError(
            f"--normal has none of the log's signals. It has {listing(usual.columns)}."
        )
    known = set(map(fold, signals))
    gone = [name for name in usual.columns if fold(name) not in known]
    return [
        text
        for names, text in (
            (
                new,
                f"Not in normal running, and so set beside their own first rows: {listing(new)}.",
            ),
            (gone, f"Only in normal running, and so not judged: {listing(gone)}."),
        )
        if names
    ]
