"""A wide log: a row for each unit and time, and a column for each signal."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kingpost.files.names import listing
from kingpost.files.table import Table
from kingpost.kernels.bins import MOST_STATES
from kingpost.records.columns.inputs import why_not_an_input
from kingpost.records.columns.rows import (
    Rows,
    SeveralSeries,
    columns_of_words,
    key_columns,
    key_table,
    read_rows,
    read_series,
    separating_columns,
)
from kingpost.records.part import Part, Readings
from kingpost.records.reading import Questions, Reading
from kingpost.records.schema import Schema
from kingpost.records.shapes.outcome import read_outcome
from kingpost.records.time.clock import Clock
from kingpost.records.time.grid import Grid
from kingpost.records.time.sampling import is_on_change
from kingpost.records.time.times import Times
from kingpost.runtime.arrays import Array

_HELD = "The rows are uneven, so each is taken to hold until the next."


def read_wide(table: Table, schema: Schema) -> Part:
    """Read a wide log: its signals, its failure events and its observation windows."""
    option = "--performance" if schema.performance else "--failure"
    outcome = table.find_all(schema.performance or schema.failure, option)
    planned = [table.find(schema.planned, "--planned")] if isinstance(schema.planned, str) else []
    roles = {
        option: outcome,
        "--unit": key_columns(table, schema.unit, "--unit"),
        "--planned": planned,
        "--cost": table.find_all(schema.cost, "--cost"),
    }
    questions = Questions()
    rows, times, inputs = read_rows(table, schema.time, roles, schema.ignore, questions)
    if times and questions.open and not table.options.get("duplicates"):
        _ask_about_series(table, times, inputs, roles["--unit"], questions)
    timed = times and rows.time is not None and not schema.independent_rows
    clock = (
        Clock.of_table(table, times, schema.unit_of_numbers) if times and timed else Clock(False)
    )
    grid, is_sampled = Grid.numbered(rows.series), True
    if rows.time is not None and timed:
        signals = table.select([*outcome, *schema.inputs_among(inputs)])
        grid, is_sampled = _rows_in_time(signals, rows, rows.time, clock, schema)
    order = "separate trials" if schema.independent_rows else rows.came
    reading = Reading(times.name if times else None, order, held=None if is_sampled else True)
    columns = [*outcome, *planned, *roles["--cost"], *inputs]
    part = Part(
        name=table.name,
        keys=key_table(roles["--unit"], rows.keys),
        clock=clock,
        reading=reading,
        notes=(*table.notes, *rows.notes, *([] if is_sampled else [_HELD])),
        readings=(Readings(table.select(columns), rows.order, grid),),
        windows=grid.windows(np.arange(len(grid))),
        rows=grid if is_sampled else None,
        set_aside=dict.fromkeys(
            times.columns if times and not schema.time else (), "dates, taken as the time"
        ),
    )
    with questions.gathering():
        part = read_outcome(part, schema)
    for name in schema.inputs_among(inputs) if questions.open else ():
        with questions.gathering():  # One message is to ask all that is in doubt.
            table.read(name, rare_words=True)
    questions.ask()
    return part


def _ask_about_series(
    table: Table, times: Times, inputs: list[str], units: list[str], questions: Questions
) -> None:
    """If rows share a timestamp and some columns would separate them, raise `SeveralSeries`."""
    names = dict.fromkeys(columns_of_words(table, inputs) + inputs)
    if found := separating_columns(table, names, read_series(table, units)[0], times.index):
        message = f"{' '.join(questions.open)} {listing(found)} would tell them apart."
        raise SeveralSeries(message, units, found)


def _rows_in_time(
    signals: Table, rows: Rows, times: pd.Index, clock: Clock, schema: Schema
) -> tuple[Grid, bool]:
    """The grid of a wide log's rows, and whether models can use it without resampling.

    A log that was written on change needs resampling, and each row holds until the next. So does an
    uneven log of states alone. Uneven rows of measurements are used as they are.
    """
    grid = Grid.sampled(rows.series, times, clock)
    if not (schema.held or grid.is_uneven):
        return grid, True
    readings: list[str] = []
    # A unit's last row may only mark the end of its record.
    inner = (np.diff(rows.series) == 0) & (np.diff(rows.series, append=-1)[1:] == 0)
    if schema.held or is_on_change(_states(signals, rows, readings), inner):
        until = None if schema.until is None else clock.moment(schema.until, "--until")
        return Grid.held(rows.series, clock.line(times, signals.name)).closed(until), False
    return grid, bool(readings)


def _states(signals: Table, rows: Rows, readings: list[str]) -> Iterator[Array]:
    """Yield the codes of each column with few states, in time order.

    The names of the other usable columns, the measurements, are appended to `readings`.
    """
    for name, load in signals.loaders.items():
        codes, values = pd.factorize(column := load())
        if len(values) <= MOST_STATES:
            yield codes[rows.order]
        elif not why_not_an_input(name, column, rows):
            readings.append(name)
