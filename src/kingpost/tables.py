"""Read files as tables, and prepare them as the command's options do."""

from contextlib import suppress
from typing import Unpack

import numpy as np
import pandas as pd

from kingpost.files.sources import Source, open_table
from kingpost.files.table import ReadOptions, Table
from kingpost.records.events.fleet import add_attributes
from kingpost.records.events.layout import from_events, from_intervals
from kingpost.records.events.long import from_records
from kingpost.records.events.tickets import from_tickets
from kingpost.records.inputs import cell_notes
from kingpost.records.joins import add_covariates, add_labels, fail_at_end
from kingpost.records.labels import choose_rows
from kingpost.records.times import holds_dates, read_times
from kingpost.runtime.errors import InputError

__all__ = [
    "Table",
    "add_attributes",
    "add_covariates",
    "add_labels",
    "choose_rows",
    "fail_at_end",
    "from_events",
    "from_intervals",
    "from_records",
    "from_tickets",
    "open_table",
    "read_table",
]


def read_table(source: Source, **options: Unpack[ReadOptions]) -> pd.DataFrame:
    """Read a file into a data frame of numbers, dates and text, however they are spelled.

    Parameters
    ----------
    source
        A text, workbook, JSON or Parquet file; a folder of Parquet; ``"-"`` for standard input;
        a list of files, which are stacked; or a frame.
    **options
        `sheet`, `encoding`, `separator`, `header_row`, `names`, `decimal`, `missing`,
        `categorical`, `day_first`, `time_zone` and `duplicates`, as for `tables.open_table`.

    Returns
    -------
    pandas.DataFrame
        A column that is in doubt stays text. An analysis that uses it says what is wrong.

    Examples
    --------
    >>> import pathlib, kingpost
    >>> _ = pathlib.Path("water.csv").write_text("Date;Served\\n13.01.2024;41,5\\n14.01.2024;72\\n")
    >>> kingpost.read_table("water.csv")
            Date  Served
    0 2024-01-13    41.5
    1 2024-01-14    72.0
    """
    table = open_table(source, **options)
    notes = list(table.notes)
    frame = pd.DataFrame({name: _best_reading(table, name, notes) for name in table.columns})
    # These two act on an analysis's time, which is not yet known.
    later = {name: options.get(name) for name in ("time_zone", "duplicates") if options.get(name)}
    frame.attrs = {key: own for key, own in (("notes", tuple(notes)), ("options", later)) if own}
    return frame


def _best_reading(table: Table, name: str, notes: list[str]) -> pd.Series | pd.Index:
    cells = table.loaders[name]()
    if name in table.categorical:
        return table.text(name)
    with suppress(InputError):
        if holds_dates(cells, to_the_day=True):
            times = read_times(table, name)
            notes += times.notes
            days = pd.DatetimeIndex(times.index)  # A day's clock may be in another column.
            zoned_here = table.options.get("time_zone") and days.is_normalized
            return days.tz_localize(None) if zoned_here else days
        column = (typed := table.read(name)).values
        notes += cell_notes({name: typed})
        if column.dtype == np.float64 and (column.abs() < 2**53).all() and not (column % 1).any():
            return column.astype(np.int64)
        if column.dtype != "category" or column.cat.ordered:
            return column
    return table.text(name).astype(object).infer_objects()
