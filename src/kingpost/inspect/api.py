"""What was understood of a table, before any analysis."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from kingpost.files.cells import tidy
from kingpost.files.names import match, words
from kingpost.files.table import Table, TableLike, as_table
from kingpost.inspect.result import Inspection, TimeSummary
from kingpost.records.calendar import Step
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.inputs import why_not_an_input
from kingpost.records.joins import interval_columns
from kingpost.records.labels import failed_state, names_a_failure
from kingpost.records.rows import Rows, arrange, read_series
from kingpost.records.times import Times, holds_clock_times, holds_dates, on_a_line, read_times
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance, rows_of

_TIME_NAMES = ("time", "timestamp", "date", "t", "step", "year", "month", "week", "day", "hour")
_OUTPUT_WORDS = {"performance", "value", "y", "output", "out", "served"}
_EVENT_WORDS = {"event", "storm", "hurricane", "incident"}
_WHOLE = {"system", "plant", "machine", "line", "is"}
_GAP_STEPS = 1.5
_EVENT_STEPS = 5
_LISTED_STATES = 4


def inspect_table(
    data: TableLike,
    *,
    time: str | None = None,
    series: Sequence[str] = (),
    arguments: Sequence[str] = ("FILE",),
) -> Inspection:
    """Describe a table. `series` names its units or events; `arguments` go into the command."""
    table, problems = as_table(data), list[str]()
    series = table.find_all(series, "--event")
    times = None
    try:
        if likely := time or _likely_time(table):
            times = read_times(table, likely, within=read_series(table, series)[0])
    except InputError as error:
        if time:
            raise
        problems.append(error.with_flags)
    if times and not series:
        series = _likely_series(table, times)
        series += _likely_events(table, times, series)
    numbered = read_series(table, series)
    rows = arrange(table, None, numbered, "")
    try:
        rows = arrange(table, times, numbered, "", keep_repeats=True)
        arrange(table, times, numbered, "--event or --unit")
    except InputError as error:
        problems.append(error.with_flags)
    marks: list[str] = []
    columns = pd.DataFrame(
        [_column(table, name, times, rows, problems, marks) for name in table.columns],
        dtype=object,
    )
    columns = columns.astype({"missing": int, "distinct": int})
    columns.loc[columns.name.isin(series), "set_aside"] = None
    return Inspection(
        provenance=Provenance({"time": time, "series": series}, 0, checksum(marks)),
        notes=(*table.notes, *rows.notes),
        rows=len(table),
        columns=columns,
        time=_summarise_time(times.name, rows.time, rows)
        if times and rows.time is not None
        else None,
        series=len(rows.keys),
        problems=tuple(dict.fromkeys(problems)),
        command=shlex.join(["kingpost", *_command(table, columns, times, series, arguments)]),
    )


def _likely_time(table: Table) -> str | None:
    texts = [name for name in table.columns if name not in table.numeric]
    dated = [name for name in texts if holds_dates(table.loaders[name]())]
    clocks = [name for name in texts if holds_clock_times(table.loaders[name]())]
    if dated:
        # An event may be named after the date on which it began. The time has more values.
        best = max(dated, key=lambda name: table.text(name).nunique() * (name == dated[0] or 0.9))
        return f"{best},{clocks[0]}" if len(clocks) == 1 else best
    parts = [
        found for part in ("year", "month", "day", "hour") if (found := match(part, table.columns))
    ]
    if len(parts) > 1 and parts[0].lower() == "year":
        return ",".join(parts)
    return next((found for name in _TIME_NAMES if (found := match(name, table.columns))), None)


def _likely_series(table: Table, times: Times) -> list[str]:
    """The first one or two columns of names, if they tell apart the rows that share a time."""
    if times.index.duplicated().mean() < 0.05:
        return []
    spare = [name for name in table.columns if name not in times.columns]
    names = [name for name in spare if name not in table.numeric][:3] + spare[:1]
    for tried in [*([name] for name in names), names[:2]]:
        with suppress(InputError):
            codes, keys = read_series(table, tried)
            apart = not pd.MultiIndex.from_arrays([codes, times.index]).duplicated().any()
            if apart and len(keys) * 3 <= len(table):
                return tried
    return []


def _likely_events(table: Table, times: Times, series: Sequence[str]) -> list[str]:
    """A column of names that changes only across long gaps, as a storm's does in each county."""
    codes, line = read_series(table, series)[0], on_a_line(times.index)
    order = np.lexsort((line, codes))
    within = np.diff(codes[order]) == 0
    gaps = np.diff(line[order])[within]
    for name in table.columns:
        named = words(name) & _EVENT_WORDS or (series and name not in table.numeric)
        if named and name not in (*series, *times.columns):
            changes = np.diff(pd.factorize(table.text(name))[0][order])[within] != 0
            if changes.any() and gaps[changes].min() > _EVENT_STEPS * np.median(gaps):
                return [name]
    return []


def _column(
    table: Table,
    name: str,
    times: Times | None,
    rows: Rows,
    problems: list[str],
    marks: list[str],
) -> dict[str, Any]:
    kind = None
    try:
        if times and name == times.name:
            column, kind = pd.Series(times.index), "time"
        elif (column := table[name]).dtype.kind in "biuf":
            table.numbers(name)
    except InputError as error:
        problems.append(error.with_flags)
        column, kind = table.text(name), "unclear"
    numeric, distinct = column.dtype.kind in "biuf", column.nunique()
    ordered = column.dtype != "category" and distinct
    states = [*map(tidy, sorted(column.dropna().unique()))] if distinct <= _LISTED_STATES else []
    if not ordered and not states:
        states = [*map(str, column.value_counts().index[: _LISTED_STATES - 1]), "…"]
    values = on_a_line(pd.Index(column)) if column.dtype.kind == "M" else column
    marks.append(fingerprint(name, values))
    timed = times and name in times.columns
    return {
        "name": name,
        "kind": kind or ("number" if numeric else "date" if holds_dates(column) else "text"),
        "missing": column.isna().sum(),
        "distinct": distinct,
        "low": column.min() if ordered else None,
        "high": column.max() if ordered else None,
        "states": tuple(states),
        "set_aside": None if timed else why_not_an_input(name, column, rows),
    }


def _summarise_time(name: str, time: pd.Index, rows: Rows) -> TimeSummary:
    bounds = np.r_[0, np.flatnonzero(np.diff(rows.series)) + 1, len(time)]
    step = Step.infer(*(time[start:stop] for start, stop in pairwise(bounds)))
    within = np.diff(rows.series) == 0
    distances = np.diff(step.positions(time))[within]
    gaps = distances[distances > _GAP_STEPS]
    span = (lambda steps: f"{steps * step.size:g}") if step.kind == "number" else step.span
    return TimeSummary(
        column=name,
        start=time.min(),
        end=time.max(),
        step=span(1),
        gaps=len(gaps),
        longest_gap=span(gaps.max()) if len(gaps) else None,
        repeats=int((distances == 0).sum()),
        in_order=bool((np.diff(rows.order)[within] > 0).all()),
    )


def _command(
    table: Table,
    columns: pd.DataFrame,
    times: Times | None,
    series: Sequence[str],
    given: Sequence[str],
) -> list[str]:
    """The next thing to try. What the table does not show is left in capitals."""
    alarms = times and times.index.has_duplicates and not series and (columns.kind == "date").any()
    if alarms and (bounds := interval_columns(table)):
        return ["inspect", *given, "--tag", "COLUMN", "--on", bounds[0], "--off", bounds[1]]
    taken = [*series, *(times.columns if times else ())]
    inputs = columns[columns.set_aside.isna() & ~columns.name.isin(taken)]
    two = inputs[inputs.distinct == 2]
    labels = [row for row in rows_of(two) if names_a_failure(row.name)]
    numbers = list(inputs.name[(inputs.kind == "number") & (inputs.distinct > 2)])
    outputs = [name for name in numbers if words(name) & _OUTPUT_WORDS or len(numbers) == 1]
    timed = ["--time", times.name] if times else []
    if labels or not times or "--tag" in given or len(two) > len(numbers):
        label = min(labels, key=lambda row: _oddness(words(row.name)), default=None)
        unclear = ["--failed-when", "VALUE"] if label and not failed_state(label.states) else []
        failure = ["--failure", label.name if label else "COLUMN", *unclear]
        return ["critical", *given, *failure, *timed, *(["--unit", series[0]] if series else [])]
    events = [word for name in series for word in ("--event", name)]
    return [
        "metrics",
        *given,
        "--performance",
        outputs[0] if outputs else "COLUMN",
        *timed,
        *events,
    ]


def _oddness(name: set[str]) -> tuple[int, bool]:
    """How unlike a label a name is: "system down" is likelier than "flag" or "pump 3 fault"."""
    return len(name - _WHOLE), "flag" in name
