"""Which columns are inputs, and which are constants, row numbers, identifiers or dates."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from kingpost.files.cells import Typed
from kingpost.files.names import fold, listing, words
from kingpost.files.table import Table
from kingpost.kernels.bins import MAX_CATEGORIES
from kingpost.records.columns.flags import is_flag
from kingpost.records.columns.rows import Rows
from kingpost.records.time.times import holds_clock_times, holds_dates, on_a_line, read_times
from kingpost.runtime.arrays import Array, Floats
from kingpost.runtime.errors import InputError
from kingpost.runtime.text import in_words

_IDENTIFYING = words("column id index record row seq serial sn udi uid unnamed")
TIME_NAMES = ("time", "timestamp", "date", "t", "step", "year", "month", "week", "day", "hour")
_COUNTERS = "row number", "dates or times"  # Set aside so, a column may yet be the time.
_MOSTLY = 3  # times as often
_GLANCE = 1000
_ENOUGH = 10


def cell_notes(columns: Mapping[str, Typed]) -> list[str]:
    """Notes on the words read as missing, and the units converted, in these numeric columns."""
    worded = {name: typed.words for name, typed in columns.items() if typed.words}
    notes, found = [], sum(worded.values(), Counter[str]())
    if found:
        notes.append(
            f"{found.total():,} cell(s) among the numbers of {listing(worded)} are read as missing:"
            f" {listing(word for word, _ in found.most_common())}."
        )
    if units := [f"{name!r} in {typed.unit}" for name, typed in columns.items() if typed.unit]:
        notes.append(f"Cells in different units are converted: {in_words(units)}.")
    return notes


def check_order(
    table: Table, names: Sequence[str], set_aside: Mapping[str, str], rows: Rows
) -> None:
    """Raise InputError if no time column is named, but a likely one runs backwards."""
    for name in names if rows.time is None else ():
        if set_aside.get(name) in _COUNTERS or fold(name) in TIME_NAMES:
            line = np.empty(0)
            with suppress(InputError):
                line = np.diff(on_a_line(read_times(table, name).index)[rows.order])
                line = line[np.diff(rows.series) == 0]
            if np.sum(line < 0) > _MOSTLY * np.sum(line > 0):
                raise InputError(
                    f"{name!r} runs backwards. If it is the time, name it with --time. If the rows"
                    " are oldest first as they stand, name it with --ignore."
                )


def why_not_an_input(name: str, column: pd.Series, rows: Rows) -> str | None:
    """The reason to exclude a column from models, such as "constant" or "identifier"; or None."""
    if is_flag(column):
        return None
    if column.dtype.kind not in "biuf":
        return _of_text(column)
    values = column.to_numpy()
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low != low:
        return "empty"
    if low == high:
        return _constant(column)
    # Whatever counts rows or time takes many values, even over a few rows.
    varied = len(pd.unique(values[rows.order[:_GLANCE]])) >= _ENOUGH
    return _of_many_numbers(name, values, rows) if varied else None


def _constant(column: pd.Series) -> str:
    return "constant where it is not empty" if column.hasnans else "constant"


def _of_text(column: pd.Series) -> str | None:
    distinct, filled = column.nunique(), column.count()
    if distinct < 2:
        return _constant(column) if distinct else "empty"
    if holds_dates(column) or holds_clock_times(column):
        return "dates or times"
    if distinct == filled >= _ENOUGH or distinct > max(filled / 2, MAX_CATEGORIES):
        return "identifier"
    return None


def _of_many_numbers(name: str, values: Array, rows: Rows) -> str | None:
    """ "row number" or "identifier" if a numeric column is one of those; otherwise None.

    A row number rises by even steps and never falls. Wear resets, and a drifting reading is uneven.
    """
    for part in (slice(_GLANCE), slice(None)):
        within = np.diff(rows.series[part]) == 0
        steps = np.diff(values[rows.order[part]].astype(np.float64))[within]
        if not (_is_even(steps) or _is_even(np.diff(values[part].astype(np.float64)))):
            break
    else:
        return "row number"
    glance = values[:_GLANCE]
    if (glance != np.round(glance)).any() or len(pd.unique(glance)) < len(glance):
        return None
    if len(pd.unique(values)) < len(values):
        return None
    if float(values.max()) - float(values.min()) == len(values) - 1:
        return "row number"
    return "identifier" if words(name) & _IDENTIFYING else None


def _is_even(steps: Floats) -> bool:
    """Whether a column's differences have one sign and are nearly all equal, like a counter's."""
    if len(steps) < _ENOUGH - 1 or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(np.isclose(steps, np.median(steps), rtol=1e-3, atol=0).mean() >= 0.9)


def aside_notes(set_aside: Mapping[str, str]) -> list[str]:
    """One note for each reason in `set_aside`, which lists the columns excluded for that reason."""
    return [
        f"Set aside {listing(name for name in set_aside if set_aside[name] == reason)}: {reason}."
        for reason in dict.fromkeys(set_aside.values())
    ]
