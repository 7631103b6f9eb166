"""What was understood of a table, before any analysis."""

import shlex
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd

from kingpost.files.cells import Typed, tidy
from kingpost.files.names import match, words
from kingpost.files.table import Table, TableLike, as_table
from kingpost.inspect.events import suggest_downtime
from kingpost.inspect.result import Inspection, TimeSummary
from kingpost.records.calendar import Step
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.curves import as_curves
from kingpost.records.inputs import TIME_NAMES, cell_notes, why_not_an_input
from kingpost.records.labels import (
    check_uptime,
    failed_state,
    is_yes_or_no,
    names_a_failure,
    read_label,
)
from kingpost.records.reading import Questions, Reading
from kingpost.records.rows import Rows, arrange, find_times, read_series, row_lengths, share_of_time
from kingpost.records.times import (
    Times,
    find_stamps,
    holds_dated_numbers,
    holds_dates,
    on_a_line,
    time_columns,
)
from kingpost.records.values import check_direction
from kingpost.records.wide import turned
from kingpost.runtime.errors import InputError
from kingpost.runtime.result import Provenance, rows_of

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
    table, questions = as_table(data), Questions()
    if not _likely_time(table):
        table, _ = turned(table, "value", time)
    series, times = table.find_all(series, "--event"), None
    with nullcontext() if time else questions.gathering():
        if likely := time or _likely_time(table):
            times = find_times(table, likely, set(), read_series(table, series)[0])
    if times and not series:
        series = _likely_series(table, times)
        series += _likely_events(table, times, series)
    numbered = read_series(table, series)
    rows = arrange(table, None, numbered, "")
    with questions.gathering():
        rows = arrange(table, times, numbered, "", keep_repeats=True)
    marks, typed = list[str](), dict[str, Typed]()
    columns = pd.DataFrame(
        [_column(table, name, times, rows, questions, marks, typed) for name in table.columns],
        dtype=object,
    )
    columns = columns.astype({"missing": int, "distinct": int})
    columns.loc[columns.name.isin(series), "set_aside"] = None
    command, reading = (
        _command(table, columns, times, series, "--tag" in arguments),
        Reading(times.name if times else None, rows.came),
    )
    if command[0] != "downtime":  # Events may share a time.
        with questions.gathering():
            arrange(table, times, numbered, "--event or --unit")
    notes = [*table.notes, *rows.notes, *cell_notes(typed)]
    if command[2] in table.columns and "VALUE" not in command:
        with questions.gathering():
            if command[0] == "critical":
                reading = _of_label(table, command[2], reading, rows)
            elif command[0] == "metrics":
                reading, doubts = _of_curves(table, command[2], reading, rows, series)
                notes, command = notes + doubts, command + ["--lower-is-better"] * len(doubts)
    return Inspection(
        provenance=Provenance({"time": time, "series": series}, 0, checksum(marks)),
        reading=reading,
        notes=tuple(notes),
        rows=len(table),
        columns=columns,
        time=_summarise_time(times.name, rows.time, rows)
        if times and rows.time is not None
        else None,
        series=len(rows.keys),
        problems=tuple(dict.fromkeys(questions.open)),
        command=shlex.join(["kingpost", command[0], *arguments, *command[1:]]),
    )


def _of_label(table: Table, name: str, reading: Reading, rows: Rows) -> Reading:
    label = read_label(table, name, None)
    failed, known = label.failed[rows.order], label.known[rows.order]
    check_uptime(label, name, share_of_time(failed, known, row_lengths(rows)))
    return replace(reading, column=name, failed_when=label.failed_when)


def _of_curves(
    table: Table, name: str, reading: Reading, rows: Rows, series: Sequence[str]
) -> tuple[Reading, list[str]]:
    """The reading of a performance, and the doubt about which way is better if there is one."""
    own = table.select([name, *series, *time_columns(table, str(reading.time))])
    found = as_curves(
        own, name, reading.time, series, lower_is_better=False, held=None, keep_repeats=True
    )
    doubts = Questions()
    with doubts.gathering():
        check_direction(
            name, [curve.performance for curve in found.curves], np.nan, row_lengths(rows)
        )
    return replace(found.reading, lower_is_better=None if doubts.open else False), doubts.open


def _likely_time(table: Table) -> str | None:
    if stamps := find_stamps(table, table.columns):
        # An event may be named after the date on which it began. The time has more values.
        def variety(stamp: str) -> float:
            parts = {name: table.loaders[name]() for name in time_columns(table, stamp)}
            return len(pd.DataFrame(parts).drop_duplicates()) * (stamp == stamps[0] or 0.9)

        return max(stamps, key=variety) if len(stamps) > 1 else stamps[0]
    parts = [
        found
        for part in ("year", "quarter", "month", "day", "hour")
        if (found := match(part, table.columns))
    ]
    if len(parts) > 1 and parts[0].lower() == "year":
        return ",".join(parts)
    named = filter(None, (match(name, table.columns) for name in TIME_NAMES))
    return next(chain(named, filter(partial(holds_dated_numbers, table), table.columns)), None)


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
    questions: Questions,
    marks: list[str],
    typed: dict[str, Typed],
) -> dict[str, Any]:
    column, kind = None, "unclear"
    with questions.gathering():
        if times and name == times.name:
            column, kind = pd.Series(times.index), "time"
        else:
            read = table.read(name, rare_words=True)
            if read.values.dtype.kind in "biuf":
                table.numbers(name, rare_words=True)
            column, kind, typed[name] = read.values, "", read._replace(values=pd.Series())
    column = table.text(name) if column is None else column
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
    table: Table, columns: pd.DataFrame, times: Times | None, series: Sequence[str], laid_out: bool
) -> list[str]:
    """The next thing to try, less its files. What the table does not show is left in capitals."""
    if not laid_out and (events := suggest_downtime(table, columns, times)):
        return events
    taken = [*series, *(times.columns if times else ())]
    inputs = columns[columns.set_aside.isna() & ~columns.name.isin(taken)]
    two = inputs[inputs.distinct == 2]
    labels = [row for row in rows_of(two) if names_a_failure(row.name)]
    numbers = list(inputs.name[(inputs.kind == "number") & (inputs.distinct > 2)])
    outputs = [name for name in numbers if words(name) & _OUTPUT_WORDS or len(numbers) == 1]
    timed = ["--time", times.name] if times else []
    if labels or not times or laid_out or len(two) > len(numbers):
        label = min(labels, key=lambda row: _oddness(words(row.name)), default=None)
        clear = not label or failed_state(label.states) or is_yes_or_no(label.states)
        unclear = [] if clear else ["--failed-when", "VALUE"]
        failure = ["--failure", label.name if label else "COLUMN", *unclear]
        return ["critical", *failure, *timed, *(["--unit", series[0]] if series else [])]
    events = [word for name in series for word in ("--event", name)]
    return [
        "metrics",
        "--performance",
        outputs[0] if outputs else "COLUMN",
        *timed,
        *events,
    ]


def _oddness(name: set[str]) -> tuple[int, bool]:
    """How unlike a label a name is: "system down" is likelier than "flag" or "pump 3 fault"."""
    return len(name - _WHOLE), "flag" in name
