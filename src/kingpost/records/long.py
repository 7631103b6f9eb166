"""Logs in long form, as state tables.

A row holds the state at its time, and so uses nothing later. An event that begins and ends between
two rows is shown in the second.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from kingpost.files import cells, limits
from kingpost.files.names import match
from kingpost.files.table import Loader, Table, TableLike, as_table, origins
from kingpost.records.calendar import Step
from kingpost.records.intervals import read_intervals, started
from kingpost.records.labels import read_label
from kingpost.records.rows import arrange, read_series
from kingpost.records.times import on_a_line, read_times, whole_stamp
from kingpost.runtime.arrays import Array, Integers, covered
from kingpost.runtime.errors import InputError

_SECONDS = (0.001, 0.01, 0.1, 1, 5, 10, 30, 60, 300, 600, 900, 1800, 3600, 21_600, 86_400, 604_800)
_PLENTY_OF_ROWS = 100_000
_MOST_STATES = 10
_FEWEST_TURNS, _ONCE_A_TURN = 5, 0.6  # A turn is two records: on, and off.


def from_records(
    data: TableLike,
    *,
    time: str,
    tag: str,
    value: str,
    unit: str | None = None,
    step: str | float | None = None,
) -> Table:
    """Lay out records of time, tag and value with a column for each tag. Values hold till the next.

    Parameters
    ----------
    data
        One row for each record.
    time, tag, value
        The columns of each record's time, of its signal's name, and of its reading.
    unit
        The column that tells units apart.
    step
        From row to row, such as ``"10min"``. The records' own, or a round one, unless given.

    Returns
    -------
    Table

    Examples
    --------
    >>> import pandas as pd
    >>> from kingpost import tables
    >>> log = pd.DataFrame({"at": [0, 3], "tag": "pump", "state": ["up", "down"]})
    >>> tables.from_records(log, time="at", tag="tag", value="state", step=1)["pump"].tolist()
    ['up', 'up', 'up', 'down']
    """
    table = as_table(data)
    tag, value = table.find(tag, "--tag"), table.find(value, "--value")
    units = table.find_all([unit] if unit else [], "--unit")
    series = read_series(table, [tag, *units])
    times = read_times(table, whole_stamp(table, time, "--time"), within=series[0])
    rows = arrange(table.select([value]), times, series, "--unit")
    table = table.take(rows.order).noting(*rows.notes)
    index = times.index[rows.order]
    line = on_a_line(index)
    _check_acknowledgements(table, value, rows.series)
    gaps = np.diff(line)[np.diff(rows.series) == 0]
    grid = _Grid(table, units, index, line, gaps, step, table.text(tag).nunique())
    at = grid.rows_from(line)
    stored = table.select([]).assign(value, table.loaders[value]())

    def column(own: Array) -> pd.Series:
        records = stored.take(own)
        shown = _shown(records.read(value, rare_words=True).values, at[own], grid.series)
        return records.loaders[value]().reindex(shown).reset_index(drop=True)

    return grid.table(table, times.name, units, _by_tag(table, tag, column))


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
    table = as_table(data)
    tag, units = table.find(tag, "--tag"), table.find_all([unit] if unit else [], "--unit")
    table = started(table, on, "--on")
    series = read_series(table, [tag, *units])[0]
    times, starts, ends, _, notes = read_intervals(table, on, off, None, series, "--on and --off")
    closed = np.where(np.isinf(ends), starts, ends)
    tags = table.text(tag).nunique()
    # One alarm may outlast the export by months. A silence longer than any seen is not a record.
    silence = np.diff(np.sort(starts)).astype(float).max(initial=np.median(closed - starts))
    recorded = np.minimum(closed, starts.max() + silence)
    grid = _Grid(table, units, times.index, recorded, closed - starts, step, tags)
    first = grid.rows_from(starts)
    last = np.maximum(grid.rows_from(ends), first + 1)

    def column(own: Array) -> pd.Series:
        return pd.Series(covered(first[own], last[own], len(grid.index)).view(np.int8))

    loaders = _by_tag(table, tag, column)
    if failure:
        name = table.find(failure, "--failure")
        failed = read_label(table, name, failed_when).failed
        loaders[name] = partial(column, failed)
        if name == tag:
            for failing in table.text(tag)[failed].unique():
                del loaders[failing]
    laid_out = grid.table(table.noting(*times.notes, *notes), "time", units, loaders)
    return replace(laid_out, outages=frozenset(loaders))


def _check_acknowledgements(table: Table, value: str, series: Array) -> None:
    """Ask, if one of three states comes once in each turn of the others and leaves them alone.

    Words that come in a fixed round, as run, fault and repair do, are states.
    """
    if value in table.categorical or table.loaders[value]().nunique() > _MOST_STATES:
        return
    if len(names := (states := table.text(value)).cat.categories) != 3:
        return
    codes, within = states.cat.codes.to_numpy(), np.diff(series) == 0
    suspects = []
    for code, name in enumerate(names):
        others = codes != code
        turns = np.diff(codes[others])[np.diff(series[others]) == 0] != 0
        before = codes[:-1][within & (codes[1:] == code) & others[:-1]]
        often = _FEWEST_TURNS <= len(before) <= _ONCE_A_TURN * others.sum()
        unordered = len(set(before)) > 1 or cells.is_numeral(name) or "ack" in name.lower()
        if often and turns.mean() > 0.95 and unordered:
            suspects.append(name)
    if suspects:
        raise InputError(
            f"{suspects[-1]!r} in {value!r} comes about once in each turn of the other two states,"
            " as an acknowledgement does, and would end an alarm. If it is one, leave it out by"
            f" --where '{value}!={suspects[-1]}'. If it is a state, give --categorical={value!r}."
        )


class _Grid:
    """Even times over each unit's records, one unit after another."""

    def __init__(
        self,
        table: Table,
        units: list[str],
        index: pd.Index,
        ends: Array,
        lengths: Array,
        step: str | float | None,
        tags: int,
    ) -> None:
        """Cover records that begin at `index` and stop at `ends`, resolving most `lengths`."""
        codes, self.keys = read_series(table, units)
        low = pd.Series(on_a_line(index)).groupby(codes).min().to_numpy()
        high = pd.Series(ends).groupby(codes).max().to_numpy()
        dated = isinstance(index, pd.DatetimeIndex)
        size = _chosen(index, lengths, (high - low).sum()) if step is None else _given(step, dated)
        # Times that already keep the step stay as they are. Others go to round times.
        low = -(-low // size) * size if ((on_a_line(index) - low[codes]) % size).any() else low
        counts = np.maximum(np.ceil((high - low) / size - 1e-9), 0) + 1
        where, remedy = f"At this step, {table.name}", "Give a longer --step, or check --tag."
        limits.check(counts.sum(), limits.GRID_ROWS, "rows", where, remedy)
        limits.check_size(counts.sum(), tags, where, remedy)
        stops = np.cumsum(counts := counts.astype(np.int64))
        self.step, self.series = size, np.repeat(np.arange(len(counts)), counts)
        line = low[self.series] + (np.arange(stops[-1]) - (stops - counts)[self.series]) * size
        self.index = pd.DatetimeIndex(line.astype("M8[us]")) if dated else pd.Index(line)
        if zone := getattr(index, "tz", None):
            self.index = pd.DatetimeIndex(self.index, tz="UTC").tz_convert(zone)
        # For each record: its unit's first time, first row, and the row after its last.
        self._origin, self._first, self._stop = low[codes], (stops - counts)[codes], stops[codes]

    def rows_from(self, line: Array) -> Integers:
        """For each record, the first row at or after this time."""
        steps = np.maximum(np.ceil((line - self._origin) / self.step - 1e-9), 0)
        return np.asarray(np.minimum(self._first + steps, self._stop), np.int64)

    def table(self, source: Table, time: str, units: list[str], tags: dict[str, Loader]) -> Table:
        if clash := [name for name in (time, *units) if match(name, tags)]:
            raise InputError(
                f"A tag in {source.name} is named {clash[0]!r}, like a column. Rename it."
            )
        name = f"the states in {source.name}"
        rows = origins(name, np.arange(1, len(self.index) + 1))
        options = source.options | {"categorical": [c for c in source.categorical if c in tags]}
        table = Table(name, tags, rows, options, source.notes, frozenset(tags))
        table, names = table.assign(time, self.index), pd.Index(["".join(k) for k in self.keys])
        for unit in units:
            table = table.assign(unit, pd.Categorical.from_codes(self.series, names))
        step = Step.infer(self.index[self.series == 0])
        span = step.span(1) if step.kind != "number" else f"{self.step:g}"
        note = f"{source.name} is laid out as states, one row every {span}. --step changes that."
        return table.select([time, *units, *tags]).noting(note)


def _by_tag(table: Table, tag: str, column: Callable[[Array], pd.Series]) -> dict[str, Loader]:
    codes, keys = read_series(table, [tag])
    records = pd.Series(codes).groupby(codes).indices
    return {key[0]: partial(column, np.asarray(records[code])) for code, key in enumerate(keys)}


def _given(step: str | float, dated: bool) -> float:
    size = cells.number(str(step))
    if dated and size is None:
        with suppress(ValueError, OverflowError):
            size = pd.Timedelta(re.sub(r"(?<=\d)\s*d$", "D", str(step))) // pd.Timedelta(1, "us")
    elif dated:
        size = None  # A bare number has no unit.
    if size is None or not 0 < size < np.inf:
        example = "30s, 10min, 1h or 1d" if dated else "10, since the times are numbers"
        raise InputError(f"--step: write {step!r} like {example}.")
    return size


def _chosen(index: pd.Index, lengths: Array, span: float) -> float:
    """The log's own step; or a round one that resolves most events, in a modest number of rows."""
    own, dated = Step.infer(index), isinstance(index, pd.DatetimeIndex)
    size = own.size * 1e6 if dated else own.size
    steps = own.positions(index)
    sampled = own.kind in ("clock", "number") and np.allclose(steps, steps.round(), 0, 1e-3)
    if sampled and span / size <= max(4 * len(index), 1000):
        return round(size) if dated else size
    usual = np.median(lengths[lengths > 0]) if (lengths > 0).any() else 0
    sizes = [round(s * 1e6) for s in _SECONDS] if dated else [10.0**p for p in range(-6, 16)]
    fitting = [size for size in sizes if span / size <= _PLENTY_OF_ROWS] or sizes[-1:]
    return max([size for size in fitting if size <= usual / 2], default=fitting[0])


def _shown(values: pd.Series, at: Integers, series: Integers) -> Integers:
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
    # A short return to the usual state must not hide an outage.
    brief &= codes != np.bincount(state[state >= 0], minlength=1).argmax()
    held[at[brief]] = np.flatnonzero(brief)
    return held
