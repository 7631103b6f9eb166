"""Logs in long form, as state tables.

A row holds the state at its time, and so uses nothing later. An event that begins and ends between
two rows is shown in the second.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kingpost.files import cells, limits
from kingpost.files.names import match
from kingpost.files.table import Loader, Table, as_table, origins
from kingpost.records.calendar import Step
from kingpost.records.joins import read_intervals
from kingpost.records.labels import failed_state, read_failures
from kingpost.records.rows import arrange, read_series
from kingpost.records.times import on_a_line, read_times
from kingpost.runtime.arrays import covered
from kingpost.runtime.errors import InputError

_SECONDS = (0.001, 0.01, 0.1, 1, 5, 10, 30, 60, 300, 600, 900, 1800, 3600, 21_600, 86_400, 604_800)
_PLENTY_OF_ROWS = 100_000
_MOST_STATES = 10


def from_records(
    data: Any, *, time: str, tag: str, value: str, unit: str | None = None, step: Any = None
) -> Table:
    """A column for each tag, from (time, tag, value) records. A value holds until the next."""
    table = as_table(data)
    tag, value = table.find(tag, "--tag"), table.find(value, "--value")
    units = table.find_all([unit] if unit else [], "--unit")
    series = read_series(table, [tag, *units])
    times = read_times(table, time, within=series[0])
    rows = arrange(table.select([value]), times, series, "--unit")
    table = table.take(rows.order).noting(*rows.notes)
    index = times.index[rows.order]
    line = on_a_line(index)
    gaps = np.diff(line)[np.diff(rows.series) == 0]
    grid = _Grid.over(table, index, line, gaps, units, step, table.text(tag).nunique())
    at = grid.rows_from(line)
    stored = table.select([]).assign(value, table.loaders[value]())

    def column(own: Any) -> pd.Series:
        values = stored.take(own)[value]
        return values.reindex(_shown(values, at[own], grid.series)).reset_index(drop=True)

    return grid.table(table, times.name, units, _by_tag(table, tag, column))


def from_intervals(
    data: Any,
    *,
    tag: str,
    on: str,
    off: str,
    unit: str | None = None,
    step: Any = None,
    failure: str | None = None,
    failed_when: str | None = None,
) -> Table:
    """A column "time", and a 0/1 column for each tag, from (tag, on, off) intervals.

    `failure` and `failed_when` add one more, for the intervals that another column marks as
    failures.
    """
    table = as_table(data)
    tag, units = table.find(tag, "--tag"), table.find_all([unit] if unit else [], "--unit")
    on, off = table.find(on, "--on"), table.find(off, "--off")
    times = read_times(table, on, "--on")
    starts, ends = read_intervals(table, on, off, times.index, "--off")
    closed = np.where(np.isinf(ends), starts, ends)
    tags = table.text(tag).nunique()
    # One alarm may outlast the export by months. A silence longer than any seen is not a record.
    silence = np.diff(np.sort(starts)).astype(float).max(initial=np.median(closed - starts))
    recorded = np.minimum(closed, starts.max() + silence)
    grid = _Grid.over(table, times.index, recorded, closed - starts, units, step, tags)
    first = grid.rows_from(starts)
    last = np.maximum(grid.rows_from(ends), first + 1)

    def column(own: Any) -> pd.Series:
        return pd.Series(covered(first[own], last[own], len(grid.line)).view(np.int8))

    loaders = _by_tag(table, tag, column)
    if failure:
        name = table.find(failure, "--failure")
        failed = read_failures(table, name, failed_when)[0]
        loaders[name] = partial(column, failed)
        if name == tag:
            for failing in table.text(tag)[failed].unique():
                del loaders[failing]
    return grid.table(table.noting(*times.notes), "time", units, loaders)


@dataclass(frozen=True, eq=False)
class _Grid:
    """Even times over each unit's records, one unit after another."""

    line: Any
    series: Any
    index: pd.Index
    keys: list[tuple[str, ...]]
    step: float
    origin: Any
    """For each record, the first time of its unit; `offset` and `end` bound the unit's rows."""
    offset: Any
    end: Any

    @classmethod
    def over(
        cls,
        table: Table,
        index: pd.Index,
        ends: Any,
        lengths: Any,
        units: list[str],
        step: Any,
        tags: int,
    ) -> "_Grid":
        codes, keys = read_series(table, units)
        low = pd.Series(on_a_line(index)).groupby(codes).min().to_numpy()
        high = pd.Series(ends).groupby(codes).max().to_numpy()
        dated = isinstance(index, pd.DatetimeIndex)
        size = (
            _given(step, dated) if step is not None else _chosen(index, lengths, (high - low).sum())
        )
        # Times that already keep the step stay as they are. Others go to round times.
        on_step = not ((on_a_line(index) - low[codes]) % size).any()
        low = low if on_step else -(-low // size) * size
        counts = np.maximum(np.ceil((high - low) / size - 1e-9), 0) + 1
        where, remedy = f"At this step, {table.name}", "Give a longer --step, or check --tag."
        limits.check(counts.sum(), limits.GRID_ROWS, "rows", where, remedy)
        limits.check_size(counts.sum(), tags, where, remedy)
        counts = counts.astype(np.int64)
        series, offsets = np.repeat(np.arange(len(keys)), counts), np.cumsum(counts) - counts
        line = low[series] + (np.arange(len(series)) - offsets[series]) * size
        times = pd.DatetimeIndex(line.astype("M8[us]")) if dated else pd.Index(line)
        if dated and index.tz is not None:
            times = times.tz_localize("UTC").tz_convert(index.tz)
        return cls(
            line, series, times, keys, size, low[codes], offsets[codes], (offsets + counts)[codes]
        )

    def rows_from(self, line: Any) -> Any:
        """For each record, the first row at or after this time."""
        steps = np.maximum(np.ceil((line - self.origin) / self.step - 1e-9), 0)
        return np.minimum(self.offset + steps, self.end).astype(np.int64)

    def table(self, source: Table, time: str, units: list[str], tags: dict[str, Loader]) -> Table:
        if clash := [name for name in (time, *units) if match(name, tags)]:
            raise InputError(
                f"A tag in {source.name} is named {clash[0]!r}, like a column. Rename it."
            )
        name = f"the states in {source.name}"
        rows = origins(name, np.arange(1, len(self.line) + 1))
        reading = replace(
            source.reading, categorical=[c for c in source.reading.categorical if c in tags]
        )
        table = Table(name, tags, rows, reading, source.notes, frozenset(tags)).assign(
            time, self.index
        )
        for unit in units:
            table = table.assign(
                unit, pd.Categorical.from_codes(self.series, [k[0] for k in self.keys])
            )
        step = Step.infer(self.index[self.series == 0])
        span = step.span(1) if step.kind != "number" else f"{self.step:g}"
        note = f"{source.name} is laid out as states, one row every {span}. --step changes that."
        return table.select([time, *units, *tags]).noting(note)


def _by_tag(table: Table, tag: str, column: Callable[[Any], pd.Series]) -> dict[str, Loader]:
    codes, keys = read_series(table, [tag])
    records = pd.Series(codes).groupby(codes).indices
    return {key[0]: partial(column, records[code]) for code, key in enumerate(keys)}


def _given(step: Any, dated: bool) -> Any:
    size: Any = cells.number(str(step))
    if dated:
        try:
            size = (
                None
                if size
                else pd.Timedelta(re.sub(r"(?<=\d)\s*d$", "D", str(step))) // pd.Timedelta(1, "us")
            )
        except (ValueError, OverflowError):
            size = None
    if size is None or not 0 < size < np.inf:
        example = "30s, 10min, 1h or 1d" if dated else "10, since the times are numbers"
        raise InputError(f"--step: write {step!r} like {example}.")
    return size


def _chosen(index: pd.Index, lengths: Any, span: float) -> Any:
    """The log's own step; or a round one that resolves most events, in a modest number of rows."""
    own, dated = Step.infer(index), isinstance(index, pd.DatetimeIndex)
    size = own.size * 1e6 if dated else own.size
    sampled = own.regular and own.kind in ("clock", "number")
    if sampled and span / size <= max(4 * len(index), 1000):
        return round(size) if dated else size
    usual = np.median(lengths[lengths > 0]) if (lengths > 0).any() else 0
    sizes = [round(s * 1e6) for s in _SECONDS] if dated else [10.0**p for p in range(-6, 16)]
    fitting = [size for size in sizes if span / size <= _PLENTY_OF_ROWS] or sizes[-1:]
    return max([size for size in fitting if size <= usual / 2], default=fitting[0])


def _shown(values: pd.Series, at: Any, series: Any) -> Any:
    """For each row of the grid, which of a tag's records it shows; -1 before the first."""
    held = np.full(len(series), -1)
    np.maximum.at(held, at, np.arange(len(at)))
    held = np.maximum.accumulate(held)
    held[series[at[held]] != series] = -1
    codes, states = pd.factorize(values)
    if (
        values.dtype.kind == "M"
        or len(states) > _MOST_STATES
        or (values.dtype.kind == "f" and (values % 1).any())
    ):
        return held
    state = np.where(held < 0, -2, codes[held])
    brief = (codes >= 0) & (codes != state[at]) & (codes != np.r_[-2, state][at])
    if values.dtype == "category" and (failed := failed_state(states)) is not None:
        # A short recovery must not hide an outage.
        brief &= (values == failed).to_numpy()
    held[at[brief]] = np.flatnonzero(brief)
    return held
