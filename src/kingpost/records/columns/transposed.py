"""Tables whose dates run across the columns, turned so that they run down."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from kingpost.files import dates, limits
from kingpost.files.names import match
from kingpost.files.table import Table, as_table, named
from kingpost.records.time.times import on_a_line, read_times
from kingpost.runtime.errors import InputError

_FEWEST_DATES = 4


def turned(table: Table, value: str | None, time: str | None) -> tuple[Table, str | None]:
    """Transpose a table whose column names are dates. Returns it with the name of its time column.

    A table that already has a column `value` is unchanged. If `value` is a row's name, each row
    becomes a column, or, if names repeat, the rows of that name are kept. Otherwise each row
    becomes one curve in long form, with its numbers in a column called `value`.
    """
    if value is None or match(value, table.columns) or match(time or "time", table.columns):
        return table, time
    across = [name for name in table.columns if dates.is_year(name) or dates.is_date(name)]
    if len(across) < max(_FEWEST_DATES, len(table.columns) / 2):
        return table, time
    time, keys = time or "time", table.select(name for name in table.columns if name not in across)
    limits.check_size(len(table) * len(across), len(keys.columns) + 2, table.name)
    heads = replace(as_table(pd.DataFrame({time: across})), options=table.options)
    order = np.sign(np.diff(on_a_line(read_times(heads, time).index)))
    if (odd := order != order[0]).any():
        raise InputError(
            f"The dates across {table.name} are out of order at {across[odd.argmax() + 1]!r}. A"
            " spreadsheet may have changed them, so export the file again."
        )
    cells = np.column_stack([table.loaders[name]().to_numpy(object) for name in across])
    for names in map(keys.text, keys.columns):
        if row := match(value, names.cat.categories):
            if names.is_unique:
                loaders = named(names, (partial(pd.Series, row_cells) for row_cells in cells))
                columns = replace(keys.take(np.zeros(len(across), int)), loaders=loaders)
                note = f"Dates run across {table.name}, and each row is read as a column."
                columns = replace(columns, numeric=frozenset()).noting(note)
                return columns.assign(time, np.array(across)), time
            keys, cells = keys.take(np.flatnonzero(names == row)), cells[names == row]
            break
    long = keys.take(np.repeat(np.arange(len(keys)), len(across)))
    note = f"Dates run across {table.name}. Each row is a curve of {value!r} over {time!r}."
    long = long.assign(time, np.tile(across, len(keys))).assign(value, cells.ravel())
    return long.noting(note), time
