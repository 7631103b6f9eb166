"""Read files as tables, and prepare them as the command's options do."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from kingpost.files.sources import Source, open_table
from kingpost.files.table import Table
from kingpost.records.joins import add_covariates, add_labels
from kingpost.records.labels import choose_rows
from kingpost.records.long import from_intervals, from_records
from kingpost.records.times import holds_dates, read_times
from kingpost.runtime.errors import InputError

__all__ = [
    "Table",
    "add_covariates",
    "add_labels",
    "choose_rows",
    "from_intervals",
    "from_records",
    "open_table",
    "read_table",
]


def read_table(source: Source, **reading: Any) -> pd.DataFrame:
    """As `open_table`, but as a data frame of numbers, dates and text, all in memory.

    A column that is in doubt stays text. An analysis that uses it says what is wrong.
    """
    table = open_table(source, **reading)
    notes = list(table.notes)
    frame = pd.DataFrame({name: _best_reading(table, name, notes) for name in table.columns})
    frame.attrs |= {"notes": tuple(notes)} if notes else {}
    return frame


def _best_reading(table: Table, name: str, notes: list[str]) -> Any:
    cells = table.loaders[name]()
    if name in table.reading.categorical:
        return table.text(name)
    with suppress(InputError):
        if holds_dates(cells, to_the_day=True):
            times = read_times(table, name)
            notes += times.notes
            return times.index
        column = table[name]
        if column.dtype == np.float64 and (column.abs() < 2**53).all() and not (column % 1).any():
            return column.astype(np.int64)
        if column.dtype != "category" or column.cat.ordered:
            return column
    return table.text(name).astype(object).infer_objects()
