"""A wide log: a row for each unit and time, and a column for each signal."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from kingpost.files.names import listing
from kingpost.files.table import Table
from kingpost.kernels.bins import MOST_STATES
from kingpost.records.clock import Clock
from kingpost.records.grid import Grid
from kingpost.records.inputs import why_not_an_input
from kingpost.records.reading import Questions, Reading
from kingpost.records.rows import (
    Rows,
    SeveralSeries,
    columns_of_words,
    key_columns,
    key_table,
    read_rows,
    read_series,
    separating_columns,
)
from kingpost.records.sampling import is_on_change
from kingpost.records.schema import Schema
from kingpost.records.shapes.outcome import read_outcome
from kingpost.records.shapes.part import Part, Readings
from kingpost.records.times import Times
from kingpost.runtime.arrays import Array

_HELD = "The rows are uneven, so each is taken to hold until the next."


def read_wide(table: Table, schema: Schema) -> Part:
    """The signals, the failures that the label marks, and the time that the rows cover."""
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
    """If rows share their times and some columns tell them apart, name those in the refusal."""
    names = dict.fromkeys(columns_of_words(table, inputs) + inputs)
    if found := separating_columns(table, names, read_series(table, units)[0], times.index):
        message = f"{' '.join(questions.open)} {listing(found)} would tell them apart."
        raise SeveralSeries(message, units, found)


def _rows_in_time(
    signals: Table, rows: Rows, times: pd.Index, clock: Clock, schema: Schema
) -> tuple[Grid, bool]:
    """The time for which each row stands, and whether models can take the rows as they are.

    A row of a log that was written on change holds until the next, however late that is. Uneven
    rows of readings are kept as they are, since a grid would only repeat or drop them.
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
    """The codes of each column that has few states, in time order. Adds the rest to `readings`."""
    for name, load in signals.loaders.items():
        codes, values = pd.factorize(column := load())
        if len(values) <= MOST_STATES:
            yield codes[rows.order]
        elif not why_not_an_input(name, column, rows):
            readings.append(name)
