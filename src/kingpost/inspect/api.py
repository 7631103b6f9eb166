"""What was understood of a table, before any analysis."""

from contextlib import nullcontext
from itertools import pairwise
from typing import Any, Unpack

import numpy as np
import pandas as pd

from kingpost.files.cells import Typed, tidy
from kingpost.files.names import as_list
from kingpost.files.sources import Source
from kingpost.files.table import Table
from kingpost.inspect.opening import open_for_inspection
from kingpost.inspect.result import Inspection, TimeSummary
from kingpost.inspect.roles import likely_events, likely_series, likely_time
from kingpost.inspect.shapes import advise
from kingpost.inspect.sketch import Advice, Sketch
from kingpost.records.checksum import checksum, fingerprint
from kingpost.records.columns.inputs import cell_notes, why_not_an_input
from kingpost.records.columns.rows import Rows, arrange, find_times, key_columns, read_series
from kingpost.records.columns.transposed import turned
from kingpost.records.reading import Questions, Reading
from kingpost.records.schema import Names, RecordOptions
from kingpost.records.time.calendar import Step
from kingpost.records.time.sampling import skips_rows
from kingpost.records.time.times import (
    Times,
    holds_dates,
    on_a_line,
)
from kingpost.runtime.analysis import spelled_out
from kingpost.runtime.errors import worded
from kingpost.runtime.result import Provenance

_LISTED_STATES = 4


@spelled_out
def inspect_table(
    data: Source, *, event: Names = (), **keywords: Unpack[RecordOptions]
) -> Inspection:
    """Say what a file is and which questions it can answer, with a command for each.

    Parameters
    ----------
    data
        A file, several files to stack, or a frame.
    event
        The columns that tell curves apart, if they are known.
    **keywords
        What is known of the other columns, as for `read_history`. The rest is guessed.

    Returns
    -------
    Inspection

    Examples
    --------
    >>> import kingpost
    >>> kingpost.inspect_table(kingpost.simulate_plant("logic", components=30).data).command
    'kingpost critical FILE --failure failure --time time'
    """
    table, time, arguments, neighbours = open_for_inspection(data, as_list(event), keywords)
    questions = Questions()
    if not (guess := likely_time(table)):
        table, _ = turned(table, "value", time)
    units = key_columns(table, keywords.get("unit"), "--unit")
    series, times = table.find_all(event, "--event") + units, None
    with nullcontext() if time else questions.gathering():
        if likely := time or guess or likely_time(table):
            times = find_times(table, likely, set(), read_series(table, series)[0])
    unit = ",".join(units) or next(iter(series), None)
    if times and not series:
        series = likely_series(table, times)
        series += likely_events(table, times, series)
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
    advice = Advice("table")
    with questions.gathering():
        advice = advise(Sketch(table, columns, times, series, unit, rows, arguments, neighbours))
    if advice.shape in ("log", "curves", "table"):  # Other rows may share a time.
        with questions.gathering():
            arrange(table, times, numbered, "--event or --unit")
    if advice.shape in ("events", "tickets", "lives"):  # These are no series.
        times = None if advice.shape == "lives" else times
        rows = arrange(table, times, read_series(table, []), "", keep_repeats=True)
    return Inspection(
        provenance=Provenance({"time": time, "series": series}, 0, checksum(marks)),
        reading=advice.reading or Reading(times.name if times else None, rows.came),
        notes=tuple(map(worded, (*advice.notes, *table.notes, *rows.notes, *cell_notes(typed)))),
        shape=advice.shape,
        rows=len(table),
        columns=columns,
        time=_summarise_time(times.name, rows.time, rows)
        if times and rows.time is not None
        else None,
        series=len(rows.keys),
        problems=tuple(dict.fromkeys([*questions.open, *advice.problems])),
        suggestions=tuple(advice.suggestions),
        command=advice.suggestions[0].command if advice.suggestions else "",
    )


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
    gaps = distances[skips_rows(distances)]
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
